import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairfs import load_dataset, results, sweep
from fairfs.exceptions import FairfsWarning
from fairfs.results.provenance import hash_dataset
from fairfs.results.result_files import RESULT_FILE_FORMAT

COMMITTED = Path(__file__).parents[2] / "results"


def test_saved_provenance_names_no_small_group(tmp_path):
    sweep_results = pd.DataFrame({"score": [0.5], "features": [("a",)]})
    sweep_results.attrs = {"core_seconds": 1.5, "excluded_groups": [("region", "Eastland")]}
    results.save_rows(sweep_results, load_dataset("simulated"), tmp_path, parameters={}, run={})
    _, provenance = results.load_rows(tmp_path / "results", "simulated")
    assert provenance["run"] == {"core_seconds": 1.5}


def test_results_round_trip_exactly(tmp_path):
    sweep_results = pd.DataFrame(
        {"score": np.random.default_rng(0).random(200), "features": [("a,b", 'é"'), ("c",)] * 100}
    )
    saved = results.save_rows(
        sweep_results, load_dataset("simulated"), tmp_path, parameters={"repeats": 3}, run={}
    )
    loaded, provenance = results.load_rows(tmp_path / "results", "simulated")
    pd.testing.assert_frame_equal(loaded, sweep_results, check_exact=True)
    assert provenance["parameters"] == saved["parameters"] == {"repeats": 3}

    (tmp_path / "results/simulated.json").write_text(
        json.dumps(provenance | {"format": RESULT_FILE_FORMAT + 1})
    )
    with pytest.raises(ValueError, match="Upgrade"):
        results.load_rows(tmp_path / "results", "simulated")


def test_formulas_are_escaped_in_files_and_restored_by_load_rows(tmp_path):
    names = ["=1+1", "'=1+1", "@SUM(A1)", "-x", "'plain", "-0.5"]
    table = pd.DataFrame({"model": names, "=score": -0.5, "features": [("=a",)] * len(names)})
    results.save_rows(table, load_dataset("simulated"), tmp_path, parameters={}, run={})
    results.save_table(table.set_index("model")[["=score"]], "scores", tmp_path)
    for name in ("simulated.csv.gz", "tables/scores.csv"):
        stored = pd.read_csv(tmp_path / "results" / name)
        assert stored.model.tolist() == ["'=1+1", "''=1+1", "'@SUM(A1)", "'-x", "'plain", "-0.5"]
        assert (stored["'=score"] == -0.5).all()
    pd.testing.assert_frame_equal(results.load_rows(tmp_path / "results", "simulated")[0], table)


def test_only_different_results_are_archived(tmp_path):
    def save_score(score):
        table = pd.DataFrame({"score": [score], "features": [("a",)]})
        results.save_rows(table, load_dataset("simulated"), tmp_path, parameters={}, run={})

    save_score(0.5)
    save_score(0.5)
    assert not (tmp_path / "earlier").exists()
    with pytest.warns(FairfsWarning, match="moved to earlier/1"):
        save_score(0.75)
    assert results.load_results(tmp_path / "earlier/1/results")[0].score.item() == 0.5
    assert results.load_results(tmp_path / "results")[0].score.item() == 0.75


def test_load_results_orders_datasets_and_skips_supplementary_files(tmp_path):
    sweep_results = pd.DataFrame({"score": [0.5], "features": [("a",)]})
    data = load_dataset("simulated")
    for name in ["school", "diabetes", "simulated"]:
        dataset = replace(data, name=name)
        results.save_rows(sweep_results, dataset, tmp_path, parameters={}, run={})
    results.save_rows(sweep_results, data, tmp_path, parameters={}, run={}, name="simulated_draws")
    (tmp_path / "results/notes.json").write_text("[]")
    loaded, provenance = results.load_results(tmp_path / "results")
    assert list(loaded["dataset"]) == list(provenance) == ["simulated", "diabetes", "school"]


def test_dask_run_matches_local_run():
    distributed = pytest.importorskip("distributed")
    data = load_dataset("simulated")
    parameters = {
        "sensitive_features": data.sensitive,
        "repeats": 1,
        "unfairness_weights": [1],
        "progress": False,
    }
    cluster_options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "processes": False,
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**cluster_options) as cluster:
        with results.timed_run(-1, cluster.scheduler_address, None) as run:
            sweep_results = sweep(data.X, data.y, **parameters)
        assert cluster.workers[0].state.executed_count > 0
    assert run["dask"] and run["seconds"] > 0
    pd.testing.assert_frame_equal(sweep_results, sweep(data.X, data.y, n_jobs=1, **parameters))


@pytest.mark.parametrize(
    "name",
    [
        "simulated",
        "simulated_draws",
        *(
            pytest.param(name, marks=pytest.mark.needs_data)
            for name in ("student_math", "student_academics", "adult")
        ),
    ],
)
def test_committed_results_are_reproduced(name):
    if not (COMMITTED / f"{name}.csv.gz").exists():
        pytest.skip(f"results/{name}.csv.gz does not exist yet: run make paper")
    sweep_results, provenance = results.load_rows(COMMITTED, name)
    seed = 0
    if "seed" in sweep_results:
        seed = int(sweep_results["seed"].max())
        sweep_results = sweep_results[sweep_results.pop("seed") == seed]
    else:
        assert len(sweep_results) == 90 * 100 * 4
        assert hash_dataset(load_dataset(name)) == provenance["data"]["table_sha256"]
    data = load_dataset(provenance["dataset"], seed=seed)
    recomputed = sweep(
        data.X,
        data.y,
        sensitive_features=data.sensitive,
        unfairness_metrics=["total_average_equality"],  # the mean of the other five
        unfairness_weights=[2],
        repeats=[17],
        protocol="paper",
        n_jobs=1,
    )
    committed = sweep_results.query(
        "unfairness_metric == 'total_average_equality' and unfairness_weight == 2 and repeat == 17"
    )
    pd.testing.assert_frame_equal(
        recomputed, committed.reset_index(drop=True), check_dtype=False, rtol=0, atol=1e-12
    )
