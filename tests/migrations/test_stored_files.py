"""The files in tests/fixtures/, which earlier commits wrote, open and give the same results."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

import fairfs
from fairfs import audit, sweep
from fairfs._batch.parameter_files import read_parameter_file
from fairfs._migrations.checkpoints import restore_encoder_parameters
from fairfs._utils.fingerprint import compute_fingerprint
from fairfs.encoding import FeatureSchema, TableEncoder
from fairfs.report import predictions, saved
from fairfs.sweeps.tasks import SweepPlan
from tests.fixtures import scenarios
from tests.fixtures.scenarios import DIRECTORY, convert_to_json

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore:tried_ is incomplete"),
]

EXPECTED = {
    f"{path.parent.name}/{name}": results
    for path in sorted(DIRECTORY.glob("*/expected.json"))
    for name, results in json.loads(path.read_text()).items()
}
ESTIMATORS = [name for name, results in EXPECTED.items() if "parameters" in results]
RECIPE = "e580fb7/recipe.pickle"
MODELS = ["e580fb7/selection.model", "e580fb7/shrinkage.model"]
PAPER_CHECKPOINTS = [name for name in EXPECTED if "checkpoints/paper" in name]
TABLES = ("path_", "frontier_", "tried_")
RENAMED_PARAMETERS = {"keep_gaps": "keep_missing"}


def run_program(program, *arguments):
    """Run `program` in a new process, and return the JSON that it prints."""
    python_path = os.pathsep.join([str(Path(fairfs.__file__).parents[1]), str(DIRECTORY)])
    process = subprocess.run(
        [sys.executable, "-P", "-c", program, *arguments],
        env=os.environ | {"PYTHONPATH": python_path},
        text=True,
        capture_output=True,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def assert_close(actual, expected, path=""):
    """Compare JSON values, with a tolerance for floating-point differences between platforms."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected), path
        for key in expected:
            assert_close(actual[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_close(actual_item, expected_item, path)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-9, nan_ok=True), path
    else:
        assert actual == expected, path


def assert_same_estimator_results(actual, name):
    expected = EXPECTED[name]
    for key, value in expected["parameters"].items():
        assert actual["parameters"][RENAMED_PARAMETERS.get(key, key)] == value, key
    for key in [key for key in expected if key != "parameters"]:
        value = actual[key]
        if key in TABLES:
            value = dict(value)
            refit_unfairness = value.pop("refit_unfairness")
            if key != "path_":  # e580fb7 reported the larger of the two estimates
                value["unfairness"] = np.fmax(value["unfairness"], refit_unfairness).tolist()
        assert_close(value, expected[key], f"{name}/{key}")


def get_results(estimator, name):
    return scenarios.get_estimator_results(estimator, normalize_inputs="dd337b7" not in name)


def test_fixtures_cover_both_commits():
    assert len(ESTIMATORS) == 19
    assert len(PAPER_CHECKPOINTS) == 3


def test_estimator_loads_before_fairfs_is_imported():
    name = "e580fb7/selector_pipeline.pickle"  # it refers to every legacy class of an estimator
    program = """
import json, sys, scenarios
assert "fairfs" not in sys.modules
name = sys.argv[1]
estimator = scenarios.load_pickle(scenarios.DIRECTORY / name)
results = scenarios.get_estimator_results(estimator, normalize_inputs=True)
print(json.dumps(results))
"""
    assert_same_estimator_results(run_program(program, name), name)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_loaded_estimator_gives_same_results_and_can_be_cloned_and_pickled(name):
    estimator = scenarios.load_pickle(DIRECTORY / name)
    assert_same_estimator_results(get_results(estimator, name), name)
    assert repr(estimator).startswith(f"{type(estimator).__name__}(")
    address = re.compile("0x[0-9a-f]+")
    assert address.sub("", repr(clone(estimator))) == address.sub("", repr(estimator))
    assert_same_estimator_results(get_results(pickle.loads(pickle.dumps(estimator)), name), name)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if "unfitted" not in name])
