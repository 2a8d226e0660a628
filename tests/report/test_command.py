"""``fairfs report`` end to end, on a table with private values and names that need escaping."""

import json
import re
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import BernoulliNB

from fairfs import cli
from fairfs._batch import NotebookError
from fairfs._batch.notebooks import get_notebook_path
from fairfs.report import command
from fairfs.report.methods import METHOD_TITLES
from fairfs.rivals import REDUCTION, THRESHOLDS
from tests.report.samples import make_population

RELEASED_KEYS = """format verdict sentence rows rows_read features score score_low score_high
    unfairness unfairness_low unfairness_high chance chance_high constant_score near_constant
    surely_near_constant warnings target positive sensitive metric max_unfairness aim model folds
    folds_choosing proxies better_alternatives seed versions"""
RELEASED_COLUMNS = """method aim features score score_low score_high unfairness unfairness_low
    unfairness_high near_constant needs_sensitive on_frontier"""
RELEASED_VERSION_KEYS = "Python fairfs numpy pandas scikit-learn numba fairlearn"
SCRIPT_COLUMN = "<script>alert('x')</script> **$a^$**"
FORMULA_COLUMN = '=HYPERLINK("x") {0}'
INPUT_FILE = "$^$ {loans}.csv"
COLUMN_ARGUMENTS = ["--target", "repaid", "--sensitive", SCRIPT_COLUMN, "--group", "person"]
ARGUMENTS = ["report", INPUT_FILE, *COLUMN_ARGUMENTS]


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    """A directory with the input file, the saved model, and the report in ``out``."""
    directory = tmp_path_factory.mktemp("report")
    table = make_population(12_000, groups=("<b>f</b>", "@m $x_$")).round(7)
    table["name"] = [f"Surname{index}" for index in table.index]
    table["person"] = [f"Person{index // 2}" for index in table.index]
    table.loc[:2, "repaid"] = np.nan
    table.loc[100:111, ["sex", "person"]] = ["Outpost", "Person50"]  # twelve rows of one entity
    table = table.rename(columns={"sex": SCRIPT_COLUMN, "skill": FORMULA_COLUMN})
    table.to_csv(directory / INPUT_FILE, index=False)
    arguments = ["report", directory / INPUT_FILE, *COLUMN_ARGUMENTS]
    arguments += ["--output", directory / "out", "--save-model", directory / "loans.model"]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        assert cli.main(list(map(str, arguments))) == 0
    return directory


@pytest.fixture
def working_directory(report_directory, tmp_path, monkeypatch):
    """A copy of `report_directory`, as the current directory."""
    monkeypatch.chdir(shutil.copytree(report_directory, tmp_path / "copy"))
    return Path()


@pytest.fixture
def failing_notebook(working_directory, monkeypatch):
    """Make the notebook fail after it writes a file. The value receives its parameters."""
    received_parameters = {}

    def execute_notebook(notebook_path, output_path, parameters, progress):
        received_parameters.update(parameters)
        Path(parameters["output"], "summary.json").write_text("{}")
        raise NotebookError("the notebook ran")

    monkeypatch.setattr(command, "execute_notebook", execute_notebook)
    return received_parameters


def read_outputs(directory):
    return {path.name: path.read_text(encoding="utf-8") for path in (directory / "out").iterdir()}


def read_summary(directory):
    return json.loads(read_outputs(directory)["summary.json"])


def read_notebook_cells():
    return nbformat.read(get_notebook_path("your_data"), as_version=4).cells


def test_summary_has_expected_result(report_directory):
    summary = read_summary(report_directory)
    assert set(summary) >= set(RELEASED_KEYS.split())
    assert set(summary["versions"]) >= set(RELEASED_VERSION_KEYS.split())
    assert (summary["format"], summary["verdict"], summary["rows"]) == (1, "met", 11_997)
    assert FORMULA_COLUMN in summary["features"]
    assert summary["shares"].get("proxy", 0) < 0.2
    assert summary["proxies"] == {SCRIPT_COLUMN: ["proxy"]}
    assert summary["gaps"][SCRIPT_COLUMN]["unfairness_high"] == summary["unfairness_high"] <= 0.05
    assert summary["not_judged"] == {SCRIPT_COLUMN: ["(small group 1)"]}
    assert any("'name'" in warning for warning in summary["warnings"])
    assert any("'repaid' is missing: 3" in warning for warning in summary["warnings"])


