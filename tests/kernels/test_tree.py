"""The decision tree kernel, against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.registry import find_kernel
from fairfs._kernels.tree import TreeKernel, bit_packing, histogram, workspace
from fairfs._kernels.tree import kernel as tree_kernel
from tests.kernels.helpers import (
    N_TEST,
    GeneratedData,
    assert_same_labels,
    deterministic,
    generate_data,
    make_fold,
    sample_family,
    sample_lognormal_weights,
)

pytestmark = pytest.mark.kernels


def iter_references(estimator, fold, subsets):
    """For each subset, yield scikit-learn's fitted tree and the test rows."""
    for subset in subsets:
        X = fold.columns[subset].T
        yield clone(estimator).fit(X[fold.train], fold.y, sample_weight=fold.weight), X[fold.test]


def assert_same_probabilities(estimator, data, weight=None):
    fold = make_fold(data.X, data.y, weight)
    subsets = np.random.default_rng(data.seed).random((6, len(fold.columns))) < 0.6
    subsets = subsets[subsets.any(axis=1)]
    expected = [model.predict_proba(X) for model, X in iter_references(estimator, fold, subsets)]
    kernel = TreeKernel(estimator, fold)
    batch = SubsetBatch.from_subsets(subsets)
    for class_index in (0, 1):
        probabilities, needs_fallback = kernel.predict_proba(batch, class_index)
        assert probabilities.dtype == np.float64
        assert needs_fallback.tolist() == [False] * len(subsets)
        np.testing.assert_array_equal(probabilities, [proba[:, class_index] for proba in expected])


@deterministic
@given(
    generate_data(),
    st.sampled_from([None, None, 1, 4]),
    st.sampled_from([1, 1, 3, 0.1]),
    st.sampled_from([2, 2, 7, 0.3]),
)
def test_labels_match_sklearn(data, max_depth, min_samples_leaf, min_samples_split):
    estimator = DecisionTreeClassifier(
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        min_samples_split=min_samples_split,
        random_state=data.seed,
    )
    assert_same_labels(estimator, data)


@deterministic
@given(generate_data())
def test_labels_match_sklearn_with_exactly_summable_weights(data):
    denominator = 4 if data.seed % 2 else 1
    weight = np.random.default_rng(data.seed).integers(0, 40, len(data.y)) / denominator
    _, first_class_rows = np.unique(data.y, return_index=True)
    weight[first_class_rows] = 1
    estimator = DecisionTreeClassifier(random_state=np.random.RandomState(data.seed))
    assert_same_labels(estimator, data, weight)


@deterministic
@given(
    generate_data(class_counts=(2,)),
    st.sampled_from([None, 1, 4]),
    st.sampled_from([1, 3, 0.1]),
    st.sampled_from([2, 7, 0.3]),
)
def test_probabilities_match_sklearn(data, max_depth, min_samples_leaf, min_samples_split):
    estimator = DecisionTreeClassifier(
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        min_samples_split=min_samples_split,
        random_state=data.seed,
    )
    assert_same_probabilities(estimator, data)


@deterministic
@given(generate_data(class_counts=(2,)), st.sampled_from([None, 2]), st.sampled_from([1, 4]))
def test_probabilities_match_sklearn_with_weights(data, max_depth, denominator):
    weight = np.random.default_rng(data.seed).integers(0, 40, len(data.y) - N_TEST) / denominator
    weight[:2] = 1  # The first two rows have different classes.
    estimator = DecisionTreeClassifier(max_depth=max_depth, random_state=data.seed)
    assert_same_probabilities(estimator, data, weight)


@deterministic
@given(generate_data(), st.sampled_from([1, 3, 0.1]), st.sampled_from([3, 7, 0.3]))
def test_labels_match_sklearn_with_integer_weights_and_minimum_sizes(
    data, min_samples_leaf, min_samples_split
):
    weight = np.random.default_rng(data.seed).integers(0, 4, len(data.y)).astype(float)
    _, first_class_rows = np.unique(data.y, return_index=True)
    weight[first_class_rows] = 1
    estimator = DecisionTreeClassifier(
        min_samples_leaf=min_samples_leaf,
        min_samples_split=min_samples_split,
        random_state=data.seed,
    )
    assert_same_labels(estimator, data, weight)


