"""Compute the result of a report, which the notebook, the page and the output files display."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from fairfs import audit
from fairfs._utils.diagnostics import Diagnostic
from fairfs.report.feature_effects import FeatureEffects
from fairfs.report.methods import ALL_COLUMNS, FAIRLEARN_METHODS
from fairfs.report.model_evaluation import Interval, NullUnfairness
from fairfs.report.question import ReportConfig
from fairfs.report.study import Candidate, Study
from fairfs.report.verdict import (
    INCONCLUSIVE,
    MET,
    NOT_MET,
    SCORE_TOLERANCE,
    compute_verdict,
    estimate_required_rows,
    get_rejection_reason,
    select_candidate,
)
from fairfs.rivals import THRESHOLDS


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportResult:
    """The candidates of a report, the recommended candidate and its verdict.

    Attributes
    ----------
    config : ReportConfig
        The table and the parameters of the report.
    verdict : str
        The verdict on `recommended`: "met", "not met", "met only by a near-constant model" or
        "too little data".
    recommended : Candidate
        The recommended candidate. ``recommended.model`` is fitted.
    candidates : list of Candidate
        One candidate for each method that was fitted. The first is the baseline.
    skipped_methods : dict of str to str
        The reason for each method that was not fitted.
    null_unfairness : NullUnfairness
        The unfairness that sampling error gives a perfectly fair classifier.
    required_row_count : int or None
        If the verdict is "too little data", roughly how many rows would make it conclusive.
    n_folds : int
        The number of outer folds, or 0 if the models were fitted on a subsample and evaluated on
        the remaining rows.
    n_training_rows : int
        The number of rows on which the final models were fitted.
    leakage_warnings : list of Diagnostic
        A warning for each feature that may leak the target.
    proxy_auc : DataFrame
        The ROC AUC with which each feature (index) predicts each sensitive column (columns).
    feature_effects : FeatureEffects or None
        What each feature adds to the classifier of `recommended`, if that was computed.
    """

    config: ReportConfig
    verdict: str
    recommended: Candidate
    candidates: list[Candidate]
    skipped_methods: dict[str, str]
    null_unfairness: NullUnfairness
    required_row_count: int | None
    n_folds: int
    n_training_rows: int
    leakage_warnings: list[Diagnostic]
    proxy_auc: pd.DataFrame
    feature_effects: FeatureEffects | None = None

    @property
    def baseline(self) -> Candidate:
        """The candidate that uses all features, without a fairness constraint."""
        return next(candidate for candidate in self.candidates if candidate.method == ALL_COLUMNS)

    @property
    def score_loss(self) -> float:
        """The baseline's balanced accuracy minus that of the recommended candidate."""
        return self.baseline.evaluation.score.value - self.recommended.evaluation.score.value

    @property
    def proxies(self) -> dict[str, list[str]]:
        """For each sensitive column, the features that predict it, by descending ROC AUC."""
        return {
            str(column): auc[auc >= audit.MIN_PROXY_AUC].sort_values(ascending=False).index.tolist()
            for column, auc in self.proxy_auc.items()
        }

    @property
    def warnings(self) -> list[Diagnostic]:
        """The leakage warnings, followed by the warnings from loading the table."""
        return self.leakage_warnings + self.config.data.warnings

    @property
    def fold_counts_by_feature(self) -> dict[str, int]:
        """For each feature, the number of folds in which the recommended method used it."""
        fold_features = self.recommended.fold_features
        return {
            name: sum(name in features for features in fold_features)
            for name in self.config.features
        }

    @property
    def better_candidates(self) -> list[Candidate]:
        """The candidates that meet the limit and outperform `recommended`, by descending score.

        If `recommended` does not meet the limit, every candidate that meets it is better.
        """
        min_score = _get_score(self.recommended) + SCORE_TOLERANCE
        better = [
            candidate
            for candidate in self.candidates
            if self.get_verdict(candidate) == MET
            and (self.verdict != MET or _get_score(candidate) > min_score)
        ]
        return sorted(better, key=_get_score, reverse=True)

    def get_verdict(self, candidate: Candidate) -> str:
        """Return the verdict on any of the `candidates`."""
        return compute_verdict(candidate.evaluation, self.config.max_unfairness)

    def get_rejection_reason(self, candidate: Candidate) -> str:
        """Return a code for the main reason that `candidate` is not recommended."""
        return get_rejection_reason(
            candidate,
            self.recommended,
            self.config.max_unfairness,
            is_method_fixed=bool(self.config.method),
        )

    def compare_with_limit(self, unfairness: Interval) -> Literal["within", "above", "overlapping"]:
        """Return the position of the entire interval relative to ``max_unfairness``."""
        if unfairness.high <= self.config.max_unfairness:
            return "within"
        return "above" if unfairness.low > self.config.max_unfairness else "overlapping"

    def is_rejected_by_small_group(self, candidate: Candidate) -> bool:
        """Return whether `candidate` misses the limit only if the small groups are included."""
        comparison = self.compare_with_limit(candidate.evaluation.unfairness)
        return self.get_verdict(candidate) == NOT_MET and comparison != "above"

    def requires_sensitive_features(self, candidate: Candidate) -> bool:
        """Return whether `candidate` needs a sensitive column in order to predict."""
        used_features = candidate.model.used_features
        uses_sensitive = any(column in used_features for column in self.config.compared_groups)
        return candidate.method == THRESHOLDS or uses_sensitive

    @property
    def uses_fairlearn(self) -> bool:
        """Whether any of the `candidates` is a fairlearn model."""
        return any(candidate.method in FAIRLEARN_METHODS for candidate in self.candidates)


