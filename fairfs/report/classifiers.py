"""The classifiers that a report's ``model`` parameter can name."""

from sklearn.base import clone, is_regressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairfs._backends.fitting import validate_estimator
from fairfs._utils.limits import MAX_CATEGORIES
from fairfs._utils.name_matching import match_name
from fairfs._utils.types import Estimator

CLASSIFIERS = {
    "logistic_regression": make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    ),
    "naive_bayes": make_pipeline(StandardScaler(), GaussianNB()),
    "decision_tree": DecisionTreeClassifier(min_samples_leaf=20, random_state=0),
    "boosting": HistGradientBoostingClassifier(
        max_iter=100,
        learning_rate=0.1,
        max_leaf_nodes=15,
        max_bins=MAX_CATEGORIES,  # weighted binning is slow with more bins
        class_weight="balanced",
        early_stopping=False,
    ),
}
CLASSIFIER_SYNONYMS = {
    "logistic": "logistic_regression",
    "LogisticRegression": "logistic_regression",
    "GaussianNB": "naive_bayes",
    "tree": "decision_tree",
    "DecisionTreeClassifier": "decision_tree",
}


def resolve_classifier(model: str | Estimator) -> tuple[str, Estimator]:
    """Return the display name and an unfitted clone of the classifier that `model` specifies."""
    if not isinstance(model, str):
        validate_estimator(model, weighted=False)
        if is_regressor(model):
            raise ValueError(
                f"model is the regressor {model!r}, but a report needs a classifier. Bin the "
                "target with cut, or use the regressor in your_experiment or FairFeatureSelector."
            )
        final_step = model[-1] if hasattr(model, "steps") else model
        return type(final_step).__name__, clone(model)
    name = match_name(model, [*CLASSIFIERS, *CLASSIFIER_SYNONYMS], kind="model")
    name = CLASSIFIER_SYNONYMS.get(name, name)
    return name, clone(CLASSIFIERS[name])
