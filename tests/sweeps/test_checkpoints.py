"""A sweep resumes from its checkpoints if, and only if, its inputs are unchanged."""

import errno
import importlib
import itertools
import logging
import os
import signal
import subprocess
import sys
import time
import zlib
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import load_dataset, sweep
from fairfs._search.options import SearchOptions
from fairfs.sweeps import checkpoints
from fairfs.sweeps.tasks import SweepPlan, Task
from tests.fixtures import scenarios
from tests.helpers import run_sweep
from tests.samples import UncompiledNB, make_mixed_dataset, make_proxy_dataset

PROJECT_ROOT = Path(__file__).parents[2]
X, y, sensitive = make_proxy_dataset()


def assert_results_equal(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def count_checkpoints(directory):
    return len(list(directory.rglob("*.npz")))


@pytest.fixture
def computed_tasks(monkeypatch):
    """The tasks that this process has computed instead of loading them from a checkpoint."""
    tasks = []
    run_task = SweepPlan.run_task

    def record_task(plan, task):
        tasks.append(task)
        return run_task(plan, task)

    monkeypatch.setattr(SweepPlan, "run_task", record_task)
    return tasks


def test_additional_repeats_reuse_checkpoints(tmp_path, computed_tasks):
    dataset = make_mixed_dataset()[0], y, sensitive
    expected = run_sweep(*dataset, repeats=3)
    run_sweep(*dataset, repeats=2, checkpoint_dir=tmp_path)
    computed_tasks.clear()
    results = run_sweep(*dataset, repeats=3, checkpoint_dir=tmp_path, n_jobs=2)
    assert_results_equal(results, expected)
    assert sorted(computed_tasks) == [Task("GaussianNB", repeat=2, fold=fold) for fold in range(4)]


def test_core_seconds_include_checkpointed_tasks(tmp_path, monkeypatch):
    clock = itertools.count(step=1.5)
    monkeypatch.setattr(time, "thread_time", lambda: next(clock))
    for repeats, expected_seconds in [(1, 6), (2, 12)]:
        results = run_sweep(X, y, sensitive, repeats=repeats, checkpoint_dir=tmp_path)
        assert results.attrs["core_seconds"] == expected_seconds


def make_scaled_parity(factor):
    def compute_scaled_parity(y_true, y_pred, sensitive_features, **_):
        rates = np.bincount(sensitive_features, y_pred) / np.bincount(sensitive_features)
        return factor * np.ptp(rates)

    return compute_scaled_parity


BASE_ARGUMENTS = {
    "X": X,
    "y": y,
    "sensitive": sensitive,
    "unfairness_metrics": [make_scaled_parity(0.1)],
    "unfairness_weights": [1],
}


@pytest.mark.parametrize(
    "overrides",
    [
        {"X": X.assign(fair=X.fair.mask(X.index == 100, 0.0))},
        {"X": X.rename(columns={"fair": "renamed"})},
        {"y": 1 - y},
        {"sensitive": sensitive[::-1]},
        {"sample_weight": 1 + y},
        {"groups": np.arange(len(y)) // 2},
        {"estimators": [GaussianNB(var_smoothing=0.1)]},
        {"estimators": {"GaussianNB": UncompiledNB()}},
        {"unfairness_metrics": [make_scaled_parity(0.2)]},
        {"unfairness_weights": [2]},
        {"protocol": "paper"},
        {"scoring": "f1"},
        {"cv": 3},
        {"outer_cv": 3},
        {"outer_cv": KFold(4)},
        {"fixed_features": [0]},
        {"pos_label": 0},
        {"direction": "backward"},
        {"floating": True},
        {"n_features_to_select": 2},
        {"tol": 0.01},
        {"n_iter_no_change": 2},
        {"feature_groups": [[0, 1]]},
        {"threshold": 0.4},
        {"threshold": "best"},
        {"selection_rate": 0.4},
        {"max_unfairness": 0.1},
    ],
    ids=lambda overrides: next(iter(overrides)),
)
def test_changed_argument_invalidates_checkpoints(overrides, tmp_path, computed_tasks):
    run_sweep(**BASE_ARGUMENTS, checkpoint_dir=tmp_path)
    run_sweep(**BASE_ARGUMENTS, checkpoint_dir=tmp_path)
    assert len(computed_tasks) == 4
    results = run_sweep(**BASE_ARGUMENTS | overrides, checkpoint_dir=tmp_path)
    assert len(computed_tasks) == 4 + len(results)


def test_changed_algorithm_version_invalidates_checkpoints(tmp_path, computed_tasks, monkeypatch):
    run_sweep(**BASE_ARGUMENTS, checkpoint_dir=tmp_path)
    monkeypatch.setattr(checkpoints, "ALGORITHM", 0)
    run_sweep(**BASE_ARGUMENTS, checkpoint_dir=tmp_path)
    assert len(computed_tasks) == 8


def test_changed_category_order_invalidates_checkpoints(tmp_path, computed_tasks):
    for categories in (["a", "b"], ["b", "a"]):
        X_categorical = X.assign(category=pd.Categorical(["a", "b"] * 120, categories))
        run_sweep(X_categorical, y, sensitive, checkpoint_dir=tmp_path)
    assert len(computed_tasks) == 8


NOTEBOOK_CELL = """
class NotebookNB(GaussianNB):
    _scale = {class_scale}
    def fit(self, X, y):
        LOGGER.debug("fitting")
        return super().fit(X * GLOBAL_SCALE * self._scale, y)
"""


def test_editing_notebook_class_invalidates_checkpoints(tmp_path, computed_tasks):
    executions = [(1, 1, 4), (1, 1, 4), (2, 1, 8), (2, 2, 12)]
    for index, (global_scale, class_scale, expected_task_count) in enumerate(executions):
        namespace = {
            "__name__": "__main__",
            "GaussianNB": GaussianNB,
            "GLOBAL_SCALE": global_scale,
            "LOGGER": logging.getLogger(),
        }
        source = NOTEBOOK_CELL.format(class_scale=class_scale)
        exec(compile(source, f"cell {index}", "exec"), namespace)
        estimators = [namespace["NotebookNB"]()]
        run_sweep(X[["fair"]], y, sensitive, estimators=estimators, checkpoint_dir=tmp_path)
        assert len(computed_tasks) == expected_task_count


def test_checkpoint_key_uses_loaded_code_of_edited_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    # The metric is 0 on the few samples with which fairfs validates a custom metric.
    source = "def compute_disparity(y, *_, **__): return {} * (len(y) > 50)"
    module_path = tmp_path / "edited_metric.py"
    module_path.write_text(source.format(0.1))
    module = importlib.import_module("edited_metric")
    module_path.write_text(source.format(0.25))
    for expected in (0.1, 0.25):
        metrics = [module.compute_disparity]
        results = run_sweep(X, y, sensitive, unfairness_metrics=metrics, checkpoint_dir=tmp_path)
        assert set(results.unfairness) == {expected}
        importlib.reload(module)


@pytest.mark.filterwarnings("ignore::fairfs.exceptions.SmallGroupWarning")
@pytest.mark.parametrize(("protocol", "expected_key_count"), [("pooled", 3), ("paper", 1)])
def test_confidence_and_small_groups_are_part_of_pooled_key_only(
    protocol, expected_key_count, tmp_path
):
    three_groups = np.where(np.arange(len(y)) < 12, 2, sensitive)
    for parameters in [{}, {"confidence": 0.8}, {"small_groups": "include"}]:
        run_sweep(
            X,
            y,
            three_groups,
            unfairness_metrics=["statistical_parity"],
            max_unfairness=0.3,
            protocol=protocol,
            checkpoint_dir=tmp_path,
            **parameters,
        )
    assert len(list(tmp_path.iterdir())) == expected_key_count


def test_checkpoint_key_includes_every_search_option(tmp_path, monkeypatch):
    input_names = set()

    def record_input_names(inputs, estimator):
        input_names.update(inputs)
        return "key"

    monkeypatch.setattr(checkpoints, "compute_key", record_input_names)
    run_sweep(X, y, sensitive, checkpoint_dir=tmp_path)
    assert {field.name for field in fields(SearchOptions)} <= input_names


def test_paper_checkpoint_key_and_arrays_are_stable(tmp_path, monkeypatch):
    """If this fails, existing checkpoints no longer resume. Add their key to fairfs._migrations."""
    # ALGORITHM applies only to the pooled protocol, so changing it must not change this key.
    monkeypatch.setattr(checkpoints, "ALGORITHM", checkpoints.ALGORITHM + 1)
    with scenarios.pin_sklearn_identity():
        sweep(**scenarios.get_sweep_arguments("paper_options"), checkpoint_dir=tmp_path)
    (directory,) = tmp_path.iterdir()
    assert directory.name == "ffcb732d8e40683552d49666f875b0a475819a50"
    with np.load(directory / "repeat-0-fold-0-of-2.npz") as arrays:
        assert arrays["format"] == 2
        assert set(arrays) == {
            *("format", "support", "thresholds", "predictions", "scores", "model_indices"),
            *("within_limit", "limit_confirmed", "nearly_constant", "cpu_seconds", "y_score"),
        }


@pytest.mark.parametrize(
    ("weight", "class_weight", "is_reused"),
    [(2, None, True), (0.3, None, False), (1, "balanced", False)],
)
def test_earlier_checkpoint_of_tree_is_reused_only_with_integer_weights(
    tmp_path, monkeypatch, weight, class_weight, is_reused
):
    looked_up = set()
    monkeypatch.setattr(checkpoints, "_read_arrays", lambda path: looked_up.add(path.parent))
    run_sweep(
        X,
        y,
        sensitive,
        estimators=[DecisionTreeClassifier(class_weight=class_weight, random_state=0)],
        sample_weight=np.where(y == y[0], weight, 1),
        protocol="paper",
        checkpoint_dir=tmp_path,
    )
    assert (len(looked_up) > 1) == is_reused


def test_algorithm_version_matches_results_checksum():
    """If this fails, the results changed. Increase checkpoints.ALGORITHM, and record both here."""
    data = load_dataset("diabetes")
    csv_content = ""
    for protocol in ("pooled", "paper"):
        results = run_sweep(data.X, data.y, data.sensitive, estimators=None, protocol=protocol)
        csv_content += results.to_csv(float_format="%.6f", lineterminator="\n")
    assert (checkpoints.ALGORITHM, zlib.crc32(csv_content.encode())) == (3, 4203976739)


def test_checkpoint_of_newer_format_is_recomputed(tmp_path, computed_tasks, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT", checkpoints.FORMAT + 1)
        run_sweep(X, y, sensitive, checkpoint_dir=tmp_path)
    run_sweep(X, y, sensitive, checkpoint_dir=tmp_path)
    assert len(computed_tasks) == 8


def test_sweep_resumes_after_full_disk_and_corrupt_files(tmp_path, computed_tasks, monkeypatch):
    expected = run_sweep(X, y, sensitive, repeats=2)
    write_bytes = Path.write_bytes

    def write_until_disk_is_full(path, content):
        if count_checkpoints(tmp_path) == 5:
            write_bytes(path, content[:2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left.*resumes"):
        patch.setattr(Path, "write_bytes", write_until_disk_is_full)
        run_sweep(X, y, sensitive, repeats=2, checkpoint_dir=tmp_path)
    empty_file, truncated_file, *intact_files = tmp_path.glob("*/*")
    assert len(intact_files) == 3
    empty_file.write_bytes(b"")
    truncated_file.write_bytes(truncated_file.read_bytes()[:200])
    computed_tasks.clear()
    assert_results_equal(run_sweep(X, y, sensitive, repeats=2, checkpoint_dir=tmp_path), expected)
    assert len(computed_tasks) == 5


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was false for {timeout} seconds."
        time.sleep(0.02)


LONG_SWEEP_PROGRAM = """
import signal, sys
from sklearn.naive_bayes import GaussianNB
from fairfs import sweep
from tests.samples import make_mixed_dataset

signal.signal(signal.SIGINT, signal.default_int_handler)
X, y, sensitive = make_mixed_dataset()
sweep(X, y, sensitive_features=sensitive, estimators=[GaussianNB()], repeats=20_000,
      n_jobs=2, checkpoint_dir=sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="requires process groups")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_terminated_sweep_resumes_in_another_process(signal_name, tmp_path, computed_tasks):
    stop_signal = signal.Signals[signal_name]
    process = subprocess.Popen(
        [sys.executable, "-c", LONG_SWEEP_PROGRAM, tmp_path],
        cwd=PROJECT_ROOT,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: count_checkpoints(tmp_path) > 12)
        os.killpg(process.pid, stop_signal)
        assert process.wait(30) == -stop_signal
    finally:
        process.kill()
    results = run_sweep(*make_mixed_dataset(), repeats=5, checkpoint_dir=tmp_path)
    assert len(computed_tasks) < 20
    assert_results_equal(results, run_sweep(*make_mixed_dataset(), repeats=5))
