"""The terms for a sweep's model and score, which depend on its task."""

from typing import NamedTuple

from fairfs.results import Provenance


class TaskTerms(NamedTuple):
    """The terms that sentences and tables use for the results of sweeps.

    Attributes
    ----------
    model : str
        "classifier", "regressor" or, for results of both tasks, "model".
    score : str
        The name of the score in a sentence.
    unfairness_unit : str
        The suffix of an unfairness value in a sentence.
    table_labels : dict of str to str
        The `labels` of :func:`fairfs.results.save_table`.
    """

    model: str
    score: str
    unfairness_unit: str
    table_labels: dict[str, str]


CLASSIFICATION_TERMS = TaskTerms("classifier", "balanced accuracy", "", {})
REGRESSION_TERMS = TaskTerms(
    "regressor",
    "R²",
    " standard deviations of the target",
    {"model": "Regressor", "score": "R²", "score_mean": "R²"},
)
MIXED_TERMS = TaskTerms(
    "model", "score", "", {"model": "Model", "score": "Score", "score_mean": "Score"}
)


def is_regression(provenance: Provenance) -> bool:
    """Return whether a sweep evaluated regressors.

    Parameters
    ----------
    provenance : dict
        The provenance record of the sweep.

    Returns
    -------
    bool
        False for classifiers, and if the record names no task.
    """
    return provenance["data"].get("task") == "regression"


def get_task_terms(*provenance: Provenance) -> TaskTerms:
    """Return the terms that apply to all of the given sweeps.

    Parameters
    ----------
    *provenance : dict
        The provenance record of each sweep.

    Returns
    -------
    TaskTerms
        The terms for classifiers, for regressors, or for both.

    Examples
    --------
    >>> get_task_terms({"data": {"task": "regression"}}).score
    'R²'
    """
    if not any(map(is_regression, provenance)):
        return CLASSIFICATION_TERMS
    return REGRESSION_TERMS if all(map(is_regression, provenance)) else MIXED_TERMS
