"""The readers of each file type, header detection, and the size limits."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow.parquet
import pyreadstat
import pytest

from fairfs import audit
from fairfs._io.file_format import FileFormat
from fairfs._io.header_detection import ExpectedColumns
from fairfs._io.readers import read_cells
from fairfs._utils import limits

N_ROWS = 120
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "sex": rng.choice(["Female", "Male"], N_ROWS),
        "town": rng.choice(["Old Town", "Port"], N_ROWS),
        "age": rng.integers(18, 80, N_ROWS),
        "spend": np.where(np.arange(N_ROWS) == 7, np.nan, rng.integers(1, 900, N_ROWS) / 4),
        "y": rng.choice(["no", "yes"], N_ROWS),
    }
)


def assert_loaded_table(file, expected=TABLE, **reading):
    data = audit.load(file, "y", ["sex"], reading=reading)
    pd.testing.assert_frame_equal(data.X.assign(y=data.y), expected, check_dtype=False)


def write_text(directory, text, name="table.csv"):
    (directory / name).write_text(text, encoding="utf-8")
    return directory / name


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_replace_codes(tmp_path, suffix):
    coded = TABLE.assign(sex=(TABLE.sex == "Male") + 1, y=(TABLE.y == "yes") * 1)
    labels = {"sex": {1: "Female", 2: "Male"}, "y": {0: "no", 1: "yes"}}
    writer = getattr(pyreadstat, f"write_{suffix}")
    writer(coded, tmp_path / f"table.{suffix}", variable_value_labels=labels)
    assert_loaded_table(tmp_path / f"table.{suffix}")


def test_value_label_in_numeric_column_can_be_declared_missing(tmp_path):
    file = tmp_path / "table.sav"
    labels = {"spend": {-9: "Refused"}}
    pyreadstat.write_sav(TABLE.fillna({"spend": -9}), file, variable_value_labels=labels)
    with pytest.raises(ValueError, match=r"row 8 contains 'Refused'.*\"missing\": \[\"Refused\"\]"):
        audit.load(file, "y", ["sex"])
    assert_loaded_table(file, missing=["Refused"])


@pytest.mark.parametrize("town", ["Port", "Cádiz"])
def test_arff_adapter_reads_strings_quotes_and_non_ascii_values(tmp_path, town):
    table = TABLE.replace("Port", town)
    types = ["string", f"{{'Old Town',{town}}}", "integer", "real", "{no,yes}"]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(table, types, strict=True))
    body = table.to_csv(index=False, header=False, na_rep="?").replace("Old Town", "'Old Town'")
    file = write_text(tmp_path, f"% A club\n@relation club\n{header}@data\n{body}", "table.arff")
    assert_loaded_table(file, table)


@pytest.mark.parametrize(
    "suffix", ["dta", "sav", "sas7bdat", "xpt", "arff", "xlsx", "parquet", "gz", "zip"]
)
def test_csv_content_with_another_suffix_is_rejected(tmp_path, suffix):
    with pytest.raises(ValueError, match="not a readable"):
        audit.load(write_text(tmp_path, TABLE.to_csv(), f"table.{suffix}"), "y", ["sex"])


def test_space_separated_and_space_aligned_columns(tmp_path):
    assert_loaded_table(write_text(tmp_path, TABLE.to_csv(index=False, sep=" ")))
    table = TABLE.replace("Old Town", "Centre")
    assert_loaded_table(write_text(tmp_path, table.to_string(index=False)), table)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "UTF8", "latin-1", "utf-16-le"])
def test_encoding_aliases_are_accepted(tmp_path, encoding):
    TABLE.to_csv(tmp_path / "table.csv", index=False, encoding=encoding)
    assert_loaded_table(tmp_path / "table.csv", encoding=encoding)


@pytest.mark.parametrize(
    "extra_rows",
    [
        ["Your sex,Your town,Your age,What do you spend?,Member?", "Q1,Q2,Q3,Q4,Q5"],
        ["Response,Response,Response,Response,Response"],
        [",,years,EUR,"],
    ],
)
def test_extra_header_rows_error_suggests_header_rows(tmp_path, extra_rows):
    header, *body = TABLE.to_csv(index=False).splitlines()
    file = write_text(tmp_path, "\n".join([header, *extra_rows, *body]))
    header_rows = len(extra_rows) + 1
    with pytest.raises(ValueError, match=f'Rows? 2 .*"header_rows": {header_rows}}}` to skip'):
        audit.load(file, "y", ["sex"])
    assert_loaded_table(file, header_rows=header_rows)


def test_data_row_is_not_used_as_header(tmp_path):
    names = [f"Person {number}" for number in range(N_ROWS)]
    table = TABLE.assign(name=names, male=TABLE.sex, yes=TABLE.y).drop(columns=["sex", "y"])
    data = audit.load(write_text(tmp_path, table.to_csv()), "yes", ["male"])
    assert len(data.y) == N_ROWS
    assert "Person" not in str([data.warnings, data.recipe])
    for text in [TABLE.to_csv(), TABLE.to_csv(header=False)]:
        with pytest.raises(ValueError, match="looks like data"):
            audit.load(write_text(tmp_path, text), "yes", ["Male"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta"])
def test_size_limits_are_exact_and_stated_in_the_error(tmp_path, monkeypatch, suffix):
    file = tmp_path / f"table.{suffix}"
    if suffix == "dta":
        pyreadstat.write_dta(TABLE, file)
    else:
        getattr(TABLE, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(file, index=False)
    for limit, size, unit in [
        ("MAX_FILE_ROWS", N_ROWS, "rows"),
        ("MAX_FILE_COLUMNS", 4, "columns"),
        ("MAX_FILE_BYTES", file.stat().st_size, "MB"),
    ]:
        monkeypatch.setattr(limits, limit, size - 1)
        with pytest.raises(ValueError, match=f"limit of [0-9.]+ {unit}"):
            audit.load(file, "y", ["sex"], drop=["town"])
        monkeypatch.setattr(limits, limit, size)
        assert len(audit.load(file, "y", ["sex"], drop=["town"]).y) == N_ROWS


@pytest.mark.parametrize("suffix", ["gz", "zip"])
def test_compressed_file_is_read_within_the_size_limit(tmp_path, monkeypatch, suffix):
    file = tmp_path / f"table.csv.{suffix}"
    TABLE.to_csv(file, index=False)
    byte_count = len(TABLE.to_csv(index=False))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", byte_count)
    assert_loaded_table(file)
    assert audit.load(file, "y", "sex").name == "table"
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", byte_count - 1)
    with pytest.raises(ValueError, match="when decompressed, exceeds the limit"):
        audit.load(file, "y", "sex")


def test_zip_archive_must_contain_one_file_of_any_format(tmp_path):
    file = tmp_path / "table.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.mkdir("data")
        archive.writestr("data/table.parquet", TABLE.to_parquet())
        archive.writestr("__MACOSX/data/._table.parquet", "")
    assert_loaded_table(file)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("other.csv", "")
    with pytest.raises(ValueError, match="contains 2.*other.csv"):
        audit.load(file, "y", "sex")


def test_sas_transport_file_is_read(tmp_path):
    pyreadstat.write_xport(TABLE, tmp_path / "table.xpt")
    assert_loaded_table(tmp_path / "table.xpt")


def test_spss_file_accepts_python_encoding_alias(tmp_path):
    pyreadstat.write_sav(TABLE, tmp_path / "table.sav")
    assert_loaded_table(tmp_path / "table.sav", encoding="latin-1")


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_labelled_values_on_the_scale_stay_numbers(tmp_path, suffix):
    table = TABLE.assign(age=TABLE.age.mask(TABLE.age > 70, 90), town=TABLE.age % 5 + 1)
    labels = {"age": {90: "90 or older"}, "town": {1: "Smallest", 5: "Largest"}}
    file = tmp_path / f"table.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(table, file, variable_value_labels=labels)
    assert_loaded_table(file, table)
    assert_loaded_table(file, table.assign(town=table.town.replace(5, np.nan)), missing="Largest")


def test_arff_header_may_have_tabs_and_integer_attributes_with_fractions(tmp_path):
    table = TABLE.drop(columns="town")
    header = "@RELATION\tr\n@attribute\tsex\tstring\n@attribute age real\n"
    header += "\t@ATTRIBUTE spend\tINTEGER \n@attribute y {no,yes}\n@data\n"
    body = table.to_csv(index=False, header=False, na_rep="?")
    assert_loaded_table(write_text(tmp_path, header + body, "table.arff"), table)


def test_hidden_sheet_is_read_only_if_named(tmp_path):
    file = tmp_path / "table.xlsx"
    with pd.ExcelWriter(file) as writer:
        TABLE.head(60).to_excel(writer, sheet_name="Old", index=False)
        TABLE.to_excel(writer, sheet_name="New", index=False)
        writer.sheets["Old"].sheet_state = "hidden"
    assert_loaded_table(file)
    assert_loaded_table(file, TABLE.head(60), sheet="Old")


@pytest.mark.parametrize("name", [None, "source"])
def test_parquet_pandas_index_is_not_a_feature(tmp_path, name):
    file = tmp_path / "table.parquet"
    TABLE.set_index(pd.Index(np.arange(N_ROWS) ** 2, name=name)).to_parquet(file)
    assert_loaded_table(file)
    column = name or "__index_level_0__"
    assert column in audit.load(file, "y", "sex", keep=column).X


def test_parquet_size_is_checked_before_reading(tmp_path, monkeypatch):
    file = tmp_path / "table.parquet"
    TABLE.assign(note="x" * 100_000).to_parquet(file, compression="zstd")
    monkeypatch.delattr(pyarrow.parquet.ParquetFile, "read")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(ValueError, match="when decompressed"):
        audit.load(file, "y", "sex")
    monkeypatch.setattr(limits, "MAX_FILE_CELLS", 6 * N_ROWS - 1)
    with pytest.raises(ValueError, match=f"has {6 * N_ROWS} cells"):
        audit.load(file, "y", "sex")


def test_parquet_repeated_string_is_not_copied_per_row(tmp_path):
    file = tmp_path / "table.parquet"
    TABLE.assign(note="x" * 10_000).to_parquet(file)
    table, _ = read_cells(file, ExpectedColumns(["y"]), {}, FileFormat(), [])
    assert table.note.memory_usage(deep=True) < 20_000
