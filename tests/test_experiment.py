"""The experiment on a user's dataset, from the input file to the RQ1 and RQ2 notebooks."""

import json
import re
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import is_regressor

from fairfs import analysis, audit, experiment, load_dataset, results, sweep
from fairfs._batch.commands import init_project, run_parameter_file
from fairfs._batch.notebooks import execute_notebook, get_notebook_path
from fairfs.metrics import REGRESSION_METRICS
from fairfs.results.directories import OTHER_RESULTS_NOTICE

SWEEP_RESULTS = pd.DataFrame({"score": [0.5], "features": [("hours",)]})
PAPER_DATASET_PATTERN = re.compile("Adult|Simulated|Academics|Math|traveltime|paper's Figure")


def read_prose(path):
    """Return the Markdown cells and the Markdown outputs of an executed notebook, in order."""
    parts = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source)
        for output in cell.get("outputs", []):
            parts.append(output.get("data", {}).get("text/markdown", ""))
    return "\n".join(filter(None, parts))


def read_answer(path):
    return read_prose(path).split("## Answer\n")[1].split("\n## ")[0]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    region = rng.choice(["Northland", "Southland", "Westland"], 300)
    hours = rng.normal(size=300)
    return pd.DataFrame(
        {
            "hours": hours,
            "school": np.char.add(region, " High"),
            "club": rng.choice(["chess", "choir"], 300),
            "region": region,
            "sex": rng.choice(["f", "m"], 300),
            "grade": pd.cut(hours + rng.normal(size=300), [-9, -0.5, 0.5, 9], labels=list("CBA")),
        }
    ).astype({"grade": str})


@pytest.fixture
def data(table):
    return audit.prepare(table, "grade", ["region", "sex"], drop=["region"], keep=["school"])


def test_provenance_detects_string_proxy_and_omits_values_and_directories(data, tmp_path):
    parameters = {"file": tmp_path / "grades.csv"}
    results.save_rows(
        SWEEP_RESULTS, data, tmp_path, parameters=parameters, run={}, name="grades.v2"
    )
    _, provenance = results.load_results(tmp_path / "results")
    record = provenance["grades.v2"]
    assert record["parameters"] == {"file": "grades.csv"}
    assert "Northland" not in json.dumps(record)
    assert analysis.proxies(record)["school"] == 1
    features_by_type = analysis.feature_kinds(record)
    assert list(features_by_type) == ["sensitive", "proxies"]
    assert list(features_by_type["sensitive"]) == ["sex"]
    assert features_by_type["proxies"][0] == "school"


@pytest.mark.parametrize("name", ["simulated", "Adult", "simulated_draws"])
def test_user_dataset_with_built_in_name_is_saved_with_prefix(data, tmp_path, name):
    results.save_rows(SWEEP_RESULTS, load_dataset("simulated"), tmp_path, parameters={}, run={})
    results.save_rows(SWEEP_RESULTS, replace(data, name=name), tmp_path, parameters={}, run={})
    assert list(results.load_results(tmp_path / "results")[1]) == ["simulated", f"own_{name}"]


def test_provenance_records_target_and_leakage_warnings(table, tmp_path):
    table["certificate"] = table["grade"].str.lower()
    data = audit.prepare(table, "grade", "sex", drop=["hours"])
    results.save_rows(SWEEP_RESULTS, data, tmp_path, parameters={}, run={}, name="grades")
    _, provenance = results.load_rows(tmp_path / "results", "grades")
    assert provenance["data"]["target"] == "grade"
    (warning,) = provenance["data"]["leakage_warnings"]
    assert warning.startswith("Column 'certificate' predicts the target 'grade'")


def test_result_name_with_directory_is_rejected(data):
    with pytest.raises(ValueError, match="plain file name"):
        results.name_for(data, "out/grades")


def test_unknown_classifier_name_is_rejected():
    with pytest.raises(ValueError, match="naive_bayes"):
        experiment.estimators(["forest"])


@pytest.mark.parametrize(
    "name",
    ["linear_regression", "ridge", "regression_tree", "SVR", "LGBMRegressor", "XGBRegressor"],
)
def test_regressor_name_gives_regression_task(name):
    (regressor,) = experiment.estimators(name)
    assert is_regressor(regressor)
    assert experiment.estimators(regressor) == [regressor]
    assert experiment.get_task([regressor]) == "regression"