def make_continuous_data(n_columns, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, n_columns))
    y = (X.sum(axis=1) + rng.normal(size=len(X))).round().clip(0, n_classes - 1).astype(int)
    return GeneratedData(X, y, seed=1)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e9])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    "n_columns, params",
    # Several columns often split a small node into the same children, which is a tie.
    [(1, {}), (5, {"max_depth": 3}), (5, {"min_samples_leaf": 25})],
)
def test_labels_match_sklearn_with_fractional_weights_without_ties(
    n_columns, params, class_weight, n_classes, scale
):
    data = make_continuous_data(n_columns, n_classes)
    weight = scale * sample_lognormal_weights(data)
    weight[::9] = 0
    fold = make_fold(data.X, data.y, weight, n_test=500)
    estimator = DecisionTreeClassifier(class_weight=class_weight, random_state=0, **params)
    assert find_kernel(estimator, weight) is TreeKernel
    batch = sample_family(n_columns, seed=1)
    y_pred, needs_fallback = TreeKernel(estimator, fold).predict(batch)
    expected = [model.predict(X) for model, X in iter_references(estimator, fold, batch.subsets)]
    assert len(expected) > 0
    assert not needs_fallback.any()
    np.testing.assert_array_equal(y_pred, expected)


def make_tied_fold(data):
    """Return a fold with three distinct fractional weights that tests on its training rows."""
    weight = np.random.default_rng(data.seed).choice([0.1, 0.3, 1 / 3], len(data.y))
    fold = make_fold(data.X, data.y, weight)
    return fold._replace(test=fold.train)


@deterministic
@given(generate_data(class_counts=(2,)), st.sampled_from([1, None]), st.sampled_from([1, 4]))
def test_training_impurity_matches_sklearn_with_fractional_weights_and_ties(
    data, max_depth, min_samples_leaf
):
    """The impurity of a single split, or of a tree without limits, does not depend on ties."""
    estimator = DecisionTreeClassifier(
        max_depth=max_depth, min_samples_leaf=min_samples_leaf if max_depth else 1, random_state=0
    )
    # scikit-learn's threshold for equal values makes the leaves depend on the order of splits.
    fold = make_tied_fold(data._replace(X=data.X.round(3)))
    batch = sample_family(len(fold.columns), data.seed)
    probabilities, _ = TreeKernel(estimator, fold).predict_proba(batch, 1)
    references = iter_references(estimator, fold, batch.subsets)
    for y_score, (model, X) in zip(probabilities, references, strict=True):
        impurity = fold.weight @ (y_score * (1 - y_score))
        expected = fold.weight @ model.predict_proba(X).prod(axis=1)
        assert impurity == pytest.approx(expected, abs=1e-9)


@deterministic
@given(generate_data())
def test_ties_with_fractional_weights_do_not_depend_on_row_order_or_batch(data):
    fold = make_tied_fold(data)._replace(test=np.arange(len(data.y)))
    order = np.random.default_rng(data.seed).permutation(len(fold.y))
    shuffled = fold._replace(train=fold.train[order], y=fold.y[order], weight=fold.weight[order])
    estimator = DecisionTreeClassifier(random_state=0)
    batch = sample_family(len(fold.columns), data.seed)
    expected, _ = TreeKernel(estimator, fold).predict(batch)
    kernel = TreeKernel(estimator, shuffled)
    for subset, expected_labels in zip(batch.subsets, expected, strict=True):
        y_pred, _ = kernel.predict(SubsetBatch.from_subsets(subset[None]))
        np.testing.assert_array_equal(y_pred[0], expected_labels)


@pytest.mark.parametrize("small_weight, is_supported", [(1e-6, True), (1e-9, False)])
def test_wide_range_of_weights_matches_sklearn_or_falls_back(small_weight, is_supported):
    data = make_continuous_data(n_columns=1, n_classes=2)
    weight = np.random.default_rng(0).uniform(1, 2, len(data.y))
    weight[data.X[:, 0] > 0] *= small_weight
    fold = make_fold(data.X, data.y, weight, n_test=500)
    estimator = DecisionTreeClassifier(random_state=0)
    batch = SubsetBatch.from_subsets(np.ones((1, 1), bool))
    kernel = TreeKernel(estimator, fold)
    y_pred, needs_fallback = kernel.predict(batch)
    _, probabilities_need_fallback = kernel.predict_proba(batch, 1)
    assert (find_kernel(estimator, weight) is TreeKernel) == is_supported
    assert needs_fallback.tolist() == probabilities_need_fallback.tolist() == [not is_supported]
    if is_supported:
        [(model, X)] = iter_references(estimator, fold, batch.subsets)
        np.testing.assert_array_equal(y_pred[0], model.predict(X))


