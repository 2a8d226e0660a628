"""Save and load the recommended model.

A model file consists of the line ``fairfs model``, a header of one line of JSON, and a pickled
dict.
"""

import hashlib
import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from fairfs._migrations.pickles import upgrade_saved_model
from fairfs._utils.archive import move_to_archive
from fairfs._utils.atomic_write import write_atomically
from fairfs._utils.diagnostics import InputError, Parameter
from fairfs._utils.warning_filters import ignore_warnings, warn_caller
from fairfs.audit import Recipe
from fairfs.exceptions import FairfsWarning
from fairfs.report.findings import ReportResult
from fairfs.report.fitted_model import ReportModel
from fairfs.report.summary import get_report_versions

FORMAT_VERSION = 2
SIGNATURE = b"fairfs model\n"


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedModel:
    """A fitted model, with the metadata that is needed to parse new rows and to evaluate them.

    Attributes
    ----------
    model : ReportModel
        The fitted model.
    recipe : Recipe
        The record of how the training file was parsed.
    pos_label : str or None
        The positive class.
    unfairness_metric : str
        The name of the report's metric.
    max_unfairness : float
        The report's limit on unfairness.
    verdict : str
        The report's verdict on `model`.
    compared_groups : dict of str to list of str
        For each sensitive column, the groups between which unfairness was measured.
    """

    model: ReportModel
    recipe: Recipe
    pos_label: str | None
    unfairness_metric: str
    max_unfairness: float
    verdict: str
    compared_groups: dict[str, list[str]]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Create an instance from the result of `to_state`."""
        model = ReportModel(
            estimator=state["estimator"],
            classes=state["class_names"],
            features=state["feature_columns"],
            retained_fractions=state["retained_fractions"],
            reversed_features=state["reversed_features"],
            evaluated_subset_count=state["evaluated_subset_count"],
        )
        return cls(
            model=model,
            recipe=state["recipe"],
            pos_label=state["pos_label"],
            unfairness_metric=state["unfairness_metric"],
            max_unfairness=state["max_unfairness"],
            verdict=state["verdict"],
            compared_groups=state["compared_groups"],
        )

    def to_state(self) -> dict[str, Any]:
        """Return the dict that a model file stores. Increase `FORMAT_VERSION` if a key changes."""
        return {
            "estimator": self.model.estimator,
            "class_names": self.model.classes,
            "feature_columns": self.model.features,
            "retained_fractions": self.model.retained_fractions,
            "reversed_features": self.model.reversed_features,
            "evaluated_subset_count": self.model.evaluated_subset_count,
            "recipe": self.recipe,
            "pos_label": self.pos_label,
            "unfairness_metric": self.unfairness_metric,
            "max_unfairness": self.max_unfairness,
            "verdict": self.verdict,
            "compared_groups": self.compared_groups,
        }


def check_model_path(path: Path, report_directory: Path) -> None:
    """Raise an error if a model must not be saved to `path`.

    Parameters
    ----------
    path : Path
        The model file. If it exists, it must be a fairfs model.
    report_directory : Path
        The report's output directory, which must not contain `path`.
    """
    if path.resolve().is_relative_to(report_directory.resolve()):
        raise InputError(
            "model_in_report_directory",
            t"{Parameter('save_model')} must be a file outside the report's output directory. That "
            t"directory is meant to be shared, and a model contains values from the table.",
        )
    _check_can_replace(path)


def save_model(result: ReportResult, path: str | Path) -> None:
    """Save the recommended model of a report.

    Parameters
    ----------
    result : ReportResult
        The result of a report.
    path : str or Path
        The model file. An existing model is moved to a new directory ``earlier/N`` beside it, and
        any other existing file is an error.
    """
    write_model_file(serialize_model(result), Path(path).expanduser())


def write_model_file(content: bytes, path: Path) -> Path | None:
    """Write a result of `serialize_model`. Return the archived model's path, if there is one."""
    _check_can_replace(path)
    is_different = path.exists() and path.read_bytes() != content
    archive_directory = move_to_archive([path.name], path.parent) if is_different else None
    write_atomically(path, content)
    return archive_directory / path.name if archive_directory else None


