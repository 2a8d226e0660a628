"""Read a parameter file, and validate every entry against its notebook before any is executed."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import yaml

from fairfs._migrations.parameter_files import migrate_entry
from fairfs._utils.bundled_files import get_bundled_directory
from fairfs._utils.name_matching import wrap_in_list
from fairfs._utils.suggestions import find_closest_name
from fairfs.datasets import DATASET_FILES

PARAMETER_FILE_FORMAT = 1
COMMAND_PARAMETERS = ("output_dir", "checkpoint_dir", "n_jobs", "scheduler")
# Each example lists the valid keys, with a value of the required type.
EXAMPLE_FILE = {"format": PARAMETER_FILE_FORMAT, "skip_missing_data": False, "notebooks": [{}]}
EXAMPLE_ENTRY = {
    "notebook": "02_simulated",
    "name": "simulated",
    "datasets": ["adult"],
    "parameters": {},
}
TYPE_DESCRIPTIONS = {
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    str: "a string",
    dict: "a mapping",
}


@dataclass(frozen=True)
class NotebookEntry:
    """An item of a parameter file's ``notebooks`` list: one execution of one notebook."""

    name: str
    notebook: Path
    parameters: dict[str, object]
    defaults: dict[str, object]  # the values in the notebook's parameters cell
    datasets: list[str]


class ParameterFile(NamedTuple):
    """The validated content of a parameter file."""

    entries: list[NotebookEntry]
    skip_missing_data: bool


def find_file(name: str, suffix: str, directories: list[Path]) -> Path:
    """Return the first file in `directories` that is called `name`, with or without `suffix`."""
    for directory in directories:
        for path in (directory / f"{name}{suffix}", directory / name):
            if path.is_file() and (path.suffix or name != path.name):
                return path
    stems = {path.stem for directory in directories for path in directory.glob(f"*{suffix}")}
    suggestion = _format_suggestion(name, sorted(stems))
    raise ValueError(f"There is no {name.removesuffix(suffix)}{suffix}. {suggestion}")


def read_parameter_file(path: Path) -> ParameterFile:
    """Read a parameter file. If it is invalid, raise a ValueError that starts with its name."""
    directories = [
        path.parent,
        path.resolve().parent.parent / "notebooks",
        get_bundled_directory("notebooks"),
    ]
    try:
        content = yaml.safe_load(path.read_bytes())
        _validate_mapping(content, EXAMPLE_FILE, location="the file")
        if content.get("format", PARAMETER_FILE_FORMAT) > PARAMETER_FILE_FORMAT:
            raise ValueError(f"The file has format {content['format']}. Upgrade fairfs to read it.")
        if not content.get("notebooks"):
            raise ValueError("The file lists no notebooks.")
        entries = [
            _parse_entry(migrated_entry, directories)
            for stored_entry in content["notebooks"]
            for migrated_entry in migrate_entry(stored_entry, directories)
        ]
        names = [entry.name for entry in entries]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{duplicates[0]} is listed twice. Give each entry a unique 'name'.")
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"{path.name}: {error}") from error
    return ParameterFile(entries, skip_missing_data=content.get("skip_missing_data", False))


def _parse_entry(entry: dict[str, Any], directories: list[Path]) -> NotebookEntry:
    _validate_mapping(
        entry,
        EXAMPLE_ENTRY,
        location="an entry of 'notebooks'",
        choices={"datasets": list(DATASET_FILES)},
    )
    if "notebook" not in entry:
        raise ValueError(f"The entry {entry} has no 'notebook' key.")
    notebook = find_file(entry["notebook"], ".ipynb", directories)
    name = entry.get("name", notebook.stem)
    parameters = entry.get("parameters", {})
    if name != Path(name).name or not name.strip("."):
        raise ValueError(f"The entry name {name!r} must be a plain file name.")
    if reserved_names := [key for key in parameters if key in COMMAND_PARAMETERS]:
        raise ValueError(
            f"{reserved_names[0]!r} is set by the command. Pass --output, --jobs or --scheduler."
        )
    defaults, choices = _read_parameters_cell(notebook)
    _validate_mapping(parameters, defaults, location=notebook.name, choices=choices)
    parameters = {
        key: wrap_in_list(value) if isinstance(defaults[key], list) else value
        for key, value in parameters.items()
    }
    datasets = wrap_in_list(entry.get("datasets", []))
    return NotebookEntry(name, notebook, parameters, defaults, datasets)


def _read_parameters_cell(notebook: Path) -> tuple[dict[str, object], dict[str, list[str]]]:
    """Return the parameters' defaults, and the choices listed in ``# one of: a, b`` comments."""
    cells = nbformat.read(notebook, as_version=4).cells
    sources = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    source = next(sources, "")
    defaults = {}
    try:
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    defaults[name] = ast.literal_eval(value)
    except (SyntaxError, ValueError) as error:
        raise ValueError(
            f"The parameters cell of {notebook.name} may only assign literal values."
        ) from error
    comments = re.findall(r"^(\w+).*# one of: (.*)$", source, flags=re.MULTILINE)
    return defaults, {name: listing.split(", ") for name, listing in comments}


def _validate_mapping(
    mapping: object,
    defaults: Mapping[str, object],
    *,
    location: str,
    choices: dict[str, list[str]] | None = None,
) -> None:
    """Raise unless each key is in `defaults`, and each value has the type of its default."""
    if not isinstance(mapping, dict):
        raise ValueError(f"Expected 'name: value' pairs in {location}, but got {mapping!r}.")
    for name, value in mapping.items():
        if name not in defaults:
            suggestion = _format_suggestion(name, list(defaults))
            raise ValueError(f"{name!r} is unknown in {location}. {suggestion}")
        default = defaults[name]
        if not _has_compatible_type(value, default):
            raise ValueError(
                f"{name!r} in {location} must be {_describe_type(default)}, "
                f"but YAML parsed {value!r}, which is {_describe_type(value)}."
            )
        if type(value) is int and type(default) is int and value < 0 <= default:
            raise ValueError(f"{name!r} in {location} cannot be negative, but is {value}.")
        for item in value if isinstance(value, list) else [value]:
            if choices and name in choices and item not in choices[name]:
                suggestion = _format_suggestion(item, choices[name])
                raise ValueError(f"{name!r} in {location} cannot be {item!r}. {suggestion}")


def _has_compatible_type(value: object, default: object) -> bool:
    if isinstance(default, list | tuple):
        if not isinstance(value, list | str):  # a single name represents a list of one name
            return False
        examples = _cast_integers_to_floats(default) or [None]
        return all(
            any(_has_compatible_type(item, example) for example in examples)
            for item in wrap_in_list(value)
        )
    is_integer_for_float = type(value) is int and type(default) is float
    return default is None or type(value) is type(default) or is_integer_for_float


def _cast_integers_to_floats(values: Sequence[object]) -> list[object]:
    """Widen a default list of integers, such as weights, so that it also accepts floats."""
    return [float(item) if type(item) is int else item for item in values]


def _describe_type(value: object) -> str:
    if isinstance(value, list | tuple):
        item_types = sorted({_describe_type(item) for item in _cast_integers_to_floats(value)})
        return f"a list in which each item is {' or '.join(item_types) or 'of any type'}"
    return TYPE_DESCRIPTIONS.get(type(value), f"a {type(value).__name__}")


def _format_suggestion(name: object, choices: list[str]) -> str:
    if closest_name := find_closest_name(name, choices):
        return f"Did you mean {closest_name!r}?"
    return f"Choose from: {', '.join(choices) or 'nothing'}."
