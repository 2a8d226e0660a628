"""Fair feature selection: select the features that maximise ``score - weight * unfairness``.

Start with `FairFeatureSelector`, which selects features and fits a model, and `sweep`, which
evaluates the selection on held-out samples.
"""

from importlib.metadata import version

from fairfs._migrations import legacy_classes as _legacy_classes

# The imports are lazy so that the command starts without loading scikit-learn.
lazy from fairfs import (
    analysis,
    audit,
    baselines,
    datasets,
    downloads,
    encoding,
    exceptions,
    experiment,
    holdout,
    metrics,
    plots,
    replication,
    report,
    results,
    rivals,
    selector,
    shrinkage,
    sweeps,
)
lazy from fairfs.baselines import make_baselines
lazy from fairfs.comparison import compare_methods
lazy from fairfs.datasets import load_dataset
lazy from fairfs.evaluation import evaluate_subsets
lazy from fairfs.exceptions import LimitNotMetError
lazy from fairfs.inspection import explain_features
lazy from fairfs.metrics import unfairness
lazy from fairfs.selector import FairFeatureSelector
lazy from fairfs.shrinkage import FairShrinkageClassifier
lazy from fairfs.sweeps import sweep

__all__ = [
    "FairFeatureSelector",
    "FairShrinkageClassifier",
    "LimitNotMetError",
    "analysis",
    "audit",
    "baselines",
    "compare_methods",
    "datasets",
    "downloads",
    "encoding",
    "evaluate_subsets",
    "exceptions",
    "experiment",
    "holdout",
    "explain_features",
    "load_dataset",
    "make_baselines",
    "metrics",
    "plots",
    "replication",
    "report",
    "results",
    "rivals",
    "selector",
    "shrinkage",
    "sweep",
    "sweeps",
    "unfairness",
]

__version__ = version("fairfs")

_legacy_classes.install_import_hook()
