"""Convert sample weights to integers, whose sums do not depend on the order of summation.

Multiplying all weights by a power of two does not change a tree. Weights that become small integers
in this way give exactly scikit-learn's tree. Other weights are rounded to fixed-point numbers. They
give scikit-learn's tree, except where splits or classes are tied within the rounding error. There,
scikit-learn's choice depends on its order of summation, and the kernel's choice is deterministic.
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.tree.bit_packing import (
    MAX_NARROW_FIELD_BITS,
    PackingLayout,
    get_wide_field_bits,
    make_narrow_layout,
    make_wide_layout,
)

# The smallest positive fixed-point weight. It limits a weight's relative rounding error to 2**-17.
MIN_FIXED_POINT_WEIGHT = 2**16
# scikit-learn squares sums of weights, which can overflow or underflow outside this range.
MIN_TOTAL_WEIGHT = 1e-100
MAX_TOTAL_WEIGHT = 1e100
MAX_DOUBLINGS = 8


class IntegerWeights(NamedTuple):
    """Weights that are proportional to the sample weights, and a layout that holds their sums."""

    values: np.ndarray  # int64 [row]
    layout: PackingLayout


def convert_weights(
    weight: np.ndarray, n_classes: int, *, needs_row_counts: bool
) -> IntegerWeights | None:
    """Return `weight` as integers, or None if `round_to_fixed_point` cannot represent it.

    `needs_row_counts` is whether a stopping condition depends on the number of rows in a node.
    """
    scaled_weight = _double_until_integral(weight)
    total_weight = scaled_weight.sum()
    fits_narrow_layout = is_integral(scaled_weight) and total_weight < 2**MAX_NARROW_FIELD_BITS
    lacks_row_counts = needs_row_counts and scaled_weight.max() > 1
    if fits_narrow_layout and not lacks_row_counts:
        layout = make_narrow_layout(n_classes, field_bits=int(total_weight).bit_length())
        return IntegerWeights(scaled_weight.astype(np.int64), layout)

    fixed_point_weight = round_to_fixed_point(weight)
    if fixed_point_weight is None:
        return None
    field_bits = get_wide_field_bits(len(weight))
    layout = make_wide_layout(n_classes, field_bits, has_row_counts=needs_row_counts)
    return IntegerWeights(fixed_point_weight, layout)


def round_to_fixed_point(weight: np.ndarray) -> np.ndarray | None:
    """Return integer weights for the wide layout, or None if the range of `weight` is too large."""
    total_weight = weight.sum()
    if not MIN_TOTAL_WEIGHT < total_weight < MAX_TOTAL_WEIGHT:
        return None
    _, total_exponent = np.frexp(total_weight)
    # A field contains up to twice the total, and one more bit is reserved for rounding up.
    total_bits = get_wide_field_bits(len(weight)) - 2
    scaled_weight = np.ldexp(weight, total_bits - total_exponent)
    if scaled_weight[weight > 0].min() < MIN_FIXED_POINT_WEIGHT:
        return None
    return np.rint(scaled_weight).astype(np.int64)


def is_integral(weight: np.ndarray) -> bool:
    """Return whether every element of `weight` is an integer."""
    return bool((weight == np.floor(weight)).all())


def _double_until_integral(weight: np.ndarray) -> np.ndarray:
    for _ in range(MAX_DOUBLINGS):
        if is_integral(weight):
            break
        weight = weight * 2
    return weight
