"""Compare the dataset statistics that the paper reports with the measured statistics."""

import pandas as pd

from fairfs.datasets import Dataset

REPORTED_HIGH_INCOME_PERCENT = {"Men": 30.38, "Women": 10.93}
REPORTED_CORRELATIONS = {  # overall, in group 0 and in group 1
    "fair_feature": [0.328, 0.290, 0.367],
    "unfair_feature": [0.345, 0.145, 0.554],
}


def compare_base_rates(adult: Dataset) -> pd.DataFrame:
    """Return the percentage of each sex that earns over $50K, which is Adult's negative class."""
    sex = adult.X["sex_Female"].map({0: "Men", 1: "Women"})
    measured = 100 * (adult.y == 0).groupby(sex).mean()
    table = pd.DataFrame({"Paper": REPORTED_HIGH_INCOME_PERCENT, "Ours": measured})
    return table.rename_axis(index=None, columns="Percentage who earn over 50K")


def compare_feature_correlations(simulated: Dataset) -> pd.DataFrame:
    """Return the correlation of each Simulated feature with the target, overall and by group."""
    X = simulated.X
    y = pd.Series(simulated.y, index=X.index, dtype=float)
    samples = {"all": X} | {f"group {group:g}": X_group for group, X_group in X.groupby("group")}
    features = list(REPORTED_CORRELATIONS)
    measured = {name: sample[features].corrwith(y) for name, sample in samples.items()}
    reported = pd.DataFrame(REPORTED_CORRELATIONS, index=list(samples))
    return pd.concat({"Paper": reported, "Ours": pd.DataFrame(measured).T}, axis=1)
