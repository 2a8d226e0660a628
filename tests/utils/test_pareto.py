"""The Pareto front, compared with brute force."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fairfs._utils.pareto import find_pareto_front

GRID_VALUES = st.integers(0, 6).map(lambda numerator: numerator / 6)  # coarse, to produce ties


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(GRID_VALUES, GRID_VALUES), max_size=15))
def test_pareto_front_matches_brute_force(points):
    def is_dominated(point):
        return any(other[0] >= point[0] and other[1] <= point[1] for other in set(points) - {point})

    front = sorted({point for point in points if not is_dominated(point)}, reverse=True)
    scores = [score for score, _ in points]
    disparities = [disparity for _, disparity in points]
    expected = [points.index(point) for point in front]  # the first of any equal points
    assert find_pareto_front(scores, disparities).tolist() == expected


def test_rounding_errors_count_as_ties():
    assert find_pareto_front([0.3, 0.1 + 0.2], [0.1, 0.2]).tolist() == [0]
    assert find_pareto_front([0.9, 0.8], [0.1 + 0.2, 0.3]).tolist() == [0]
