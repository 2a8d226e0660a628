"""Suppressing warnings in one thread leaves the warnings of other threads visible."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sklearn.exceptions import ConvergenceWarning

from fairfs import FairFeatureSelector
from fairfs._utils.warning_filters import ignore_warnings
from tests.samples import UncompiledNB, make_fair_dataset


def test_ignore_warnings_does_not_affect_other_threads():
    barrier = Barrier(2, timeout=10)

    def warn_while_ignoring():
        with ignore_warnings(UserWarning):
            warnings.warn("ignored", stacklevel=1)
            barrier.wait()
            barrier.wait()

    with warnings.catch_warnings(record=True, action="always") as records:
        filters = list(warnings.filters)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(warn_while_ignoring)
            barrier.wait()
            warnings.warn("shown", stacklevel=1)
            barrier.wait()
            future.result()
        assert warnings.filters == filters
    assert [str(record.message) for record in records] == ["shown"]


def test_concurrent_fits_leave_warnings_visible():
    X, y, sensitive = make_fair_dataset(200)
    with warnings.catch_warnings(record=True, action="always") as records:
        with ThreadPoolExecutor(4) as pool:
            selectors = [FairFeatureSelector(UncompiledNB()) for _ in range(12)]
            list(pool.map(lambda selector: selector.fit(X, y, sensitive), selectors))
        warnings.warn("shown", ConvergenceWarning, stacklevel=1)
    assert [str(record.message) for record in records] == ["shown"]
