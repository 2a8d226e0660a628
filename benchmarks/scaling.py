"""The effect of compilation, dataset size and core count. Each selection runs in a new process."""

import os
import tempfile
from unittest.mock import patch

from benchmarks.measurement import (
    get_peak_gigabytes,
    run_in_subprocess,
    time_call,
    time_fastest_call,
)
from benchmarks.speedups import MODELS, fit_selector
from benchmarks.workloads import load_paper_dataset, make_synthetic
from fairfs import explain_features, sweep


def _measure_selection(model_name, n_rows, n_columns, n_jobs=1):
    workload = make_synthetic(n_rows, n_columns, n_discrete=n_columns // 2)
    model = MODELS[model_name]
    first_call_seconds, _ = time_call(
        fit_selector, workload.take_rows(slice(200)), model, n_features_to_select=1
    )
    seconds, _ = time_fastest_call(fit_selector, workload, model, protocol="pooled", n_jobs=n_jobs)
    return {"first call": first_call_seconds, "seconds": seconds, "peak GB": get_peak_gigabytes()}


def time_compilation():
    """Time the first fit of a process with an empty kernel cache, and with a filled one."""
    for model_name in MODELS:
        with (
            tempfile.TemporaryDirectory() as cache_directory,
            patch.dict(os.environ, NUMBA_CACHE_DIR=cache_directory),
        ):
            uncached = run_in_subprocess(_measure_selection, model_name, 200, 6)
            cached = run_in_subprocess(_measure_selection, model_name, 200, 6)
        yield {
            "model": model_name,
            "compiling": uncached["first call"],
            "from the disk cache": cached["first call"],
        }


def measure_sizes():
    """Measure the time and the peak memory of a selection on long and wide datasets."""
    for model_name in MODELS:
        small = run_in_subprocess(_measure_selection, model_name, 50_000, 22)
        large = run_in_subprocess(_measure_selection, model_name, 500_000, 22)
        wide = run_in_subprocess(_measure_selection, model_name, 2_000, 200)
        yield {
            "model": model_name,
            "50,000 × 22": small["seconds"],
            "500,000 × 22": large["seconds"],
            "growth": large["seconds"] / small["seconds"],
            "GB": large["peak GB"],
            "2,000 × 200": wide["seconds"],
            "GB, wide": wide["peak GB"],
        }


def time_shapley():
    """Time the Shapley values of 30 features on 5,000 rows, with the default parameters."""
    X, y, group, _ = make_synthetic(5_000, 30)
    params = {"sensitive_features": group, "method": "shapley", "progress": False}
    for model_name, model in MODELS.items():
        seconds, _ = time_fastest_call(explain_features, model, X, y, **params)
        yield {"model": model_name, "seconds": seconds}


def _compare_core_counts(task, one_core_seconds, two_core_seconds):
    return {
        "task": task,
        "one core": one_core_seconds,
        "two cores": two_core_seconds,
        "speed-up": one_core_seconds / two_core_seconds,
    }


def time_parallelism():
    """Time a sweep and a selection with ``n_jobs=1`` and with ``n_jobs=2``."""
    X, y, group, _ = load_paper_dataset("student_math")
    params = {"sensitive_features": group, "repeats": 6, "progress": False}
    seconds = [time_call(sweep, X, y, n_jobs=n_jobs, **params)[0] for n_jobs in (1, 2)]
    yield _compare_core_counts("Sweep: Math, 3 models, 6 repeats", *seconds)
    for model_name, n_rows in zip(MODELS, (500_000, 200_000, 30_000), strict=True):
        seconds = [
            run_in_subprocess(_measure_selection, model_name, n_rows, 22, n_jobs)["seconds"]
            for n_jobs in (1, 2)
        ]
        yield _compare_core_counts(f"Selection: {model_name}, {n_rows:,} × 22", *seconds)
