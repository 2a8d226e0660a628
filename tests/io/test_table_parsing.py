"""Each variant of a file gives the same table, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

from fairfs._io.table_parsing import read_table
from fairfs._utils import limits

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "sex": rng.choice(["Male", "Female"], 60),
        "región": rng.choice(["Cataluña", "São Tomé, sur", "None"], 60),
        "income": rng.integers(-3000, 90000, 60),
        "rate": np.where(np.arange(60) == 7, np.nan, rng.integers(1, 900, 60) / 8),
        "y": rng.choice(["yes", "no"], 60),
    }
)
CSV = TABLE.to_csv(index=False)
VARIANTS = {
    "plain": CSV.encode(),
    "tabs": TABLE.to_csv(index=False, sep="\t").encode(),
    "pipes": TABLE.to_csv(index=False, sep="|").encode(),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=",").encode(),
    "thousands": TABLE.assign(income=TABLE.income.map("{:,}".format)).to_csv(index=False).encode(),
    "currency": TABLE.assign(income=TABLE.income.map("${:,}".format)).to_csv(index=False).encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16": CSV.encode("utf-16"),
    "CRLF": CSV.replace("\n", "\r\n").encode(),
    "CR": CSV.replace("\n", "\r").encode(),
    "mixed line ends": CSV.replace("\n", "\r\n", 9).encode(),
    "question mark": TABLE.to_csv(index=False, na_rep="?").encode(),
    "NA": TABLE.to_csv(index=False, na_rep="NA").encode(),
    "empty rows": (CSV.replace("\n", "\n\n", 3) + ",,,,\n  \n").encode(),
    "title": ("Loans, 2024\n\n" + CSV).encode(),
    "letter case": CSV.replace("\nMale", "\nmale ", 2).replace("\nMale", "\nMALE", 1).encode(),
}


def read_file(path, **options):
    diagnostics = []
    content = read_table(path, ["y", "sex"], options, diagnostics)
    return content.table, diagnostics


def read_csv_content(directory, content, **options):
    path = directory / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_file(path, **options)


def assert_equals_table(actual):
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), TABLE, check_dtype=False)


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variant_gives_same_table(tmp_path, variant):
    table, _ = read_csv_content(tmp_path, VARIANTS[variant])
    assert_equals_table(table)


def test_workbook_cover_sheet_and_title_are_skipped(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as writer:
        pd.DataFrame({"Exported on Monday": []}).to_excel(writer, sheet_name="Cover", index=False)
        TABLE.to_excel(writer, sheet_name="Data", index=False, startrow=2, na_rep="?")
        writer.sheets["Data"]["A1"] = "Loans"
    table, diagnostics = read_file(tmp_path / "table.xlsx")
    assert_equals_table(table)
    assert "Sheet 2 of 2" in diagnostics[0]
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        read_file(tmp_path / "table.xlsx", sheet="Date")


def test_parquet_with_categorical_and_nullable_dtypes(tmp_path):
    TABLE.convert_dtypes().astype({"sex": "category"}).to_parquet(tmp_path / "table.parquet")
    table, _ = read_file(tmp_path / "table.parquet")
    assert_equals_table(table)


def test_duplicate_column_name_keeps_both_columns(tmp_path):
    table, diagnostics = read_csv_content(tmp_path, "sex,a,a,a.1,y\nm,1,2,3,0\nf,4,5,6,1\n")
    assert table[["a", "a.2", "a.1"]].to_numpy().tolist() == [[1, 2, 3], [4, 5, 6]]
    assert "repeats 'a'" in diagnostics[0]


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_ambiguous_number_requires_decimal_option(tmp_path, decimal, expected):
    text = "sex;amount;y\nm;1,234;0\nf;567;1\n"
    with pytest.raises(ValueError, match="'amount'.*reading={\"decimal\""):
        read_csv_content(tmp_path, text)
    table, _ = read_csv_content(tmp_path, text, decimal=decimal)
    assert table.amount.tolist() == [expected, 567]


@pytest.mark.parametrize("cell", ["(1,234.50)", "($1,234.50)", "$ (1234.5)", "1.234,50- €"])
def test_accounting_format_is_a_negative_number(tmp_path, cell):
    table, _ = read_csv_content(tmp_path, f"sex;amount;grade;y\nm;{cell};2-;0\nf;7;1;1\n")
    assert table.amount.tolist() == [-1234.5, 7]
    assert table.grade.tolist() == ["2-", "1"]


def test_long_codes_are_not_rounded(tmp_path):
    table, _ = read_csv_content(tmp_path, f"sex,code,y\nm,{10**24},0\nf,{10**24 + 1},1\n")
    assert table.code.nunique() == 2


@pytest.mark.parametrize(
    ("encoding", "names", "row_count"),
    [
        *(("utf-8", ["x − y", "≥ 7"], row_count) for row_count in (1, 300)),
        *(("cp1252", ["under £5", "5 € or more"], row_count) for row_count in (1, 300)),
        ("cp1252", ["Cádiz", *["Port"] * 299], 300),
        ("cp1252", ["Männlich", "Weiblich"], 20),
        ("cp1251", ["Женщина", "Мужчина"], 20),
        ("cp1253", ["Γυναίκα", "Άνδρας"], 20),
        ("gb18030", ["女性", "男性"], 20),
        ("cp932", ["女性", "男性"], 20),
    ],
)
def test_encoding_is_detected(tmp_path, encoding, names, row_count):
    expected = pd.DataFrame({"sex": np.resize(names, row_count), "age": 30, "y": "yes"})
    table, diagnostics = read_csv_content(tmp_path, expected.to_csv(index=False).encode(encoding))
    assert table.sex.tolist() == [name.replace("−", "-") for name in expected.sex]
    assert len(diagnostics) == (encoding != "utf-8")


def test_encoding_separator_and_missing_options_apply(tmp_path):
    content = "sex:n:y\nжен:-:0\nмуж:2:1\n".encode("cp1251")
    table, _ = read_csv_content(tmp_path, content, encoding="cp1251", separator=":", missing=["-"])
    assert table.sex.tolist() == ["жен", "муж"]
    assert table.n.sum() == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sex,y\n", "no rows"),
        (CSV + "Male,x,1,2,yes,extra\n", "Row 62 has 6 cells"),
        (CSV + "Male,x\n", "Row 62 has 2 cells"),
        (CSV + 'Male,"x,1,2,yes\nMale,x,1,2,yes\n', "quotes"),
        ('"sex" "y"\n"1" "Male" "yes"\n"2" "Female" NA\n', "row.names = FALSE"),
    ],
    ids=["empty", "header only", "long row", "short row", "open quote", "R's row names"],
)
def test_malformed_file_error_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_csv_content(tmp_path, content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimal": ";"}, "decimal.* but is ';'"),
        ({"separator": ";;"}, "separator.* but is ';;'"),
        ({"header_rows": 0}, "header_rows.* but is 0"),
        ({"encoding": "utf-9"}, "no encoding 'utf-9'"),
        ({"encoding": "ascii"}, "cannot be decoded as ascii"),
    ],
)
def test_invalid_option_error_names_the_value(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read_csv_content(tmp_path, CSV, **options)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_FILE_ROWS", "MAX_FILE_COLUMNS"])
def test_file_over_size_limit_is_rejected(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(ValueError, match="limit"):
        read_csv_content(tmp_path, CSV)
