"""The examples in the README and the guide run without modification. `make docs` runs this file."""

import os
import re
import shutil
from pathlib import Path

import distributed
import joblib
import matplotlib
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from fairfs import load_dataset, sweep
from fairfs.exceptions import LimitNotConfirmedWarning

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


def read_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_examples(page):
    """Run the Python blocks of `page`. Return the namespace, and each block's new selector."""
    namespace = {}
    selectors = []
    for block in read_examples(page):
        exec(block, namespace)
        if "selector = " in block:
            selectors.append(namespace["selector"])
    return namespace, selectors


def find_data_file(name):
    """Return the path of a file under FAIRFS_DATA, or skip the test."""
    directory = os.environ.get("FAIRFS_DATA")
    paths = sorted(Path(directory).rglob(name)) if directory else []
    if not paths:
        pytest.skip(f"{name} is not in the directory that FAIRFS_DATA names")
    return paths[0]


def test_every_page_with_examples_has_a_test():
    pages = [path.stem for path in ROOT.glob("docs/*.md") if read_examples(path)]
    assert [page for page in pages if f"test_{page}_page_examples" not in globals()] == []


def test_readme_examples():
    _, (selector,) = run_examples("README.md")
    assert "sex" not in selector.feature_names_in_
    assert selector.compiled_ and not selector.constant_


def test_getting_started_page_examples():
    namespace, _ = run_examples("docs/getting_started.md")
    unfairness = namespace["means"]["pooled_unfairness"]
    assert unfairness.loc[1] < unfairness.loc[0]


def test_choosing_page_examples():
    _, (selector,) = run_examples("docs/choosing.md")
    assert len(selector.cv) == 12 and not selector.constant_


def test_limits_page_examples():
    with pytest.warns(LimitNotConfirmedWarning, match="X has 442"):
        namespace, (selector,) = run_examples("docs/limits.md")
    assert selector.limit_confirmed_ is False
    assert namespace["results"].groupby("max_unfairness").pooled_score.mean().min() > 0.6


def test_files_page_examples():
    data = load_dataset("diabetes")
    data.X.assign(repaid=data.y).to_csv("loans.csv", index=False)
    data.X[:30].iloc[:, ::-1].to_csv("applicants.csv", index=False, sep=";")
    namespace, _ = run_examples("docs/files.md")
    assert namespace["new"].X.to_dict("list") == namespace["data"].X[:30].to_dict("list")


def test_batch_page_examples():
    data = load_dataset("simulated")
    namespace = {"distributed": distributed, "joblib": joblib, "sweep": sweep}
    namespace |= {"X": data.X, "y": data.y, "sensitive": data.sensitive}
    (example,) = read_examples("docs/batch.md")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        exec(example.replace("tcp://127.0.0.1:8786", cluster.scheduler_address), namespace)
    assert namespace["results"]["repeat"].nunique() == 10


def test_selector_page_examples():
    for name in ("bank", "students-dropout", "oulad-student-info", "heart-failure"):
        shutil.copy(find_data_file(f"{name}.csv"), ".")
    namespace, selectors = run_examples("docs/selector.md")
    assert [selector.compiled_ for selector in selectors] == [True] * 5 + [False] + [True] * 2
    assert not any(selector.constant_ for selector in selectors)
    sensitive_columns = {"marital", "Gender", "gender", "disability", "imd_band", "Sex"}
    assert all(sensitive_columns.isdisjoint(selector.feature_names_in_) for selector in selectors)
    selected = namespace["bank"].assign(selected=namespace["decisions"] == "yes")["selected"]
    assert selected.mean() == pytest.approx(0.6, abs=0.03)
    for _, groups in namespace["protected"].items():
        rates = selected.groupby(groups).mean()
        assert rates.min() / rates.max() >= 0.8
    assert set(namespace["predictions"]) == {"yes", "no"}
    assert namespace["results"].pooled_score.min() > 0.6
    weighted_rates = (
        (namespace["weight"] * (namespace["y"] == "yes")).groupby(namespace["bank"].marital).mean()
    )
    assert weighted_rates.tolist() == pytest.approx([(namespace["y"] == "yes").mean()] * 3)


def test_shrinkage_page_examples():
    with pytest.warns(LimitNotConfirmedWarning, match="X has 442"):
        namespace, _ = run_examples("docs/shrinkage.md")
    assert (namespace["predictions"] == namespace["data"].y).mean() > 0.7


def test_comparison_page_examples():
    namespace, _ = run_examples("docs/comparison.md")
    assert len(namespace["comparison"]) == 7
    assert list(namespace["effects"].index) == list(namespace["X"])
    search = namespace["search"]
    alternatives = namespace["alternatives"]
    selected = alternatives[alternatives["features"] == tuple(search.get_feature_names_out())]
    y_pred = pd.Series(search.predict(namespace["X"][300:]))
    for name, groups in namespace["protected"][300:].items():
        rates = y_pred.groupby(groups.to_numpy()).mean()
        assert selected[f"unfairness_{name}"].iloc[0] == pytest.approx(rates.max() - rates.min())


def test_regression_page_examples():
    namespace, selectors = run_examples("docs/regression.md")
    assert [selector.compiled_ for selector in selectors] == [True, True]
    assert r2_score(namespace["data"].numeric_target, namespace["progression"]) > 0.45
    assert 0 < namespace["in_sample_abroca"] < 0.1
