"""Choose the backend for an estimator, and manage its workers."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel

from fairfs._backends.base import Backend
from fairfs._backends.fitting import split_scaler
from fairfs._backends.gram_backend import GramBackend, fits_in_gram_memory
from fairfs._backends.numba_backend import NumbaBackend, has_kernel
from fairfs._backends.prepared_estimator import PreparedEstimator
from fairfs._backends.sklearn_backend import SklearnBackend
from fairfs._kernels.least_squares import supports_least_squares
from fairfs._utils.splitters import Fold

MIN_CELLS_FOR_THREADS = 20_000  # on smaller tables, threads cost more time than they save


@contextmanager
def open_backend(
    prepared: PreparedEstimator,
    folds: Sequence[Fold],
    n_jobs: int | None,
    *,
    accepts_moments: bool = False,
) -> Iterator[Backend]:
    """Yield the fastest backend that reproduces the estimator. Its workers stop on exit.

    Kernels release the GIL and run in threads. Other estimators run in processes. With
    `accepts_moments`, a regressor's backend may return residual moments in place of predictions.
    """
    is_least_squares = supports_least_squares(split_scaler(prepared.estimator)[1])
    if is_least_squares and prepared.scorer is None and fits_in_gram_memory(prepared, folds):
        yield GramBackend(prepared, folds, returns_moments=accepts_moments)
        return
    n_workers = effective_n_jobs(n_jobs)
    with ExitStack() as stack:
        is_underconverged = False
        if prepared.scorer is None and has_kernel(
            prepared.estimator, prepared.samples.sample_weight
        ):
            map_folds: Callable[..., Iterable] = map
            if n_workers > 1 and prepared.X.size > MIN_CELLS_FOR_THREADS:
                # scikit-learn's use of catch_warnings races between threads, so they get a copy of
                # the caller's filter list.
                stack.enter_context(warnings.catch_warnings())
                threads = ThreadPoolExecutor(n_workers)
                stack.callback(threads.shutdown, wait=False, cancel_futures=True)
                map_folds = threads.map
            backend = NumbaBackend(prepared, folds, map_folds, check_convergence=True)
            is_underconverged = backend.is_underconverged
            if not is_underconverged:
                yield backend
                return
            del backend  # free the kernels' copies of the table
        parallel = stack.enter_context(Parallel(n_workers)) if n_workers > 1 else None
        yield SklearnBackend(prepared, folds, parallel, is_underconverged=is_underconverged)
