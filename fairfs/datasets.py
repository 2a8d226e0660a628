"""The built-in datasets, and the `Dataset` class that also holds a user's table.

The paper's datasets are prepared as its authors prepared them. A search breaks ties by the order of
the features, so reordering the columns can change its result.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from sklearn.datasets import load_diabetes

from fairfs._utils.diagnostics import Diagnostic
from fairfs._utils.types import TaskType
from fairfs.downloads import fetch

DATASET_FILES = {
    "simulated": (),
    "adult": ("adult.data", "adult.test"),
    "student_math": ("student-mat.csv",),
    "student_portuguese": ("student-por.csv",),
    "student_academics": ("Sapfile1.arff",),
    "diabetes": (),
}
_ADULT_COLUMNS = (
    "age workclass final_weight education education_num marital_status occupation "
    "relationship race sex capital_gain capital_loss hours_per_week native_country income"
)
_ACADEMICS_COLUMNS = "ge cst tnp twp iap esp arr ms ls as fmi fs fq mq fo mo nf sh ss me tt atd"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The features, the target and the sensitive features of one table.

    `fairfs.load_dataset` returns a built-in dataset, and `fairfs.audit.load` returns a user's
    table.

    Attributes
    ----------
    name : str
        The dataset's name.
    X : DataFrame
        The candidate features. In a built-in dataset, they include the sensitive feature.
    y : Series
        The target. A built-in dataset has the classes 0 and 1. A user's table has class names as
        strings, or numbers if the table was loaded with ``task="regression"``.
    sensitive : Series or DataFrame
        The sensitive features: a Series in a built-in dataset, and a DataFrame in a user's table.
    people : ndarray or None
        An integer entity ID for each sample, if a user's table has an entity column. Pass the IDs
        as ``groups``, so that the samples of each entity stay in one fold.
    positive : str or None
        The positive class of a user's table.
    rows_read : int or None
        The number of rows in a user's table before any rows were excluded.
    warnings : list of str
        The warnings about a user's table. Each also has the attributes ``code`` and ``severity``.
    recipe : fairfs.audit.Recipe or None
        The record of how a user's table was read, for `fairfs.audit.load_like`.
    numeric_target : Series or None
        The numbers from which `y` was binned, which are a target for a regressor. They are the
        final grade from 0 to 20 in "student_math" and "student_portuguese", and the disease
        progression in "diabetes".
    task : {"classification", "regression"}
        Whether `y` contains classes or numbers.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    sensitive: pd.Series | pd.DataFrame
    people: np.ndarray | None = None
    positive: str | None = None
    rows_read: int | None = None
    warnings: list[Diagnostic] = field(default_factory=list)
    recipe: Any = None  # this module cannot import Recipe, because audit imports this module
    numeric_target: pd.Series | None = None
    task: TaskType = "classification"

    def sample(self, n_rows: int, seed: int = 0) -> Dataset:
        """Sample rows without replacement.

        Parameters
        ----------
        n_rows : int
            The number of rows.
        seed : int, default=0
            The random seed.

        Returns
        -------
        Dataset
            The sampled rows, in their original order and with a new index.
        """
        index = self.X.sample(n_rows, random_state=seed).index.sort_values()
        numeric_target = self.numeric_target
        if numeric_target is not None:
            numeric_target = numeric_target.loc[index].reset_index(drop=True)
        return replace(
            self,
            X=self.X.loc[index].reset_index(drop=True),
            y=self.y.loc[index].reset_index(drop=True),
            sensitive=self.sensitive.loc[index].reset_index(drop=True),
            people=None if self.people is None else self.people[index],
            numeric_target=numeric_target,
        )


class _PreparedTable(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    sensitive: str
    numeric_target: pd.Series | None = None


def load_dataset(name: str, *, seed: int = 0) -> Dataset:
    """Load a built-in dataset.

    "simulated" and "diabetes" are always available. The other datasets come from the UCI Machine
    Learning Repository, and `fairfs.downloads.fetch` downloads their files on first use.

    Parameters
    ----------
    name : str
        The name of the dataset.

        - "simulated" has 1,000 synthetic samples in two groups, with one fair and one unfair
          feature. The sensitive feature is ``group``.
        - "adult" has census records. The positive class is an income of at most $50,000, and the
          sensitive feature is ``sex_Female``.
        - "student_math" and "student_portuguese" have the records of secondary school students in
          two subjects. The positive class is a final grade above the median, and the sensitive
          feature is ``rural``.
        - "student_academics" has the records of 131 college students. The positive class is an
          end-of-semester grade above the median, and the sensitive feature is ``rural``.
        - "diabetes" has scikit-learn's 442 patients. The positive class is a disease progression
          above the median, and the sensitive feature is ``sex``.
    seed : int, default=0
        The seed that chooses the samples of "simulated" whose feature values are flipped to add
        noise. The other datasets ignore the seed.

    Returns
    -------
    Dataset
        A `~fairfs.datasets.Dataset` with the numeric features ``X``, the binary target ``y``, and
        the sensitive feature ``sensitive``, which is also a column of ``X``. For "student_math",
        "student_portuguese" and "diabetes", ``numeric_target`` has the numbers from which ``y`` was
        binned.

    Raises
    ------
    fairfs.downloads.MissingDataError
        If a file is not on this machine and cannot be downloaded.

    Examples
    --------
    >>> from fairfs import load_dataset
    >>> data = load_dataset("simulated")
    >>> data.X.columns.tolist()
    ['group', 'fair_feature', 'unfair_feature']
    >>> data.X.shape
    (1000, 3)
    """
    if name not in DATASET_FILES:
        raise ValueError(f"There is no dataset {name!r}. Choose one of {', '.join(DATASET_FILES)}.")
    loaders: dict[str, Callable[..., _PreparedTable]] = {
        "simulated": lambda: _make_simulated(seed),
        "adult": _load_adult,
        "student_math": _load_student_performance,
        "student_portuguese": _load_student_performance,
        "student_academics": _load_student_academics,
        "diabetes": _load_diabetes_progression,
    }
    X, y, sensitive, numeric_target = loaders[name](*map(fetch, DATASET_FILES[name]))
    X = X.astype(dict.fromkeys(X.select_dtypes(bool).columns, "int64"))
    return Dataset(
        name, X, y.astype("int64"), sensitive=X[sensitive].copy(), numeric_target=numeric_target
    )


def _is_above_median(values: pd.Series) -> pd.Series:
    return (values > values.median()).rename("above_median")


def _make_simulated(seed: int) -> _PreparedTable:
    value = np.trunc(np.random.RandomState(10).normal(10, 5, 1000))
    value = ((value - value.min()) / np.ptp(value)).round(1)
    choice = np.random.RandomState(seed).choice
    flipped_indices = {
        "fair_feature": choice(1000, 300, replace=False),
        "unfair_feature": np.r_[
            choice(500, 225, replace=False), 500 + choice(500, 75, replace=False)
        ],
    }
    X = pd.DataFrame({"group": np.repeat([0, 1], 500)})
    for column, indices in flipped_indices.items():
        X[column] = np.where(X.index.isin(indices), (1 - value).round(1), value)
    return _PreparedTable(X, pd.Series(value >= 0.5, name="outcome"), sensitive="group")


def _load_adult(train_path: Path, test_path: Path) -> _PreparedTable:
    names = _ADULT_COLUMNS.split()
    parts = [
        pd.read_csv(path, names=names, skipinitialspace=True, comment="|")
        for path in (train_path, test_path)
    ]
    raw = pd.concat(parts, ignore_index=True)
    indicators = pd.get_dummies(
        raw.select_dtypes(exclude="number").drop(columns=["education", "income"])
    )
    # The last category of each variable is dropped. The frequency filter already drops it for
    # every variable except race and sex.
    indicators = indicators.loc[:, indicators.mean() >= 0.1].drop(
        columns=["race_White", "sex_Male"]
    )
    X = raw.select_dtypes("number").join(indicators)
    y = raw["income"].str.startswith("<=50K").rename("at_most_50K")
    return _PreparedTable(X, y, sensitive="sex_Female")


def _load_student_performance(path: Path) -> _PreparedTable:
    raw = pd.read_csv(path, sep=";", true_values=["yes"], false_values=["no"])
    X = raw.select_dtypes(["number", bool]).drop(columns=["G1", "G2", "G3"])
    X = X.assign(
        school_MS=raw["school"] == "MS",
        male=raw["sex"] == "M",
        rural=raw["address"] == "R",
        famsize_gt3=raw["famsize"] == "GT3",
        parents_together=raw["Pstatus"] == "T",
    )
    indicators = pd.get_dummies(raw[["Mjob", "Fjob", "reason", "guardian"]])
    grade = raw["G3"].rename("grade")
    return _PreparedTable(
        X.join(indicators), _is_above_median(grade), sensitive="rural", numeric_target=grade
    )


def _load_student_academics(path: Path) -> _PreparedTable:
    raw = pd.read_csv(path, names=_ACADEMICS_COLUMNS.split(), comment="@", dtype=str)

    def encode_ordinal(column: str, categories: str) -> pd.Series:
        return raw[column].map(categories.split().index)

    size = "Small Average Large"
    quality = "Poor Average Good"
    education = "Il Um 10 12 Degree Pg"
    jobs = ("Service", "Business", "Farmer", "Others")
    columns = {
        "male": raw["ge"] == "M",
        "overdue_papers": raw["arr"] == "Y",
        "rural": raw["ls"] == "V",
        "free_admission": raw["as"] == "Free",
        "family_income": encode_ordinal("fmi", "Low Medium Am High Vh"),
        "family_size": encode_ordinal("fs", size),
        "father_education": encode_ordinal("fq", education),
        "mother_education": encode_ordinal("mq", education),
        **{f"father_occupation_{job.lower()}": raw["fo"] == job for job in jobs},
        "mother_occupation_housewife": raw["mo"] == "Housewife",
        "friends": encode_ordinal("nf", size),
        "study_habits": encode_ordinal("sh", quality),
        "previous_private_school": raw["ss"] == "Private",
        "instruction_medium_english": raw["me"] == "Eng",
        "instruction_medium_assamese": raw["me"] == "Asm",
        "travel_time": encode_ordinal("tt", size),
        "attendance": encode_ordinal("atd", quality),
    }
    grade = encode_ordinal("esp", "Fail Pass Good Vg Best")
    return _PreparedTable(pd.DataFrame(columns), _is_above_median(grade), sensitive="rural")


def _load_diabetes_progression() -> _PreparedTable:
    X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X = X.astype({"sex": "int64"})  # the source encodes sex as 1 and 2
    return _PreparedTable(
        X,
        _is_above_median(progression),
        sensitive="sex",
        numeric_target=progression.rename("progression"),
    )
