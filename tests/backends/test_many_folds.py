"""Large numbers of folds are rejected or evaluated in bounded memory."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    LeaveOneOut,
    PredefinedSplit,
)
from sklearn.naive_bayes import GaussianNB

from fairfs import FairFeatureSelector
from fairfs._backends import numba_backend
from tests.backends.samples import TABLE, fit_selector


def test_mismatched_or_excessive_folds_are_rejected():
    with pytest.raises(ValueError, match="100 rows to folds, but there are 600"):
        fit_selector(GaussianNB(), TABLE, cv=PredefinedSplit([-1] * 70 + [0] * 30))
    indices = np.arange(10_000)
    for cv in (LeaveOneOut(), 10_000):
        with pytest.raises(ValueError, match="on 10,000 rows is 2,500"):
            FairFeatureSelector(GaussianNB(), cv=cv).fit(indices[:, None], indices % 2, indices % 3)


def test_uncached_fold_kernels_give_same_results(monkeypatch):
    options = {"cv": 10, "max_unfairness": 0.2}
    expected = fit_selector(LogisticRegression(), TABLE, **options)
    built_folds = []

    class RecordingKernel(numba_backend.FoldKernel):
        def __init__(self, prepared, fold, **options):
            built_folds.append(fold)
            super().__init__(prepared, fold, **options)

    monkeypatch.setattr(numba_backend, "MAX_CACHED_CELLS", 1)
    monkeypatch.setattr(numba_backend, "FoldKernel", RecordingKernel)
    pd.testing.assert_frame_equal(
        fit_selector(LogisticRegression(), TABLE, **options).tried_, expected.tried_
    )
    rebuild_count = len(built_folds) - len(set(map(id, built_folds)))
    assert rebuild_count >= 9
