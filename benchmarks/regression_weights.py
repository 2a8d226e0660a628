"""Measure the effect of the unfairness weight on regressors, which determines REGRESSION_WEIGHTS.

Run ``python -m benchmarks.regression_weights``.
"""

from collections.abc import Iterator
from dataclasses import replace

from sklearn.linear_model import Ridge

from benchmarks.workloads import read_uci_csv
from fairfs import load_dataset, sweep
from fairfs.datasets import Dataset

WEIGHTS = (0, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8)
N_REPEATS = 10
MAX_ROWS = 4000


def iter_datasets() -> Iterator[Dataset]:
    """Yield datasets whose `y` is numeric."""
    for name in ("student_math", "student_portuguese", "diabetes"):
        data = load_dataset(name)
        yield replace(data, y=data.numeric_target)
    adult = load_dataset("adult").sample(MAX_ROWS)
    hours = adult.X["hours_per_week"]
    yield replace(adult, name="adult_hours", X=adult.X.drop(columns=hours.name), y=hours)
    dropout, _, gender = read_uci_csv("dropout")
    X = dropout.loc[:, ~dropout.columns.str.contains("2nd sem")]
    yield Dataset("dropout_grade", X, dropout["Curricular units 2nd sem (grade)"], gender)
    bank, _, marital = read_uci_csv("bank")
    yield Dataset("bank_age", bank.drop(columns="age"), bank["age"], marital)


def main() -> None:
    for data in iter_datasets():
        results = sweep(
            data.X,
            data.y,
            sensitive_features=data.sensitive,
            estimators=[Ridge()],
            unfairness_weights=WEIGHTS,
            repeats=N_REPEATS,
            n_jobs=1,
            progress=False,
        )
        columns = ["pooled_unfairness", "pooled_score", "constant"]
        means = results.groupby(["unfairness_metric", "unfairness_weight"])[columns].mean()
        print(f"\n{data.name}, {len(data.y):,} rows, {results.attrs['core_seconds']} s")
        print(means.stack().unstack("unfairness_weight").round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
