"""Merge the training rows that are equal in the columns of several subsets.

Such rows have equal probabilities. One row with their total weight and their weighted mean target
therefore has the same loss, gradient and Hessian. On a long table of discrete columns, the merged
rows are a small fraction of all rows.

Merging takes a few passes over all rows, so consecutive subsets of a family form a chunk that
shares one merged problem. A chunk ends when the next subset would cost less in a new chunk.

Invariant: the training blocks of a merged problem are initialized only in the intercept column and
in the columns of the chunk and of its parent.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairfs._kernels.blocks import allocate_aligned
from fairfs._kernels.jit import njit_no_refcount, uint64
from fairfs._kernels.logistic.design_matrix import LogisticProblem

MIN_ROWS_TO_MERGE = 8192  # With fewer training rows, merging takes about as long as it saves.
MAX_MERGED_FRACTION = 0.75  # The maximum ratio of merged rows to training rows.
# The cost of a chunk is measured in the time that one fit takes for one row.
MERGE_COST_PER_ROW = 0.15  # for each training row
HESSIAN_COST_PER_COEFFICIENT = 0.04  # for each merged row and each coefficient of the parent
MAX_DISTINCT_VALUES = 256  # A column with more values is treated as continuous.
MAX_KEYS_PER_ROW = 32  # This bounds the lookup table of `_assign_groups`.


class Chunk(NamedTuple):
    """Subsets of one family, and a problem that is equivalent to the fold's for those subsets."""

    problem: LogisticProblem
    subset_indices: list[int]


class _Partition(NamedTuple):
    """The groups of training rows that are equal in `columns`."""

    columns: np.ndarray  # bool [column]
    group_indices: np.ndarray  # [row]
    first_rows: np.ndarray  # [group]


class _ColumnCodes(NamedTuple):
    codes: np.ndarray  # uint8 [row]: the index of the row's value among the distinct values
    n_values: int


