"""``fairfs predict`` parses a new file in the same way as the training file."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest
import sklearn
from sklearn.metrics import balanced_accuracy_score, recall_score

from fairfs import audit, cli
from fairfs.report.predictions import predict
from fairfs.report.question import ask
from fairfs.report.saved import load_model, save_model
from tests.report.samples import fit_report, make_applicants, make_population

pytestmark = pytest.mark.usefixtures("model_path")


def run_predict(table, output="out.csv", **csv_options):
    table.to_csv("new.csv", index=False, **csv_options)
    return cli.main(["predict", "loans.model", "new.csv", "--output", output])


@pytest.mark.parametrize(
    ("modify_table", "csv_options"),
    [
        (lambda table: table, {}),
        (lambda table: table.drop(columns=["repaid", "age"]).iloc[:, ::-1], {}),
        (lambda table: table.rename(columns=str.upper), {"sep": ";", "decimal": ","}),
        (lambda table: table.assign(job=table.job.str.lower(), branch=table.branch * 1.0), {}),
    ],
)
def test_predictions_do_not_depend_on_file_format(applicants_result, modify_table, csv_options):
    table = modify_table(make_applicants(1500, seed=0).head(40))
    assert run_predict(table, **csv_options) == 0
    expected = applicants_result.recommended.model.predict(applicants_result.config.data.X.head(40))
    output = pd.read_csv("out.csv")
    assert output.prediction.tolist() == list(map(int, expected))
    assert output.row.tolist() == list(range(2, 42))


def test_group_rates_match_sklearn(capsys):
    table = make_applicants(600, seed=1)
    assert run_predict(table) == 0
    group = table.assign(prediction=pd.read_csv("out.csv").prediction).query("age < 40")
    line = re.search("under 40 .*", capsys.readouterr().out)[0]
    expected_rates = (
        group.prediction.mean(),
        balanced_accuracy_score(group.repaid, group.prediction),
        recall_score(group.repaid, group.prediction),
        group.prediction[group.repaid == 0].mean(),
    )
    assert line.split()[2:] == [str(len(group)), *(f"{rate:.1%}" for rate in expected_rates)]


def test_label_that_starts_formula_is_escaped(model_path, tmp_path):
    table = make_applicants(100, seed=1)
    table.to_csv("new.csv", index=False)
    result = predict(load_model(model_path), "new.csv")
    string_target = table.repaid.map({0: "no", 1: "yes"})
    recipe = audit.prepare(table.assign(repaid=string_target), "repaid", ["branch"]).recipe
    saved_model = replace(result.saved_model, recipe=recipe)
    classes = pd.Series(["=1+1", "@x", "-", "<=50K"], dtype=object)
    replace(result, saved_model=saved_model, classes=classes).to_csv(tmp_path / "out.csv")
    assert pd.read_csv("out.csv").prediction.tolist() == ["'=1+1", "'@x", "-", "<=50K"]


def test_only_previous_output_is_replaced(capsys):
    table = make_applicants(20, seed=1)
    assert run_predict(table) == 0
    assert run_predict(table.head(5)) == 0
    assert len(pd.read_csv("out.csv")) == 5
    assert run_predict(table, output="new.csv") == 1
    assert "Pass another --output" in capsys.readouterr().err
    assert list(pd.read_csv("new.csv")) == list(table)


def test_error_names_missing_column(capsys):
    assert run_predict(make_applicants(20, seed=1).drop(columns="income")) == 1
    assert "'income'" in capsys.readouterr().err


def read_output():
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def test_score_and_disparity_match_independent_computation(capsys):
    table = make_applicants(600, seed=1)
    assert run_predict(table) == 0
    y_pred = pd.read_csv("out.csv").prediction
    rates = y_pred.groupby(table.age < 40).mean()
    disparity = f"{100 * (rates.max() - rates.min()):.1f} points"
    output = capsys.readouterr().out
    assert f"Balanced accuracy: {balanced_accuracy_score(table.repaid, y_pred):.1%}" in output
    assert re.search(f"{disparity}, (within|outside) the limit of 5 points", output)
    assert run_predict(table.drop(columns="repaid")) == 0
    output = capsys.readouterr().out
    assert disparity in output
    assert "accuracy" not in output


def test_metric_that_requires_target_is_not_computed_without_it(model_path):
    model = replace(load_model(model_path), unfairness_metric="equal_opportunity")
    table = make_applicants(300, seed=1)
    table.to_csv("labelled.csv", index=False)
    table.drop(columns="repaid").to_csv("unlabelled.csv", index=False)
    result = predict(model, "labelled.csv")
    positives = table.assign(prediction=result.labels.to_numpy()).query("repaid == 1")
    recalls = positives.prediction.groupby(positives.age < 40).mean()
    assert result.compute_unfairness("age") == pytest.approx(recalls.max() - recalls.min())
    assert pd.isna(predict(model, "unlabelled.csv").compute_unfairness("age"))


@pytest.mark.parametrize(
    ("name", "options", "output_name"),
    [
        ("customer_id", [], "customer_id"),
        ("Ref", ["--id", "ref"], "Ref"),
        ("row", ["--id", "row"], "input_row"),
    ],
)
def test_ids_are_copied_as_written(name, options, output_name):
    ids = ["007", "7", "1e3", "NA", "12345678901234567890", "-5", "1.10"]
    make_applicants(len(ids), seed=1).assign(**{name: ids}).to_csv("new.csv", index=False)
    assert cli.main(["predict", "loans.model", "new.csv", "--output", "out.csv", *options]) == 0
    assert list(read_output()) == ["row", "prediction", output_name]
    assert read_output()[output_name].tolist() == ids


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "no identifier column. Pass `--id COLUMN`"),
        ({"id": ["a", "b", "a"]}, "'id' is repeated, so that a join on that column is ambiguous"),
        ({"id": ["a", "", "c"]}, "'id' is blank, so that a join on that column is ambiguous"),
        ({"id": ["a", "=b", "c"]}, "added apostrophe"),
    ],
)
def test_unsafe_join_is_reported(capsys, columns, message):
    assert run_predict(make_applicants(3, seed=1).assign(**columns)) == 0
    assert message in capsys.readouterr().out


def test_empty_applicant_and_total_get_no_prediction(capsys):
    table = make_applicants(30, seed=1)
    table.insert(0, "id", [f"A{index}" for index in table.index])
    assert run_predict(table) == 0
    expected = read_output().prediction.tolist()
    footer = pd.DataFrame([{"id": "A30"}, {"id": "Total", "income": table.income.sum()}])
    assert run_predict(pd.concat([table, footer])) == 0
    assert read_output().prediction.tolist() == [*expected, ""]
    output = capsys.readouterr().out
    assert "Rows of totals skipped: 1 (row 33)" in output
    assert "Rows without any feature value: 1 (row 32)" in output


def test_imputed_and_unseen_values_are_counted(capsys):
    table = make_applicants(4, seed=1).assign(income=[None, None, 3, 4], job="Clerk")
    assert run_predict(table.assign(branch=[1, 2, 2, 77])) == 0
    assert "Imputed values: 2. Unseen categories: 1." in capsys.readouterr().out


def test_feature_without_effect_is_not_required():
    table = make_population(600)
    table["proxy"] += 2 * (table.sex == "m") - table.proxy.groupby(table.sex).transform("mean")
    data = audit.prepare(table, "repaid", ["sex"])
    result = fit_report(ask(data, method="shrinkage", max_unfairness=0.01), methods=["shrinkage"])
    model = result.recommended.model
    assert (model.features, model.used_features) == (["skill", "proxy"], ["skill"])
    save_model(result, "loans.model")
    assert run_predict(table[["skill"]]) == 0
    expected = model.estimator.predict(table[model.features])
    assert pd.read_csv("out.csv").prediction.tolist() == expected.tolist()


def test_model_from_other_library_versions_predicts_with_one_warning(
    applicants_result, model_path, monkeypatch, capsys
):
    table = make_applicants(50, seed=1)
    assert run_predict(table) == 0
    expected = read_output()
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.2.3")  # each pickled estimator records this
        save_model(applicants_result, model_path)
    signature, header_line, payload = model_path.read_bytes().split(b"\n", 2)
    assert b"1.2.3" in payload
    header = json.loads(header_line)
    header["versions"] |= {"scikit-learn": "1.2.3", "pandas": "2.0.0", "Python": "3.11.0"}
    model_path.write_bytes(b"\n".join([signature, json.dumps(header).encode(), payload]))
    assert run_predict(table) == 0
    assert read_output().equals(expected)
    (warning,) = re.findall("Warning: .*", capsys.readouterr().out)
    assert f"saved with scikit-learn 1.2.3, but {sklearn.__version__} is installed" in warning

    monkeypatch.delattr("sklearn.pipeline.Pipeline")  # as if this version had removed the class
    assert run_predict(table, output="other.csv") == 1
    assert re.search("pandas 2.0.0.*Install those versions", capsys.readouterr().err)
