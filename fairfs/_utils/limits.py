"""The size limits on input data."""

# The inputs of the estimators
MAX_FEATURES = 10_000
MAX_TABLE_CELLS = 100_000_000
MAX_ENCODED_CELLS = 2 * MAX_TABLE_CELLS  # after one-hot encoding
MAX_CATEGORIES = 64  # per feature; the less frequent categories are not distinguished
MAX_CLASSES = 100
MAX_SENSITIVE_GROUPS = 2_000  # the intersections of all sensitive columns
MAX_NUMERIC_SENSITIVE_VALUES = 20  # a numeric sensitive column with more must be binned

# The files and tables that `fairfs.audit` loads
MAX_FILE_BYTES = 500_000_000  # also after decompression
MAX_FILE_CELLS = MAX_TABLE_CELLS  # for the formats whose metadata has the count
MAX_FILE_ROWS = 1_000_000
MAX_FILE_COLUMNS = 1_000  # not counting dropped columns
MAX_AUDIT_CLASSES = 10
MAX_AUDIT_GROUPS = 60  # per sensitive column
