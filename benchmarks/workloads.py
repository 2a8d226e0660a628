"""The datasets of the benchmarks, as standardized numeric arrays, which the peers require."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification
from sklearn.preprocessing import scale

from fairfs import load_dataset


class CsvSource(NamedTuple):
    """A CSV file under the directory FAIRFS_DATA, and the roles of its columns."""

    filename: str
    separator: str
    target: str
    sensitive: str
    ignored_columns: tuple[str, ...] = ()


UCI_SOURCES = {
    "bank": CsvSource("bank.csv", ";", "y", "marital"),
    "bank_full": CsvSource("bank-full.csv", ";", "y", "marital"),
    "heart": CsvSource("heart-failure.csv", ",", "Death_Event", "Sex"),
    "dropout": CsvSource("students-dropout.csv", ";", "Target", "Gender"),
    "oulad": CsvSource(
        "oulad-student-info.csv", ",", "final_result", "disability", ("id_student",)
    ),
}


class Workload(NamedTuple):
    """The features, labels, sensitive groups and optional sample weights of one dataset."""

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    weight: np.ndarray | None = None

    def take_rows(self, rows):
        """Return the workload with only `rows`."""
        return Workload(*(None if array is None else array[rows] for array in self))

    def split_rows(self, n_train_rows, seed):
        """Return a random training set and the remaining rows."""
        rows = np.random.default_rng(seed).permutation(len(self.y))
        return self.take_rows(rows[:n_train_rows]), self.take_rows(rows[n_train_rows:])

    def undersample_classes(self):
        """Return equally many rows of each class, so that unweighted models predict every class."""
        class_rows = [np.flatnonzero(self.y == label) for label in np.unique(self.y)]
        size = min(map(len, class_rows))
        rng = np.random.default_rng(0)
        return self.take_rows(np.concatenate([rng.permutation(rows)[:size] for rows in class_rows]))

    def apply_reweighing(self):
        """Return the workload with the sample weights of Kamiran and Calders."""
        joint = pd.crosstab(self.group, self.y, normalize=True).to_numpy()
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        return self._replace(weight=(independent / joint)[self.group, self.y])


def _make_workload(X, y, group):
    return Workload(
        X=scale(np.asarray(X, float)),
        y=pd.factorize(y, sort=True)[0],
        group=pd.factorize(group, sort=True)[0],
    )


def read_uci_csv(name):
    """Return the unencoded features, the target and the sensitive column of a UCI dataset."""
    source = UCI_SOURCES[name]
    directory = os.environ.get("FAIRFS_DATA")
    path = next(Path(directory).rglob(source.filename), None) if directory else None
    if path is None:
        raise FileNotFoundError(f"{source.filename} is not under FAIRFS_DATA={directory!r}.")
    frame = pd.read_csv(path, sep=source.separator)
    X = frame.drop(columns=[source.target, *source.ignored_columns])
    return X, frame[source.target], frame[source.sensitive]


def load_uci(name, *, binary=True):
    """Load a UCI dataset. If `binary` is set, the label is whether a row has the modal class."""
    X, y, group = read_uci_csv(name)
    labels = y == y.mode()[0] if binary else y
    return _make_workload(pd.get_dummies(X, drop_first=True), labels, group)


def load_paper_dataset(name):
    """Load one of the paper's datasets."""
    dataset = load_dataset(name)
    return _make_workload(dataset.X, dataset.y, dataset.sensitive)


def load_binary_digits():
    """Load the digits. The label is ``digit > 4``, and the groups split the total intensity."""
    X, digit = load_digits(return_X_y=True)
    intensity = X.sum(axis=1)
    return _make_workload(X, digit > 4, intensity > np.median(intensity))


def make_synthetic(n_rows, n_columns, n_discrete=0):
    """Generate data in which a third of the columns are informative.

    The last `n_discrete` columns are discretized into 2 to 6 bins.
    """
    X, y = make_classification(
        n_rows, n_columns, n_informative=n_columns // 3, flip_y=0.1, random_state=1
    )
    group = X[:, 0] + np.random.default_rng(1).normal(size=n_rows) > 0
    for j in range(n_columns - n_discrete, n_columns):
        X[:, j] = pd.qcut(X[:, j], 2 + j % 5, labels=False)
    return _make_workload(X, y, group)


def make_interactions(n_rows, n_columns):
    """Generate data whose label depends on an exclusive or, a product, and two proxies."""
    rng = np.random.default_rng(3)
    group = rng.random(n_rows) < 0.4
    X = rng.normal(size=(n_rows, n_columns))
    X[:, :2] += 0.8 * group[:, np.newaxis]
    exclusive_or = (X[:, 2] > 0) != (X[:, 3] > 0.3)
    value = 0.6 * X[:, :2].sum(axis=1) + 2 * exclusive_or + X[:, 4] * (X[:, 5] + 0.5) + X[:, 6]
    return _make_workload(X, value + rng.logistic(size=n_rows) / 2 > np.median(value), group)


BINARY_LOADERS = {
    "Academics": lambda: load_paper_dataset("student_academics"),
    "Math": lambda: load_paper_dataset("student_math"),
    "Adult": lambda: load_paper_dataset("adult"),
    "Heart failure": lambda: load_uci("heart"),
    "Bank": lambda: load_uci("bank"),
    "Dropout": lambda: load_uci("dropout"),
    "Synthetic, short": lambda: make_synthetic(800, 30),
    "Synthetic, long": lambda: make_synthetic(10_000, 12),
}
