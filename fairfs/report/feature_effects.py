"""Estimate each feature's effect on a candidate's classifier, at a bounded cost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairfs._utils.warning_filters import ignore_warnings
from fairfs.inspection import explain_features
from fairfs.report.classifiers import CLASSIFIERS
from fairfs.report.fitted_model import ReportModel
from fairfs.report.training import ModelTrainer

# Each feature costs one cross-validation, so both dimensions of the table are limited.
MAX_EFFECT_FEATURES = 100
MAX_EFFECT_ROWS = 10_000
MAX_EFFECT_ROWS_WITHOUT_KERNEL = 3_000
MAX_EFFECT_FOLDS = 3
N_BOOTSTRAP_DRAWS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureEffects:
    """The result of `fairfs.explain_features`, with the numbers of rows and folds that it used."""

    table: pd.DataFrame
    n_rows: int
    n_folds: int


def compute_feature_effects(trainer: ModelTrainer, model: ReportModel) -> FeatureEffects | None:
    """Add each feature to the features that `model` uses, or remove it from them.

    For shrinkage, the classifier is the logistic regression before shrinking. The result is None if
    `model` uses no feature, or if the table has more than `MAX_EFFECT_FEATURES`.
    """
    features = model.used_features
    if not features or trainer.X.shape[1] > MAX_EFFECT_FEATURES:
        return None
    n_folds = min(trainer.config.n_folds, MAX_EFFECT_FOLDS)
    selector = trainer.make_selector(
        fixed_features=features, n_features_to_select=len(features), cv=n_folds
    )
    if model.retained_fractions:
        selector.set_params(estimator=CLASSIFIERS["logistic_regression"])
    has_kernel = trainer.has_kernel or bool(model.retained_fractions)
    max_rows = MAX_EFFECT_ROWS if has_kernel else MAX_EFFECT_ROWS_WITHOUT_KERNEL
    row_indices = trainer.sample_rows(np.arange(len(trainer.y)), max_rows)
    with ignore_warnings(Warning):  # the candidates' evaluation shows the same problems
        table = explain_features(
            selector,
            trainer.X.iloc[row_indices],
            trainer.y[row_indices],
            sensitive_features=trainer.sensitive_features.iloc[row_indices],
            groups=None if trainer.entity_ids is None else trainer.entity_ids[row_indices],
            n_bootstrap=N_BOOTSTRAP_DRAWS,
            n_resamples=0,
        )
    return FeatureEffects(table=table, n_rows=len(row_indices), n_folds=n_folds)
