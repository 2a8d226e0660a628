"""Select the subsets that the solver fits faster than scikit-learn, and bound its memory use.

The solver's time is cubic in the number of coefficients, and its memory is quadratic, whereas
scikit-learn's L-BFGS is linear in both. A subset therefore falls back to scikit-learn if it has
many coefficients and differs greatly from its parent, or if its family is too small to amortize the
cost of a parent with many coefficients.

The times are in nanoseconds on one core. They were fitted on datasets with 300 to 20,000 rows, 2 to
40 classes and up to 680 coefficients. Only their ratios matter.
"""

import numpy as np

from fairfs._kernels.base import SubsetBatch
from fairfs._kernels.jit import njit_cached

# Fits up to this size always use the solver, so that their predictions are those of the optimum.
SMALL_FIT_COEFFICIENTS = 128
MAX_COEFFICIENTS = 1024  # An inverse Hessian of this size takes 8 MB.
MAX_CHUNK_ENTRIES = 4_000_000  # The Hessian entries for one chunk of a family, which take 32 MB.

HESSIAN_NS = 0.065  # per row × column² × pair of outputs
INVERSE_NS = 0.28  # per coefficient³, to add or remove coefficients
ITERATIONS_NS = 15  # per coefficient², for all iterations of a fit
SKLEARN_FIT_NS = 4e6  # per fit
SKLEARN_COEFFICIENT_NS = 8  # per row × coefficient
SKLEARN_OUTPUT_NS = 200  # per row × output


def select_solver_subsets(
    batch: SubsetBatch, n_rows: int, n_outputs: int
) -> tuple[SubsetBatch, np.ndarray]:
    """Select the subsets that the solver should fit.

    Parameters
    ----------
    batch : SubsetBatch
        The column subsets.
    n_rows : int
        The number of training rows.
    n_outputs : int
        The number of decision values for each row.

    Returns
    -------
    selected_batch : SubsetBatch
        The selected subsets. A family with more than `MAX_CHUNK_ENTRIES` Hessian entries is split
        into several families that have the same parent.
    is_selected : bool ndarray of shape (n_subsets,)
        The mask of the selected subsets in `batch`.
    """
    family = np.repeat(np.arange(len(batch.parents)), np.diff(batch.starts))
    # A width is a number of columns, including the intercept column.
    family_width = 1.0 + batch.parents.sum(axis=1)
    parent_width = family_width[family]
    union_width = 1.0 + (batch.subsets | batch.parents[family]).sum(axis=1)
    subset_width = 1.0 + batch.subsets.sum(axis=1)

    def estimate_hessian_ns(width: np.ndarray) -> np.ndarray:
        return HESSIAN_NS * n_rows * width**2 * n_outputs * (n_outputs + 1) / 2

    def estimate_inverse_ns(width: np.ndarray) -> np.ndarray:
        return INVERSE_NS * (width * n_outputs) ** 3

    addition_ns = (
        estimate_hessian_ns(union_width)
        - estimate_hessian_ns(parent_width)
        + estimate_inverse_ns(union_width)
        - estimate_inverse_ns(parent_width)
    )
    removal_ns = estimate_inverse_ns(union_width) - estimate_inverse_ns(subset_width)
    iterations_ns = ITERATIONS_NS * (subset_width * n_outputs) ** 2
    sklearn_row_ns = n_outputs * (SKLEARN_COEFFICIENT_NS * subset_width + SKLEARN_OUTPUT_NS)
    saved_ns = SKLEARN_FIT_NS + n_rows * sklearn_row_ns - addition_ns - removal_ns - iterations_ns
    is_faster = (saved_ns > 0) & (union_width * n_outputs <= MAX_COEFFICIENTS)
    family_saved_ns = np.bincount(family, saved_ns * is_faster, minlength=len(batch.parents))
    parent_ns = estimate_hessian_ns(family_width) + estimate_inverse_ns(family_width)
    is_amortized = family_saved_ns > parent_ns
    is_small = union_width * n_outputs <= SMALL_FIT_COEFFICIENTS
    is_selected = (is_faster & is_amortized[family]) | is_small

    # Each added column stores, for each output, one Hessian row with the length of the widest fit.
    max_width = union_width[is_selected].max(initial=0)
    n_entries = (union_width - parent_width)[is_selected] * max_width * n_outputs**2
    chunk = np.cumsum(n_entries) // MAX_CHUNK_ENTRIES
    family = family[is_selected]
    # Both arrays are non-decreasing, so their sum changes wherever either of them changes.
    chunk_starts = np.flatnonzero(np.diff(family + chunk, prepend=-1))
    selected_batch = SubsetBatch(
        subsets=batch.subsets[is_selected],
        parents=batch.parents[family[chunk_starts]],
        starts=np.append(chunk_starts, len(family)),
    )
    return selected_batch, is_selected


def is_small_batch(batch: SubsetBatch, n_outputs: int) -> bool:
    """Return whether an inexpensive bound shows that the solver should fit `batch` unchanged."""
    max_width = 1 + count_max_columns(batch.subsets) + count_max_columns(batch.parents)
    n_coef = max_width * n_outputs
    return n_coef <= SMALL_FIT_COEFFICIENTS and len(batch.subsets) * n_coef**2 <= MAX_CHUNK_ENTRIES


@njit_cached()
def count_max_columns(subsets: np.ndarray) -> int:
    """Return the number of columns in the largest of `subsets`."""
    max_columns = 0
    for s in range(len(subsets)):
        n_columns = 0
        for j in range(subsets.shape[1]):
            n_columns += subsets[s, j]
        max_columns = max(max_columns, n_columns)
    return max_columns
