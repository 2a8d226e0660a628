"""Tables saved as CSV and LaTeX."""

import pandas as pd

from fairfs import results
from fairfs.results.latex import format_latex_table


def test_long_table_is_not_truncated(tmp_path):
    table = pd.DataFrame(
        {"a_b": 0.12345, "text": "5% & weight 0 → 1"}, index=pd.RangeIndex(500, name="n")
    )
    results.save_table(table, "t", tmp_path)
    assert pd.read_csv(tmp_path / "results/tables/t.csv").equals(table.reset_index())
    latex = (tmp_path / "results/tables/t.tex").read_text()
    assert latex.startswith(r"\begin{longtable}{rrl}")
    assert r"n & A b & Text \\" in latex
    assert r"499 & 0.123 & 5\% \& weight 0 $\to$ 1 \\" in latex


def test_latex_escapes_cells_and_headers():
    table = pd.DataFrame({"{a}&%": [r"\input{x}", "[1]*~^$#", "a<b|c\nd"]})
    assert format_latex_table(table).splitlines()[2:7] == [
        r"\{a\}\&\% \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \\",
        r"{[}1]{*}\textasciitilde{}\textasciicircum{}\$\# \\",
        r"a$<$b$|$c d \\",
    ]


def test_wide_latex_table_wraps_long_strings_without_truncating_them():
    sentence = "A long sentence. " * 10
    latex = format_latex_table(pd.DataFrame({"n": [1], "text": [sentence]}))
    assert r"\scriptsize" in latex and r"{rp{0.96\linewidth}}" in latex
    assert sentence in latex


def test_empty_latex_table_keeps_its_header():
    assert r"n & p \\" in format_latex_table(pd.DataFrame(columns=["n", "p"]))
