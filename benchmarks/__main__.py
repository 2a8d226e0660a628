"""Run benchmarks, print their results, and save the results in runs/benchmarks/NAME.csv."""

import argparse
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import (
    coverage,
    limits,
    ranked_search,
    regression,
    scaling,
    score_metrics,
    shrinkage,
    speedups,
    surrogate_search,
    thresholds,
    verdicts,
)
from benchmarks.workloads import make_synthetic

OUTPUT_DIRECTORY = Path("runs/benchmarks")


class Benchmark(NamedTuple):
    """A function that yields one dict for each result, and a function that aggregates them."""

    run: Callable[[], Iterable[dict]]
    summarize: Callable[[pd.DataFrame], pd.DataFrame] | None = None


BENCHMARKS = {
    "targets": Benchmark(speedups.time_kernels, speedups.summarize_speedups),
    "generic": Benchmark(speedups.time_sklearn_backend, speedups.summarize_speedups),
    "classes_and_weights": Benchmark(
        speedups.time_classes_and_weights, speedups.summarize_speedups
    ),
    "options": Benchmark(speedups.time_options),
    "cuts": Benchmark(thresholds.time_thresholds, speedups.summarize_speedups),
    "score_metrics": Benchmark(score_metrics.time_score_metrics, speedups.summarize_speedups),
    "regression": Benchmark(regression.time_regression, speedups.summarize_speedups),
    "regression_rows": Benchmark(regression.time_steps_by_rows),
    "shapley": Benchmark(scaling.time_shapley),
    "ranked_speed": Benchmark(ranked_search.time_ranked_search, speedups.summarize_speedups),
    "ranked_choice": Benchmark(
        ranked_search.evaluate_ranked_search, ranked_search.summarize_differences
    ),
    "surrogate_speed": Benchmark(
        surrogate_search.time_surrogate_search, speedups.summarize_speedups
    ),
    "surrogate_choice": Benchmark(
        surrogate_search.evaluate_surrogate_search, ranked_search.summarize_differences
    ),
    "shrinkage": Benchmark(shrinkage.evaluate_shrinkage, shrinkage.summarize_objectives),
    "shrinkage_sizes": Benchmark(shrinkage.measure_shrinkage_sizes),
    "verdicts": Benchmark(verdicts.evaluate_verdicts, verdicts.summarize_verdicts),
    "limits": Benchmark(limits.evaluate_limits),
    "coverage": Benchmark(coverage.evaluate_coverage, coverage.summarize_coverage),
    "score_bias": Benchmark(score_metrics.measure_null_bias),
    "compilation": Benchmark(scaling.time_compilation),
    "cores": Benchmark(scaling.time_parallelism),
    "sizes": Benchmark(scaling.measure_sizes),
}


def format_result(result):
    """Return one result as a line of text."""
    fields = (
        f"{key}: {value:.4g}" if isinstance(value, float) else str(value)
        for key, value in result.items()
    )
    return " | ".join(fields)


def run_benchmark(name):
    """Print and save each result as soon as it is available, and then print the summary."""
    benchmark = BENCHMARKS[name]
    output_path = OUTPUT_DIRECTORY / f"{name}.csv"
    print(f"\n{name} (times are in seconds)")
    results = []
    try:
        for result in benchmark.run():
            print(format_result(result), flush=True)
            results.append(result)
            pd.DataFrame(results).to_csv(output_path, index=False, float_format="%.4g")
    except FileNotFoundError as error:
        print(f"Skipped the remaining cases: {error}")
    if results and benchmark.summarize:
        print(benchmark.summarize(pd.DataFrame(results)).to_string())


def compile_kernels():
    """Compile the kernels in advance, so that only the compilation benchmark includes that time."""
    binary = make_synthetic(12_000, 6, n_discrete=4)  # long tables have kernels of their own
    multiclass = binary._replace(y=binary.y + binary.group)
    for model in speedups.MODELS.values():
        speedups.fit_selector(multiclass, model)
        speedups.fit_selector(binary.apply_reweighing(), model)
        for params in ({"scoring": "roc_auc"}, {"selection_rate": 0.6}):
            speedups.fit_selector(binary, model, **params)
        for metric in score_metrics.METRICS:
            speedups.fit_selector(binary, model, unfairness_metric=metric)
    model = ranked_search.MODELS["LightGBM"]
    speedups.fit_selector(make_synthetic(200, 6), model, direction="surrogate")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        choices=BENCHMARKS,
        metavar="NAME",
        help="the benchmarks to run, by default all: %(choices)s",
    )
    names = parser.parse_args().names or BENCHMARKS
    os.environ |= {"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    compile_kernels()
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for name in names:
        run_benchmark(name)


if __name__ == "__main__":
    main()
