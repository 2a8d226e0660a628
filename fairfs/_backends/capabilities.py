"""Determine which inputs an estimator supports, and which preprocessing it permits."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags

from fairfs._backends.fitting import is_search_cv, split_scaler
from fairfs._utils.types import Estimator

THRESHOLD_CLASSIFIERS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
# These meta-estimators pass all of their columns to one inner estimator.
WRAPPERS = (*THRESHOLD_CLASSIFIERS, CalibratedClassifierCV, OneVsRestClassifier, OneVsOneClassifier)
# These estimators attach no special meaning to a column's origin or unit.
STANDARDIZABLE_ESTIMATORS = (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GaussianNB,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    LinearDiscriminantAnalysis,
    MLPClassifier,
    MLPRegressor,
    NuSVC,
    NuSVR,
    QuadraticDiscriminantAnalysis,
    SVC,
    SVR,
)
MINKOWSKI_METRICS = ("minkowski", "euclidean", "manhattan", "l1", "l2")
UNLIMITED_CATEGORIES = 2**31 - 1
MAX_TREE_CATEGORIES = 255  # in scikit-learn's decision trees and forests
# With any of these parameter values, XGBoost does not support categories.
XGBOOST_WITHOUT_CATEGORIES = {
    "booster": "gblinear",
    "tree_method": "exact",
    "updater": "grow_colmaker",
}


def _list_wrapped_estimators(estimator: Estimator) -> list[Estimator]:
    """Return `estimator` and the estimators that it wraps, from the outermost to the innermost."""
    if isinstance(estimator, WRAPPERS) or is_search_cv(estimator):
        return [estimator, *_list_wrapped_estimators(estimator.estimator)]
    return [estimator]


def _unwrap_estimator(estimator: Estimator) -> Estimator:
    return _list_wrapped_estimators(estimator)[-1]


def is_lightgbm(estimator: Estimator) -> bool:
    """Return whether `estimator` is an instance of a LightGBM class, without importing LightGBM."""
    return any(base.__module__.startswith("lightgbm.") for base in type(estimator).__mro__)


def has_preprocessing(estimator: Estimator) -> bool:
    """Return whether `estimator` contains preprocessing other than a StandardScaler."""
    classifier = split_scaler(estimator, allow_weighted=True).estimator
    steps = [classifier, *classifier.get_params().values()]
    return any(isinstance(step, Pipeline | ColumnTransformer) for step in steps)


def supports_missing_values(estimator: Estimator) -> bool:
    """Return whether `estimator` accepts NaN in ``X``."""
    classifier = _unwrap_estimator(split_scaler(estimator, allow_weighted=True).estimator)
    # The tags of a stacking ensemble omit the final estimator, even if it receives X.
    final_estimators = [
        step.final_estimator
        for step in [classifier, *classifier.get_params().values()]
        if isinstance(step, StackingClassifier | StackingRegressor) and step.passthrough
    ]
    return get_tags(classifier).input_tags.allow_nan and all(
        step is not None and supports_missing_values(step) for step in final_estimators
    )


def get_max_categories(estimator: Estimator) -> int | None:
    """Return the category limit for a pandas categorical column, or None if it is unsupported."""
    *wrappers, classifier = _list_wrapped_estimators(estimator)
    if any(isinstance(wrapper, OneVsOneClassifier) for wrapper in wrappers):
        return None  # it converts X to an array, in which the codes would be treated as ordinal
    if is_lightgbm(classifier):
        return UNLIMITED_CATEGORIES
    if getattr(classifier, "categorical_features", None) is not None:
        return getattr(classifier, "max_bins", MAX_TREE_CATEGORIES)
    if not getattr(classifier, "enable_categorical", False):
        return None
    params = classifier.get_params()
    is_unsupported = any(
        value in str(params.get(name)) for name, value in XGBOOST_WITHOUT_CATEGORIES.items()
    )
    return None if is_unsupported else UNLIMITED_CATEGORIES


def supports_standardization(estimator: Estimator) -> bool:
    """Return whether standardized columns are known to keep their meaning for `estimator`.

    Other estimators may treat 0 as absent or an integer as a code or a count, or may have a
    parameter in the units of a column. Tree ensembles would not benefit from standardization.
    """
    classifier = _unwrap_estimator(estimator)
    if isinstance(classifier, KNeighborsClassifier | KNeighborsRegressor | NearestCentroid):
        return classifier.metric in MINKOWSKI_METRICS
    has_intercept = bool(getattr(classifier, "fit_intercept", False))
    return has_intercept or isinstance(classifier, STANDARDIZABLE_ESTIMATORS)


def has_decision_threshold(estimator: Estimator) -> bool:
    """Return whether `estimator` sets or tunes a decision threshold itself."""
    *wrappers, classifier = _list_wrapped_estimators(estimator)
    if any(isinstance(wrapper, THRESHOLD_CLASSIFIERS) for wrapper in wrappers):
        return True
    return isinstance(classifier, Pipeline) and has_decision_threshold(classifier[-1])


def supports_any_column_name(estimator: Estimator) -> bool:
    """Return whether all steps are from scikit-learn. Other libraries reject some characters."""
    steps = [estimator, *(step for step in estimator.get_params().values() if hasattr(step, "fit"))]
    return all(type(step).__module__.startswith("sklearn.") for step in steps)


def is_tree_ensemble(estimator: Estimator) -> bool:
    """Return whether `estimator`, or its last step, is a forest or a boosting model."""
    estimator = _unwrap_estimator(estimator)
    if isinstance(estimator, Pipeline):
        return is_tree_ensemble(estimator[-1])
    prefixes = ("BaseForest", "BaseGradientBoosting", "BaseHistGradient", "LGBMModel", "XGBModel")
    return any(kind.__name__.startswith(prefixes) for kind in type(estimator).__mro__)
