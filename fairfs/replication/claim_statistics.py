"""The means, significance tests and correlations that the claims of the paper refer to."""

from dataclasses import dataclass

import pandas as pd

from fairfs import analysis
from fairfs.analysis import CELL, SERIES

SELECTION_COLUMNS = ["sensitive_chosen", "unfair_chosen"]  # defined only for the Simulated dataset
VALUE_COLUMNS = ["score", "unfairness", *SELECTION_COLUMNS]


@dataclass(frozen=True)
class ClaimStatistics:
    """The statistics from which every claim is evaluated.

    Attributes
    ----------
    datasets : list of str
        The datasets that have results.
    means : DataFrame
        The mean of each value column, with one row per experiment.
    steps : dict of str to Series
        For each tested column, the result of each test between consecutive weights: "decrease",
        "increase" or "none". The index identifies the series, whose steps are in weight order.
    endpoints : DataFrame
        The result of the test between weights 0 and 4, for the score and the unfairness of each
        series.
    correlations : DataFrame
        The output of :func:`fairfs.analysis.correlations`.
    """

    datasets: list[str]
    means: pd.DataFrame
    steps: dict[str, pd.Series]
    endpoints: pd.DataFrame
    correlations: pd.DataFrame


def run_step_tests(repeats: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the step tests of the unfairness, and of the Simulated dataset's selection rates."""
    tests = {"unfairness": analysis.step_tests(repeats, "unfairness")}
    simulated = repeats[repeats["dataset"] == "simulated"]
    if len(simulated):
        tests |= {column: analysis.step_tests(simulated, column) for column in SELECTION_COLUMNS}
    return tests


def measure(repeats: pd.DataFrame, *, holm: bool = False) -> ClaimStatistics:
    """Compute the statistics that the claims refer to.

    Parameters
    ----------
    repeats : DataFrame
        The output of :func:`fairfs.analysis.per_repeat` for the experiments of the paper, with the
        columns that :func:`fairfs.analysis.mark_chosen` adds.
    holm : bool, default=False
        Whether the tests use Holm's correction.

    Returns
    -------
    ClaimStatistics
        The input of :func:`judge`.
    """

    def get_test_results(tests: pd.DataFrame) -> pd.Series:
        return tests.set_index(SERIES)["result_holm" if holm else "result"]

    endpoint_repeats = repeats[repeats["unfairness_weight"].isin([0, 4])]
    endpoints = {
        column: get_test_results(analysis.step_tests(endpoint_repeats, column))
        for column in ["score", "unfairness"]
    }
    step_tests = run_step_tests(repeats)
    return ClaimStatistics(
        datasets=list(repeats["dataset"].unique()),
        means=repeats.groupby(CELL)[VALUE_COLUMNS].mean(),
        steps={column: get_test_results(tests) for column, tests in step_tests.items()},
        endpoints=pd.DataFrame(endpoints),
        correlations=analysis.correlations(repeats),
    )
