"""Save and load a sweep's results, with their provenance."""

import gzip
import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from fairfs._utils.archive import move_to_archive
from fairfs._utils.atomic_write import write_atomically
from fairfs._utils.csv_output import escape_formulas, unescape_formulas
from fairfs._utils.warning_filters import warn_caller
from fairfs.datasets import DATASET_FILES, Dataset
from fairfs.exceptions import FairfsWarning
from fairfs.results.directories import OptionalPath, output_folder
from fairfs.results.provenance import (
    Provenance,
    RunRecord,
    describe_built_in_dataset,
    describe_user_dataset,
    is_built_in,
    versions,
)

RESULT_FILE_FORMAT = 1
# The analysis notebooks assume that results with these names are for the paper's datasets.
RESERVED_NAMES = {*DATASET_FILES, "simulated_draws"} - {"diabetes"}


def name_for(data: Dataset, name: str | None = None) -> str:
    """Return the file stem under which `save_rows` saves the results for a dataset.

    Parameters
    ----------
    data : Dataset
        The dataset.
    name : str, optional
        The requested stem. The default is ``data.name``.

    Returns
    -------
    str
        The stem. If a user's table has the name of one of the paper's datasets, the stem gets a
        prefix: ``adult`` becomes ``own_adult``.
    """
    name = str(name or data.name)
    if name != Path(name).name or not name.strip("."):
        raise ValueError(
            f"name={name!r} must be a plain file name. Use output_dir to choose the directory."
        )
    has_name_conflict = name.casefold() in RESERVED_NAMES and not is_built_in(data)
    return f"own_{name}" if has_name_conflict else name


def save_rows(
    rows: pd.DataFrame,
    data: Dataset,
    output_dir: OptionalPath,
    *,
    parameters: dict[str, Any],
    run: RunRecord,
    name: str | None = None,
    feature_effects: pd.DataFrame | None = None,
) -> Provenance:
    """Save a sweep's results as ``results/<name>.csv.gz``, and their provenance as JSON.

    If different results have the same name, they and their overview figure are first moved to a new
    directory ``earlier/N``, with a warning.

    Parameters
    ----------
    rows : DataFrame
        The result of `fairfs.sweep`.
    data : Dataset
        The dataset of the sweep.
    output_dir : str, Path or None
        As in `output_folder`.
    parameters : dict
        The parameters to record. Only the file name of a path is recorded.
    run : RunRecord
        The record from `timed_run`.
    name : str, optional
        As in `name_for`.
    feature_effects : DataFrame, optional
        The result of `fairfs.explain_features` for the same dataset, to save in the provenance.

    Returns
    -------
    Provenance
        The saved provenance.
    """
    name = name_for(data, name)
    built_in = is_built_in(data)
    provenance: Provenance = {
        "format": RESULT_FILE_FORMAT,
        "dataset": data.name if built_in and data.name in RESERVED_NAMES else name,
        "parameters": {key: _remove_directory(value) for key, value in parameters.items()},
        "data": describe_built_in_dataset(data) if built_in else describe_user_dataset(data),
        "run": run.copy(),
        "versions": versions(),
    }
    # The other attribute names the small groups, which a saved result must not disclose.
    if "core_seconds" in rows.attrs:
        provenance["run"]["core_seconds"] = rows.attrs["core_seconds"]
    if feature_effects is not None:
        provenance["feature_effects"] = {
            "table": json.loads(feature_effects.to_json(orient="split", double_precision=15)),
            "attrs": feature_effects.attrs,
        }
    serialized = rows.assign(features=rows["features"].map(json.dumps))
    escaped = escape_formulas(serialized)
    if not escaped.equals(serialized):
        provenance["escaped_formulas"] = True
    csv = escaped.to_csv(index=False, lineterminator="\n")
    compressed_csv = gzip.compress(csv.encode(), mtime=0)
    provenance_json = json.dumps(provenance, indent=2) + "\n"
    directory = output_folder(output_dir)
    path = directory / "results" / f"{name}.csv.gz"
    if path.exists() and path.read_bytes() != compressed_csv:
        _archive_results(directory, name)
    write_atomically(path, compressed_csv)
    write_atomically(path.with_name(f"{name}.json"), provenance_json.encode())
    return provenance


