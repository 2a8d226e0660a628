"""New pickles name only public classes, and store explicit, versioned state."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from fairfs import FairFeatureSelector, FairShrinkageClassifier, audit
from fairfs._utils import pickling
from fairfs.encoding import TableEncoder
from fairfs.report import findings, question, saved
from fairfs.report.study import Study
from fairfs.rivals import THRESHOLDS, Rival
from tests.fixtures import scenarios
from tests.fixtures.scenarios import MIXED_COLUMNS, NUMERIC_COLUMNS, fit_estimator

PUBLIC_CLASSES = {
    "fairfs.selector.FairFeatureSelector",
    "fairfs.shrinkage.FairShrinkageClassifier",
    "fairfs.encoding.TableEncoder",
    "fairfs.rivals.Rival",
    "fairfs.audit.Recipe",
}
# The keys of format_version 1, as a string for each class.
STATE_KEYS = {
    "FairFeatureSelector": """
        estimator unfairness_metric unfairness_weight max_unfairness confidence small_groups scoring
        protocol cv direction floating n_features_to_select tol n_iter_no_change fixed_features
        feature_groups pos_label combine threshold selection_rate refit random_state n_jobs progress
        estimator_ feature_names_in_ n_features_in_ support_ classes_ threshold_ compiled_
        interrupted_ constant_ limit_confirmed_ excluded_groups_
        history input_schema needs_imputation""",
    "FairShrinkageClassifier": """
        unfairness_metric unfairness_weight max_unfairness confidence small_groups keep_signs
        selection_rate pos_label combine cv random_state
        feature_names_in_ n_features_in_ encoder_ classes_ coef_ intercept_ reversed_ constant_
        limit_confirmed_ excluded_groups_ retained_fractions""",
    "TableEncoder": """
        keep_missing max_categories feature_names_in_ n_features_in_
        input_schema output_categories output_column_counts""",
    "FeatureSchema": """
        name index type missing_rate value_range median magnitudes categories allows_unseen
        original_values dtype""",
    "Rival": """
        method unfairness_metric max_unfairness pos_label estimator max_rows random_state reversed_
        small_groups largest_group_name excluded_group_names
        input_schema preprocessor mitigator negative_and_positive_labels group_names""",
    "Recipe": """
        input_schema label_schema numeric_columns id_columns target_column sensitive_columns
        bin_edges class_names one_vs_rest_class target_type file_format""",
}


def make_raw_selector(columns):
    encoder = OrdinalEncoder(encoded_missing_value=-1)
    pipeline = make_pipeline(make_column_transformer((encoder, columns)), GaussianNB())
    return FairFeatureSelector(pipeline, fixed_features=columns)


def load_data():
    return audit.load(scenarios.TRAINING_FILE, "repaid", ["sex", "age"], cut={"age": [40]})


FACTORIES = {
    "selector_numeric": lambda: fit_estimator(FairFeatureSelector(GaussianNB()), NUMERIC_COLUMNS),
    "selector_limit_and_threshold": lambda: fit_estimator(
        FairFeatureSelector(GaussianNB(), max_unfairness=0.4, threshold="best"), MIXED_COLUMNS
    ),
    "selector_pipeline": lambda: fit_estimator(
        make_raw_selector(["region", "grade"]), ["region", "grade"]
    ),
    "shrinkage": lambda: fit_estimator(FairShrinkageClassifier(), MIXED_COLUMNS),
    "encoder": lambda: fit_estimator(TableEncoder(), MIXED_COLUMNS),
    "rival": lambda: fit_estimator(Rival(THRESHOLDS), MIXED_COLUMNS),
    "recipe": lambda: load_data().recipe,
}


@pytest.fixture(scope="module", params=FACTORIES)
def instance(request):
    return FACTORIES[request.param]()


def find_globals(content):
    """Return the qualified name of each class and function that a pickle refers to."""
    names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(content)).load()
    return names


def assert_plain_pickle(content, *, extra_packages=()):
    names = find_globals(content)
    assert names & PUBLIC_CLASSES
    packages = {name.partition(".")[0] for name in names - PUBLIC_CLASSES}
    assert packages <= {"builtins", "numpy", "sklearn", *extra_packages}, names


def test_pickle_names_only_public_classes(instance):
    # fairlearn's estimators contain pandas objects.
    extra_packages = ("fairlearn", "pandas", "pyarrow") if isinstance(instance, Rival) else ()
    assert_plain_pickle(pickle.dumps(instance), extra_packages=extra_packages)


def test_state_keys_match_format_version(instance):
    """If this fails, increase FORMAT_VERSION, migrate the earlier one, and update STATE_KEYS."""
    state = instance.__getstate__()
    assert state.pop("format_version") == 1
    assert set(state) == set(STATE_KEYS[type(instance).__name__].split())


def test_input_schema_keys_match_format_version():
    state = FACTORIES["encoder"]().__getstate__()["input_schema"]
    assert set(state) == {"features", "column_count", "unnamed_labels"}
    assert set(state["features"][0]) == set(STATE_KEYS["FeatureSchema"].split())


def test_round_trip_preserves_results(instance):
    for restored in (pickle.loads(pickle.dumps(instance)), copy.deepcopy(instance)):
        assert set(vars(restored)) == set(vars(instance))
        if isinstance(instance, audit.Recipe):
            assert restored == instance
        else:
            np.testing.assert_equal(
                scenarios.get_estimator_results(restored, normalize_inputs=True),
                scenarios.get_estimator_results(instance, normalize_inputs=True),
            )


def test_newer_format_version_is_rejected(instance, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "FORMAT_VERSION", pickling.FORMAT_VERSION + 1)
        content = pickle.dumps(instance)
    with pytest.raises(ValueError, match="format_version=2, .* supports up to 1. Upgrade fairfs"):
        pickle.loads(content)


@pytest.mark.filterwarnings("ignore::fairfs.exceptions.ConstantModelWarning")
@pytest.mark.parametrize(
    "dtype",
    [object, "str", "string", "category", pd.CategoricalDtype(["south", "north"], ordered=True)],
    ids=str,
)
def test_pipeline_receives_training_dtype_after_round_trip(dtype, monkeypatch):
    table = scenarios.read_table(scenarios.TRAINING_FILE)
    X = table[["region"]].astype(dtype)
    selector = make_raw_selector(["region"]).fit(X, table["repaid"], table["sex"])
    restored = pickle.loads(pickle.dumps(selector))
    monkeypatch.setattr(restored.estimator_, "predict", lambda model_input: model_input)
    pd.testing.assert_frame_equal(restored.predict(table[["region"]].map(str.upper)), X)


def test_set_output_and_user_attributes_are_preserved():
    encoder = fit_estimator(TableEncoder(), MIXED_COLUMNS).set_output(transform="pandas")
    encoder.description = "first model"
    restored = pickle.loads(pickle.dumps(encoder))
    X = scenarios.read_table(scenarios.NEW_ROWS_FILE)[MIXED_COLUMNS]
    pd.testing.assert_frame_equal(restored.transform(X), encoder.transform(X))
    assert restored.description == "first model"


def test_saved_model_has_format_2_and_plain_state(tmp_path):
    study = Study(question.ask(load_data()), n_jobs=1)
    saved.save_model(findings.conclude(study, [study.fit_baseline()]), tmp_path / "new.model")
    _, header, content = (tmp_path / "new.model").read_bytes().split(b"\n", 2)
    assert header.startswith(b'{"format": 2,')
    assert_plain_pickle(content)
    assert type(pickle.loads(content)) is dict
