"""Imports point downward, names are unique, and the documented extension points work."""

import ast
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "fairfs"
# From the bottom up. Each part may import only itself and the parts before it.
LAYERS = [
    *("exceptions", "_utils", "_migrations", "encoding", "_kernels", "_backends", "metrics"),
    *("_search", "sweeps", "selector", "shrinkage", "rivals", "evaluation"),
    *("baselines", "comparison", "inspection"),
    *("downloads", "datasets", "_io", "audit", "results", "analysis", "plots"),
    *("holdout", "experiment", "replication"),
    *("_batch", "report", "cli", "__main__", "__init__"),
]
# Unpickling is a loader, so it may call the migrations.
ALLOWED_UPWARD_IMPORTS = {"_utils/pickling.py": {"_migrations"}}


def iter_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def get_layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_every_part_of_the_package_has_a_layer():
    assert {get_layer(path) for path in PACKAGE.rglob("*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_downward(layer):
    for path in PACKAGE.rglob("*.py"):
        if get_layer(path) == layer:
            names = iter_imports(path.read_text())
            imported = {name.split(".")[1] for name in names if name.startswith("fairfs.")}
            exceptions = ALLOWED_UPWARD_IMPORTS.get(path.relative_to(PACKAGE).as_posix(), set())
            assert imported - exceptions <= set(LAYERS[: LAYERS.index(layer) + 1]), path


def count_lines(part):
    paths = [path for path in PACKAGE.rglob("*.py") if get_layer(path) == part]
    return sum(len(path.read_text().splitlines()) for path in paths)


def test_architecture_page_has_every_part_with_its_size():
    page = (ROOT / "docs/architecture.md").read_text()
    documented_parts = []
    for names, line_count in re.findall(r"\| (`[^|]+`) \| ([\d,]+) \|", page):
        parts = re.findall(r"`(\w+)`", names)
        documented_parts += parts
        expected = sum(map(count_lines, parts))
        assert int(line_count.replace(",", "")) == pytest.approx(expected, rel=0.15), parts
    assert sorted([*documented_parts, "__main__", "__init__"]) == sorted(LAYERS)


def test_class_names_are_unique():
    names = Counter(
        node.name.lstrip("_")
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_import_no_private_modules(path):
    cells = nbformat.read(path, as_version=4).cells
    source = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert [name for name in iter_imports(source) if re.match(r"fairfs.*\._", name)] == []


def test_command_starts_without_scikit_learn_and_numba():
    program = (
        "import sys, fairfs.cli, fairfs._batch.commands; "
        "print({'sklearn', 'numba'} & set(sys.modules))"
    )
    process = subprocess.run([sys.executable, "-c", program], text=True, capture_output=True)
    assert process.stdout.strip() == "set()", process.stderr


def test_documented_metric_and_strategy_each_need_one_file(tmp_path):
    page = (ROOT / "CONTRIBUTING.md").read_text()
    metric, strategy = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    package = shutil.copytree(PACKAGE, tmp_path / "fairfs")
    for name, code, registry, entry in [
        ("metrics/definitions.py", metric, "BUILT_IN_METRICS = (", "PREDICTIVE_EQUALITY,"),
        (
            "_search/strategies.py",
            strategy,
            "STRATEGIES = {",
            '"prefixes": Strategy(search_prefixes),',
        ),
    ]:
        source = (package / name).read_text()
        (package / name).write_text(source.replace(f"\n{registry}", f"\n{code}\n{registry}{entry}"))
    program = """
import fairfs
from fairlearn.metrics import false_positive_rate_difference
from sklearn.naive_bayes import GaussianNB
data = fairfs.load_dataset("diabetes")
actual, expected = (
    fairfs.FairFeatureSelector(GaussianNB(), unfairness_metric=metric, direction="prefixes")
    .fit(data.X, data.y, sensitive_features=data.sensitive).path_
    for metric in ("predictive_equality", false_positive_rate_difference)
)
print(len(actual), (actual.unfairness - expected.unfairness).abs().max() < 1e-12)
"""
    process = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, text=True, capture_output=True
    )
    assert process.stdout.strip() == "10 True", process.stderr
