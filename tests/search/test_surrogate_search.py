"""direction="surrogate", and the boosting model that it uses."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairfs import evaluate_subsets, sweep
from fairfs._backends.capabilities import is_tree_ensemble
from fairfs._kernels import boosting
from tests.helpers import fit_selector, get_selected_features, ignore_unconfirmed_warning

LIGHT_PARAMS = {"n_estimators": 15, "learning_rate": 0.3, "num_leaves": 8, "n_jobs": 1}
CLASSIFIER = LGBMClassifier(**LIGHT_PARAMS, verbose=-1)
N_FORWARD_SUBSETS = 55


def make_table(n_rows=1500):
    """The target depends on a signal, a category, an interaction and a proxy of the group."""
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, n_rows)
    names = ["signal", "left", "right", "proxy", *(f"noise{index}" for index in range(5))]
    X = pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=names)
    X["proxy"] += 3 * group
    X["job"] = rng.choice(list("abcdef"), n_rows)
    value = (
        X["signal"]
        + 2 * X["job"].isin(["b", "e"])
        + 3 * (X["left"] > -0.3) * (X["right"] > -0.3)
        + X["proxy"] / 2
        + rng.normal(size=n_rows) / 2
    )
    X.loc[::30, "signal"] = np.nan
    return X, value, group


X, value, group = make_table()
y = value > value.median()
USEFUL_FEATURES = {"signal", "left", "right", "job"}


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (CLASSIFIER, y),
        (CLASSIFIER, pd.qcut(value, 3, labels=False)),
        (LGBMRegressor(**LIGHT_PARAMS, verbose=-1), value * 1000 + 1e6),
    ],
)
def test_shortlist_keeps_useful_features_and_drops_proxy(estimator, target):
    selector = fit_selector(X, target, group, estimator, direction="surrogate")
    selected = set(get_selected_features(selector))
    assert selected >= USEFUL_FEATURES
    assert "proxy" not in selected
    assert len(selector.tried_) <= 4


@pytest.mark.parametrize(
    "options", [{}, {"threshold": "best"}, {"selection_rate": 0.3}, {"unfairness_metric": "abroca"}]
)
def test_tables_have_the_values_of_the_estimator(options):
    selector = fit_selector(X, y, group, CLASSIFIER, direction="surrogate", **options)
    for table in (selector.path_, selector.frontier_, selector.tried_):
        expected = evaluate_subsets(
            CLASSIFIER, X, y, list(table["features"]), sensitive_features=group, **options
        )
        columns = ["score", "unfairness"]
        np.testing.assert_allclose(table[columns], expected[columns], atol=1e-12)


@ignore_unconfirmed_warning
def test_limit_is_met():
    selector = fit_selector(X, y, group, CLASSIFIER, direction="surrogate", max_unfairness=0.1)
    tried = selector.tried_.set_index("features")
    assert tried.loc[[get_selected_features(selector)], "unfairness"].item() <= 0.1
    assert tried["unfairness"].max() > 0.1


def test_fixed_and_grouped_features_and_size_apply():
    selector = fit_selector(
        X,
        y,
        group,
        CLASSIFIER,
        direction="surrogate",
        fixed_features=["noise0"],
        feature_groups=[["left", "right"]],
        n_features_to_select=2,
    )
    assert set(get_selected_features(selector)) == {"noise0", "left", "right"}


@pytest.mark.parametrize(
    "weighting",
    [
        {"class_weight": "balanced"},
        {"class_weight": {False: 1, True: 19}},
        {"is_unbalance": True},
        {"scale_pos_weight": 19},
    ],
    ids=str,
)
def test_surrogate_follows_class_weights(weighting):
    """Without the weights, the surrogate's score would be far lower and start a full search."""
    estimator = LGBMClassifier(**LIGHT_PARAMS, **weighting, verbose=-1)
    is_rare = value > value.quantile(0.95)
    selector = fit_selector(X, is_rare, group, estimator, direction="surrogate")
    assert len(selector.tried_) <= 4


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (KNeighborsClassifier(1), {}),  # its scores disagree with the surrogate's
        (GaussianNB(), {}),  # it is compiled
        (KNeighborsClassifier(), {"scoring": "neg_brier_score"}),  # the scorer needs a model
    ],
)
def test_estimator_runs_forward_search_without_a_suitable_surrogate(estimator, options):
    data = (X[:300], y[:300], group[:300], estimator)
    selector = fit_selector(*data, direction="surrogate", **options)
    assert len(selector.tried_) >= N_FORWARD_SUBSETS
    pd.testing.assert_frame_equal(selector.path_, fit_selector(*data, **options).path_)


def test_sweep_selects_what_the_selector_selects():
    train, test = np.arange(1000), np.arange(1000, len(X))
    results = sweep(
        X,
        y,
        sensitive_features=group,
        estimators=[CLASSIFIER],
        unfairness_metrics=["statistical_parity"],
        unfairness_weights=[0, 1],
        outer_cv=[(train, test)],
        repeats=1,
        direction="surrogate",
        n_jobs=1,
    )
    for weight, features in enumerate(results["features"]):
        data = (X[:1000], y[:1000], group[:1000], CLASSIFIER)
        selector = fit_selector(*data, direction="surrogate", unfairness_weight=weight)
        assert features == get_selected_features(selector)


def test_tree_ensembles_are_recognized():
    assert is_tree_ensemble(make_pipeline(StandardScaler(), RandomForestClassifier()))
    assert is_tree_ensemble(HistGradientBoostingClassifier())
    assert not is_tree_ensemble(KNeighborsClassifier())


@pytest.mark.kernels
def test_boosting_kernel_is_as_accurate_as_histogram_boosting():
    rng = np.random.default_rng(0)
    bins = rng.integers(0, boosting.N_BINS, (4, 6000), np.uint8)
    log_odds = (bins[0] - 7.5) / 4 + 3.0 * (bins[1] > 5) * (bins[2] > 5) - 1
    labels = (log_odds + rng.logistic(size=6000) > 0).astype(float)
    subsets = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 0]], bool)
    raw = boosting.predict_subsets(bins, subsets, labels[:2000], np.ones(2000), True)
    for subset, prediction in zip(subsets[:2], raw[:2], strict=True):
        features = bins[subset].T
        reference = HistGradientBoostingClassifier(max_iter=30, max_depth=3, learning_rate=0.2)
        reference.fit(features[:2000], labels[:2000])
        expected = log_loss(labels[2000:], reference.predict_proba(features[2000:]))
        loss = log_loss(labels[2000:], 1 / (1 + np.exp(-prediction)))
        assert loss == pytest.approx(expected, abs=0.015)
    assert np.ptp(raw[2]) == 0
