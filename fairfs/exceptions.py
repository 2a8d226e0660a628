"""The exception and the warning categories of fairfs.

Every warning category is a subclass of `FairfsWarning`, which is a ``UserWarning``. To silence one
category, pass it to the standard library's filter, as in ``warnings.filterwarnings("ignore",
category=SmallGroupWarning)``.
"""

lazy import pandas as pd


class LimitNotMetError(ValueError):
    """No evaluated model has an unfairness within ``max_unfairness``.

    The ``fit`` methods of `~fairfs.FairFeatureSelector` and `~fairfs.FairShrinkageClassifier` raise
    this ``ValueError``.

    Attributes
    ----------
    lowest : float
        The lowest unfairness that any usable model reached. The value is NaN if every model was
        nearly constant or could not give ``selection_rate``.
    closest : tuple of str
        The features of the model that reached `lowest`. Only the selector sets this attribute.
    tried : DataFrame
        The evaluated subsets, in the form of the selector's ``tried_``. Only the selector sets this
        attribute.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairfs import FairFeatureSelector, LimitNotMetError, load_dataset
    >>> data = load_dataset("diabetes")
    >>> selector = FairFeatureSelector(GaussianNB(), max_unfairness=0.001)
    >>> try:
    ...     selector.fit(data.X[["bmi", "s3"]], data.y, sensitive_features=data.sensitive)
    ... except LimitNotMetError as error:
    ...     print(error.closest)
    ('bmi',)
    """

    lowest = float("nan")
    closest: tuple[str, ...] = ()
    tried: pd.DataFrame


class FairfsWarning(UserWarning):
    """The base class of all warnings that fairfs issues.

    Warnings about new samples that differ from the training data have this category itself.
    """


class SmallGroupWarning(FairfsWarning):
    """Groups with too few samples do not count for the unfairness.

    A limit on the unfairness does not cover these groups. Merge them with other groups, or pass
    ``small_groups="include"``.
    """


class LimitNotConfirmedWarning(FairfsWarning):
    """The estimated unfairness is within ``max_unfairness``, but its upper bound is not.

    The model may exceed the limit on new samples. The message estimates how many samples would
    confirm the limit.
    """


class ConstantModelWarning(FairfsWarning):
    """The final model is nearly constant: it is hardly more useful than one prediction for all."""


class SelectionRateWarning(FairfsWarning):
    """So many samples have the same score that no decision threshold gives ``selection_rate``."""


class PerformanceWarning(FairfsWarning):
    """scikit-learn fits an estimator for which fairfs normally uses faster, compiled code."""


class IncompleteSearchWarning(FairfsWarning):
    """The search was interrupted, or ``tried_`` does not contain every evaluated subset."""


class ComparisonWarning(FairfsWarning):
    """A comparison omits a method, or could not fit a method as requested.

    In the second case, the method ignores ``sample_weight``, or does not meet its
    ``max_unfairness`` in some fold.
    """