def test_describe_groups_gives_moments_of_numeric_target(table):
    groups = experiment.describe_groups(audit.prepare(table, "hours", "sex", task="regression"))
    hours = table.hours[table.sex == "f"].to_numpy()
    assert groups.loc["sex", "f"].tolist() == pytest.approx(
        [len(hours), hours.mean(), hours.std(ddof=1)]
    )


@pytest.mark.parametrize("cwd", [".", "notebooks"])
def test_analysis_directories_are_independent_of_cwd_and_separate_user_results(
    tmp_path, monkeypatch, cwd
):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / cwd)
    for output in (".", None):
        results.save_rows(SWEEP_RESULTS, load_dataset("simulated"), output, parameters={}, run={})
    committed = results.analysis_folders(None, None)
    custom = results.analysis_folders("runs/notebooks/results", None)
    assert committed == (tmp_path / "results", tmp_path / "runs/committed")
    assert custom == (tmp_path / "runs/notebooks/results", tmp_path / "runs/notebooks")
    assert OTHER_RESULTS_NOTICE in committed.describe()
    assert OTHER_RESULTS_NOTICE not in custom.describe()
    assert str(tmp_path) not in custom.describe() + results.where_saved(tmp_path)
    assert results.project_path("data/a.csv") == tmp_path / "data/a.csv"


def test_saved_table_has_latex_labels_and_no_negative_zero(tmp_path):
    columns = {"model": "GaussianNB", "change": [-1e-5, -0.0], "p": 1e-9, "to_weight": 2.0}
    results.save_table(pd.DataFrame(columns), "t", tmp_path)
    latex = (tmp_path / "results/tables/t.tex").read_text()
    assert latex.count(r"Naive Bayes & 0.000 & $<$0.001 & 2 \\") == 2
    lines = (tmp_path / "results/tables/t.csv").read_text().splitlines()
    assert lines[1:] == ["GaussianNB,-1e-05,1e-09,2", "GaussianNB,0,1e-09,2"]


def test_describe_groups_hides_class_fractions_of_small_groups():
    table = pd.DataFrame(
        {
            "x": np.arange(40) % 7,
            "y": ["pass"] * 10 + ["fail"] * 30,
            "sex": ["f"] * 20 + ["m"] * 20,
            "band": ["old"] * 3 + ["young"] * 37,
        }
    )
    groups = experiment.describe_groups(audit.prepare(table, "y", ["sex", "band"]))
    assert groups["rows"].tolist() == [20, 20, 3, 37]
    np.testing.assert_allclose(groups["share", "pass"], [0.5, 0, np.nan, 7 / 37])


@pytest.mark.parametrize(
    ("excluded_groups", "expected"),
    [
        ([], "No group was excluded from the unfairness."),
        (["other", 3], "These small groups were excluded from the unfairness: other; 3."),
    ],
)
def test_describe_excluded_groups(excluded_groups, expected):
    assert experiment.describe_excluded_groups(excluded_groups) == expected


def test_minimal_experiment_runs_through_analysis_notebooks(table, tmp_path, monkeypatch):
    init_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    table.loc[:11, "region"] = "Eastland"
    table.to_csv("adult.csv", index=False)
    path = Path("params/your_experiment.yml")
    config = yaml.safe_load(path.read_text())
    config["notebooks"][0]["parameters"] = {
        "file": "adult.csv",
        "target": "grade",
        "sensitive": ["region", "sex"],
        "drop": ["region", "sex"],
        "classifiers": ["naive_bayes"],
        "weights": [1],
        "repeats": 1,
    }
    path.write_text(yaml.safe_dump(config))
    run_parameter_file("your_experiment", n_jobs=1)
    output = Path("runs/your_experiment")
    figures = sorted(path.name for path in output.glob("figures/*.png"))
    assert figures == [
        "feature_effects_own_adult.png",
        "overview_own_adult.png",
        "selection_own_adult.png",
    ]
    assert "no step to test" in read_answer(output / "notebooks/06_rq1_unfairness.ipynb")
    for path in output.glob("notebooks/*.ipynb"):
        assert "because it has only one weight" in read_answer(path).splitlines()[0]
        assert "Target: grade. Sensitive features: region, sex." in read_answer(path)
        assert "Column 'hours' may leak the target 'grade'" in read_answer(path)
        assert "unfinished-" not in read_prose(path)
    notebook = nbformat.read(output / "notebooks/your_experiment.ipynb", as_version=4)
    (cell,) = [cell for cell in notebook.cells if "describe_excluded_groups" in cell.source]
    assert "region = Eastland." in cell.outputs[0].data["text/markdown"].replace("\\", "")
    assert not any("Eastland" in path.read_text() for path in output.glob("results/*.json"))


