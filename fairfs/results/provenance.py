"""The provenance that is saved with a sweep's results: the dataset, the run and the versions."""

import hashlib
import platform
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import joblib
import pandas as pd
from pandas.api.types import is_numeric_dtype
lazy from distributed import Client

from fairfs._utils.types import TaskType
from fairfs.datasets import DATASET_FILES, Dataset, load_dataset
from fairfs.downloads import fetch
from fairfs.results.directories import OptionalPath
lazy from fairfs._utils.predictive_power import predictive_power
lazy from fairfs.audit import leaks

NUMERICAL_LIBRARIES = ("fairfs", "numpy", "scipy", "pandas", "scikit-learn", "numba")


class RunRecord(TypedDict):
    """The machine and duration of a run.

    Attributes
    ----------
    machine : str
        The operating system, architecture and core count.
    workers : int
        The number of parallel workers.
    dask : bool
        Whether the run used a Dask cluster.
    resumed : bool
        Whether checkpoints existed, in which case `seconds` may cover only part of the work.
    seconds : float, optional
        The wall-clock time.
    core_seconds : float, optional
        The processor time of all folds.
    """

    machine: str
    workers: int
    dask: bool
    resumed: bool
    seconds: NotRequired[float]
    core_seconds: NotRequired[float]


class DataRecord(TypedDict):
    """A summary of a run's dataset. For a user's table it contains no group name and no value.

    Attributes
    ----------
    rows : int
        The number of samples.
    columns : list of str
        The feature names.
    sensitive : str
        The names of the sensitive columns, joined by commas.
    positive_rate : float or None
        The fraction of samples in the positive class, or None if there is no positive class.
    table_sha256 : str
        The hash of the prepared features and target.
    positive_rate_by_group, correlation_with_sensitive, file_sha256 : dict, optional
        Only for a built-in dataset. The keys are groups, features and raw files, respectively.
    classes : int, optional
        Only for a user's table with a classification target: the number of classes.
    task : {"classification", "regression"}, optional
        Only for a user's table. If it is absent, the task is classification.
    proxy_power : dict, optional
        Only for a user's table: for each sensitive column, how well each feature predicts it.
    target : str, optional
        Only for a user's table: the name of the target column.
    leakage_warnings : list of str, optional
        Only for a user's table: the result of `fairfs.audit.leaks`. If it is absent, the table was
        not checked when the results were saved.
    """

    rows: int
    columns: list[str]
    sensitive: str
    positive_rate: float | None
    table_sha256: str
    positive_rate_by_group: NotRequired[dict[str, float]]
    correlation_with_sensitive: NotRequired[dict[str, float]]
    file_sha256: NotRequired[dict[str, str]]
    classes: NotRequired[int]
    task: NotRequired[TaskType]
    proxy_power: NotRequired[dict[str, dict[str, float]]]
    target: NotRequired[str]
    leakage_warnings: NotRequired[list[str]]


class Provenance(TypedDict):
    """The content of ``results/<name>.json``.

    Attributes
    ----------
    format : int
        The version of the file format.
    dataset : str
        The dataset's name.
    parameters : dict
        The parameters that the notebook passed to `save_rows`.
    data : DataRecord
        A summary of the dataset.
    run : RunRecord
        The machine and duration.
    versions : dict
        The result of `versions`.
    escaped_formulas : bool, optional
        Present if the CSV file has strings that were escaped for spreadsheet programs.
    feature_effects : dict, optional
        The result of `fairfs.explain_features`, which `get_feature_effects` restores.
    """

    format: int
    dataset: str
    parameters: dict[str, Any]
    data: DataRecord
    run: RunRecord
    versions: dict[str, str]
    escaped_formulas: NotRequired[bool]
    feature_effects: NotRequired[dict[str, Any]]


def versions(*extra_libraries: str) -> dict[str, str]:
    """Return the versions of Python and of the libraries that affect numerical results.

    Parameters
    ----------
    *extra_libraries : str
        The names of further installed distributions to include, such as ``"fairlearn"``.

    Returns
    -------
    dict
        The version of each distribution by name, after that of ``"python"``.

    Examples
    --------
    >>> list(versions("joblib"))
    ['python', 'fairfs', 'numpy', 'scipy', 'pandas', 'scikit-learn', 'numba', 'joblib']
    """
    libraries = (*NUMERICAL_LIBRARIES, *extra_libraries)
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}


