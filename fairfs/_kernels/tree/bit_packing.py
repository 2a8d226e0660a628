"""Pack the weighted class counts of a set of rows into int64s, so that one addition sums them.

Each integer is called a *plane*. Its highest bits, below the sign bit, are reserved for a bin
index, and its other bits are fields of `field_bits` bits. The lowest field of plane 0 contains the
total weight. The weight of class 0 is not stored, because it is the remainder of the total.

- In the *narrow* layout, the lowest field of every plane contains the total weight, and the
  following fields contain the weights of classes 1, 2 and so on. One plane usually suffices.
- In the *wide* layout, which has enough bits for fixed-point weights, a plane has a single field.
  Plane k contains the total weight plus the weight of class k. An optional last plane contains the
  number of rows.

Invariants:

- No field overflows, because `field_bits` is derived from the total weight of the fold.
- The lowest field of every plane is 0 only for an empty set of rows.
- A bin index fits, because every bin contains a row and every row has a weight of at least 1.

With four bits for each field, a hexadecimal digit is one field. These rows have the classes 0, 1, 2
and 2:

>>> layout = make_narrow_layout(n_classes=3, field_bits=4)
>>> counts = pack_row_counts(layout, np.array([0, 1, 2, 2]), np.ones(4, int))
>>> [f"{packed:03x}" for packed in counts[0]], f"{counts.sum():03x}"
(['001', '011', '101', '101'], '214')
"""

from typing import NamedTuple

import numpy as np

from fairfs._kernels.jit import njit_inline, uint64

PACKED_BITS = 63
# A narrow plane needs at least three fields: the total weight, one class and the bin index.
MAX_NARROW_FIELD_BITS = PACKED_BITS // 3
MANTISSA_BITS = 52  # of a float64, which must represent every field exactly
CLASS_FIELD_DTYPE = np.dtype([("plane", np.uint64), ("shift", np.int64)])


class PackingLayout(NamedTuple):
    """The positions of the fields in the planes."""

    field_mask: int  # the lowest `field_bits` bits
    bin_shift: int  # the bit offset of the bin index
    class_fields: np.ndarray  # CLASS_FIELD_DTYPE [class]: the element for class 0 is unused
    is_wide: bool
    row_count_plane: int  # 0 if the total weight is used as the number of rows


def make_narrow_layout(n_classes: int, field_bits: int) -> PackingLayout:
    """Return the narrow layout for a total weight below ``2**field_bits``."""
    classes_per_plane = PACKED_BITS // field_bits - 2
    planes, positions = np.divmod(np.arange(n_classes - 1), classes_per_plane)
    class_fields = np.zeros(n_classes, CLASS_FIELD_DTYPE)
    class_fields["plane"][1:] = planes
    class_fields["shift"][1:] = (positions + 1) * field_bits
    return PackingLayout(
        field_mask=2**field_bits - 1,
        bin_shift=PACKED_BITS - field_bits,
        class_fields=class_fields,
        is_wide=False,
        row_count_plane=0,
    )


def get_wide_field_bits(n_rows: int) -> int:
    """Return the width of a field in the wide layout."""
    return min(PACKED_BITS - n_rows.bit_length(), MANTISSA_BITS)


def make_wide_layout(n_classes: int, field_bits: int, *, has_row_counts: bool) -> PackingLayout:
    """Return the wide layout for a total weight below ``2**(field_bits - 1)``."""
    class_fields = np.zeros(n_classes, CLASS_FIELD_DTYPE)
    class_fields["plane"] = np.arange(n_classes)
    return PackingLayout(
        field_mask=2**field_bits - 1,
        bin_shift=field_bits,
        class_fields=class_fields,
        is_wide=True,
        row_count_plane=n_classes if has_row_counts else 0,
    )


def pack_row_counts(layout: PackingLayout, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the packed counts of each single row, [plane, row]. `weight` must be integral."""
    planes = layout.class_fields["plane"]
    shifts = layout.class_fields["shift"]
    n_classes = len(planes)
    unit_counts = np.ones((int(planes[-1]) + 1, n_classes), np.int64)
    unit_counts[planes[1:], np.arange(1, n_classes)] += 1 << shifts[1:]
    row_counts = unit_counts.take(y, axis=1) * weight
    if layout.row_count_plane:
        return np.vstack([row_counts, np.ones_like(weight)])
    return row_counts


@njit_inline()
def get_lowest_field(packed: int, layout: PackingLayout) -> int:
    """Return the lowest field, which in plane 0 is the total weight."""
    return packed & layout.field_mask


@njit_inline()
def get_class_weight(packed: int, shift: int, total_weight: int, layout: PackingLayout) -> int:
    """Return the weight of the class whose field is at the bit offset `shift`."""
    field = (packed >> shift) & layout.field_mask
    return field - total_weight if layout.is_wide else field


@njit_inline()
def get_bin(packed: int, layout: PackingLayout) -> int:
    """Return the bin index."""
    return uint64(packed) >> uint64(layout.bin_shift)


@njit_inline()
def set_bin(packed: int, bin_index: int, layout: PackingLayout) -> int:
    """Return `packed`, whose bin index must be 0, with `bin_index`."""
    return packed | (bin_index << layout.bin_shift)


@njit_inline()
def clear_bin(packed: int, layout: PackingLayout) -> int:
    """Return `packed` with the bin index 0."""
    return packed & ((1 << layout.bin_shift) - 1)
