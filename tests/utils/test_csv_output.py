"""Strings that a spreadsheet would evaluate are escaped."""

import csv

import pandas as pd

from fairfs._utils.csv_output import escape_formulas


def test_formulas_are_escaped_and_numbers_are_unchanged():
    table = pd.DataFrame({"=a": ["=1+1", " @x", "-y", "-", "plain"], "b": -1.5})
    header, *rows = csv.reader(escape_formulas(table).to_csv(index=False).splitlines())
    assert header == ["'=a", "b"]
    assert rows == [[cell, "-1.5"] for cell in ["'=1+1", "' @x", "'-y", "-", "plain"]]
