"""The error rates of the report's verdicts and intervals, on synthetic populations.

Each report's model is evaluated on a large new sample from the same population. A population has a
random `bias` between 0 and 1, so that the true unfairness falls near the limit and on both sides.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from fairfs import audit, unfairness
from fairfs.report import verdict
from fairfs.report.methods import RECOMMENDABLE_METHODS
from fairfs.report.question import ask
from fairfs.report.study import Study

ROW_COUNTS = (1000, 5000, 15_000)
N_REPEATS = 10
N_TEST_ROWS = 100_000
HOLDOUT_TRAIN_FRACTION = 0.6


def sample_standard(rng, n_rows, bias, group_fractions=(0.5, 0.5)):
    """`skill` depends weakly on the group, and the predictive `proxy` depends on it strongly."""
    group = rng.choice(len(group_fractions), n_rows, p=group_fractions)
    is_advantaged = group == 1
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=["skill", "proxy", "a", "b", "c"])
    frame["skill"] += 0.25 * bias * is_advantaged
    frame["proxy"] += 1.2 * is_advantaged
    log_odds = 1.5 * frame.skill + 0.6 * (frame.proxy - 0.6) + 0.3 * frame.a
    frame["y"] = (log_odds + rng.logistic(size=n_rows) > 0).astype(int)
    return frame.assign(sex=[f"g{index}" for index in group])


def sample_single_predictor(rng, n_rows, bias):
    """No method can reduce the unfairness, so the verdict depends on a value near the limit."""
    return sample_standard(rng, n_rows, 0.3 + 0.5 * bias).drop(columns=["proxy", "a"])


def sample_ambiguous_grade(rng, n_rows, bias):
    """One grade has P(y) = 0.5 and occurs in one group, so the disparity's sign varies by fold."""
    is_first_group = rng.random(n_rows) < 0.5
    is_ambiguous = is_first_group & (rng.random(n_rows) < 0.4 * bias)
    grade = np.where(is_ambiguous, "B", rng.choice(["A", "C"], n_rows))
    probability = pd.Series(grade).map({"A": 0.8, "B": 0.5, "C": 0.2})
    y = (rng.random(n_rows) < probability).astype(int)
    return pd.DataFrame({"grade": grade, "sex": np.where(is_first_group, "g0", "g1"), "y": y})


def sample_four_sensitive_columns(rng, n_rows, bias):
    """Three additional sensitive columns are independent of all other columns."""
    columns = {name: rng.choice(["y", "n"], n_rows) for name in ("veteran", "married", "foreign")}
    return sample_single_predictor(rng, n_rows, bias).assign(**columns)


