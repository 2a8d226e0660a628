"""The Pareto front of score and unfairness."""

import numpy as np
from numpy.typing import ArrayLike

TIE_TOLERANCE = 1e-12  # values that differ by less are equal


def find_pareto_front(scores: ArrayLike, unfairness: ArrayLike) -> np.ndarray:
    """Return the indices of the points that no other point dominates, by descending score.

    Of several equal points, only the first is returned.
    """
    unfairness = np.asarray(unfairness, float)
    order = np.lexsort((unfairness.round(12), -np.asarray(scores, float).round(12)))
    lowest_before = np.minimum.accumulate(np.append(np.inf, unfairness[order]))[:-1]
    return order[unfairness[order] < lowest_before - TIE_TOLERANCE]