def test_refit_gives_same_attributes_and_output(name):
    estimator = scenarios.load_pickle(DIRECTORY / name)
    attribute_names = set(vars(estimator))
    columns = EXPECTED[name].get("feature_names_in_", scenarios.MIXED_COLUMNS)
    for candidate in (clone(estimator), estimator):
        actual = get_results(scenarios.fit_estimator(candidate, columns), name)
        assert set(vars(candidate)) == attribute_names
        for key in EXPECTED[name].keys() & {"support_", "transform", "predict"}:
            assert_close(actual[key], EXPECTED[name][key], key)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if re.search("selector|shr", name)])
def test_loaded_estimator_keeps_point_estimate_over_all_groups(name):
    estimator = scenarios.load_pickle(DIRECTORY / name)
    assert (estimator.confidence, estimator.small_groups) == (None, "include")
    if "unfitted" in name:
        assert [attribute for attribute in vars(estimator) if attribute.endswith("_")] == []
    else:
        assert (estimator.limit_confirmed_, estimator.excluded_groups_) == (None, [])


def test_loaded_threshold_classifier_is_fitted():
    selector = scenarios.load_pickle(DIRECTORY / "e580fb7/selector_threshold.pickle")
    check_is_fitted(selector.estimator_)
    assert selector.estimator_.threshold == selector.threshold_


def test_rejected_subset_has_both_unfairness_estimates():
    selector = scenarios.load_pickle(DIRECTORY / "e580fb7/selector_limit.pickle")
    (rejected,) = selector.tried_.dropna(subset="refit_unfairness").itertuples()
    table = scenarios.read_table(scenarios.TRAINING_FILE)
    cross_validated = fairfs.evaluate_subsets(
        selector.estimator,
        table[selector.feature_names_in_],
        table["repaid"],
        [rejected.features],
        sensitive_features=table["sex"],
        unfairness_metric=selector.unfairness_metric,
    )
    assert rejected.unfairness == pytest.approx(cross_validated["unfairness"].item())
    assert rejected.unfairness <= selector.max_unfairness < rejected.refit_unfairness


def test_tried_of_dd337b7_has_path_and_frontier_and_is_incomplete():
    selector = scenarios.load_pickle(DIRECTORY / "dd337b7/selector_numeric.pickle")
    with pytest.warns(UserWarning, match="tried_ is incomplete"):
        tried = selector.tried_
    assert not tried.attrs["complete"]
    assert set(tried["features"]) == {*selector.path_["features"], *selector.frontier_["features"]}


def test_recipe_loads_before_fairfs_is_imported():
    program = """
import json, sys, scenarios
assert "fairfs" not in sys.modules
recipe = scenarios.load_pickle(scenarios.DIRECTORY / sys.argv[1])
from fairfs import audit
print(json.dumps(scenarios.get_recipe_results(recipe, audit)))
"""
    assert_close(run_program(program, RECIPE), EXPECTED[RECIPE])


def test_loaded_recipe_equals_new_recipe_except_for_unrecorded_statistics():
    def remove_statistics(schema):
        features = (
            FeatureSchema(
                name=feature.name,
                index=feature.index,
                type=feature.type,
                categories=() if feature.name == "repaid" else feature.categories,  # a number
                allows_unseen=feature.type == "categorical",
            )
            for feature in schema.features
        )
        return replace(schema, features=tuple(features))

    data = audit.load(
        scenarios.TRAINING_FILE, "repaid", ["sex", "age"], cut={"age": [40]}, categorical=["branch"]
    )
    recipe = scenarios.load_pickle(DIRECTORY / RECIPE)
    expected = replace(
        data.recipe,
        input_schema=remove_statistics(data.recipe.input_schema),
        label_schema=remove_statistics(data.recipe.label_schema),
    )
    assert recipe == pickle.loads(pickle.dumps(recipe)) == expected
    assert pickle.loads(pickle.dumps(data.recipe)) == data.recipe