class RowMerger:
    """Splits families into chunks, for a `problem` with `n_rows` training rows."""

    def __init__(self, problem: LogisticProblem, n_rows: int) -> None:
        self._problem = problem
        self._n_rows = n_rows
        self._weight = problem.weight.ravel()[:n_rows]
        target = problem.target.transpose(1, 0, 2).reshape(problem.n_outputs, -1)[:, :n_rows]
        self._weighted_target = target * self._weight
        n_columns = problem.train_blocks.shape[1] - 1
        self._column_codes = {
            j: codes for j in range(n_columns) if (codes := self._encode_column(j))
        }
        self._single_group = _Partition(
            columns=np.zeros(n_columns, bool),
            group_indices=np.zeros(n_rows, np.int64),
            first_rows=np.zeros(1, np.int64),
        )
        self._last_parent_partition = self._single_group

    def split_family(self, parent: np.ndarray, subsets: np.ndarray) -> Iterator[Chunk]:
        """Yield chunks that together contain each of the column masks `subsets` once."""
        parent_partition = self._partition_parent(parent)
        if parent_partition is None:
            yield Chunk(self._problem, list(range(len(subsets))))
            return
        hessian_cost = HESSIAN_COST_PER_COEFFICIENT * parent.sum() * self._problem.n_outputs

        def estimate_cost(partition: _Partition, n_subsets: int) -> float:
            solver_cost = len(partition.first_rows) * (n_subsets + hessian_cost)
            return solver_cost + MERGE_COST_PER_ROW * self._n_rows

        unmerged_indices = []
        start = 0
        while start < len(subsets):
            partition = self._refine_partition(parent_partition, subsets[start])
            if partition is None:
                unmerged_indices.append(start)
                start += 1
                continue
            new_chunk_cost = estimate_cost(partition, 1)
            end = start + 1
            while end < len(subsets):
                refined = self._refine_partition(partition, subsets[end])
                max_cost = estimate_cost(partition, end - start) + new_chunk_cost
                if refined is None or estimate_cost(refined, end - start + 1) > max_cost:
                    break
                partition = refined
                end += 1
            yield Chunk(self._merge_rows(partition), list(range(start, end)))
            start = end
        if unmerged_indices:
            yield Chunk(self._problem, unmerged_indices)

    def _encode_column(self, column_index: int) -> _ColumnCodes | None:
        """Return the codes of a column's values, or None if the column is continuous."""
        blocks = self._problem.train_blocks[:, column_index]
        if len(np.unique(blocks[:2])) > MAX_DISTINCT_VALUES:
            return None
        codes, values = pd.factorize(blocks.ravel()[: self._n_rows])
        if len(values) > MAX_DISTINCT_VALUES:
            return None
        return _ColumnCodes(codes.astype(np.uint8), len(values))

    def _partition_parent(self, parent: np.ndarray) -> _Partition | None:
        """Partition by `parent`. In a forward search, this refines the previous parent's groups."""
        partition = self._last_parent_partition
        if (partition.columns & ~parent).any():
            partition = self._single_group
        refined = self._refine_partition(partition, parent)
        self._last_parent_partition = refined or partition
        return refined

    def _refine_partition(self, partition: _Partition, subset: np.ndarray) -> _Partition | None:
        """Split the groups by the columns of `subset`. Return None if too many groups result."""
        group_indices = partition.group_indices
        first_rows = partition.first_rows
        added_columns = np.flatnonzero(subset & ~partition.columns).tolist()
        if any(j not in self._column_codes for j in added_columns):
            return None
        for j in added_columns:
            column = self._column_codes[j]
            if len(first_rows) * column.n_values > MAX_KEYS_PER_ROW * self._n_rows:
                return None
            lookup_table = np.full((len(first_rows), column.n_values), -1, np.int32)
            previous_indices = group_indices
            group_indices = np.empty(self._n_rows, np.int64)
            first_rows = np.empty(min(self._n_rows, lookup_table.size), np.int64)
            n_groups = _assign_groups(
                previous_indices, column.codes, lookup_table, group_indices, first_rows
            )
            if n_groups > MAX_MERGED_FRACTION * self._n_rows:
                return None
            first_rows = first_rows[:n_groups]
        return _Partition(partition.columns | subset, group_indices, first_rows)

    def _merge_rows(self, partition: _Partition) -> LogisticProblem:
        """Return the problem with one training row for each group, and the same block size."""
        _, n_columns, block_size = self._problem.train_blocks.shape
        n_groups = len(partition.first_rows)
        n_blocks = -(-n_groups // block_size)

        def sum_by_group(values: np.ndarray) -> np.ndarray:
            sums = np.bincount(partition.group_indices, values, minlength=n_blocks * block_size)
            return sums.reshape(n_blocks, block_size)

        weight = sum_by_group(self._weight)
        target = np.stack([sum_by_group(values) for values in self._weighted_target], axis=1)
        target /= np.where(weight > 0, weight, 1)[:, None]
        source_rows = np.zeros((n_blocks, block_size), np.int64)  # A padding row copies row 0.
        source_rows.ravel()[:n_groups] = partition.first_rows
        blocks = allocate_aligned(n_blocks, n_columns, block_size)
        columns = np.append(np.flatnonzero(partition.columns), n_columns - 1)
        _copy_rows(self._problem.train_blocks, source_rows, columns, blocks)
        return self._problem._replace(train_blocks=blocks, target=target, weight=weight)


@njit_no_refcount()
def _assign_groups(
    previous_indices: np.ndarray,
    codes: np.ndarray,
    lookup_table: np.ndarray,
    group_indices: np.ndarray,
    first_rows: np.ndarray,
) -> int:
    """Number the distinct pairs of a previous group and a code, and return their count.

    `lookup_table` [previous group, code] must contain -1. The last two arguments are the outputs.
    """
    n_groups = 0
    for i in range(len(codes)):
        previous = uint64(previous_indices[i])
        if lookup_table[previous, codes[i]] < 0:
            lookup_table[previous, codes[i]] = n_groups
            first_rows[n_groups] = i
            n_groups += 1
        group_indices[i] = lookup_table[previous, codes[i]]
    return n_groups


@njit_no_refcount()
def _copy_rows(
    blocks: np.ndarray, source_rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """Copy `columns` of the row ``source_rows[block, i]`` of `blocks` to ``out[block, :, i]``."""
    block_size = uint64(blocks.shape[2])
    for block in range(len(out)):
        for i in range(out.shape[2]):
            source_block = uint64(source_rows[block, i]) // block_size
            source_index = uint64(source_rows[block, i]) % block_size
            for j in columns:
                out[block, uint64(j), i] = blocks[source_block, uint64(j), source_index]
