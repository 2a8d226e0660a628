"""`evaluate_subsets`, compared with `cross_val_predict` and with the selector."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from fairfs import evaluate_subsets
from fairfs._search import evaluator
from tests.helpers import SHUFFLED_CV, fit_selector, ignore_constant_warning
from tests.samples import UncompiledNB, make_mixed_dataset, make_proxy_dataset


@pytest.mark.parametrize("estimator", [GaussianNB(), UncompiledNB()], ids=repr)
def test_metrics_and_counts_match_cross_val_predict(estimator, monkeypatch):
    monkeypatch.setattr(evaluator, "MAX_BATCH_SIZE", 2)
    X, y, sensitive = make_proxy_dataset()
    subsets = [["fair", "noise0"], [3], ["noise1"], ["fair", 0], ["proxy", "proxy", "fair"]]
    results = evaluate_subsets(
        estimator, X, y, subsets, sensitive_features=sensitive, cv=SHUFFLED_CV, return_counts=True
    )
    assert results.features.tolist() == [
        ("noise0", "fair"),
        ("proxy",),
        ("noise1",),
        ("noise0", "fair"),
        ("proxy", "fair"),
    ]
    for result in results.itertuples():
        y_pred = cross_val_predict(estimator, X[list(result.features)], y, cv=SHUFFLED_CV)
        disparity = demographic_parity_difference(y, y_pred, sensitive_features=sensitive)
        assert result.score == pytest.approx(balanced_accuracy_score(y, y_pred))
        assert result.unfairness == pytest.approx(disparity)
        assert result.constant == (result.score < 0.55)
        expected_counts = [
            confusion_matrix(y[sensitive == group], y_pred[sensitive == group]) for group in (0, 1)
        ]
        np.testing.assert_array_equal(result.counts, expected_counts)


@ignore_constant_warning
@pytest.mark.parametrize("protocol", ["pooled", "paper"])
def test_folds_match_selector_folds(protocol):
    X, y, sensitive = make_mixed_dataset()
    parameters = {"protocol": protocol, "random_state": 5, "unfairness_metric": "equalized_odds"}
    path = fit_selector(X, y, sensitive, **parameters).path_
    results = evaluate_subsets(
        GaussianNB(), X, y, path.features, sensitive_features=sensitive, **parameters
    )
    pd.testing.assert_frame_equal(results, path[results.columns].reset_index(drop=True))


@pytest.mark.parametrize(
    ("subsets", "message"),
    [
        (["fair", "proxy"], "list of lists"),
        ([0, 1], "list of lists"),
        ([[]], "list of lists"),
        ([], "empty"),
        ([["faire"]], "Did you mean 'fair'"),
    ],
)
def test_invalid_subsets_are_rejected(subsets, message):
    X, y, sensitive = make_proxy_dataset()
    with pytest.raises(ValueError, match=message):
        evaluate_subsets(GaussianNB(), X, y, subsets, sensitive_features=sensitive)


@pytest.mark.parametrize("n_features", [63, 64, 65, 130])
def test_last_column_is_addressable_around_64_bit_boundary(n_features):
    _, y, sensitive = make_proxy_dataset()
    X = np.random.default_rng(0).normal(size=(len(y), n_features))
    X[:, -1] += 20 * y
    subsets = [[n_features - 1], [0]]
    results = evaluate_subsets(GaussianNB(), X, y, subsets, sensitive_features=sensitive)
    assert results.features.tolist() == [(f"x{n_features - 1}",), ("x0",)]
    assert results.score[0] == 1 > results.score[1]
