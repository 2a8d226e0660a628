"""`load_like` reads a file with the training file's types, not with types inferred from it."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fairfs import audit

N_ROWS = 200
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": np.arange(N_ROWS),
        "sex": rng.choice(["Female", "Male"], N_ROWS),
        "age": rng.integers(18, 80, N_ROWS),
        "branch": rng.choice(["01", "02", "X3"], N_ROWS),
        "course": rng.choice([33, 171], N_ROWS),
        "checkbox": rng.choice([1, np.nan], N_ROWS),
        "rate": rng.integers(1, 9000, N_ROWS) / 1000,
        "y": rng.choice([2, 5], N_ROWS),
    }
)


@pytest.fixture
def training(load_csv):
    return load_csv(TABLE, ["sex", "age"], categorical=["course"], cut={"age": [40]})


def assert_values_equal(actual, expected):
    pd.testing.assert_frame_equal(
        actual.reset_index(drop=True), expected.reset_index(drop=True), check_dtype=False
    )


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "encoding": "utf-16"}, {"sep": ";"}]
)
def test_same_rows_in_another_format_load_identically(training, write_csv, options):
    variant = TABLE.assign(sex=TABLE.sex.str.upper()).iloc[:, ::-1].rename(columns=str.title)
    recipe = pickle.loads(pickle.dumps(training.recipe))
    new_rows = audit.load_like(write_csv(variant, **options), recipe)
    assert_values_equal(new_rows.X, training.X)
    assert_values_equal(new_rows.sensitive, training.sensitive)
    assert new_rows.y.tolist() == training.y.tolist()
    assert [warning.code for warning in new_rows.warnings] == ["missing_values"]  # the checkbox


def test_single_row_without_target_loads_identically(training, write_csv):
    for index in range(12):
        file = write_csv(TABLE.drop(columns="y").iloc[[index]])
        new_rows = audit.load_like(file, training.recipe)
        assert_values_equal(new_rows.X, training.X.iloc[[index]])
        assert new_rows.y is None


def test_codes_stored_as_numbers_match_string_codes(training, tmp_path):
    is_numeric = TABLE.branch != "X3"
    TABLE[is_numeric].astype({"branch": int}).to_excel(tmp_path / "new.xlsx", index=False)
    new_rows = audit.load_like(tmp_path / "new.xlsx", training.recipe)
    assert_values_equal(new_rows.X, training.X[is_numeric])


def test_rows_with_missing_or_unseen_values_are_kept(training, write_csv):
    rows = TABLE.head(3).assign(y=[None, 9, 2], sex=["Other", None, "male"], rate=[None, 1, 2])
    new_rows = audit.load_like(write_csv(rows), training.recipe)
    assert new_rows.X.index.tolist() == [2, 3, 4]
    assert new_rows.y.fillna("missing").tolist() == ["missing", "9", "2"]
    assert new_rows.sensitive.sex.tolist() == ["Other", "(missing)", "Male"]
    assert new_rows.unseen_counts == {"sex": 1}
    assert "Rows whose 'sex' is not a known category: 1." in new_rows.warnings


def test_only_requested_features_are_required(training, write_csv):
    file = write_csv(pd.DataFrame({"rate": [1.5, None, 2]}))
    new_rows = audit.load_like(file, training.recipe, features=["rate"])
    assert new_rows.X.rate.fillna(0).tolist() == [1.5, 0, 2]
    assert new_rows.sensitive.shape == (3, 0)
    with pytest.raises(ValueError, match="no column 'sex'"):
        audit.load_like(file, training.recipe)


def test_string_in_numeric_column_is_rejected(training, write_csv):
    with pytest.raises(ValueError, match="'rate'.*row 3 contains 'high'"):
        audit.load_like(write_csv(TABLE.head(2).assign(rate=[1, "high"])), training.recipe)


def test_training_decimal_separator_missing_markers_and_encoding_apply(write_csv):
    table = TABLE.assign(sex=TABLE.sex.map({"Female": "жен", "Male": "муж"}))
    csv_options = {"sep": ";", "decimal": ",", "encoding": "cp1251", "na_rep": "-"}
    reading = {"encoding": "cp1251", "missing": ["-"]}
    recipe = audit.load(write_csv(table, **csv_options), "y", ["sex"], reading=reading).recipe
    row = table.head(1).assign(sex="жен", rate=1.234, age=None, checkbox=None)
    features = audit.load_like(write_csv(row, **csv_options), recipe).X.iloc[0]
    assert (features.sex, features.rate) == ("жен", 1.234)
    assert np.isnan(features.age)


def test_extra_header_rows_are_skipped_only_if_present(write_csv, load_csv):
    questions = pd.DataFrame([{name: f"Your {name}?" for name in TABLE}])
    survey = pd.concat([questions, TABLE])
    training = load_csv(survey, reading={"header_rows": 2})
    for table in (survey, TABLE):
        assert_values_equal(audit.load_like(write_csv(table), training.recipe).X, training.X)


@pytest.mark.parametrize(
    ("labels", "target_type"),
    [
        ([2, 5], "numeric"),
        ([0.5, 1.5], "numeric"),
        ([False, True], "boolean"),
        (["n", "y"], "string"),
    ],
)
def test_labels_are_converted_to_original_type(load_csv, labels, target_type):
    y = pd.Series(labels * (N_ROWS // 2))
    data = load_csv(TABLE.assign(y=y))
    assert data.recipe.target_type == target_type
    assert data.recipe.in_own_type(data.y).astype(str).tolist() == y.astype(str).tolist()


@pytest.mark.parametrize("options", [{"cut": {"y": [2]}}, {"positive": "1"}])
def test_binarized_target_keeps_class_names(write_csv, options):
    file = write_csv(TABLE.assign(y=np.arange(N_ROWS) % 4))
    data = audit.load(file, "y", ["sex"], **options)
    assert audit.load_like(file, data.recipe).y.tolist() == data.y.tolist()
    assert data.recipe.in_own_type(data.y).tolist() == data.y.tolist()


PERCENTAGES = pd.Series(rng.integers(20, 990, N_ROWS) / 10)
NOTATIONS = {
    "percent": PERCENTAGES.map("{}%".format),
    "percent_with_comma": PERCENTAGES.map("{} %".format).str.replace(".", ","),
    "fraction": (PERCENTAGES / 100).round(3),
    "points": PERCENTAGES,
}


@pytest.mark.parametrize("row_count", [1, N_ROWS])
@pytest.mark.parametrize(
    ("training_notation", "new_notation"),
    [
        ("percent", "fraction"),
        ("percent", "points"),
        ("percent", "percent_with_comma"),
        ("fraction", "percent_with_comma"),
        ("points", "percent"),
    ],
)
def test_percentages_are_converted_to_training_unit(
    load_csv, tmp_path, training_notation, new_notation, row_count
):
    training = load_csv(TABLE.assign(rate=NOTATIONS[training_notation]))
    rows = TABLE.assign(rate=NOTATIONS[new_notation]).head(row_count)
    rows.to_excel(tmp_path / "new.xlsx", index=False)
    recipe = pickle.loads(pickle.dumps(training.recipe))
    new_rows = audit.load_like(tmp_path / "new.xlsx", recipe)
    assert new_rows.X.rate.tolist() == training.X.rate.head(row_count).tolist()


def test_each_cell_of_mixed_percent_notation_is_converted(write_csv):
    recipe = audit.prepare(TABLE.assign(rate=NOTATIONS["percent"]), "y", ["sex"]).recipe
    file = write_csv(TABLE.head(3).assign(rate=["45%", "0.3", "0.5%"]))
    assert audit.load_like(file, recipe).X.rate.tolist() == [45, 30, 0.5]
    with pytest.raises(ValueError, match="'rate'.*row 2 contains 1, whose unit is ambiguous"):
        audit.load_like(write_csv(TABLE.head(1).assign(rate=1)), recipe)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("rate", None, "'rate', 200 of 200 values are missing"),
        ("rate", TABLE.rate * 1000, "'rate' has another scale"),
        ("branch", "North", "'branch', 200 of 200 values were never seen"),
    ],
)
def test_misencoded_column_is_rejected(training, write_csv, column, values, message):
    with pytest.raises(ValueError, match=message):
        audit.load_like(write_csv(TABLE.assign(**{column: values})), training.recipe)


def test_shifted_population_and_new_term_code_are_accepted(load_csv, write_csv):
    training = load_csv(TABLE.assign(term=rng.choice(["2024FA", "2025SP"], N_ROWS)))
    rows = TABLE.assign(term="2025FA", rate=TABLE.rate * 2 + 5, age=18, sex="Male")
    new_rows = audit.load_like(write_csv(rows), training.recipe)
    assert new_rows.X.rate.tolist() == pytest.approx(rows.rate.tolist())
    assert new_rows.unseen_counts == {"term": N_ROWS}


@pytest.mark.parametrize("training_type", [bool, int])
@pytest.mark.parametrize("new_values", [[1, 0], ["TRUE", "FALSE"], ["yes", "no"]])
def test_boolean_notations_are_equivalent(load_csv, write_csv, training_type, new_values):
    training = load_csv(TABLE.assign(owner=(TABLE.id % 2 == 0).astype(training_type)))
    new_rows = audit.load_like(write_csv(TABLE.head(2).assign(owner=new_values)), training.recipe)
    assert new_rows.X.owner.tolist() == training.X.owner.head(2).tolist()


def test_dates_and_empty_strings_are_converted(tmp_path):
    dates = pd.Series(pd.date_range("2024-01-01", periods=N_ROWS, unit="ms"))
    training = audit.prepare(TABLE.assign(opened=dates), "y", ["sex"], keep=["opened"])
    for values in (dates, dates.astype(str), dates.astype("int64")):
        rows = TABLE.assign(opened=values, branch=TABLE.branch.mask(TABLE.id < 3, ""))
        rows.to_parquet(tmp_path / "new.parquet")
        new_rows = audit.load_like(tmp_path / "new.parquet", training.recipe)
        assert new_rows.X.opened.tolist() == dates.tolist()
        assert new_rows.missing_counts["branch"] == 3


@pytest.mark.parametrize(
    ("footer", "is_skipped"),
    [
        ({"id": "Grand total:", "rate": 3}, True),
        ({"age": "Average", "rate": 3}, True),
        ({"id": "Gesamt", "rate": TABLE.rate.sum()}, True),
        ({"id": "Totalmente", "rate": 3}, False),
    ],
)
def test_summary_row_is_skipped(training, write_csv, footer, is_skipped):
    file = write_csv(pd.concat([TABLE, pd.DataFrame([footer])]))
    assert len(audit.load_like(file, training.recipe).X) == N_ROWS + (not is_skipped)


def test_training_identifier_is_recognized_in_single_row(load_csv, write_csv):
    table = TABLE.drop(columns="id").assign(applicant=[f"{index:05}" for index in TABLE.id])
    recipe = load_csv(table).recipe
    assert audit.load_like(write_csv(table.iloc[[7]]), recipe).ids.tolist() == ["00007"]


def test_renamed_identifier_is_preferred_to_personal_name(load_csv, write_csv):
    table = TABLE.rename(columns={"id": "case_id"}).assign(name=TABLE.id.map("Name{}".format))
    recipe = load_csv(table).recipe
    file = write_csv(table.rename(columns={"case_id": "Case ID"}))
    assert audit.load_like(file, recipe).ids.name == "Case ID"


def test_unused_parquet_columns_may_have_any_type(training, tmp_path):
    rows = TABLE.head(2).assign(photo=[b"\xff", None], tags=[[1], []], wait=pd.Timedelta(days=1))
    rows.astype({"sex": "category"}).to_parquet(tmp_path / "new.parquet")
    new_rows = audit.load_like(tmp_path / "new.parquet", training.recipe)
    assert_values_equal(new_rows.X, training.X.head(2))


def test_single_empty_record_is_rejected(training, write_csv):
    file = write_csv(TABLE.head(1)[["id"]].reindex(columns=TABLE.columns))
    with pytest.raises(ValueError, match="Every row of table.csv is blank in the features"):
        audit.load_like(file, training.recipe)
