"""Synthetic tables with known disparities, and shortcuts through the stages of a report."""

import numpy as np
import pandas as pd

from fairfs import audit
from fairfs.report.findings import conclude
from fairfs.report.question import ask
from fairfs.report.study import Study


def make_population(n_rows, seed=0, skill_shift=0.0, groups=("f", "m")):
    """The second group's mean skill is `skill_shift` higher, and its mean proxy is 1.5 higher.

    Both features predict the target.
    """
    rng = np.random.default_rng(seed)
    sex = rng.choice(groups, n_rows)
    skill = rng.normal(size=n_rows) + skill_shift * (sex == groups[1])
    proxy = rng.normal(size=n_rows) + 1.5 * (sex == groups[1])
    repaid = 1.5 * skill + 0.7 * (proxy - 0.75) + rng.logistic(size=n_rows) > 0
    return pd.DataFrame({"skill": skill, "proxy": proxy, "sex": sex, "repaid": repaid.astype(int)})


def make_applicants(n_rows, seed):
    """The table has a float, a numeric code, a string with missing values, and an age to bin."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.normal(3, 1, n_rows).round(3),
            "branch": rng.choice([1, 2, 30], n_rows),
            "job": rng.choice(["Clerk", "Nurse", None], n_rows),
            "age": rng.integers(18, 80, n_rows),
        }
    )
    signal = table.income + (table.branch == 2) + (table.job == "Nurse")
    return table.assign(repaid=(signal + rng.logistic(size=n_rows) > 3.6).astype(int))


def make_config(table, sensitive=("sex",), **params):
    data = audit.prepare(table, "repaid", sensitive, positive=params.get("positive"))
    return ask(data, **params)


def fit_report(config, methods=("selection", "shrinkage")):
    """Return the result for the baseline and those of `methods` that support `config`."""
    study = Study(config, n_jobs=1)
    baseline = study.fit_baseline()
    targets = study.compute_unfairness_targets(baseline)
    targets = {method: target for method, target in targets.items() if method in methods}
    return conclude(study, [baseline, *study.fit_candidates(targets, progress=False)])
