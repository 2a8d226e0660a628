"""The selector's tables `path_`, `frontier_` and `tried_`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from fairfs import evaluate_subsets
from fairfs._search import search
from fairfs.exceptions import IncompleteSearchWarning
from tests.helpers import SHUFFLED_CV, fail_on_fairfs_warning, fit_selector
from tests.samples import make_proxy_dataset

PAPER_PARAMETERS = {"protocol": "paper", "cv": SHUFFLED_CV}


def test_backward_path_starts_with_all_features():
    X, y, sensitive = make_proxy_dataset()
    path = fit_selector(X, y, sensitive, direction="backward", **PAPER_PARAMETERS).path_
    assert path.features[0] == tuple(X)
    assert path.removed.map(len).tolist() == [0, 1, 1, 1, 1]
    assert path.score_change[1:].tolist() == pytest.approx(np.diff(path.score))


@pytest.mark.parametrize("limit", [0.06, 0.1, 0.2])
def test_early_stopped_path_removes_one_feature_per_step(limit):
    selector = fit_selector(
        *make_proxy_dataset(n=600),
        direction="backward",
        tol=-0.001,
        n_iter_no_change=2,
        max_unfairness=limit,
        **PAPER_PARAMETERS,
    )
    assert set(selector.path_.removed[1:].map(len)) == {1}


def test_tried_includes_ineligible_subsets():
    X, y, sensitive = make_proxy_dataset()
    selector = fit_selector(X, y, sensitive, n_features_to_select=3, **PAPER_PARAMETERS)
    tried = selector.tried_
    assert tried.features.map(len).tolist() == [1] * 5 + [2] * 4 + [3] * 3
    assert set(selector.frontier_.features.map(len)) == {3}
    expected = evaluate_subsets(
        GaussianNB(), X, y, tried.features, sensitive_features=sensitive, **PAPER_PARAMETERS
    )
    assert tried.drop(columns="refit_unfairness").equals(expected)
    assert tried.attrs["complete"]


def test_truncated_tried_warns(monkeypatch):
    monkeypatch.setattr(search, "MAX_RECORDED_TRIALS", 10)
    selector = fit_selector(*make_proxy_dataset(), **PAPER_PARAMETERS)
    with pytest.warns(IncompleteSearchWarning, match="tried_ is incomplete"):
        assert not selector.tried_.attrs["complete"]


@fail_on_fairfs_warning
def test_tried_keeps_cross_validated_unfairness_and_is_picklable():
    X, y, sensitive = make_proxy_dataset(n=2_000)
    selector = fit_selector(X, y, sensitive, max_unfairness=0.2)
    tried = selector.tried_
    expected = evaluate_subsets(GaussianNB(), X, y, tried["features"], sensitive_features=sensitive)
    assert tried["unfairness"].tolist() == pytest.approx(expected["unfairness"].tolist())
    assert 0 < tried["refit_unfairness"].count() < len(tried)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(selector)).tried_, tried)
