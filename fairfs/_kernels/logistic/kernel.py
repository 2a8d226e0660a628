"""The kernel for `LogisticRegression`: it runs the solver and caches solutions for warm starts."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from fairfs._kernels.base import FoldData, Kernel, SubsetBatch
from fairfs._kernels.logistic.bfgs import BatchSolution, solve_batch
from fairfs._kernels.logistic.convergence import CLASS_TOLERANCE, PROBABILITY_TOLERANCE
from fairfs._kernels.logistic.cost_model import (
    count_max_columns,
    is_small_batch,
    select_solver_subsets,
)
from fairfs._kernels.logistic.design_matrix import LogisticProblem, make_logistic_problem
from fairfs._kernels.logistic.loss import BlockBuffers, allocate_block_buffers
from fairfs._kernels.logistic.probabilities import write_probabilities
from fairfs._kernels.logistic.row_merging import MIN_ROWS_TO_MERGE, RowMerger
from fairfs._kernels.logistic.supported_parameters import (
    SUPPORTED_PARAMETERS,
    check_logistic_params,
    get_l2_strength,
)
from fairfs._kernels.logistic.underconvergence import is_underconverged
from fairfs._kernels.parameters import EstimatorParams, get_active_params
from fairfs._utils.types import Estimator

# Starting a parent from its cached solution is 1.4 times as fast as starting it from 0.
MAX_CACHE_BYTES = 16_000_000
CACHE_ENTRY_OVERHEAD_BYTES = 200


class LogisticKernel(Kernel):
    """A kernel that finds the optimum of `LogisticRegression`. See `Kernel` for the interface."""

    supported_parameters = SUPPORTED_PARAMETERS
    cells_per_second = 1e9

    def __init__(self, estimator: Estimator, fold: FoldData) -> None:
        self.l2_strength = get_l2_strength(get_active_params(estimator))
        self._weight = fold.weight
        if estimator.class_weight == "balanced":
            class_weight = fold.weight.sum() / fold.n_classes / np.bincount(fold.y, fold.weight)
            self._weight = fold.weight * class_weight[fold.y]
        self._fold = fold
        self.n_train = len(fold.train)
        self.solution_cache: dict[bytes, np.ndarray] = {}
        self.cache_bytes = 0

    @staticmethod
    def get_fallback_reason(params: EstimatorParams, sample_weight: np.ndarray) -> str | None:
        return check_logistic_params(params)

    def predict(self, batch: SubsetBatch) -> tuple[np.ndarray, np.ndarray]:
        solution = self._solve_selected_subsets(batch, CLASS_TOLERANCE)
        return solution.y_pred, solution.needs_fallback

    def predict_proba(self, batch: SubsetBatch, class_index: int) -> tuple[np.ndarray, np.ndarray]:
        solution = self._solve_selected_subsets(batch, PROBABILITY_TOLERANCE)
        probabilities = np.zeros(solution.y_pred.shape)
        write_probabilities(
            self.problem, self._column_variance, batch.subsets, solution, probabilities
        )
        return (probabilities if class_index == 1 else 1 - probabilities), solution.needs_fallback

    def is_underconverged(self, estimator: Estimator, fold: FoldData) -> bool:
        return is_underconverged(estimator, fold, self._weight, self.l2_strength)

    @cached_property
    def problem(self) -> LogisticProblem:
        """The fold in blocks. It is built on first use, so a discarded kernel compiles nothing."""
        problem = make_logistic_problem(self._fold, self._weight, self.l2_strength)
        del self._fold  # The fold may hold a scaled copy of the table.
        return problem

    @cached_property
    def _row_merger(self) -> RowMerger:
        return RowMerger(self.problem, self.n_train)

    @cached_property
    def _train_buffers(self) -> BlockBuffers:
        return allocate_block_buffers(self.problem.train_blocks, self.problem.n_outputs)

    @cached_property
    def _test_buffers(self) -> BlockBuffers:
        return allocate_block_buffers(self.problem.test_blocks, self.problem.n_outputs)

    @cached_property
    def _column_variance(self) -> np.ndarray:
        """The variance of each column in the training rows."""
        blocks = self.problem.train_blocks
        return np.einsum("bji,bji->j", blocks, blocks)[:-1] / self.n_train

    def _solve_selected_subsets(self, batch: SubsetBatch, tolerance: float) -> BatchSolution:
        """Solve the subsets that the cost model selects, and mark the others for the fallback."""
        n_outputs = self.problem.n_outputs
        if is_small_batch(batch, n_outputs):
            return self._solve_all_subsets(batch, tolerance)
        selected_batch, is_selected = select_solver_subsets(batch, self.n_train, n_outputs)
        if not is_selected.any():
            return self._allocate_solution(len(is_selected), max_columns=0)
        selected_solution = self._solve_all_subsets(selected_batch, tolerance)
        if is_selected.all():
            return selected_solution
        max_columns = count_max_columns(selected_batch.subsets)
        solution = self._allocate_solution(len(is_selected), max_columns)
        for array, selected_array in zip(solution, selected_solution, strict=True):
            array[is_selected] = selected_array
        return solution

    def _solve_all_subsets(self, batch: SubsetBatch, tolerance: float) -> BatchSolution:
        if self.n_train < MIN_ROWS_TO_MERGE:
            return self._solve_problem(self.problem, batch, tolerance)
        solution = self._allocate_solution(len(batch.subsets), count_max_columns(batch.subsets))
        for parent, (start, end) in zip(batch.parents, pairwise(batch.starts), strict=True):
            for chunk in self._row_merger.split_family(parent, batch.subsets[start:end]):
                indices = start + np.array(chunk.subset_indices, int)
                chunk_batch = SubsetBatch(
                    batch.subsets[indices], parents=parent[None], starts=np.array([0, len(indices)])
                )
                chunk_solution = self._solve_problem(chunk.problem, chunk_batch, tolerance)
                n_coef = chunk_solution.coefficients.shape[1]
                solution.y_pred[indices] = chunk_solution.y_pred
                solution.needs_fallback[indices] = chunk_solution.needs_fallback
                solution.coefficients[indices, :n_coef] = chunk_solution.coefficients
        return solution

    def _solve_problem(
        self, problem: LogisticProblem, batch: SubsetBatch, tolerance: float
    ) -> BatchSolution:
        solution = self._allocate_solution(len(batch.subsets), count_max_columns(batch.subsets))
        initial_coefficients = self._get_initial_coefficients(batch.parents)
        solve_batch(
            problem,
            batch,
            initial_coefficients,
            tolerance,
            self._train_buffers,
            self._test_buffers,
            solution,
        )
        needs_fallback = solution.needs_fallback
        converged = ~needs_fallback if np.count_nonzero(needs_fallback) else slice(None)
        self._cache_solutions(batch.subsets[converged], solution.coefficients[converged])
        return solution

    def _allocate_solution(self, n_subsets: int, max_columns: int) -> BatchSolution:
        return BatchSolution(
            y_pred=np.zeros((n_subsets, self.problem.n_test), np.uint8),
            needs_fallback=np.ones(n_subsets, bool),
            coefficients=self._allocate_coefficients(n_subsets, max_columns),
        )

    def _allocate_coefficients(self, n_subsets: int, max_columns: int) -> np.ndarray:
        return np.zeros((n_subsets, (1 + max_columns) * self.problem.n_outputs))

    def _get_initial_coefficients(self, parents: np.ndarray) -> np.ndarray:
        """Return each parent's cached solution, or zeros if the parent is not in the cache."""
        coefficients = self._allocate_coefficients(len(parents), count_max_columns(parents))
        for parent, initial in zip(parents, coefficients, strict=True):
            cached = self.solution_cache.get(parent.tobytes())
            if cached is not None:
                initial[: len(cached)] = cached[: len(initial)]  # Both are padded with zeros.
        return coefficients

    def _cache_solutions(self, subsets: np.ndarray, coefficients: np.ndarray) -> None:
        if self.cache_bytes > MAX_CACHE_BYTES:
            self.solution_cache.clear()
            self.cache_bytes = 0
        # Each key equals subset.tobytes(). A view with a void dtype converts all rows in one call.
        key_dtype = np.dtype(f"V{subsets.shape[1]}")
        keys = np.ascontiguousarray(subsets).view(key_dtype).ravel().tolist()
        self.solution_cache.update(zip(keys, coefficients, strict=True))
        overhead_bytes = CACHE_ENTRY_OVERHEAD_BYTES * len(subsets)
        self.cache_bytes += subsets.nbytes + coefficients.nbytes + overhead_bytes
