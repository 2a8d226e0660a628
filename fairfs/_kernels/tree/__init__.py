"""Decision trees with exactly scikit-learn's predictions, grown for many column subsets at once.

The exception is that fractional weights may break ties differently: see `weights`.

Each subset has one tree. Trees that have made the same splits use the same node, and no values are
sorted while the trees grow. Each module depends only on the modules that are listed before it:

- `bit_packing`: the storage of all class counts in a few integers.
- `weights`: the conversion of sample weights to integers.
- `binning`: the conversion of a fold's values to bin indices.
- `workspace`: the records and buffers of one batch, with a bound for each size.
- `histogram`: the class counts of a node for each bin, with a worked example.
- `column_order`: scikit-learn's random order of the columns, which breaks ties.
- `splitting`: the choice of each tree's split of a node.
- `leaves`: the stopping conditions and the predictions.
- `grower`: the main loop over the nodes.
- `kernel`: the `Kernel` subclass, and the parameters that it supports.

A comment such as "Ablation: +20%" gives the increase in run time when an optimization is removed,
measured on batches from Math, Adult and normally distributed columns. Three optimizations apply
throughout: `njit_no_refcount` (+35 to 100%), `njit_inline` (+15 to 60%) and unsigned indices
(+30 to 75%).
"""

from fairfs._kernels.tree.kernel import TreeKernel

__all__ = ["TreeKernel"]
