"""The table that ``frontier.csv`` stores."""

from dataclasses import replace

from fairfs.report.summary import make_frontier_table
from tests.report.simulation import make_evaluation


def test_frontier_includes_equal_candidates_and_excludes_dominated_candidates(applicants_result):
    points = [(0.8, 0.2), (0.8, 0.2), (0.8, 0.3), (0.7, 0.1), (0.6, 0.1)]
    candidates = [
        replace(applicants_result.baseline, evaluation=make_evaluation(*point)) for point in points
    ]
    table = make_frontier_table(replace(applicants_result, candidates=candidates))
    assert table.on_frontier.tolist() == [True, True, False, True, False]
