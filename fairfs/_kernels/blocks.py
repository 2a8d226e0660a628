"""Copy rows into blocks that fit in the processor's L1 cache."""

import math

import numpy as np

from fairfs._kernels.jit import njit_no_refcount, uint64

# The block size is a multiple of this number, so that vectorized loops have no scalar remainder.
BLOCK_ALIGNMENT = 32
CACHE_LINE_BYTES = 64


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return an uninitialized float64 array that starts at a cache line.

    NumPy aligns only to 16 bytes, so a vector load or store could span two cache lines.
    """
    n_bytes = math.prod(shape) * np.dtype(np.float64).itemsize
    memory = np.empty(n_bytes + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, np.float64, memory.data, offset=-memory.ctypes.data % CACHE_LINE_BYTES)


def make_blocks(
    columns: np.ndarray,
    rows: np.ndarray,
    *,
    max_block_size: int,
    offset: np.ndarray | None = None,
    add_intercept: bool = False,
) -> np.ndarray:
    """Copy selected rows into blocks of equal size, padded with zeros.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
        The transposed feature matrix.
    rows : int ndarray
        The indices of the rows to copy.
    max_block_size : int
        The maximum number of rows in a block.
    offset : ndarray of shape (n_columns,), optional
        A value to subtract from each column.
    add_intercept : bool, default=False
        Whether to append a column of ones.

    Returns
    -------
    ndarray of shape (n_blocks, n_columns + add_intercept, block_size)
        The blocks.
    """
    n_columns = len(columns)
    n_blocks = -(-len(rows) // max_block_size)
    block_size = BLOCK_ALIGNMENT * -(-len(rows) // (BLOCK_ALIGNMENT * n_blocks))
    blocks = allocate_aligned(n_blocks, n_columns + add_intercept, block_size)
    blocks[len(rows) // block_size :] = 0  # These blocks contain padding rows.
    _fill_blocks(blocks, columns, rows, np.zeros(n_columns) if offset is None else offset)
    blocks[:, n_columns:] = 1
    return blocks


@njit_no_refcount()
def _fill_blocks(
    blocks: np.ndarray, columns: np.ndarray, rows: np.ndarray, offset: np.ndarray
) -> None:
    block_size = blocks.shape[2]
    for block in range(len(blocks)):
        start = block * block_size
        for j in range(len(columns)):
            for i in range(min(block_size, len(rows) - start)):
                blocks[block, j, i] = columns[j, uint64(rows[uint64(start + i)])] - offset[j]
