"""Save each finished task, in a directory that is named by a hash of the sweep's inputs."""

import io
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fairfs._backends.fitting import split_scaler
from fairfs._backends.numba_backend import has_kernel
from fairfs._migrations.checkpoints import get_legacy_keys, upgrade_arrays
from fairfs._utils.atomic_write import write_atomically
from fairfs._utils.fingerprint import compute_fingerprint
from fairfs.sweeps.tasks import SweepPlan, Task, TaskResult

# Increase a protocol's number whenever its results change, so that older checkpoints are not used.
ALGORITHM = 3
PAPER_ALGORITHM = 1
KEY_VERSION = 1  # of the entries of `get_key_inputs`
FORMAT = 2  # of a checkpoint file
# The name of each array in a file, and the field of `TaskResult` that it stores.
STORED_ARRAYS = {
    "support": "support",
    "thresholds": "thresholds",
    "predictions": "predictions",
    "y_score": "y_score",
    "scores": "scores",
    "model_indices": "model_indices",
    "within_limit": "is_within_limit",
    "limit_confirmed": "is_confirmed",
    "nearly_constant": "is_constant",
    "cpu_seconds": "cpu_seconds",
}


def get_key_inputs(plan: SweepPlan) -> dict[str, Any]:
    """Return the validated inputs that determine a task's result, by public parameter name.

    The values are builtins, arrays and the user's own objects. The estimator is added by
    `compute_key`, and the repeat and the outer fold are in the file name.
    """
    problem = plan.problem
    evaluator = problem.metric_evaluator
    samples = problem.samples
    space = problem.space
    rule = evaluator.threshold_rule
    decision_options = {rule.kind: rule.value} if rule else {}
    return {
        "X": problem.table,
        "feature_names": space.column_names,
        "y": samples.y,  # indices into "classes"
        "classes": samples.classes,
        "pos_label": samples.pos_index,  # an index into "classes"
        "sensitive_features": {
            "group_indices": samples.sensitive.group_indices,
            "columns": [(codes, categories) for codes, categories in samples.sensitive.columns],
        },
        "combine": samples.sensitive.combine,
        "small_groups": "exclude" if samples.sensitive.excluded else "include",
        "sample_weight": samples.get_sample_weight(slice(None)),
        "groups": samples.entity_ids,
        "protocol": problem.protocol,
        "scoring": evaluator.scoring,
        "unfairness_metrics": {
            key: metric.function or metric.name for key, metric in evaluator.metrics.items()
        },
        # The key in "unfairness_metrics", the unfairness_weight and the max_unfairness.
        "objectives": [(each.metric, each.weight, each.limit) for each in plan.objectives],
        "confidence": plan.objectives[0].confidence,
        "threshold": "best" if "best" in decision_options else decision_options.get("threshold"),
        "selection_rate": decision_options.get("selection rate"),
        "cv": problem.cv,
        "direction": problem.direction,
        "floating": space.floating,
        "n_features_to_select": (space.sizes[0], space.sizes[-1]),
        "tol": space.tol,
        "n_iter_no_change": space.n_iter_no_change,
        "fixed_features": np.flatnonzero(space.make_masks([space.fixed_subset])[0]),
        "feature_groups": space.feature_of_column,  # the group index of each column
    }


def compute_key(inputs: dict[str, Any], estimator: object) -> str:
    """Return the directory name for the result of `get_key_inputs` and one estimator."""
    entries = inputs | {
        "key_version": KEY_VERSION,
        "algorithm": PAPER_ALGORITHM if inputs["protocol"] == "paper" else ALGORITHM,
        "estimator": estimator,
    }
    return compute_fingerprint({name: entries[name] for name in sorted(entries)})


class Checkpoints:
    """A ``.npz`` file for each task, in a directory for each estimator."""

    def __init__(self, directory: str | os.PathLike, plan: SweepPlan) -> None:
        self.directory = Path(directory).expanduser()
        self.plan = plan
        self.keys: dict[str, str] = {}
        self.legacy_keys: dict[str, list[str]] = {}
        inputs = get_key_inputs(plan)
        for model, estimator in plan.estimators.items():
            self.keys[model] = compute_key(inputs, estimator)
            (self.directory / self.keys[model]).mkdir(parents=True, exist_ok=True)
            is_compiled = has_kernel(estimator, plan.problem.samples.sample_weight)
            compiled_model = split_scaler(estimator)[1] if is_compiled else None
            self.legacy_keys[model] = get_legacy_keys(
                inputs, estimator, compiled_model=compiled_model
            )

    def _get_path(self, key: str, task: Task) -> Path:
        folds = str(self.plan.n_folds)
        if self.plan.custom_folds:
            folds = joblib.hash(tuple(self.plan.custom_folds[task.repeat][task.fold]))
        return self.directory / key / f"repeat-{task.repeat}-fold-{task.fold}-of-{folds}.npz"

    def load_result(self, task: Task) -> TaskResult | None:
        for key in (self.keys[task.model], *self.legacy_keys[task.model]):
            if arrays := _read_arrays(self._get_path(key, task)):
                return TaskResult(**{field: arrays[name] for name, field in STORED_ARRAYS.items()})
        return None

    def save_result(self, task: Task, result: TaskResult) -> None:
        path = self._get_path(self.keys[task.model], task)
        arrays = {name: getattr(result, field) for name, field in STORED_ARRAYS.items()}
        content = io.BytesIO()
        np.savez_compressed(content, format=FORMAT, **arrays)
        try:
            write_atomically(path, content.getvalue())
        except OSError as error:
            raise OSError(
                error.errno,
                f"Could not save a checkpoint in {self.directory}: {error.strerror}. "
                "Finished work is kept, and the same call resumes from it",
            ) from error


def _read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """Return a checkpoint's arrays, or None if it is missing, corrupt or of a newer format."""
    try:
        with open(path, "rb") as file, np.load(file) as saved:
            arrays = dict(saved)
    except OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error:
        return None
    version = arrays.pop("format", None)
    if version == 1:
        return upgrade_arrays(arrays)
    return arrays if version == FORMAT else None
