"""Save and load the notebooks' output: sweep results with their provenance, tables and figures.

An output directory contains ``results/<name>.csv.gz``, ``results/<name>.json``,
``results/tables/`` and ``figures/``.
"""

from fairfs.results.directories import (
    AnalysisDirectories,
    OptionalPath,
    analysis_folders,
    output_folder,
    project_folder,
    project_path,
    results_folder,
    where_saved,
)
from fairfs.results.export import save_figure, save_table
from fairfs.results.provenance import DataRecord, Provenance, RunRecord, timed_run, versions
from fairfs.results.result_files import (
    get_feature_effects,
    load_results,
    load_rows,
    name_for,
    save_rows,
)

__all__ = [
    "AnalysisDirectories",
    "DataRecord",
    "OptionalPath",
    "Provenance",
    "RunRecord",
    "analysis_folders",
    "get_feature_effects",
    "load_results",
    "load_rows",
    "name_for",
    "output_folder",
    "project_folder",
    "project_path",
    "results_folder",
    "save_figure",
    "save_rows",
    "save_table",
    "timed_run",
    "versions",
    "where_saved",
]
