"""The labels that plots and tables display instead of identifiers."""

from collections.abc import Iterable, Mapping

_LABELS = {
    "GaussianNB": "Naive Bayes",
    "LogisticRegression": "Logistic regression",
    "DecisionTreeClassifier": "Decision tree",
    "LinearRegression": "Linear regression",
    "DecisionTreeRegressor": "Regression tree",
    "abroca": "ABROCA",
    "auc_difference": "AUC difference",
    "rmse_difference": "RMSE difference",
    "student_math": "Student Performance (Math)",
    "student_portuguese": "Student Performance (Portuguese)",
    "student_academics": "Student Academics",
    "score": "Balanced accuracy",
    "constant": "Fraction of folds with\na constant classifier",
    "nearly_constant": "Fraction of folds with a\nnearly constant classifier",
    "sensitive_chosen": "Fraction of folds with\nthe sensitive feature",
    "unfair_chosen": "Fraction of folds with\nthe unfair feature",
    "fair_chosen": "Fraction of folds with\nthe fair feature",
}
# A table header has less space than an axis label, so these labels override `_LABELS`.
_TABLE_LABELS = {
    "model": "Classifier",
    "unfairness_metric": "Metric",
    "unfairness_weight": "Weight",
    "score_mean": "Balanced accuracy",
    "unfairness_mean": "Unfairness",
    "constant_mean": "Fraction constant",
    "constant": "Fraction constant",
    "sensitive": "Sensitive feature",
    "sensitive_chosen": "Sensitive feature selected",
    "unfair_chosen": "Unfair feature selected",
    "fair_chosen": "Fair feature selected",
    "proxies": "Strongest proxies",
    "the rest": "Other features",
    "median_effect": "Median effect size",
    "n": "n",
    "p": "p",
    "r": "r",
}
# The axis labels of a regressor's results override `_LABELS`.
REGRESSION_LABELS = {
    "score": "R²",
    "unfairness": "Unfairness\n(standard deviations of y)",
    "constant": "Fraction of folds with\na constant regressor",
    "nearly_constant": "Fraction of folds with a\nnearly constant regressor",
}
# The target and the sensitive feature of each built-in dataset.
BUILT_IN_TASK_LABELS = {
    "simulated": ("simulated outcome", "group"),
    "adult": ("income of at most 50K", "sex"),
    "student_math": ("grade above the median", "rural home"),
    "student_portuguese": ("grade above the median", "rural home"),
    "student_academics": ("grade above the median", "rural home"),
    "diabetes": ("progression above the median", "sex"),
}
_SUFFIX_TEMPLATES = {"_holm": "{} (Holm)", "_authors": "{} (authors)", "_margin": "± (95%)"}


def label(name: str) -> str:
    """Return the display label of an identifier.

    Parameters
    ----------
    name : str
        The name of a dataset, a model, a metric or a column of sweep results.

    Returns
    -------
    str
        The predefined label if `name` has one. Otherwise `name`, with its first letter in upper
        case and with spaces instead of underscores.

    Examples
    --------
    >>> label("GaussianNB"), label("statistical_parity")
    ('Naive Bayes', 'Statistical parity')
    """
    return _LABELS.get(name) or name[:1].upper() + name[1:].replace("_", " ")


def join_names(names: Iterable[object]) -> str:
    """Join names for a sentence.

    Parameters
    ----------
    names : iterable
        The names, which are converted with ``str``.

    Returns
    -------
    str
        The names, separated by commas and a final "and".

    Examples
    --------
    >>> join_names(["age", "sex", "bmi"])
    'age, sex and bmi'
    """
    strings = list(map(str, names))
    return " and ".join(filter(None, [", ".join(strings[:-1]), *strings[-1:]]))


def get_table_label(name: str, overrides: Mapping[str, str] | None = None) -> str:
    """Return the short label that a table displays for the identifier `name`."""
    if overrides and name in overrides:
        return overrides[name]
    for suffix, template in _SUFFIX_TEMPLATES.items():
        if name.endswith(suffix):
            return template.format(get_table_label(name.removesuffix(suffix)))
    return _TABLE_LABELS.get(name) or label(name)
