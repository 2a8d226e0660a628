"""Migrate parameter files from dd337b7, whose notebook ``10_beyond`` was split into six."""

from pathlib import Path
from typing import Any

SPLIT_NOTEBOOK = "10_beyond"
_SAMPLE_SIZES = {"size": "size", "judged": "judged"}
# For each notebook that replaces it, a map from the old parameter names to the new names.
SUCCESSORS = {
    "10_scores": _SAMPLE_SIZES | {"scoring_draws": "n_draws", "scoring_features": "most_features"},
    "11_tuning": _SAMPLE_SIZES | {"draws": "n_draws"},
    "12_healthcare": {"repeats": "repeats"},
    "13_proxies": _SAMPLE_SIZES | {"draws": "n_draws", "width": "width"},
    "14_rankings": _SAMPLE_SIZES | {"draws": "n_draws", "width": "width"},
    "15_shrinkage": _SAMPLE_SIZES | {"draws": "draws"},
}


def migrate_entry(entry: dict[str, Any], directories: list[Path]) -> list[dict[str, Any]]:
    """Return the current entries that are equivalent to a stored entry.

    The entry is unchanged if one of `directories` still contains a copy of the old notebook.
    """
    parameters = entry.get("parameters", {})
    file_name = f"{SPLIT_NOTEBOOK}.ipynb"
    if entry.get("notebook") not in (SPLIT_NOTEBOOK, file_name) or not isinstance(parameters, dict):
        return [entry]
    if any((directory / file_name).is_file() for directory in directories):
        return [entry]
    old_names = {old_name for name_map in SUCCESSORS.values() for old_name in name_map}
    # Unknown parameters are kept, so that validation rejects them.
    unknown_parameters = {key: value for key, value in parameters.items() if key not in old_names}
    entries = []
    for notebook, name_map in SUCCESSORS.items():
        renamed = {new: parameters[old] for old, new in name_map.items() if old in parameters}
        name = f"{entry['name']}-{notebook}" if "name" in entry else notebook
        changes = {"notebook": notebook, "name": name, "parameters": renamed | unknown_parameters}
        entries.append(entry | changes)
    return entries