def test_regression_experiment_runs_and_uses_no_classification_terms(table, tmp_path, monkeypatch):
    init_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    table.to_csv("study.csv", index=False)
    path = Path("params/your_experiment.yml")
    config = yaml.safe_load(path.read_text())
    config["notebooks"][0]["parameters"] |= {
        "file": "study.csv",
        "target": "hours",
        "regressors": ["ridge"],
        "weights": [0, 1],
        "repeats": 1,
    }
    path.write_text(yaml.safe_dump(config))
    run_parameter_file("your_experiment", n_jobs=1)
    output = Path("runs/your_experiment")
    sweep_results, provenance = results.load_results(output / "results")
    assert analysis.is_regression(provenance["study"])
    assert set(sweep_results["unfairness_metric"]) == set(REGRESSION_METRICS)
    assert sweep_results["pooled_score"].between(0.2, 0.5).all()  # the grade explains about 40%
    outputs = [
        str(cell.outputs)
        for path in output.glob("notebooks/*.ipynb")
        for cell in nbformat.read(path, as_version=4).cells
        if cell.cell_type == "code"
    ]
    tables = [path.name + path.read_text() for path in output.glob("results/tables/*")]
    text = " ".join(outputs + tables).lower()
    assert "standard deviations of the target, and the r² goes from" in text
    assert "classifier" not in text and "accuracy" not in text


def make_loans():
    """Return a table in which `height` is a proxy for `sex`, and causes unfair predictions."""
    rng = np.random.default_rng(0)
    is_male = rng.random(600) < 0.5
    income = rng.normal(size=600)
    is_repaid = income + is_male + rng.normal(size=600) > 0.5
    return pd.DataFrame(
        {
            "income": income,
            "height": 3 * is_male + rng.normal(size=600),
            "sex": np.where(is_male, "m", "f"),
            "repaid": np.where(is_repaid, "yes", "no"),
        }
    )


@pytest.fixture
def analyse_loans(tmp_path, monkeypatch):
    """A function that runs a sweep on a table, and returns the executed RQ1 and RQ2 notebooks."""
    monkeypatch.chdir(Path(__file__).parents[1])
    monkeypatch.setenv("PYTHONSTARTUP", "tests/results/digest_only_startup.py")

    def run_notebooks(table, metric, omitted_keys=()):
        data = audit.prepare(table, "repaid", "sex")
        sweep_results = sweep(
            data.X,
            data.y,
            sensitive_features=data.sensitive,
            estimators=experiment.estimators("naive_bayes"),
            unfairness_metrics=[metric],
            unfairness_weights=[0, 1],
            repeats=5,
            n_jobs=1,
        )
        parameters = {"protocol": "pooled", "repeats": 5, "target": "repaid"}
        provenance = results.save_rows(
            sweep_results, data, tmp_path, parameters=parameters, run={}, name="loans"
        )
        for key in omitted_keys:
            del provenance["data"][key]
        (tmp_path / "results/loans.json").write_text(json.dumps(provenance))
        paths = [tmp_path / "06_rq1_unfairness.ipynb", tmp_path / "07_rq2_features.ipynb"]
        for path in paths:
            directories = {"results_dir": tmp_path, "output_dir": tmp_path}
            execute_notebook(get_notebook_path(path.stem), path, directories)
            assert "Target: repaid. Sensitive feature: sex." in read_answer(path)
            assert "'height' (0.9" in read_prose(path)
            assert not PAPER_DATASET_PATTERN.search(read_prose(path))
        return paths

    return run_notebooks


def test_answers_report_helpful_weight_from_results_of_earlier_release(analyse_loans):
    paths = analyse_loans(make_loans(), "statistical_parity", ["target", "leakage_warnings"])
    rq1_answer, rq2_answer = map(read_answer, paths)
    assert rq1_answer.startswith("**The weight makes the classifiers fairer")
    assert rq2_answer.startswith("**The weight helps")
    assert "saved without a check for target leakage" in rq1_answer


def test_answers_report_unhelpful_weight_and_repeat_leakage_warning(analyse_loans):
    table = make_loans()
    table["closed"] = table["repaid"] == "yes"
    for path in analyse_loans(table, "overall_accuracy_equality"):
        assert read_answer(path).startswith("**The weight does not help")
        assert "Column 'closed' predicts the target 'repaid'" in read_answer(path)
