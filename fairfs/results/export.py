"""Save tables and figures in formats for publication."""

from collections.abc import Mapping

import pandas as pd
lazy import matplotlib
lazy from matplotlib.figure import Figure

from fairfs._utils.atomic_write import write_atomically
from fairfs._utils.csv_output import escape_formulas
from fairfs.results.directories import OptionalPath, output_folder
from fairfs.results.latex import format_latex_table


def save_table(
    table: pd.DataFrame,
    name: str,
    output_dir: OptionalPath,
    *,
    printed: pd.DataFrame | None = None,
    labels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Save a table as CSV, with identifiers, and as LaTeX, with display labels.

    Parameters
    ----------
    table : DataFrame
        The table. Its index is saved only if the index has a name.
    name : str
        The stem of both files, which are written to ``results/tables/``.
    output_dir : str, Path or None
        As in `output_folder`.
    printed : DataFrame, optional
        A smaller table for the LaTeX file, if `table` is too large for a page.
    labels : mapping of str to str, optional
        Headers for the LaTeX file, by column name, which override the default labels.

    Returns
    -------
    DataFrame
        `table`, so that a notebook cell displays it.
    """
    directory = output_folder(output_dir) / "results" / "tables"
    csv = escape_formulas(_reset_named_index(table)).to_csv(
        index=False, float_format="{:z.6g}".format, lineterminator="\n"
    )
    latex = format_latex_table(_reset_named_index(table if printed is None else printed), labels)
    write_atomically(directory / f"{name}.csv", csv.encode())
    write_atomically(directory / f"{name}.tex", latex.encode())
    return table


def _reset_named_index(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(allow_duplicates=True) if any(table.index.names) else table


def save_figure(figure: Figure, name: str, output_dir: OptionalPath) -> Figure:
    """Save a figure as PNG and PDF. The files have no timestamp, so they are reproducible.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure.
    name : str
        The stem of both files, which are written to ``figures/``.
    output_dir : str, Path or None
        As in `output_folder`.

    Returns
    -------
    matplotlib.figure.Figure
        `figure`, so that a notebook cell displays it.
    """
    directory = output_folder(output_dir) / "figures"
    directory.mkdir(parents=True, exist_ok=True)
    figure.savefig(directory / f"{name}.png", dpi=150)
    # The PDF file reuses the layout of the PNG file, which halves the time to write it.
    layout_engine = figure.get_layout_engine()
    figure.set_layout_engine(None)
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers reject the default, Type 3 fonts
        figure.savefig(directory / f"{name}.pdf", metadata={"CreationDate": None})
    figure.set_layout_engine(layout_engine)
    return figure