@pytest.mark.parametrize("name", MODELS)
def test_saved_model_of_format_1_gives_same_results(name):
    model = saved.load_model(DIRECTORY / name)
    actual = {
        "predictions": predictions.predict(model, scenarios.NEW_ROWS_FILE).labels.tolist(),
        "features": model.model.features,
        "used_features": model.model.used_features,
        "subset_count": model.model.evaluated_subset_count,
        "pos_label": model.pos_label,
        "unfairness_metric": model.unfairness_metric,
        "max_unfairness": model.max_unfairness,
        "verdict": model.verdict,
        "compared_groups": model.compared_groups,
    }
    assert actual == EXPECTED[name]


@pytest.fixture
def resume_sweep(tmp_path, monkeypatch):
    """Return a function that resumes from a fixture, and counts the tasks that it computes."""
    computed_tasks = []
    compute_task = SweepPlan.run_task

    def record_task(plan, task):
        computed_tasks.append(task)
        return compute_task(plan, task)

    def resume_from_fixture(name, **sklearn_identity):
        directory = shutil.copytree(DIRECTORY / name, tmp_path / "checkpoints")
        arguments = scenarios.get_sweep_arguments(Path(name).name)
        with scenarios.pin_sklearn_identity(**sklearn_identity):
            results = sweep(**arguments, checkpoint_dir=directory)
        return results, len(computed_tasks)

    monkeypatch.setattr(SweepPlan, "run_task", record_task)
    return resume_from_fixture


@pytest.mark.parametrize("name", PAPER_CHECKPOINTS)
def test_paper_checkpoints_resume(name, resume_sweep):
    results, computed_count = resume_sweep(name)
    assert computed_count == 0
    assert_close(convert_to_json(results[list(EXPECTED[name])]), EXPECTED[name])
    recomputed = sweep(**scenarios.get_sweep_arguments(Path(name).name))
    pd.testing.assert_frame_equal(results, recomputed)


@pytest.mark.parametrize("commit", ["dd337b7", "e580fb7"])
@pytest.mark.parametrize(
    ("protocol", "sklearn_identity"),
    [("pooled", {}), ("paper", {"version": "1.10.1"}), ("paper", {"source": "# edited"})],
    ids=["pooled", "other_sklearn_version", "other_sklearn_source"],
)
def test_outdated_checkpoints_are_recomputed(commit, protocol, sklearn_identity, resume_sweep):
    _, computed_count = resume_sweep(f"{commit}/checkpoints/{protocol}", **sklearn_identity)
    assert computed_count == 2


def test_encoder_in_pipeline_keeps_its_legacy_fingerprint():
    pipeline = make_pipeline(TableEncoder(), GaussianNB())
    encoder = restore_encoder_parameters(pipeline)[0]
    assert compute_fingerprint(encoder) == "1947395fb52bd8851827887dc9c09872657b8ba9"
    assert pipeline[0].keep_missing is False


def test_import_hook_loads_no_libraries():
    program = """
import json, sys, fairfs
print(json.dumps(sorted({"numpy", "pandas", "sklearn", "numba"} & set(sys.modules))))
"""
    assert run_program(program) == []


def test_parameter_file_entry_for_split_notebook_is_expanded(tmp_path):
    file = tmp_path / "mine.yml"
    parameters = (
        "{size: 500, draws: 7, scoring_draws: 5, scoring_features: 6, repeats: 9, width: 80}"
    )
    file.write_text(f"format: 1\nnotebooks: [{{notebook: 10_beyond, parameters: {parameters}}}]")
    assert {entry.name: entry.parameters for entry in read_parameter_file(file).entries} == {
        "10_scores": {"size": 500, "n_draws": 5, "most_features": 6},
        "11_tuning": {"size": 500, "n_draws": 7},
        "12_healthcare": {"repeats": 9},
        "13_proxies": {"size": 500, "n_draws": 7, "width": 80},
        "14_rankings": {"size": 500, "n_draws": 7, "width": 80},
        "15_shrinkage": {"size": 500, "draws": 7},
    }
    file.write_text("notebooks: [{notebook: 10_beyond, parameters: {sise: 500}}]")
    with pytest.raises(ValueError, match="Did you mean 'size'"):
        read_parameter_file(file)