def test_frontier_has_row_for_each_candidate(report_directory):
    summary = read_summary(report_directory)
    frontier = pd.read_csv(report_directory / "out/frontier.csv")
    assert list(frontier) == RELEASED_COLUMNS.split()
    frontier = frontier.set_index("method")
    recommended_score = frontier.score[METHOD_TITLES[summary["method"]]]
    assert recommended_score == pytest.approx(summary["score"], abs=1e-5)
    assert frontier.unfairness["All columns"] > 0.2
    assert frontier.unfairness[[THRESHOLDS, REDUCTION]].max() < 0.06
    assert frontier.index[frontier.needs_sensitive].tolist() == [THRESHOLDS]
    assert frontier.on_frontier[[frontier.score.idxmax(), frontier.unfairness.idxmin()]].all()


def test_saved_model_score_matches_summary(report_directory, tmp_path):
    input_path = report_directory / INPUT_FILE
    output_path = tmp_path / "predictions.csv"
    arguments = ["predict", report_directory / "loans.model", input_path, "--output", output_path]
    assert cli.main(list(map(str, arguments))) == 0
    y_true = pd.read_csv(input_path).repaid.dropna()
    score = balanced_accuracy_score(y_true, pd.read_csv(output_path).prediction[y_true.index])
    assert score == pytest.approx(read_summary(report_directory)["score"], abs=0.005)


def test_outputs_contain_no_cell_value_or_local_path(report_directory):
    outputs = read_outputs(report_directory)
    assert set(outputs) == {*command.OUTPUT_FILES, ".fairfs-report.json"}
    text = re.sub(r"[A-Za-z0-9+/]{200,}", "", "".join(outputs.values()))  # removes base64 images
    table = pd.read_csv(report_directory / INPUT_FILE, dtype=str)
    cells = table[[FORMULA_COLUMN, "proxy"]].stack().str.lstrip("-")
    assert not set(re.findall(r"\d\.\d{7}\b", text)) & set(cells)
    local_paths = [str(report_directory), sys.prefix, "fairfs-report-"]
    for private_string in ["Surname", "Person", "Outpost", *local_paths]:
        assert private_string not in text


