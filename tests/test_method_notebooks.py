"""The notebooks that compare methods: 09_protocols, 14_rankings and 15_shrinkage."""

import ast
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
import yaml
from IPython.display import Markdown

from fairfs import holdout, rivals

ROOT = Path(__file__).parents[1]


def load_full_scale_parameters(notebook):
    entries = yaml.safe_load((ROOT / "params/beyond.yml").read_text())["notebooks"]
    return next(entry["parameters"] for entry in entries if entry["notebook"] == notebook)


def collect_markdown_outputs(notebook, parameters):
    """Execute a notebook in this process, so that monkeypatches apply to it."""
    namespace = {}
    outputs = []
    for cell in nbformat.read(ROOT / f"notebooks/{notebook}.ipynb", as_version=4).cells:
        if cell.cell_type != "code":
            continue
        module = ast.parse(cell.source)
        expression = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, notebook, "exec"), namespace)
        if expression:
            outputs.append(eval(ast.unparse(expression), namespace))
        if "parameters" in cell.metadata.get("tags", []):
            namespace |= parameters
    plt.close("all")
    return [output.data for output in outputs if isinstance(output, Markdown)]


def test_committed_protocol_results_have_full_scale():
    parameters = load_full_scale_parameters("09_protocols")
    table = holdout.load_full_scale_table("protocols_means", ["size", "weight", "rule"])
    assert table["n_splits"].groupby("size").first().to_dict() == {
        parameters["small"]: parameters["small_draws"],
        parameters["large"]: parameters["large_draws"],
    }
    assert list(table.index.unique("weight")) == parameters["weights"]
    assert set(table["test_size"]) == {parameters["judged"]}


@pytest.mark.parametrize(
    ("notebook", "table_name", "split_parameter"),
    [
        ("14_rankings", "beyond_methods", "n_draws"),
        ("15_shrinkage", "shrinkage_frontiers", "draws"),
    ],
)
def test_committed_comparison_has_full_scale(notebook, table_name, split_parameter):
    parameters = load_full_scale_parameters(notebook)
    table = holdout.load_full_scale_table(table_name, ["method"])
    assert set(table["n_splits"]) == {parameters[split_parameter]}
    assert set(table["train_size"]) == {parameters["size"]}
    assert set(table["test_size"]) == {parameters["judged"]}


@pytest.mark.needs_data("adult.data", "adult.test")
def test_shrinkage_notebook_reports_missing_fairlearn(monkeypatch, tmp_path):
    monkeypatch.setattr(rivals, "find_spec", lambda name: None)
    monkeypatch.setattr("fairfs.results.save_figure", lambda figure, name, output_dir: figure)
    parameters = {"size": 300, "judged": 500, "limits": [0.2], "output_dir": tmp_path}
    availability, *_, answer = collect_markdown_outputs("15_shrinkage", parameters)

    for output in availability, answer:
        assert "This run omits ExponentiatedGradient and ThresholdOptimizer" in output
        assert "pip install '.[peers]'" in output
    paragraphs = answer.split("\n\n")
    assert "both of fairlearn's methods" in paragraphs[0]  # the committed results include them
    (conclusion,) = [paragraph for paragraph in paragraphs if paragraph.startswith("In this run")]
    assert "than selection" in conclusion
    assert "fairlearn" not in conclusion
