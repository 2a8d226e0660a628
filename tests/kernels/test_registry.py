"""Which estimators have a kernel, in the installed scikit-learn and in simulated later versions."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import fairfs
from fairfs._backends.numba_backend import has_kernel
from fairfs._kernels import registry
from fairfs._kernels.logistic import LogisticKernel
from fairfs._kernels.tree import kernel as tree_kernel

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("error:fairfs cannot compile")]

UNIT_WEIGHTS = np.ones(10)


class GaussianNBSubclass(GaussianNB):
    pass


@pytest.fixture(autouse=True)
def clear_registry_caches():
    yield
    registry._get_default_params.cache_clear()
    registry._warn_fallback_once.cache_clear()


def simulate_later_version(monkeypatch, estimator_class, new_defaults, removed_name=None):
    """Patch `get_params`. An instance's attribute `user_params` overrides `new_defaults`."""
    original_get_params = estimator_class.get_params

    def get_params(self, deep=True):
        params = original_get_params(self, deep) | new_defaults | getattr(self, "user_params", {})
        return {name: value for name, value in params.items() if name != removed_name}

    monkeypatch.setattr(estimator_class, "get_params", get_params)
    registry._get_default_params.cache_clear()


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(),
        LogisticRegression(),
        LogisticRegression(solver="lbfgs"),
        DecisionTreeClassifier(),
    ],
    ids=repr,
)
def test_default_estimators_are_compiled(estimator):
    data = fairfs.load_dataset("simulated")
    selector = fairfs.FairFeatureSelector(estimator)
    assert selector.fit(data.X, data.y, sensitive_features=data.sensitive).compiled_


@pytest.mark.parametrize(
    "estimator, weight",
    [
        (GaussianNBSubclass(), 1),
        (GaussianNB(priors=np.array([0.2, 0.8])), 1),
        (GaussianNB(var_smoothing=0), 1),
        (LogisticRegression(solver="liblinear"), 1),
        (LogisticRegression(fit_intercept=False), 1),
        (LogisticRegression(l1_ratio=1, solver="saga"), 1),
        (LogisticRegression(class_weight={0: 3, 1: 1}), 1),
        (LogisticRegression(max_iter=2), 1),
        (LogisticRegression(tol=0.1), 1),
        (LogisticRegression(alpha=0.0), 1),
        (ExtraTreeClassifier(), 1),
        (DecisionTreeClassifier(criterion="entropy"), 1),
        (DecisionTreeClassifier(max_features=1), 1),
        (DecisionTreeClassifier(ccp_alpha=0.1), 1),
        (DecisionTreeClassifier(class_weight={0: 3, 1: 1}), 1),
        (DecisionTreeClassifier(), 2**21),
        (DecisionTreeClassifier(), 1e-200),
        (make_pipeline(MinMaxScaler(), GaussianNB()), 1),
    ],
    ids=repr,
)
def test_unsupported_params_and_weights_fall_back_without_warning(estimator, weight):
    assert not has_kernel(estimator, UNIT_WEIGHTS * weight)


@pytest.mark.parametrize(
    "penalty_params, is_supported",
    [
        ({"C": 2, "alpha": 1.0, "l1_ratio": 0.0}, True),
        ({"alpha": 0.5, "l1_ratio": 0.0}, True),
        ({"C": 2, "alpha": 0.5, "l1_ratio": 0.0}, False),
        ({"C": 1e5, "alpha": 1.0, "l1_ratio": 0.0}, False),
        ({"C": 2, "alpha": 1.0, "l1_ratio": 1.0}, False),
        ({"alpha": 0, "l1_ratio": 0.0}, False),
        ({"alpha": 1.0, "l1_ratio": 0.5}, False),
        ({"strength": 1.0, "l1_ratio": 0.0}, False),
    ],
    ids=str,
)
def test_supported_logistic_penalties(penalty_params, is_supported):
    solver_params = {"solver": "auto", "class_weight": None, "tol": 1e-4, "max_iter": 100}
    reason = LogisticKernel.get_fallback_reason(solver_params | penalty_params, UNIT_WEIGHTS)
    assert (reason is None) == is_supported


@pytest.mark.parametrize("estimator_class", registry.KERNELS)
@pytest.mark.parametrize("default", [None, "auto", np.nan, (1, (2, 3))], ids=repr)
def test_new_param_is_supported_only_at_its_default(monkeypatch, estimator_class, default):
    simulate_later_version(monkeypatch, estimator_class, {"new_param": default})
    estimator = estimator_class()
    estimator.user_params = {"new_param": default}
    with monkeypatch.context() as patch:
        patch.setattr(tree_kernel, "_matches_installed_sklearn", lambda: True)
        assert has_kernel(estimator, UNIT_WEIGHTS)
    estimator.user_params = {"new_param": np.arange(3)}
    assert not has_kernel(estimator, UNIT_WEIGHTS)


@pytest.mark.parametrize("change", ["removed", "deprecated", "auto"])
@pytest.mark.parametrize(
    "estimator_class, name",
    [
        (GaussianNB, "var_smoothing"),
        (LogisticRegression, "tol"),
        (LogisticRegression, "class_weight"),
        (LogisticRegression, "alpha"),
        (LogisticRegression, "l1_ratio"),
        (DecisionTreeClassifier, "max_depth"),
        (DecisionTreeClassifier, "min_samples_leaf"),
    ],
)
def test_unsupported_default_estimator_warns_once(monkeypatch, estimator_class, name, change):
    removed_name = name if change == "removed" else None
    simulate_later_version(monkeypatch, estimator_class, {name: change}, removed_name)
    with pytest.warns(UserWarning, match=f"cannot compile {estimator_class.__name__}.*{name}"):
        assert not has_kernel(estimator_class(), UNIT_WEIGHTS)
    assert not has_kernel(estimator_class(), UNIT_WEIGHTS)


def test_fit_falls_back_if_tree_self_check_fails(monkeypatch):
    monkeypatch.setattr(tree_kernel, "_matches_installed_sklearn", lambda: False)
    data = fairfs.load_dataset("simulated")
    selector = fairfs.FairFeatureSelector(DecisionTreeClassifier())
    with pytest.warns(UserWarning, match="grow different trees"):
        selector.fit(data.X, data.y, sensitive_features=data.sensitive)
    assert not selector.compiled_
