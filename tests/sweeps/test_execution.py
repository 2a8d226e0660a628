"""A sweep gives the same results in threads, in processes and on a Dask cluster."""

import os
import signal

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fairfs import unfairness
from fairfs.sweeps.checkpoints import Checkpoints
from fairfs.sweeps.tasks import SweepPlan
from tests.helpers import run_sweep
from tests.samples import UncompiledNB, make_proxy_dataset


def test_results_are_independent_of_n_jobs_and_other_objectives():
    dataset = make_proxy_dataset(n_noise=8)  # enough columns for the sweep to use threads
    results = run_sweep(*dataset, estimators=None, repeats=2)
    assert list(results) == [
        *("model", "unfairness_metric", "unfairness_weight", "repeat", "fold"),
        *("score", "unfairness", "pooled_score", "pooled_unfairness", "features", "constant"),
    ]
    assert len(results) == 3 * 6 * 5 * 2 * 4
    threaded_results = run_sweep(*dataset, estimators=None, repeats=2, n_jobs=2)
    pd.testing.assert_frame_equal(threaded_results, results, check_exact=True)

    partial_results = run_sweep(
        *dataset,
        estimators=None,
        repeats=[1],
        unfairness_metrics=["treatment_equality"],
        unfairness_weights=[3],
    )
    expected = results.query(
        "repeat == 1 and unfairness_metric == 'treatment_equality' and unfairness_weight == 3"
    ).reset_index(drop=True)
    pd.testing.assert_frame_equal(partial_results, expected, check_exact=True)


def test_sklearn_backend_in_worker_processes_matches_compiled_backend():
    dataset = make_proxy_dataset(n_noise=1)
    metrics = {"custom": lambda *args, **kwargs: unfairness(*args, **kwargs)}
    uncompiled = run_sweep(
        *dataset, estimators={"bayes": UncompiledNB()}, unfairness_metrics=metrics, n_jobs=2
    )
    compiled = run_sweep(*dataset, estimators={"bayes": GaussianNB()}, unfairness_metrics=metrics)
    pd.testing.assert_frame_equal(uncompiled, compiled)


@pytest.mark.skipif(os.name != "posix", reason="requires SIGKILL")
def test_dask_cluster_gives_same_results_after_worker_is_killed(tmp_path, monkeypatch):
    dataset = make_proxy_dataset()
    parameters = {"estimators": [DecisionTreeClassifier()], "repeats": 8}
    expected = run_sweep(*dataset, **parameters)
    saved_tasks = []
    pickled_plans = []
    save_result = Checkpoints.save_result

    def record_pickling(plan):
        pickled_plans.append(plan)
        return vars(plan)

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        worker_pids = client.run(os.getpid)

        def save_and_kill_worker(self, task, result):
            """Only this process is patched, so `saved_tasks` shows that no worker saves."""
            saved_tasks.append(task)
            if len(saved_tasks) == 1:
                (plan_workers,) = (
                    workers for key, workers in client.who_has().items() if "return_plan" in key
                )
                os.kill(worker_pids[plan_workers[0]], signal.SIGKILL)
            save_result(self, task, result)

        monkeypatch.setattr(Checkpoints, "save_result", save_and_kill_worker)
        monkeypatch.setattr(SweepPlan, "__getstate__", record_pickling)
        results = run_sweep(
            *dataset, n_jobs=-1, checkpoint_dir=tmp_path / "checkpoints", **parameters
        )
        assert set(client.run(os.getpid, on_error="ignore").values()) != set(worker_pids.values())
    pd.testing.assert_frame_equal(results, expected, check_exact=True)
    assert len(saved_tasks) == 32
    assert len(pickled_plans) <= 3  # for the scheduler, a worker, and that worker's replacement