def test_page_escapes_names_and_loads_no_resource(report_directory):
    tags = set()
    urls = []
    text_nodes = []

    class PageParser(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            assert tag != "img" or re.search("All columns|column’s effect", dict(attrs)["alt"])
            urls.extend(value for name, value in attrs if name in ("src", "href"))

        handle_data = text_nodes.append

    PageParser().feed(read_outputs(report_directory)["report.html"])
    assert "img" in tags
    assert not tags & {"script", "link", "iframe", "b"}
    assert all(url.startswith(("data:", "#")) for url in urls)
    for name in [SCRIPT_COLUMN, FORMULA_COLUMN, "<b>f</b>", "@m $x_$"]:
        assert name in "".join(text_nodes)


def test_page_names_flags_and_notebook_names_parameters(report_directory):
    outputs = read_outputs(report_directory)
    assert "--categorical" in outputs["report.html"]
    assert not re.search("--(group|save-model)", outputs["report.html"])  # both were passed
    assert "<code>categorical</code>" in outputs["your_data.ipynb"]
    assert not re.search(r"(?<![\w-])--[a-z]", outputs["your_data.ipynb"])


@pytest.mark.parametrize("model", [BernoulliNB(), LinearDiscriminantAnalysis()])
def test_notebook_supports_any_classifier(tmp_path, model):
    file = tmp_path / "small.csv"
    make_population(300, groups=(0, 1)).to_csv(file, index=False)
    namespace = {}
    for cell in read_notebook_cells():
        if cell.cell_type == "code":
            exec(cell.source, namespace)
        if "parameters" in cell.metadata.get("tags", []):
            namespace.update(
                file=file, target="repaid", model=model, output=tmp_path, n_folds=2, n_jobs=1
            )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["model"] == type(model).__name__
    assert summary["score"] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "the notebook ran"),
        (["--save-model", "out/loans.model"], "--save-model"),
        (["--output", INPUT_FILE], "must be a directory"),
    ],
)
def test_failure_prints_cause_and_preserves_previous_report(
    failing_notebook, working_directory, report_directory, capsys, options, message
):
    assert cli.main([*ARGUMENTS, "--output", "out", *options]) == 1
    assert message in capsys.readouterr().err
    assert read_outputs(working_directory) == read_outputs(report_directory)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ARGUMENTS, "--max-unfairness", "nan"], "`--max-unfairness` is nan"),
        (["report", "absent.csv", *COLUMN_ARGUMENTS], "absent.csv"),
    ],
)
def test_invalid_input_prints_one_line(
    working_directory, report_directory, capsys, arguments, message
):
    assert cli.main([*arguments, "--output", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert "ipynb" not in line
    assert read_outputs(working_directory) == read_outputs(report_directory)


def test_options_are_passed_to_notebook(failing_notebook):
    options = "--keep sex --selection-rate 0.3 --model boosting --method selection --sheet 2"
    cli.main([*ARGUMENTS, *options.split(), "--compare", 'a, "b, c"', "--compare", "d"])
    expected = {
        "keep": ["sex"],
        "selection_rate": 0.3,
        "model": "boosting",
        "method": "selection",
        "reading": {"sheet": "2"},
        "compare": ["a", "b, c", "d"],
        "max_unfairness": None,
    }
    assert {name: failing_notebook[name] for name in expected} == expected
    defaults = {}
    exec(read_notebook_cells()[1].source, defaults)
    assert set(failing_notebook) <= set(defaults)


@pytest.mark.parametrize("name", command.OUTPUT_FILES)
def test_edited_file_is_rejected_before_execution(failing_notebook, capsys, name):
    Path("out", name).write_text("user content")
    assert cli.main([*ARGUMENTS, "--output", "out"]) == 1
    assert f"your own work: {name}." in capsys.readouterr().err
    assert Path("out", name).read_text() == "user content"


def test_edited_notebook_and_unrelated_file_are_not_replaced(failing_notebook, capsys):
    notebook = nbformat.read("out/your_data.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My notes"))
    nbformat.write(notebook, "out/your_data.ipynb")
    Path("summary.json").write_text("{}")
    for output in ["out", "."]:
        assert cli.main([*ARGUMENTS, "--output", output]) == 1
        assert "your own work" in capsys.readouterr().err


def test_report_without_manifest_is_not_replaced(failing_notebook, working_directory, capsys):
    Path("out/.fairfs-report.json").unlink()
    previous_outputs = read_outputs(working_directory)
    assert cli.main([*ARGUMENTS, "--output", "out"]) == 1
    assert "your own work" in capsys.readouterr().err
    assert read_outputs(working_directory) == previous_outputs


@pytest.mark.parametrize("has_conflict", [False, True])
def test_model_is_saved_only_after_report_is_committed(
    working_directory, monkeypatch, capsys, has_conflict
):
    previous_model = Path("loans.model").read_bytes()

    def execute_notebook(notebook_path, output_path, parameters, progress):
        shutil.copytree("out", parameters["output"], dirs_exist_ok=True)
        Path(parameters["save_model"]).write_bytes(b"new model")
        if has_conflict:
            Path("out/report.html").write_text("edited during the run")

    monkeypatch.setattr(command, "execute_notebook", execute_notebook)
    assert cli.main([*ARGUMENTS, "--output", "out", "--save-model", "loans.model"]) == has_conflict
    if has_conflict:
        assert "your own work: report.html" in capsys.readouterr().err
        assert Path("loans.model").read_bytes() == previous_model
    else:
        assert Path("loans.model").read_bytes() == b"new model"
        assert Path("earlier/1/loans.model").read_bytes() == previous_model
        assert "The previous model was moved to" in capsys.readouterr().out