def test_empty_subset_predicts_base_rate():
    fold = make_fold(np.eye(5), np.array([0, 1, 1, 1, 0]), n_test=1)
    batch = SubsetBatch.from_subsets(np.zeros((1, 5), bool))
    probabilities, _ = TreeKernel(DecisionTreeClassifier(), fold).predict_proba(batch, 1)
    assert probabilities.tolist() == [[0.75]]


@pytest.mark.parametrize("max_depth", [None, 1, 3])
@pytest.mark.parametrize("case", ["deep tree", "many binary columns", "many classes"])
def test_worst_case_buffer_use(case, max_depth):
    """This test detects the most errors with NUMBA_BOUNDSCHECK=1."""
    rng = np.random.default_rng(0)
    rows = np.arange(150)
    if case == "deep tree":  # With alternating classes, each split separates a single row.
        X = np.c_[rows, -rows, rows // 2, -rows // 3, rows % 75].astype(float)
        y = rows % 2
    elif case == "many binary columns":  # There are more binary columns than bits in a bitset.
        X = rng.integers(0, 2, (150, 80)).astype(float)
        y = rng.integers(0, 2, 150)
    else:  # The counts need several planes.
        X = rng.normal(size=(150, 8))
        y = rows % 30
    subsets = rng.random((33, X.shape[1])) < 0.7
    subsets[:, 0] |= ~subsets.any(axis=1)
    fold = make_fold(X, y, n_test=30)
    estimator = DecisionTreeClassifier(max_depth=max_depth, random_state=0)
    y_pred, _ = TreeKernel(estimator, fold).predict(SubsetBatch.from_subsets(subsets))
    expected = [model.predict(X) for model, X in iter_references(estimator, fold, subsets)]
    np.testing.assert_array_equal(y_pred, expected)


def test_histograms_match_docstring_example():
    X = np.c_[[10.0, 10, 20, 30, 30, 40]]
    y = np.array([0, 1, 0, 1, 1, 0])
    kernel = TreeKernel(DecisionTreeClassifier(), make_fold(X, y, n_test=0))
    data = kernel.data
    layout = data.layout
    work = workspace.allocate_workspace(data, kernel.params, np.array([True]), n_trees=1)

    def format_histogram(slot):
        node = work.nodes[slot]
        cells = [" " * 6] * 4
        for entry in work.entries[0, node["entries_start"] : node["entries_end"]]:
            weight = bit_packing.get_lowest_field(entry, layout)
            shift = layout.class_fields["shift"][1]
            positive = bit_packing.get_class_weight(entry, shift, weight, layout)
            cells[bit_packing.get_bin(entry, layout)] = f"({weight}, {positive})"
        return "  ".join(cells).rstrip()

    histogram.build_root_histograms(data, work)
    assert f"parent    {format_histogram(workspace.STACK_BOTTOM)}\n" in histogram.__doc__

    work.train_indices[:] = [1, 3, 0, 2, 4, 5]
    children = work.nodes[workspace.LEFT : workspace.RIGHT + 1]
    children["train_start"] = [0, 2]
    children["train_end"] = [2, 6]
    # The larger child overwrites its parent.
    children["histograms_start"] = [work.temporary_histograms_start, 0]
    children["entries_start"] = [work.temporary_entries_start, 0]
    work.required_histograms[0] = work.histograms[0]
    histogram.build_child_histograms(data, work, n_required=1)
    assert f"smaller   {format_histogram(workspace.LEFT)}\n" in histogram.__doc__
    assert f"larger    {format_histogram(workspace.RIGHT)}\n" in histogram.__doc__


@pytest.mark.parametrize(
    "name, replacement",
    [
        ("DecisionTreeClassifier", partial(DecisionTreeClassifier, max_features=3)),
        ("FEATURE_THRESHOLD", np.float32(0)),
    ],
    ids=["column sampling", "feature threshold"],
)
def test_self_check_detects_difference_from_sklearn(monkeypatch, name, replacement):
    assert tree_kernel._matches_installed_sklearn()
    monkeypatch.setattr(tree_kernel, name, replacement)
    assert not tree_kernel._matches_installed_sklearn.__wrapped__()
