"""Generated datasets, and comparisons of the kernels with scikit-learn."""

import os
import warnings
from typing import NamedTuple

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from sklearn.base import clone

from fairfs._backends.numba_backend import FoldKernel, has_kernel
from fairfs._backends.prepared_estimator import prepare_estimator
from fairfs._kernels.base import FoldData, SubsetBatch
from fairfs._kernels.registry import KERNELS
from fairfs._utils.sample_metadata import validate_training_data
from fairfs._utils.splitters import Fold

deterministic = settings(
    max_examples=int(os.environ.get("FAIRFS_EXAMPLES", 80)),
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
)
N_TEST = 60
COLUMN_GENERATORS = {
    "binary": lambda rng, n_rows, previous: rng.integers(0, 2, n_rows),
    "tied": lambda rng, n_rows, previous: rng.integers(0, 5, n_rows),
    "continuous": lambda rng, n_rows, previous: rng.normal(size=n_rows),
    "constant": lambda rng, n_rows, previous: np.full(n_rows, 0.3),
    "zero": lambda rng, n_rows, previous: np.zeros(n_rows),
    "rare": lambda rng, n_rows, previous: rng.random(n_rows) < 0.03,
    "duplicate": lambda rng, n_rows, previous: previous[-1],
    "negated": lambda rng, n_rows, previous: 1.0 - previous[0],
    "nearly equal": lambda rng, n_rows, previous: rng.integers(0, 9, n_rows) * 6e-8,
    "skewed": lambda rng, n_rows, previous: rng.lognormal(1, 1, n_rows),
}


class GeneratedData(NamedTuple):
    """A dataset whose last `N_TEST` rows are the test set, and a seed for further sampling."""

    X: np.ndarray
    y: np.ndarray
    seed: int


@st.composite
def generate_data(draw, class_counts=(2, 2, 3, 7)):
    """Generate a dataset whose first two rows have the classes 0 and 1."""
    seed = draw(st.integers(0, 2**31))
    n_rows = draw(st.sampled_from((12, 40, 150, 600))) + N_TEST
    n_classes = draw(st.sampled_from(class_counts))
    rng = np.random.default_rng(seed)
    columns = [rng.integers(0, 3, n_rows)]
    for name in draw(st.lists(st.sampled_from(list(COLUMN_GENERATORS)), min_size=1, max_size=6)):
        columns.append(COLUMN_GENERATORS[name](rng, n_rows, columns))
    is_informative = rng.random(n_rows) < draw(st.sampled_from([0, 0.5, 1]))
    y = np.where(is_informative, columns[0] % n_classes, rng.integers(0, n_classes, n_rows))
    y[:2] = 0, 1
    return GeneratedData(np.array(columns, float).T, y, seed)


def sample_lognormal_weights(data):
    """Return a weight for each row of `data`."""
    return np.random.default_rng(data.seed).lognormal(size=len(data.y))


def make_fold(X, y, weight=None, n_test=N_TEST):
    """Return a fold that tests on the last `n_test` rows. Test weights are ignored."""
    n_train = len(y) - n_test
    return FoldData(
        columns=np.ascontiguousarray(X.T),
        train=np.arange(n_train),
        test=np.arange(n_train, len(y)),
        y=y[:n_train],
        weight=np.ones(n_train) if weight is None else weight[:n_train],
        n_classes=int(y.max()) + 1,
    )


def make_kernel(estimator, fold):
    """Return the kernel for `estimator` on `fold`."""
    return KERNELS[type(estimator)](estimator, fold)


def sample_family(n_columns, seed):
    """Return a random parent's non-empty neighbours in the first 8 columns, and random subsets."""
    rng = np.random.default_rng(seed)
    parent = rng.random((1, n_columns)) < 0.5
    neighbours = parent ^ np.eye(n_columns, dtype=bool)[:8]
    subsets = np.vstack([neighbours, rng.random((2, n_columns)) < 0.6])
    subsets = subsets[subsets.any(axis=1)]
    return SubsetBatch(subsets, parent, np.array([0, len(subsets)]))


def fit_reference(estimator, data, subset, weight):
    """Return scikit-learn's model for the columns `subset`, and the test rows."""
    X = data.X[:, subset]
    fit_params = {} if weight is None else {"sample_weight": weight[:-N_TEST]}
    with warnings.catch_warnings(action="ignore"):
        model = clone(estimator).fit(X[:-N_TEST], data.y[:-N_TEST], **fit_params)
    return model, X[-N_TEST:]


def iter_predictions(estimator, data, weight):
    """For each subset of a family, yield the predicted labels, the reference and the test rows.

    The kernel runs in the backend, which applies a pipeline's scaler and the fallback.
    """
    X, y, seed = data
    n_rows, n_columns = X.shape
    _, samples = validate_training_data(
        X, y, sensitive_features=np.arange(n_rows) % 2, sample_weight=weight
    )
    assert has_kernel(estimator, samples.sample_weight)
    fold = Fold(train=np.arange(n_rows - N_TEST), test=np.arange(n_rows - N_TEST, n_rows))
    feature_names = [str(j) for j in range(n_columns)]
    prepared = prepare_estimator(
        estimator, X, samples, feature_names=feature_names, train=fold.train, standardize=False
    )
    kernel = FoldKernel(prepared, fold)
    batch = sample_family(n_columns, seed)
    if batch.parents.any() and seed % 2:  # Half of the cases start from a solved parent.
        kernel.predict(SubsetBatch.from_subsets(batch.parents))
    for subset, y_pred in zip(batch.subsets, kernel.predict(batch).y_pred, strict=True):
        yield samples.classes[y_pred], *fit_reference(estimator, data, subset, weight)


def assert_same_labels(estimator, data, weight=None):
    """Assert that the kernel predicts scikit-learn's label for every test row."""
    for y_pred, reference, X_test in iter_predictions(estimator, data, weight):
        with warnings.catch_warnings(action="ignore"):
            np.testing.assert_array_equal(y_pred, reference.predict(X_test))


def assert_same_labels_except_ties(estimator, data, weight=None):
    """Like `assert_same_labels`, without ties, which scikit-learn breaks by its solver's error."""
    for y_pred, reference, X_test in iter_predictions(estimator, data, weight):
        second_largest, largest = np.sort(reference.predict_proba(X_test))[:, -2:].T
        is_untied = largest - second_largest > 1e-6
        np.testing.assert_array_equal(y_pred[is_untied], reference.predict(X_test)[is_untied])


def iter_probabilities(estimator, data, class_index, weight):
    """For each subset without fallback, yield the probabilities, the reference and the test rows.

    This function also asserts that identical test rows have identical probabilities.
    """
    batch = sample_family(data.X.shape[1], data.seed)
    kernel = make_kernel(estimator, make_fold(data.X, data.y, weight))
    probabilities, needs_fallback = kernel.predict_proba(batch, class_index)
    assert probabilities.dtype == np.float64
    for index in np.flatnonzero(~needs_fallback):
        reference, X_test = fit_reference(estimator, data, batch.subsets[index], weight)
        y_score = probabilities[index]
        is_same_row = (X_test[:, None] == X_test).all(axis=2)
        assert (y_score[:, None] == y_score)[is_same_row].all()
        yield y_score, reference, X_test
