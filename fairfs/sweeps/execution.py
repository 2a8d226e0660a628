"""Run a sweep's tasks in threads, in processes or on a Dask cluster, or load their checkpoints."""

import os
import warnings
from collections.abc import Generator
from typing import Any, NamedTuple

import joblib
from joblib.parallel import get_active_backend

from fairfs._backends.fitting import split_scaler
from fairfs._backends.numba_backend import has_kernel
from fairfs._kernels.least_squares import supports_least_squares
from fairfs._utils.warning_filters import ignore_warnings
from fairfs.sweeps.checkpoints import Checkpoints
from fairfs.sweeps.tasks import SweepPlan, Task, TaskResult

# A compiled sweep with less work, measured as tasks × objectives × samples × columns², would end
# before worker processes have started.
MIN_WORK_FOR_PROCESSES = 7e8
TASK_OVERHEAD_SAMPLES = 500  # a task's fixed cost, as an equivalent number of samples
MIN_TASK_WORK_FOR_THREADS = 20_000  # samples × columns²; with less, threads only wait for the GIL


class ParallelConfig(NamedTuple):
    """Arguments of ``joblib.Parallel``."""

    n_jobs: int | None
    prefer: str | None


def iter_task_results(
    plan: SweepPlan, tasks: list[Task], checkpoint_dir: str | os.PathLike | None, n_jobs: int | None
) -> Generator[tuple[Task, TaskResult]]:
    """Yield each task with its result, in any order. Only this process accesses the checkpoints."""
    checkpoints = None if checkpoint_dir is None else Checkpoints(checkpoint_dir, plan)
    pending = []
    for task in tasks:
        if checkpoints and (saved := checkpoints.load_result(task)):
            yield task, saved
        else:
            pending.append(task)
    if not pending:
        return

    # scikit-learn's use of catch_warnings races between threads, so they get a copy of the caller's
    # filter list.
    with warnings.catch_warnings():
        results = _start_workers(plan, pending, _choose_parallel_config(plan, len(pending), n_jobs))
        try:
            for task, result in results:
                if checkpoints:
                    checkpoints.save_result(task, result)
                yield task, result
        finally:
            with ignore_warnings(UserWarning):  # joblib warns that tasks were cancelled
                results.close()


def _choose_parallel_config(plan: SweepPlan, n_tasks: int, n_jobs: int | None) -> ParallelConfig:
    problem = plan.problem
    n_samples, n_columns = problem.table.shape
    is_compiled = problem.metric_evaluator.model_scorer is None and all(
        has_kernel(estimator, problem.samples.sample_weight)
        or supports_least_squares(split_scaler(estimator)[1])
        for estimator in plan.estimators.values()
    )
    work = n_tasks * len(plan.objectives) * (n_samples + TASK_OVERHEAD_SAMPLES) * n_columns**2
    if work >= MIN_WORK_FOR_PROCESSES or not is_compiled or _get_dask_client() is not None:
        return ParallelConfig(n_jobs, prefer=None)
    uses_threads = n_samples * n_columns**2 >= MIN_TASK_WORK_FOR_THREADS
    return ParallelConfig(n_jobs if uses_threads else 1, prefer="threads")


def _start_workers(
    plan: SweepPlan, tasks: list[Task], config: ParallelConfig
) -> Generator[tuple[Task, TaskResult]]:
    shared_plan = plan
    client = _get_dask_client()
    if client is not None and joblib.effective_n_jobs(config.n_jobs) != 1:
        # As a future, the plan is sent once, and Dask can recreate it if a worker is lost.
        shared_plan = client.submit(_return_plan, plan, pure=False)
    parallel = joblib.Parallel(
        config.n_jobs, prefer=config.prefer, return_as="generator_unordered", batch_size=1
    )
    return parallel(joblib.delayed(_run_task)(shared_plan, task) for task in tasks)


def _get_dask_client() -> Any:
    backend, _ = get_active_backend()
    return getattr(backend, "client", None)


def _return_plan(plan: SweepPlan) -> SweepPlan:
    return plan


def _run_task(plan: SweepPlan, task: Task) -> tuple[Task, TaskResult]:
    return task, plan.run_task(task)
