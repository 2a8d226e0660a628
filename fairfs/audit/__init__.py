"""Load a user's table as features, a target and sensitive features, and check its data.

`load` reads a file, and `prepare` takes a DataFrame. Both return a `~fairfs.datasets.Dataset`.
`load_like` reads a second file in the same way as the first file.

`leaks` finds features that predict the target suspiciously well. `predictive_power` measures how
well each feature predicts any label. A feature is reported as a *proxy* if it predicts a sensitive
feature with a ROC AUC of at least `MIN_PROXY_AUC`. A report never names a group with fewer than
`MIN_DISCLOSED_GROUP_SIZE` entities, because the name could identify a person.
"""

from fairfs._io.file_format import ReadingOptions
from fairfs._utils.predictive_power import MIN_PROXY_AUC, predictive_power
from fairfs.audit.entities import MIN_DISCLOSED_GROUP_SIZE
from fairfs.audit.leakage import leaks
from fairfs.audit.loading import load, prepare
from fairfs.audit.new_rows import NewRows, load_like
from fairfs.audit.recipe import Recipe

__all__ = [
    "MIN_DISCLOSED_GROUP_SIZE",
    "MIN_PROXY_AUC",
    "NewRows",
    "ReadingOptions",
    "Recipe",
    "leaks",
    "load",
    "load_like",
    "predictive_power",
    "prepare",
]
