"""Synthetic repeats whose verdicts are known by construction."""

import numpy as np
import pandas as pd

from fairfs.analysis import CELL
from fairfs.metrics import PAPER_METRICS
from fairfs.replication.paper_constants import ACCURACY, MODELS, PARITY, TREATMENT, TREE


def make_repeats(dataset="simulated", formulas=""):
    """Return eight repeats of every experiment, with values that are independent of the weight.

    `formulas` holds assignments, separated by semicolons, that override the values. In a formula,
    `w` is the weight, and `noise` and `other_noise` are small and uncorrelated.
    """
    keys = [[dataset], MODELS, PAPER_METRICS, range(5), range(8)]
    repeats = pd.MultiIndex.from_product(keys, names=[*CELL, "repeat"]).to_frame(index=False)
    metric = repeats["unfairness_metric"]
    repeats = repeats.assign(
        w=repeats["unfairness_weight"],
        tree=1.0 * (repeats["model"] == TREE),
        parity=1.0 * (metric == PARITY),
        accuracy=1.0 * (metric == ACCURACY),
        treatment=1.0 * (metric == TREATMENT),
        noise=1e-4 * np.where(repeats["repeat"] % 2, 1, -1),
        other_noise=1e-4 * np.where(repeats["repeat"] < 4, 1, -1),
        unfairness=0.3,
        score=0.6,
        sensitive_chosen=0.5,
        unfair_chosen=0.5,
    )
    for formula in filter(None, formulas.split(";")):
        repeats = repeats.eval(formula.strip(), engine="python")
    repeats["unfairness"] += repeats["noise"]
    repeats["score"] += repeats["other_noise"]
    return repeats