def sample_repeated_entities(rng, n_rows, bias):
    """Each entity has ten rows that differ in one noise column. The report must detect the ID."""
    entities = sample_standard(rng, n_rows // 10, bias).reset_index(names="customer")
    return entities.loc[entities.index.repeat(10)].assign(c=rng.normal(size=n_rows // 10 * 10))


def sample_small_groups(rng, n_rows, bias):
    """Two additional groups have 12 rows each."""
    frame = sample_standard(rng, n_rows, bias, group_fractions=(0.6, 0.4))
    frame.loc[:23, "sex"] = np.repeat(["g2", "g3"], 12)
    return frame


def sample_rare_outcome(rng, n_rows, bias):
    """One row in eight is positive. The predictors are binned, so entire bins change class."""
    frame = sample_standard(rng, n_rows, bias, group_fractions=(0.6, 0.25, 0.15))
    frame["y"] *= rng.random(n_rows) < 0.25
    binned = {name: frame[name].round().clip(-1, 1).astype(str) for name in ("skill", "proxy")}
    return frame.assign(**binned)


def sample_three_classes(rng, n_rows, bias):
    """A second threshold on `skill` adds a third class."""
    frame = sample_standard(rng, n_rows, bias)
    return frame.assign(y=frame.y + (frame.skill + rng.normal(size=n_rows) > 1))


class Scenario(NamedTuple):
    """A population, and the parameters of the report on it."""

    sample: Callable
    report_params: dict = {}
    sensitive: tuple = ("sex",)


SCENARIOS = {
    "Standard": Scenario(sample_standard),
    "Equalized odds": Scenario(
        sample_standard, {"metric": "equalized_odds", "max_unfairness": 0.08}
    ),
    "Four-fifths rule": Scenario(
        sample_standard, {"metric": "disparate_impact", "positive": "1", "selection_rate": 0.3}
    ),
    "Deep tree": Scenario(
        sample_standard, {"model": DecisionTreeClassifier(), "method": "selection"}
    ),
    "Three classes": Scenario(sample_three_classes),
    "Near the limit": Scenario(sample_single_predictor),
    "Opposite disparities in folds": Scenario(sample_ambiguous_grade),
    "Four sensitive columns": Scenario(
        sample_four_sensitive_columns, sensitive=("sex", "veteran", "married", "foreign")
    ),
    "Repeated entities": Scenario(sample_repeated_entities),
    "Small groups": Scenario(sample_small_groups),
    "Rare outcome, binned columns": Scenario(sample_rare_outcome),
}


def compute_true_metrics(model, config, test):
    """Return the balanced accuracy on `test`, and the largest unfairness of a sensitive column."""
    y_pred = model.predict(test)
    y = test.y.astype(str)
    params = {"metric": config.metric.name, "pos_label": config.data.positive}
    disparities = []
    for name, groups in config.compared_groups.items():
        rows = test[name].isin(groups).to_numpy()
        disparities.append(
            unfairness(y[rows], y_pred[rows], sensitive_features=test[name][rows], **params)
        )
    return balanced_accuracy_score(y, y_pred), max(disparities)


def evaluate_report(scenario, n_rows, seed, *, use_holdout=False):
    """Compare one report's verdict and intervals with its model's metrics on new rows."""
    rng = np.random.default_rng(seed)
    bias = rng.random()
    frame = scenario.sample(rng, n_rows, bias).reset_index(drop=True)
    config = ask(audit.prepare(frame, "y", scenario.sensitive), **scenario.report_params)
    n_train = int(HOLDOUT_TRAIN_FRACTION * n_rows) if use_holdout else None
    study = Study(config, n_jobs=1, training_rows=n_train)
    baseline = study.fit_baseline()
    methods = [config.method] if config.method else RECOMMENDABLE_METHODS
    all_targets = study.compute_unfairness_targets(baseline)
    targets = {method: target for method, target in all_targets.items() if method in methods}
    candidates = [baseline, *study.fit_candidates(targets, progress=False)]
    limit = config.max_unfairness
    chosen = candidates[-1] if config.method else verdict.select_candidate(candidates, limit)
    outcome = verdict.compute_verdict(chosen.evaluation, limit)
    test = scenario.sample(rng, N_TEST_ROWS * (4 if "customer" in frame else 1), bias)
    true_score, true_unfairness = compute_true_metrics(chosen.model, config, test)
    score = chosen.evaluation.score
    disparity = chosen.evaluation.unfairness
    return {
        "verdict": outcome,
        "method": chosen.method,
        "true unfairness": true_unfairness,
        "true score": true_score,
        "decisive": outcome != verdict.INCONCLUSIVE,
        "met": outcome == verdict.MET,
        "wrongly met": outcome == verdict.MET and true_unfairness > limit,
        "wrongly not met": outcome == verdict.NOT_MET and true_unfairness <= limit,
        "unfairness covered": disparity.low <= true_unfairness <= disparity.high,
        "score covered": score.low <= true_score <= score.high,
        "score optimism": score.value - true_score,
    }


def evaluate_verdicts():
    """Evaluate a report with nested cross-validation and with a holdout set, for every case."""
    for repeat, (index, name), n_rows in product(
        range(N_REPEATS), enumerate(SCENARIOS), ROW_COUNTS
    ):
        seed = [repeat, index, n_rows]
        for design in ("nested folds", "holdout"):
            result = evaluate_report(SCENARIOS[name], n_rows, seed, use_holdout=design == "holdout")
            yield {"design": design, "scenario": name, "rows": n_rows} | result


def summarize_verdicts(results):
    """Return the mean rates for each design and scenario, and over all scenarios."""
    grouped = pd.concat([results, results.assign(scenario="All")]).groupby(["design", "scenario"])
    return grouped[results.loc[:, "decisive":].columns].mean().round(3)