@contextmanager
def timed_run(
    n_jobs: int, scheduler: str | None, checkpoint_dir: OptionalPath
) -> Iterator[RunRecord]:
    """Time a block of code, and optionally run its sweeps on a Dask cluster.

    Parameters
    ----------
    n_jobs : int
        The `n_jobs` of the block's sweeps. It is only recorded.
    scheduler : str or None
        The address of a Dask scheduler, or None to run locally.
    checkpoint_dir : str, Path or None
        The checkpoint directory of the block's sweeps. It determines ``resumed``.

    Yields
    ------
    RunRecord
        The record for `save_rows`. Its ``seconds`` is set when the block ends.
    """
    with ExitStack() as stack:
        if scheduler:
            stack.enter_context(Client(scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        checkpoint_paths = Path(checkpoint_dir).rglob("*") if checkpoint_dir else []
        record: RunRecord = {
            "machine": f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores",
            "workers": joblib.effective_n_jobs(n_jobs),
            "dask": bool(scheduler),
            "resumed": any(path.is_file() for path in checkpoint_paths),
        }
        start_time = time.perf_counter()
        yield record
        record["seconds"] = round(time.perf_counter() - start_time, 1)


def hash_dataset(data: Dataset) -> str:
    """Return the SHA-256 of the prepared features and target, in row-major order.

    A numeric table is hashed as little-endian doubles, and any other table as CSV.
    """
    table = pd.concat([data.X, data.y], axis=1)
    if all(map(is_numeric_dtype, table.dtypes)):
        content = table.astype("<f8").to_numpy().tobytes()
    else:
        content = table.to_csv(index=False, lineterminator="\n").encode()
    return hashlib.sha256(content).hexdigest()


def is_built_in(data: Dataset) -> bool:
    """Return whether `data` is a built-in dataset or a sample of one. The name is not enough."""
    if data.name not in DATASET_FILES or not isinstance(data.sensitive, pd.Series):
        return False
    original = load_dataset(data.name)
    has_same_columns = data.X.columns.equals(original.X.columns)
    return has_same_columns and data.sensitive.name == original.sensitive.name


def describe_built_in_dataset(data: Dataset) -> DataRecord:
    """Summarize a dataset from `load_dataset`."""
    correlations = data.X.corr()[data.sensitive.name].fillna(0)
    return {
        "rows": len(data.X),
        "columns": list(data.X.columns),
        "sensitive": data.sensitive.name,
        "positive_rate": data.y.mean(),
        "positive_rate_by_group": data.y.groupby(data.sensitive).mean().to_dict(),
        "correlation_with_sensitive": correlations.round(6).to_dict(),
        "table_sha256": hash_dataset(data),
        "file_sha256": {
            name: hashlib.sha256(fetch(name).read_bytes()).hexdigest()
            for name in DATASET_FILES[data.name]
        },
    }


def describe_user_dataset(data: Dataset) -> DataRecord:
    """Summarize a user's table, without naming any group or value."""
    sensitive = pd.DataFrame(data.sensitive)
    record: DataRecord = {
        "rows": len(data.X),
        "columns": list(data.X.columns),
        "sensitive": ", ".join(map(str, sensitive.columns)),
        "positive_rate": None,
        "table_sha256": hash_dataset(data),
        "task": data.task,
        "proxy_power": {
            str(name): predictive_power(data.X, groups).round(6).to_dict()
            for name, groups in sensitive.items()
        },
        "target": str(data.y.name),
        "leakage_warnings": [str(warning) for warning in leaks(data.X, data.y, task=data.task)],
    }
    if data.task == "classification":
        record["positive_rate"] = _compute_positive_rate(data)
        record["classes"] = data.y.nunique()
    return record


def _compute_positive_rate(data: Dataset) -> float | None:
    if data.positive is not None:
        return float((data.y == data.positive).mean())
    return float(data.y.mean()) if data.y.isin([0, 1]).all() else None
