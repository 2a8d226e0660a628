"""Every estimator converts unambiguous new rows, and rejects those that it would misread."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from fairfs import FairFeatureSelector, FairShrinkageClassifier
from fairfs.encoding import InputSchema, TableEncoder
from fairfs.exceptions import FairfsWarning
from fairfs.rivals import THRESHOLDS, Rival
from tests.fixtures import scenarios

pytestmark = pytest.mark.filterwarnings("error::fairfs.exceptions.FairfsWarning")

ROW_COUNT = 400
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "usage": RNG.integers(0, 100, ROW_COUNT),
        "income": RNG.normal(40_000, 9_000, ROW_COUNT).round(2),
        "owner": RNG.random(ROW_COUNT) < 0.5,
        "opened": pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.permutation(ROW_COUNT), "D"),
        "plan": RNG.choice(np.array(["gold", "basic", None]), ROW_COUNT),
        "insured": RNG.choice(["Yes", "No"], ROW_COUNT),
        "term": RNG.choice(["2023-FA", "2024-SP"], ROW_COUNT),
    }
)
SENSITIVE = RNG.integers(0, 2, ROW_COUNT)
EFFECTS = TABLE.assign(plan=TABLE.plan.isna()).rank(pct=True).sum(axis=1)
Y = (EFFECTS.median() < EFFECTS).astype(int)


def convert_dates_to_days(frame):
    return frame.apply(lambda column: column.dt.day_of_year)


def make_raw_pipeline():
    transformer = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "insured", "term", "owner"]),
        (FunctionTransformer(convert_dates_to_days), ["opened"]),
        (FunctionTransformer(np.nan_to_num), ["usage", "income"]),
        sparse_threshold=0,
    )
    return make_pipeline(transformer, GaussianNB())


def fit_selector(estimator, X):
    selector = FairFeatureSelector(estimator, n_features_to_select=X.shape[1], direction="backward")
    return selector.fit(X, Y, sensitive_features=SENSITIVE)


ESTIMATOR_FACTORIES = {
    "selector": lambda: fit_selector(GaussianNB(), TABLE),
    "selector_pipeline": lambda: fit_selector(make_raw_pipeline(), TABLE),
    "shrinkage": lambda: FairShrinkageClassifier(unfairness_weight=0).fit(TABLE, Y, SENSITIVE),
    "rival": lambda: Rival(THRESHOLDS).fit(TABLE, Y, SENSITIVE),
    "rival_pipeline": lambda: Rival(THRESHOLDS, estimator=make_raw_pipeline()).fit(
        TABLE, Y, SENSITIVE
    ),
    "encoder": lambda: TableEncoder().fit(TABLE),
}


@pytest.fixture(scope="module", params=ESTIMATOR_FACTORIES)
def compute_output(request):
    """A function that applies one estimator, after a pickle round trip, to new rows."""
    estimator = pickle.loads(pickle.dumps(ESTIMATOR_FACTORIES[request.param]()))
    if isinstance(estimator, Rival):
        return lambda X: estimator.predict(X, SENSITIVE[: len(X)])
    return estimator.transform if isinstance(estimator, TableEncoder) else estimator.predict_proba


EQUIVALENT_COLUMNS = {
    "epoch_seconds": TABLE.opened.astype("datetime64[s]").astype("int64"),
    "epoch_milliseconds": TABLE.opened.astype("datetime64[ms]").astype("int64"),
    "epoch_nanoseconds": TABLE.opened.astype("datetime64[ns]").astype("int64"),
    "iso_dates": TABLE.opened.astype(str),
    "booleans_as_integers": TABLE.owner.astype(int),
    "booleans_as_strings": TABLE.owner.astype(str),
    "boolean_categories_as_integers": TABLE.insured.eq("Yes").astype(int),
    "boolean_categories_as_booleans": TABLE.insured.eq("Yes"),
    "blank_for_missing": TABLE.plan.fillna(""),
    "numeric_strings": " " + TABLE.income.astype(str),
}


@pytest.mark.parametrize("column", EQUIVALENT_COLUMNS.values(), ids=EQUIVALENT_COLUMNS)
def test_equivalent_column_gives_same_output(compute_output, column):
    X_new = TABLE.assign(**{column.name: column}).iloc[:, ::-1]
    original = X_new.copy()
    np.testing.assert_allclose(compute_output(X_new), compute_output(TABLE))
    pd.testing.assert_frame_equal(X_new, original)


MISREAD_COLUMNS = {
    "fractions_for_percent": (TABLE.usage / 100, "scale.*0.99.*0 to 99"),
    "thousands": (TABLE.income / 1000, "scale"),
    "cents": (TABLE.income * 100, "scale"),
    "percent_sign": (TABLE.usage.astype(str) + "%", r"numbers.*'\d+%'"),
    "blank_numbers": (TABLE.usage * np.nan, "400 of 400 values are missing"),
    "blank_strings": (TABLE.income.map(lambda _: ""), "400 of 400 values are missing"),
    "dates_for_numbers": (TABLE.opened.rename("income"), "numbers.*2021|numbers.*2022"),
    "spreadsheet_serial_dates": ((TABLE.usage + 44_000).rename("opened"), "dates"),
    "ambiguous_dates": (TABLE.opened.dt.strftime("%d/%m/%Y"), "dates"),
    "boolean_codes": (TABLE.owner + 1, "booleans.*'2'"),
    "recoded_categories": (TABLE.term.str[-2:], "never seen.*refit"),
}


@pytest.mark.parametrize(("column", "message"), MISREAD_COLUMNS.values(), ids=MISREAD_COLUMNS)
def test_misread_column_is_rejected_by_name(compute_output, column, message):
    with pytest.raises(ValueError, match=f"'{column.name}'.*({message})"):
        compute_output(TABLE.assign(**{column.name: column}))


def test_population_shift_and_single_rows_are_scored(compute_output):
    later_dates = TABLE.opened + pd.Timedelta(days=3000)
    shifted = TABLE.assign(income=TABLE.income * 3, usage=TABLE.usage // 10, opened=later_dates)
    assert len(compute_output(shifted)) == ROW_COUNT
    applicant = TABLE.head(1).assign(usage=np.nan, plan="platinum")
    assert len(compute_output(applicant)) == 1


@pytest.mark.parametrize(
    ("X_new", "message"),
    [
        (TABLE.assign(term="2024-FA"), "'term'.*new codes"),
        (TABLE.assign(plan=None), "'plan'.*missing"),
        (TABLE.head(1).assign(income=40.0), "'income'.*Check its unit"),
    ],
    ids=["new_term", "often_missing_column", "single_row_on_another_scale"],
)
def test_suspicious_column_is_scored_with_one_warning(compute_output, X_new, message):
    with pytest.warns(FairfsWarning, match=message) as caught:
        assert len(compute_output(X_new)) == len(X_new)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(sigma=3, size=3000).round(),
        np.where(np.arange(3000) % 30 == 0, np.arange(3000) % 27, 999),
        np.where(np.arange(3000) % 10 == 0, np.arange(3000) * 50, 0),
    ],
    ids=["heavy_tail", "placeholder", "mostly_zero"],
)
def test_subpopulation_of_skewed_feature_is_accepted(values):
    schema = InputSchema.from_table(values[:, np.newaxis])
    for batch in np.array_split(np.sort(values), 30):
        np.testing.assert_array_equal(schema.convert_table(batch[:, np.newaxis]).X[0], batch)


def test_schema_records_training_statistics():
    features = {feature.name: feature for feature in InputSchema.from_table(TABLE).features}
    types = ["numeric", "numeric", "boolean", "datetime", *["categorical"] * 3]
    assert [feature.type for feature in features.values()] == types
    assert features["income"].value_range == (TABLE.income.min(), TABLE.income.max())
    assert features["income"].median == TABLE.income.median()
    assert features["plan"].missing_rate == TABLE.plan.isna().mean()
    assert list(features["plan"].categories) == TABLE.plan.value_counts().index.tolist()


def test_convert_table_counts_missing_and_unseen_values():
    schema = InputSchema.from_table(TABLE).select_features(["usage", "plan"])
    X_new = pd.DataFrame({"usage": ["4", "", None], "plan": ["new", " GOLD", ""]}, index=[7, 7, 9])
    result = schema.convert_table(X_new)
    assert (result.missing_counts, result.unseen_counts) == ({"usage": 2, "plan": 1}, {"plan": 1})
    assert result.is_empty_row.tolist() == [False, False, True]
    assert result.X.plan.tolist()[:2] == ["new", "gold"]
    assert [(diagnostic.code, diagnostic.severity) for diagnostic in result.diagnostics] == [
        ("missing_values", "info"),
        ("missing_values", "info"),
        ("unseen_categories", "info"),
        ("empty_rows", "warning"),
    ]


def test_epoch_timestamps_are_rejected_if_several_units_are_plausible():
    births = pd.DataFrame({"born": pd.date_range("1950", "2000", periods=50)})
    with pytest.raises(ValueError, match="'born' contained dates"):
        InputSchema.from_table(births).convert_table(pd.DataFrame({"born": [6e11]}))


def test_missing_value_matches_blank_training_category():
    encoder = TableEncoder().fit(TABLE[["plan"]].fillna(""))
    expected = encoder.transform(TABLE[["plan"]].fillna(""))
    np.testing.assert_array_equal(encoder.transform(TABLE[["plan"]]), expected)


def test_selector_without_encoder_converts_and_checks():
    X = TABLE[["income", "owner"]]
    selector = fit_selector(GaussianNB(), X)
    expected = GaussianNB().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(selector.predict_proba(X.astype(str)), expected)
    with pytest.raises(ValueError, match="'income' has another scale"):
        selector.predict(X.assign(income=X.income / 1000))


@pytest.mark.parametrize("labels", [[0, 1, 2], [7, 3, 5]])
def test_reordered_integer_labels_are_matched(labels):
    X = TABLE[["usage", "income", "owner"]].set_axis(labels, axis=1)
    selector = FairFeatureSelector(GaussianNB(), n_features_to_select=2).fit(X, Y, SENSITIVE)
    shrinkage = FairShrinkageClassifier().fit(X, Y, SENSITIVE)
    for method in (selector.predict_proba, selector.transform, shrinkage.predict_proba):
        np.testing.assert_array_equal(method(X.iloc[:, [1, 2, 0]]), method(X))


def test_unique_numeric_strings_are_numbers_during_fit():
    numbers = TABLE[["income"]].mask(TABLE.index.to_series() < 3, axis=0)
    strings = numbers.astype(str).fillna(" ")
    expected, actual = (fit_selector(GaussianNB(), X) for X in (numbers, strings))
    pd.testing.assert_frame_equal(actual.path_, expected.path_)
    np.testing.assert_allclose(actual.predict_proba(strings), expected.predict_proba(numbers))


def test_numeric_strings_that_may_be_codes_stay_categorical():
    codes = TABLE[["usage"]].astype(str)
    with pytest.warns(FairfsWarning, match="'usage'.*numbers as strings"):
        assert InputSchema.from_table(codes).features[0].type == "categorical"
    zero_padded = pd.DataFrame({"zip": [f"{code:05}" for code in range(100)]})
    for X in (codes.astype("category"), codes.head(30), zero_padded):
        assert InputSchema.from_table(X).features[0].type == "categorical"


def test_shrinkage_does_not_require_columns_without_effect():
    noise = np.random.default_rng(1).normal(size=(3, ROW_COUNT))
    X = pd.DataFrame({"proxy": 3 * SENSITIVE + noise[0], "merit": noise[1]})
    y = (X.merit + SENSITIVE + 0.5 * noise[2] > 0.5).astype(int)
    model = FairShrinkageClassifier(unfairness_weight=4).fit(X, y, SENSITIVE)
    assert model.input_schema_.feature_names == ["merit"]
    expected = X.to_numpy() @ model.coef_[0] + model.intercept_[0]
    np.testing.assert_allclose(model.decision_function(X[["merit"]]), expected)


def test_earlier_pickle_skips_checks_without_statistics():
    with warnings.catch_warnings(action="ignore"):  # about the version of scikit-learn
        selector = scenarios.load_pickle(scenarios.DIRECTORY / "e580fb7/selector_numeric.pickle")
    X = scenarios.read_table(scenarios.NEW_ROWS_FILE)[selector.get_feature_names_out()] * 1000
    np.testing.assert_array_equal(selector.predict(X), selector.estimator_.predict(X))