def conclude(study: Study, candidates: Sequence[Candidate]) -> ReportResult:
    """Recommend a candidate, and check the features for leakage and proxies.

    Parameters
    ----------
    study : Study
        The study that fitted `candidates`.
    candidates : sequence of Candidate
        The candidates. The first must be the baseline.

    Returns
    -------
    ReportResult
        The result of the report.
    """
    config = study.config
    data = config.data
    limit = config.max_unfairness
    requested = [candidate for candidate in candidates if candidate.method == config.method]
    recommended = requested[0] if requested else select_candidate(candidates, limit)
    verdict = compute_verdict(recommended.evaluation, limit)
    required_row_count = None
    if verdict == INCONCLUSIVE:
        required_row_count = estimate_required_rows(recommended.evaluation, limit, len(data.y))
    X = data.X[config.features]
    proxy_auc = {
        column: audit.predictive_power(X.drop(columns=column, errors="ignore"), groups)
        for column, groups in data.sensitive.items()
    }
    return ReportResult(
        config=config,
        verdict=verdict,
        recommended=recommended,
        candidates=list(candidates),
        skipped_methods=study.skipped_methods,
        null_unfairness=study.simulate_null_unfairness(candidates[0]),
        required_row_count=required_row_count,
        n_folds=len(study.folds),
        n_training_rows=len(study.training_indices),
        leakage_warnings=audit.leaks(X, data.y),
        proxy_auc=pd.DataFrame(proxy_auc, index=X.columns),
        feature_effects=study.explain_features(recommended),
    )


def investigate(
    config: ReportConfig, *, n_jobs: int | None = -1, progress: bool = True
) -> ReportResult:
    """Fit and evaluate every supported method, and recommend one model.

    Parameters
    ----------
    config : ReportConfig
        The result of `fairfs.report.question.ask`.
    n_jobs : int or None, default=-1
        The maximum number of workers.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    ReportResult
        The result of the report.

    Examples
    --------
    >>> from fairfs import audit
    >>> from fairfs.report.findings import investigate
    >>> from fairfs.report.question import ask
    >>> config = ask(audit.load(None, "progression", ["sex"]), n_folds=2)
    >>> investigate(config, n_jobs=1, progress=False).verdict
    'too little data'
    """
    study = Study(config, n_jobs=n_jobs)
    baseline = study.fit_baseline()
    unfairness_targets = study.compute_unfairness_targets(baseline)
    return conclude(study, [baseline, *study.fit_candidates(unfairness_targets, progress=progress)])


def _get_score(candidate: Candidate) -> float:
    return candidate.evaluation.score.value