def get_feature_effects(provenance: Provenance) -> pd.DataFrame | None:
    """Return the feature effects that `save_rows` saved.

    Parameters
    ----------
    provenance : Provenance
        The provenance of a sweep.

    Returns
    -------
    DataFrame or None
        The result of `fairfs.explain_features`, or None if none was saved.
    """
    if "feature_effects" not in provenance:
        return None
    table = pd.DataFrame(**provenance["feature_effects"]["table"]).rename_axis("feature")
    table.attrs.update(provenance["feature_effects"]["attrs"])
    return table


def _archive_results(directory: Path, name: str) -> None:
    result_names = [f"results/{name}.csv.gz", f"results/{name}.json"]
    figure_names = [f"figures/overview_{name}.png", f"figures/overview_{name}.pdf"]
    if archive_directory := move_to_archive(result_names + figure_names, directory):
        warn_caller(
            f"The output directory had different results named {name!r}, which were moved to "
            f"{archive_directory.relative_to(directory).as_posix()}. To analyse several "
            "experiments together, give each one a different `name`.",
            FairfsWarning,
        )


def _remove_directory(value: object) -> object:
    """Reduce a path object or an absolute path string to its file name."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isabs(value)):
        return Path(value).name
    return value


def load_rows(directory: Path, name: str) -> tuple[pd.DataFrame, Provenance]:
    """Load the files that one call of `save_rows` wrote.

    Parameters
    ----------
    directory : Path
        A ``results`` directory.
    name : str
        The stem of the files.

    Returns
    -------
    results : DataFrame
        The sweep's results, with the exact values that were saved.
    provenance : Provenance
        Their provenance.
    """
    path = directory / f"{name}.csv.gz"
    provenance = json.loads((directory / f"{name}.json").read_bytes())
    if provenance["format"] > RESULT_FILE_FORMAT:
        raise ValueError(f"{path} has format {provenance['format']}. Upgrade fairfs to read it.")
    results = pd.read_csv(path, engine="pyarrow")  # this engine round-trips floats exactly
    if provenance.get("escaped_formulas"):
        results = unescape_formulas(results)
    subsets = {string: tuple(json.loads(string)) for string in results["features"].unique()}
    return results.assign(features=results["features"].map(subsets.get)), provenance


def load_results(directory: Path) -> tuple[pd.DataFrame, dict[str, Provenance]]:
    """Load the sweep results of every dataset in a directory.

    Results whose stem differs from their dataset's name, such as ``simulated_draws``, are
    supplementary, and are skipped.

    Parameters
    ----------
    directory : Path
        A ``results`` directory.

    Returns
    -------
    results : DataFrame
        The concatenated results, with a ``dataset`` column. Built-in datasets come first.
    provenance : dict
        The `Provenance` of each dataset, by name.
    """
    frames = []
    provenance = {}
    for name in _list_datasets(directory):
        results, provenance[name] = load_rows(directory, name)
        frames.append(results.assign(dataset=name))
    if not frames:
        raise FileNotFoundError(f"{directory} contains no sweep results with their .json file.")
    return pd.concat(frames, ignore_index=True), provenance


def _list_datasets(directory: Path) -> list[str]:
    """List the built-in datasets in the order of `DATASET_FILES`, and then the others by name."""
    names = []
    for path in sorted(directory.glob("*.json")):
        has_results = path.with_suffix(".csv.gz").exists()
        if has_results and json.loads(path.read_bytes()).get("dataset") == path.stem:
            names.append(path.stem)
    built_in_names = [name for name in DATASET_FILES if name in names]
    return built_in_names + [name for name in names if name not in built_in_names]
