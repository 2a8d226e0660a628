"""Helpers for the notebook your_experiment, which runs the paper's experiment on a user's data."""

from collections.abc import Iterable, Sequence
from importlib import import_module

import pandas as pd
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.discovery import all_estimators

from fairfs._search.problem import is_regression_task
from fairfs._utils.suggestions import find_closest_name
from fairfs._utils.types import Estimator, TaskType
from fairfs.audit import MIN_DISCLOSED_GROUP_SIZE
from fairfs.datasets import Dataset
from fairfs.sweeps import PAPER_SEED, make_paper_classifiers

CLASS_NAMES = {
    "naive_bayes": "GaussianNB",
    "logistic_regression": "LogisticRegression",
    "decision_tree": "DecisionTreeClassifier",
    "linear_regression": "LinearRegression",
    "ridge": "Ridge",
    "regression_tree": "DecisionTreeRegressor",
}
# The package of each optional estimator, and the parameters that silence its log.
OPTIONAL_ESTIMATORS = {
    "LGBMClassifier": ("lightgbm", {"verbose": -1}),
    "LGBMRegressor": ("lightgbm", {"verbose": -1}),
    "XGBClassifier": ("xgboost", {}),
    "XGBRegressor": ("xgboost", {}),
}
# A regression tree without a minimum leaf size often has a negative R² on held-out samples.
MIN_REGRESSION_LEAF_SIZE = 20


def estimators(classifiers: str | Estimator | Sequence[str | Estimator]) -> list[Estimator]:
    """Resolve the names of classifiers or regressors to estimators.

    Parameters
    ----------
    classifiers : str, estimator, or list of str or estimator
        "naive_bayes", "logistic_regression" and "decision_tree" are the paper's classifiers, and
        "linear_regression", "ridge" and "regression_tree" are regressors. The class name of any
        other scikit-learn, LightGBM or XGBoost estimator gives that class with its default
        parameters. An estimator is returned unchanged.

    Returns
    -------
    list of estimator
        One estimator per element of `classifiers`.

    Examples
    --------
    >>> estimators("naive_bayes")
    [GaussianNB()]
    >>> estimators(["ridge", "Lasso"])
    [Ridge(), Lasso()]
    """
    is_single = isinstance(classifiers, str) or hasattr(classifiers, "fit")
    items = [classifiers] if is_single else classifiers
    return [_make_estimator(item) if isinstance(item, str) else item for item in items]


def _make_estimator(name: str) -> Estimator:
    class_name = CLASS_NAMES.get(name, name)
    regression_tree = DecisionTreeRegressor(
        min_samples_leaf=MIN_REGRESSION_LEAF_SIZE, random_state=PAPER_SEED
    )
    for estimator in [*make_paper_classifiers(), regression_tree]:
        if type(estimator).__name__ == class_name:
            return estimator
    if class_name in OPTIONAL_ESTIMATORS:
        package, parameters = OPTIONAL_ESTIMATORS[class_name]
        return getattr(import_module(package), class_name)(**parameters)
    classes = dict(all_estimators(type_filter=["classifier", "regressor"]))
    if class_name in classes:
        return classes[class_name]()
    closest_name = find_closest_name(name, [*CLASS_NAMES, *OPTIONAL_ESTIMATORS, *classes])
    suggestion = f" Did you mean {closest_name!r}?" if closest_name else ""
    raise ValueError(
        f"There is no estimator named {name!r}. Choose from {', '.join(CLASS_NAMES)}, or give the "
        f"class name of a scikit-learn, LightGBM or XGBoost estimator.{suggestion}"
    )


def get_task(models: Iterable[Estimator]) -> TaskType:
    """Return the `task` with which to load the data for some estimators.

    Parameters
    ----------
    models : iterable of estimator
        Classifiers or regressors, but not both.

    Returns
    -------
    {"classification", "regression"}
        The task of the estimators.

    Examples
    --------
    >>> get_task(estimators("ridge"))
    'regression'
    """
    return "regression" if is_regression_task(models) else "classification"


def describe_groups(data: Dataset) -> pd.DataFrame:
    """Tabulate the size and the distribution of the target in each sensitive group.

    Parameters
    ----------
    data : Dataset
        A dataset with one or more sensitive columns.

    Returns
    -------
    DataFrame
        Indexed by sensitive column and group. ``rows`` is the size of the group, and ``share`` has
        the fraction of each class. For regression, ``target`` has the mean and the standard
        deviation instead. For privacy, these statistics are NaN for a very small group.
    """
    tables = {}
    for column, groups in pd.DataFrame(data.sensitive).items():
        sizes = groups.value_counts()
        if data.task == "regression":
            header = "target"
            statistics = data.y.groupby(groups).agg(["mean", "std"])
        else:
            header = "share"
            statistics = pd.crosstab(groups, data.y, normalize="index")
        disclosed_statistics = statistics.where(sizes >= MIN_DISCLOSED_GROUP_SIZE, axis=0)
        table = pd.concat({"rows": sizes.rename(""), header: disclosed_statistics}, axis=1)
        tables[column] = table.sort_index()
    return pd.concat(tables, names=["column", "group"])


def describe_excluded_groups(excluded_groups: Sequence[object]) -> str:
    """Name the small groups that a sweep excluded from the unfairness.

    Parameters
    ----------
    excluded_groups : sequence
        The value of ``attrs["excluded_groups"]`` of the sweep results.

    Returns
    -------
    str
        One sentence.
    """
    if not excluded_groups:
        return "No group was excluded from the unfairness."
    names = [
        " = ".join(map(str, group)) if isinstance(group, tuple) else str(group)
        for group in excluded_groups
    ]
    return f"These small groups were excluded from the unfairness: {'; '.join(names)}."
