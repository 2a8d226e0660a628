"""The choice between the compiled backend and the scikit-learn backend."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairfs.exceptions import ConstantModelWarning, PerformanceWarning
from tests.helpers import SHUFFLED_CV, fit_selector, ignore_constant_warning
from tests.samples import UncompiledNB, make_mixed_dataset, make_proxy_dataset

pytestmark = ignore_constant_warning


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_sklearn_backend_matches_compiled_backend(n_jobs):
    uncompiled = fit_selector(*make_mixed_dataset(), UncompiledNB(), n_jobs=n_jobs)
    compiled = fit_selector(*make_mixed_dataset())
    assert compiled.compiled_ and not uncompiled.compiled_
    pd.testing.assert_frame_equal(uncompiled.path_, compiled.path_)


def test_underconverged_estimator_gets_sklearn_score():
    X, y, sensitive = make_proxy_dataset(n_noise=0)
    X = X[["fair"]] * 1e-4
    estimator = LogisticRegression(class_weight="balanced")
    with pytest.warns(PerformanceWarning, match="StandardScaler"):
        selector = fit_selector(X, y, sensitive, estimator, cv=SHUFFLED_CV)
    expected = balanced_accuracy_score(y, cross_val_predict(estimator, X, y, cv=SHUFFLED_CV))
    assert selector.path_.score[0] == pytest.approx(expected)


def test_badly_scaled_columns_use_sklearn_backend_with_one_warning():
    X, y, sensitive = make_proxy_dataset(n_noise=4)
    X = X * [1e7, 1e5, 1e3, 1e6, 1, 1e-1] + 1e3
    with pytest.warns(PerformanceWarning, match="StandardScaler") as records:
        selector = fit_selector(X, y, sensitive, LogisticRegression(), cv=SHUFFLED_CV)
    assert sum(record.category is not ConstantModelWarning for record in records) == 1
    assert not selector.compiled_
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    assert fit_selector(X, y, sensitive, pipeline).compiled_
