"""`load` names each excluded column and counts each excluded row, without quoting any cell."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fairfs import audit
from fairfs._utils.diagnostics import InputError, Severity
from fairfs.encoding import TableEncoder
from fairfs.report.question import ask

N_ROWS = 400  # of the `table` fixture
ROW_INDICES = np.arange(N_ROWS)
DATES = pd.date_range("2020-01-01", periods=40).repeat(10)


def test_clean_table_is_loaded_unchanged(table, load_csv):
    data = load_csv(table)
    assert list(data.X) == list(table.columns[:-1])
    assert data.y.tolist() == table.y.tolist()
    assert data.warnings == []


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("row", ROW_INDICES, "identifier"),
        ("patientID", ROW_INDICES // 2 * 977, 'pass `group="patientID"`'),
        ("name", [f"Person {i}" for i in ROW_INDICES], "identifier"),
        ("remark", [f"called back on the {i}th try" for i in ROW_INDICES], "free text"),
        ("seen", DATES, "dates"),
        ("seen", DATES.strftime("%d/%m/%Y"), "dates"),
        ("seen", DATES.strftime("%B %d, %Y"), "dates"),
        ("seen", DATES.strftime("%Y%m%d"), "dates"),
        ("hired", 43_831 + ROW_INDICES // 2 * 9, "dates"),
        (
            "booking",
            [f"{'' if i % 4 else 'KL '}{40_000 + 7 * i}" for i in ROW_INDICES],
            "identifier",
        ),
        ("phone", 5_550_000 + ROW_INDICES // 2 * 977, "identifier"),
        ("site", "north", "one value"),
        ("spare", np.nan, "empty"),
    ],
)
def test_unusable_column_is_excluded_unless_kept(table, load_csv, name, values, reason):
    table[name] = values
    data = load_csv(table)
    assert name not in data.X
    (warning,) = data.warnings
    assert repr(name) in warning
    assert reason in warning
    assert (name in load_csv(table, keep=[name]).X) == (reason != "empty")


@pytest.mark.parametrize(
    ("values", "code", "severity"),
    [
        (ROW_INDICES, "excluded_column", Severity.WARNING),
        (ROW_INDICES // 2, "repeated_identifier", Severity.CRITICAL),
    ],
)
def test_identifier_is_critical_only_if_it_repeats(table, load_csv, values, code, severity):
    data = pickle.loads(pickle.dumps(load_csv(table.assign(id=values))))
    assert [(warning.code, warning.severity) for warning in data.warnings] == [(code, severity)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("phone_minutes", ROW_INDICES % 90 * 7),
        ("minutes on phone", ROW_INDICES % 90 * 7),
        ("email_provider", [f"provider {i % 25}" for i in ROW_INDICES]),
        ("pay", ["From 1000 to 1999", "Over 1999"] * (N_ROWS // 2)),
        ("pay", ["10-to-20", "20-to-30"] * (N_ROWS // 2)),
    ],
)
def test_quantities_and_bin_names_are_features(table, load_csv, name, values):
    assert load_csv(table.assign(**{name: values})).X[name].tolist() == list(values)


@pytest.mark.parametrize("checked_value", ["x", 1, True])
def test_checkbox_column_is_not_constant_after_encoding(table, load_csv, checked_value):
    is_checked = table.age > 40
    data = load_csv(table.assign(box=[checked_value if flag else None for flag in is_checked]))
    encoded = TableEncoder().fit_transform(data.X[["box"]])
    assert abs(np.corrcoef(encoded[:, 0], is_checked)[0, 1]) == pytest.approx(1)


def test_group_limit_is_exact(table, load_csv):
    table = pd.concat([table, table])
    data = load_csv(table.assign(sex=np.arange(len(table)) % 60), categorical=["sex"])
    assert data.sensitive.sex.nunique() == 60
    with pytest.raises(ValueError, match="61 groups, which exceeds the limit of 60"):
        load_csv(table.assign(sex=np.arange(len(table)) % 61), categorical=["sex"])


def test_every_row_is_used_or_counted(table, load_csv):
    table.loc[:6, "y"] = None
    table.loc[7:8, "y"] = "a remark typed in the wrong cell"
    table.loc[10:21, "sex"] = None
    table.loc[30:32, "sex"] = "a name typed in the wrong cell"
    data = load_csv(pd.concat([table, table.tail(5)]))
    assert (data.rows_read, len(data.y)) == (N_ROWS + 5, N_ROWS + 5 - 7 - 2)
    sizes = data.sensitive.sex.value_counts()
    assert (sizes["(missing)"], sizes["(small group 1)"]) == (12, 3)
    warnings = {warning.code: warning for warning in data.warnings}
    assert "is missing: 7" in warnings["missing_target"]
    assert "rows: 2." in warnings["rare_classes"]
    assert "(missing): 12" in warnings["missing_sensitive_value"]
    assert "2, with 15 rows" in warnings["small_groups"]
    assert "every column: 5" in warnings["duplicate_rows"]
    assert warnings["duplicate_rows"].severity == Severity.CRITICAL
    assert "wrong cell" not in "\n".join(data.warnings)

    filtered = load_csv(table, min_group_size=30)
    assert len(filtered.y) == N_ROWS - 7 - 2 - 15
    assert "small_groups" not in [warning.code for warning in filtered.warnings]


def test_continuous_sensitive_column_must_be_binned(table, load_csv):
    with pytest.raises(ValueError, match=r'Bin it.*`cut=\{"age": \[\d'):
        load_csv(table, ["age"])
    groups = load_csv(table, ["age"], cut={"age": [60, 25]}).sensitive.age
    expected = np.select(
        [table.age < 25, table.age < 60], ["under 25", "25 to under 60"], "60 and over"
    )
    assert groups.tolist() == list(expected)


def test_numeric_target_can_be_binned(table, load_csv):
    data = load_csv(table, target="age", cut={"age": [40]})
    assert data.positive == "40 and over"
    assert data.y.tolist() == list(np.where(table.age < 40, "under 40", "40 and over"))
    data = load_csv(table, target="age", cut={"age": [40]}, positive="under 40")
    assert data.positive == "under 40"
    data = load_csv(table, target="age", cut={"age": [30, 60]})
    assert (data.y.nunique(), data.positive) == (3, None)


def test_dropped_sensitive_column_still_defines_groups(table, load_csv):
    data = load_csv(table, drop=["sex"])
    assert "sex" not in data.X
    assert data.sensitive.sex.tolist() == table.sex.tolist()


def test_categorical_converts_numeric_codes_to_strings(table, load_csv):
    data = load_csv(table.assign(course=table.age % 4 * 33), categorical=["course"])
    assert set(data.X.course) == {"0", "33", "66", "99"}


def test_positive_class_is_matched_or_inferred(table, load_csv):
    assert load_csv(table).positive is None
    assert load_csv(table, positive="YES").positive == "yes"
    assert load_csv(table.assign(y=table.y == "yes")).positive == "True"
    assert load_csv(table.assign(y=(table.y == "yes") * 1.0)).positive == "1"
    assert set(load_csv(table, target="bracket", positive="55<=").y) == {"55<=", "not 55<="}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"sensitive": ["sexx"]}, "Did you mean 'sex'"),
        ({}, {"drop": ["incme"]}, "Did you mean 'income'"),
        ({}, {"positive": "yess"}, "Did you mean 'yes'"),
        ({}, {"sensitive": ["y"]}, "different columns"),
        ({}, {"target": "income"}, "classes"),
        ({}, {"keep": ["age"], "drop": ["age"]}, "`keep` contains 'age'"),
        ({}, {"reading": {"seperator": ";"}}, "no reading option 'seperator'"),
        ({}, {"group": "bracket"}, "identify individuals"),
        ({"sex": "f"}, {}, "fewer than two groups"),
        ({"y": "no"}, {}, "two classes"),
        ({"age": ["about 40", *range(N_ROWS - 1)]}, {}, "row 2 contains 'about 40'.*missing"),
    ],
)
def test_invalid_input_error_names_the_cause(table, load_csv, columns, options, message):
    with pytest.raises(InputError, match=message):
        load_csv(table.assign(**columns), **options)


@pytest.mark.parametrize("code_count", [8, 30, 150])
def test_non_numeric_value_error_suggests_working_parameters(table, load_csv, code_count):
    table["diagnosis"] = ["Other", *ROW_INDICES[1:] % code_count]
    with pytest.raises(InputError) as caught:
        load_csv(table)
    command_message = caught.value.diagnostic.format_message(as_flags=True)
    assert "`--missing Other`" in command_message
    assert "`--categorical diagnosis`" in command_message
    assert '`reading={"missing": ["Other"]}`' in str(caught.value)
    assert '`categorical=["diagnosis"]`' in str(caught.value)
    assert load_csv(table, reading={"missing": ["Other"]}).X.diagnosis.isna().sum() == 1
    assert load_csv(table, categorical=["diagnosis"]).X.diagnosis[0] == "Other"


@pytest.mark.parametrize("values", [["0", "1", "2", "3+"], ["1", "2", "3", "refused"]])
def test_few_numbers_with_a_string_category_are_categorical(table, load_csv, values):
    data = load_csv(table.assign(children=np.resize(values, N_ROWS)))
    assert set(data.X.children) == set(values)
    assert [warning.code for warning in data.warnings] == ["mixed_categories"]


@pytest.mark.parametrize("codes", [["AA", "Aa", "aa"], ["1.1", "1.10", "2.1"], ["01", "1", "001"]])
def test_categorical_codes_stay_distinct(table, write_csv, codes):
    table["code"] = np.resize(codes, N_ROWS)
    file = write_csv(table)
    data = audit.load(file, "y", "sex", categorical="code")
    assert data.X.code.tolist() == table.code.tolist()
    assert audit.load_like(file, data.recipe).X.code.tolist() == table.code.tolist()


def test_numeric_strings_in_dataframe_are_numbers(table):
    strings = table.astype(str)
    strings.loc[:2, "income"] = " "
    data = audit.prepare(strings, "y", ["sex", "age"], cut={"age": [40]})
    np.testing.assert_array_equal(data.X.income, table.income.mask(table.index < 3))
    assert data.X.age.tolist() == table.age.tolist()
    assert strings.income[0] == " "
    with pytest.raises(InputError, match="'income'.*Convert the column"):
        audit.prepare(table.assign(income=table.income.map("{:,}".format)), "y", "sex")


def test_single_value_is_accepted_for_list_parameter(table, write_csv):
    file = write_csv(table.assign(row=ROW_INDICES, course=ROW_INDICES % 3))
    options = {"drop": "income", "keep": "row", "categorical": "course"}
    data = audit.load(file, "y", "age", cut={"age": 40}, reading={"missing": "55<="}, **options)
    list_options = {key: [name] for key, name in options.items()}
    expected = audit.load(
        file, "y", ["age"], cut={"age": [40]}, reading={"missing": ["55<="]}, **list_options
    )
    pd.testing.assert_frame_equal(data.X, expected.X)
    assert data.recipe == expected.recipe
    assert list(audit.load_like(file, data.recipe, features="skill").X) == ["skill"]
    assert "age" in ask(data, keep="age").features
    with pytest.raises(InputError, match="'under 40' is the only group"):
        ask(data, compare="under 40")
