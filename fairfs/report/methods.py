"""The identifiers and titles of the methods that a report compares."""

from fairfs.rivals import REDUCTION, THRESHOLDS

ALL_COLUMNS = "all_columns"
SELECTION = "selection"
SHRINKAGE = "shrinkage"
FREE_SHRINKAGE = "free_shrinkage"

FAIRFS_METHODS = (ALL_COLUMNS, SELECTION, SHRINKAGE, FREE_SHRINKAGE)
SHRINKAGE_METHODS = (SHRINKAGE, FREE_SHRINKAGE)
FAIRLEARN_METHODS = (THRESHOLDS, REDUCTION)
# These methods predict deterministically, and never reverse the sign of a feature's effect.
RECOMMENDABLE_METHODS = (ALL_COLUMNS, SELECTION, SHRINKAGE)

METHOD_TITLES = {
    ALL_COLUMNS: "All columns",
    SELECTION: "Chosen columns",
    SHRINKAGE: "Shrunk columns",
    FREE_SHRINKAGE: "Shrunk columns, signs free",
    THRESHOLDS: THRESHOLDS,
    REDUCTION: REDUCTION,
}
