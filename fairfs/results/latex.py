"""Prepare a table for pandas' ``to_latex``. The output needs booktabs and longtable."""

import re
import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_scalar

from fairfs._utils.display_labels import get_table_label

MAX_ROWS_PER_PAGE = 40
# These widths are in characters, for a page with one-inch margins.
NORMAL_LINE_WIDTH = 85
SMALL_LINE_WIDTH = 115
MIN_WRAPPED_WIDTH = 12
COLUMN_PADDING = 2
LABEL_COLUMNS = {"dataset", "model", "unfairness_metric", "metric", "feature", "sensitive", "value"}
# pandas' escape=True covers only LaTeX's ten special characters, so this map replaces it.
LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",  # at the start of a row, LaTeX parses "[" and "*" as options of the line break
        "*": "{*}",
        **{character: f"${character}$" for character in "<>|"},
        "→": r"$\to$",
        "−": "$-$",
        "ρ": r"$\rho$",
        "±": r"$\pm$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "≈": r"$\approx$",
        "\n": " ",
    }
)


def format_latex_table(table: pd.DataFrame, labels: Mapping[str, str] | None = None) -> str:
    """Return `table` as LaTeX, with display labels. A wide table gets a small font, and wraps."""
    columns, headers, widths = [], [], []
    for name, values in table.items():
        cells = [_format_cell(value, str(name)) for value in values]
        name_parts = name if isinstance(name, tuple) else (name,)
        label = " ".join(get_table_label(str(part), labels) for part in name_parts)
        lines = textwrap.wrap(label, max([6, *map(len, cells)]), break_long_words=False)
        columns.append([cell.translate(LATEX_ESCAPES) for cell in cells])
        headers.append(r"\\".join(line.translate(LATEX_ESCAPES) for line in lines))
        widths.append(max(map(len, [*lines, *cells]), default=0))

    alignments = ["r" if is_any_real_numeric_dtype(dtype) else "l" for dtype in table.dtypes]
    headers = [
        rf"\shortstack[{alignment}]{{{header}}}" if r"\\" in header else header
        for header, alignment in zip(headers, alignments, strict=True)
    ]
    latex = pd.DataFrame(columns, index=headers).T.to_latex(
        index=False,
        column_format=_get_column_format(alignments, widths),
        longtable=len(table) > MAX_ROWS_PER_PAGE,
    )
    if sum(widths) + COLUMN_PADDING * len(widths) <= NORMAL_LINE_WIDTH:
        return latex
    return "\\begingroup\\scriptsize\\setlength{\\tabcolsep}{3pt}\n" + latex + "\\endgroup\n"


def _format_cell(value: object, column: str) -> str:
    if is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if column in ("p", "p_holm") and value < 0.001:
            return "<0.001"
        is_weight = column.endswith("_weight") or column == "weight"
        return format(value, "zg" if is_weight else "z.3f").replace("-", "−")
    string = str(value)
    if column in LABEL_COLUMNS or re.fullmatch(r"[a-z]+(_[a-zA-Z]+)+", string):
        return get_table_label(string)
    return re.sub(r"(?<![\w.])[-−](0?\.0+)(?!\d)", r"\1", string)  # remove the sign of "-0.000"


def _get_column_format(alignments: list[str], widths: list[int]) -> str:
    """If the table exceeds the line, divide the remaining width among the long string columns."""
    padded_widths = np.add(widths, COLUMN_PADDING)
    can_wrap = np.equal(alignments, "l") & np.greater(widths, MIN_WRAPPED_WIDTH)
    available_width = SMALL_LINE_WIDTH - padded_widths[~can_wrap].sum()
    required_width = padded_widths[can_wrap].sum()
    formats = list(alignments)
    if required_width > available_width:
        for index in np.flatnonzero(can_wrap):
            width = max(MIN_WRAPPED_WIDTH, available_width * widths[index] / required_width)
            formats[index] = rf"p{{{width / SMALL_LINE_WIDTH:.2f}\linewidth}}"
    return "".join(formats)