def serialize_model(result: ReportResult) -> bytes:
    """Return the content of the model file for the recommended model of `result`."""
    config = result.config
    if config.data.recipe is None:
        raise ValueError(
            "The model cannot be saved, because its Dataset has no recipe. Create the Dataset with "
            "audit.load or audit.prepare."
        )
    saved_model = SavedModel(
        model=result.recommended.model,
        recipe=config.data.recipe,
        pos_label=config.data.positive,
        unfairness_metric=config.metric.name,
        max_unfairness=config.max_unfairness,
        verdict=result.verdict,
        compared_groups=config.compared_groups,
    )
    try:
        payload = pickle.dumps(saved_model.to_state())
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ValueError(f"The model cannot be pickled, so it cannot be saved: {error}") from None
    header = {
        "format": FORMAT_VERSION,
        "versions": get_report_versions(result),
        "sha256": hashlib.sha256(payload).hexdigest(),
    }
    return SIGNATURE + json.dumps(header).encode() + b"\n" + payload


def load_model(path: str | Path) -> SavedModel:
    """Load a saved model. Unpickling can execute code, so load only files that you trust.

    Parameters
    ----------
    path : str or Path
        A file from `save_model` or ``fairfs report --save-model``.

    Returns
    -------
    SavedModel
        The model, for `fairfs.report.predictions.predict`.
    """
    path = Path(path).expanduser()
    with path.open("rb") as file:
        if file.read(len(SIGNATURE)) != SIGNATURE:
            raise ValueError(f"{path.name} is not a model from 'fairfs report --save-model'.")
        header_line = file.readline()
        payload = file.read()
    format_version, versions = _parse_header(header_line, payload, path)
    try:
        with ignore_warnings(InconsistentVersionWarning):  # the warning below replaces them
            state = pickle.loads(payload)
    except Exception as error:  # another version of a library can raise any exception
        listing = ", ".join(f"{name} {version}" for name, version in versions.items())
        raise ValueError(
            f"{path.name} cannot be loaded in this environment: {error}. It was saved with "
            f"{listing}. Install those versions, or run 'fairfs report' again."
        ) from None
    if (saved_version := versions.get("scikit-learn")) != sklearn.__version__:
        warn_caller(
            f"{path.name} was saved with scikit-learn {saved_version}, but {sklearn.__version__} "
            "is installed, so its predictions may differ. Install that version, or run "
            "'fairfs report' again.",
            FairfsWarning,
        )
    return SavedModel.from_state(upgrade_saved_model(state) if format_version == 1 else state)


def _parse_header(header_line: bytes, payload: bytes, path: Path) -> tuple[int, dict[str, str]]:
    """Return the format version and the library versions, after verifying the checksum."""
    try:
        header = json.loads(header_line)
    except ValueError:
        header = None
    match header:
        case {"format": int(format_version)} if format_version > FORMAT_VERSION:
            raise ValueError(f"{path.name} has format {format_version}. Upgrade fairfs to open it.")
        case {"format": int(format_version), "versions": dict(versions), "sha256": str(sha256)}:
            if format_version >= 1 and sha256 == hashlib.sha256(payload).hexdigest():
                return format_version, versions
    raise ValueError(
        f"{path.name} is damaged: its header or its content is corrupt or truncated. Copy or save "
        "it again."
    )


def _check_can_replace(path: Path) -> None:
    if path.exists() and not _is_model_file(path):
        raise FileExistsError(f"{path.name} exists and is not a fairfs model. Choose another path.")
    if any(parent.is_file() for parent in path.parents):
        raise NotADirectoryError(f"{path.name} cannot be saved, because a parent path is a file.")


def _is_model_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
