"""Shrink the coefficients of a logistic regression to maximise the paper's objective.

Confusion counts have no gradient, so each sample counts as positive by a sigmoid of its decision
value. The gradient of the objective with respect to the few counts comes from finite differences,
which work for any metric. The chain rule then gives the gradient of the coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fairfs.metrics.confusion_counts import GroupStatistics
from fairfs.metrics.evaluator import MetricEvaluator
from fairfs.metrics.ranking import ScoreRanking

# The sigmoid's temperature, in units of the decision values' scale. The final temperature applies
# to 1,000 samples, and falls with more samples.
INITIAL_TEMPERATURE = 0.5
FINAL_TEMPERATURE = 0.33
RIDGE_PENALTY = 20  # divided by the sample count; it pulls toward the baseline's coefficients
# Sampling error blurs the unfairness on new data, so reducing it to exactly 0 gains nothing. It is
# therefore averaged over fixed perturbations of the rates, of about 0.2 standard errors. This also
# smooths the kink at 0, where the optimiser would stall.
JITTER_SCALE = 0.1
N_JITTERS = 16
STD_PER_MEAN_DEVIATION = 1.25  # for a normal distribution
FINITE_DIFFERENCE_STEP = 1e-6
SELECTION_RATE_PENALTY = 30  # multiplies the squared error in the selection rate


class ShrinkagePenalty(NamedTuple):
    """The solver maximises ``balanced accuracy - weight × max(unfairness - tolerance, 0)``."""

    weight: float
    tolerance: float = 0


class LinearModel(NamedTuple):
    """A linear classifier, which predicts the second class for a positive decision value."""

    coefficients: np.ndarray
    intercept: float

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coefficients + self.intercept


def _compute_scale(values: np.ndarray, weights: np.ndarray) -> float:
    """Return an estimate of the standard deviation of centred values that resists long tails."""
    return float(STD_PER_MEAN_DEVIATION * weights @ np.abs(values) + 1e-12)


class SmoothedLoss:
    """The negative smoothed objective and its gradient, for standardised features.

    The parameters are the coefficients, followed by an intercept in units of the decision values'
    scale. A stratum is a group and a true class. Its *rate* is the fraction that is predicted to be
    in the second class.
    """

    def __init__(
        self,
        X: np.ndarray,
        indices: np.ndarray,
        metric_evaluator: MetricEvaluator,
        penalty: ShrinkagePenalty,
        initial_coefficients: np.ndarray,
    ) -> None:
        samples = metric_evaluator.samples
        n_strata = 2 * samples.sensitive.n_groups
        self.weights = samples.sample_weight[indices] / samples.sample_weight[indices].sum()
        entity_weights = self.weights
        if samples.entity_ids is not None:
            entity_weights = np.bincount(samples.entity_ids[indices], self.weights)
        self.effective_size = 1 / (entity_weights @ entity_weights)

        self._X = X
        self._metric_evaluator = metric_evaluator
        self._penalty = penalty
        self._initial_coefficients = initial_coefficients
        self._strata = samples.strata[indices]
        self._stratum_weights = np.bincount(self._strata, self.weights, n_strata)
        self._weights_in_stratum = (
            self.weights / np.maximum(self._stratum_weights, 1e-300)[self._strata]
        )

        noise = np.random.default_rng(0).normal(size=(n_strata, N_JITTERS // 2))
        noise /= np.sqrt(np.mean(noise**2, axis=1, keepdims=True))
        stratum_sizes = np.maximum(self._stratum_weights * self.effective_size, 1)
        self._jitters = (
            JITTER_SCALE * np.hstack([noise, -noise]) / np.sqrt(stratum_sizes)[:, np.newaxis]
        )

    def __call__(self, parameters: np.ndarray, temperature: float) -> tuple[float, np.ndarray]:
        coefficients = parameters[:-1]
        raw_values = self._X @ coefficients
        scale = _compute_scale(raw_values, self.weights)
        values = raw_values / scale
        soft_labels = expit((values + parameters[-1]) / temperature)
        rates = np.bincount(
            self._strata, self._weights_in_stratum * soft_labels, len(self._stratum_weights)
        )
        objective, rate_gradient = self._compute_objective_and_gradient(rates)

        soft_label_gradient = rate_gradient[self._strata] * self._weights_in_stratum
        value_gradient = soft_label_gradient * soft_labels * (1 - soft_labels) / temperature
        # Scaling all raw values changes nothing, because `scale` changes with them.
        scale_term = (
            (value_gradient @ values) * STD_PER_MEAN_DEVIATION * self.weights * np.sign(raw_values)
        )
        raw_gradient = (value_gradient - scale_term) / scale

        displacement = coefficients - self._initial_coefficients
        ridge = RIDGE_PENALTY / self.effective_size
        gradient = np.append(
            2 * ridge * displacement - raw_gradient @ self._X, -value_gradient.sum()
        )
        return ridge * (displacement @ displacement) - objective, gradient

    def _compute_objective_and_gradient(self, rates: np.ndarray) -> tuple[float, np.ndarray]:
        steps = FINITE_DIFFERENCE_STEP * np.eye(len(rates), len(rates) + 1, k=1)
        objectives = self._compute_objectives(rates[:, np.newaxis] + steps)
        return objectives[0], (objectives[1:] - objectives[0]) / FINITE_DIFFERENCE_STEP

    def _compute_objectives(self, rates: np.ndarray) -> np.ndarray:
        """Return the objective for each column of ``rates[stratum, variant]``."""
        jittered = rates[:, np.newaxis] + self._jitters[:, :, np.newaxis]
        jittered = jittered.clip(FINITE_DIFFERENCE_STEP, 1 - FINITE_DIFFERENCE_STEP)
        by_prediction = np.stack([1 - jittered, jittered], axis=1)
        counts = (by_prediction.T * self._stratum_weights).T.reshape(-1, 2, 2, *jittered.shape[1:])
        metrics = self._metric_evaluator.evaluate_folds([GroupStatistics(counts, counts)])
        (unfairness,) = metrics.unfairness.values()
        excess = np.maximum(unfairness - self._penalty.tolerance, 0)
        objectives = (metrics.score - self._penalty.weight * excess).mean(axis=0)
        if rule := self._metric_evaluator.threshold_rule:
            second_class_rate = (
                rule.value if self._metric_evaluator.samples.pos_index == 1 else 1 - rule.value
            )
            rate_errors = self._stratum_weights @ rates - second_class_rate
            objectives -= SELECTION_RATE_PENALTY * rate_errors**2
        return objectives


class ShrinkageSolver:
    """Fits a baseline logistic regression on the samples `indices`, and shrinks it on request."""

    def __init__(
        self,
        X: np.ndarray,
        indices: np.ndarray,
        metric_evaluator: MetricEvaluator,
        *,
        keep_signs: bool,
    ) -> None:
        self._X = X
        self._indices = indices
        self._metric_evaluator = metric_evaluator
        self._samples = metric_evaluator.samples
        self._keep_signs = keep_signs

        weights = self._samples.sample_weight[indices]
        y = self._samples.y[indices]
        self._scaler = StandardScaler(copy=False)
        X_scaled = self._scaler.fit_transform(X[indices], sample_weight=weights)
        balanced_weights = weights * (weights.sum() / 2 / np.bincount(y, weights))[y]
        model = LogisticRegression(max_iter=1000).fit(X_scaled, y, sample_weight=balanced_weights)
        self.baseline = LinearModel(model.coef_[0], model.intercept_[0])  # on standardised features
        self.feature_scales = self._scaler.scale_

    def solve(self, penalty: ShrinkagePenalty) -> LinearModel:
        """Return the shrunk model, in the units of `X`."""
        X_scaled = self._scaler.transform(self._X[self._indices])
        model = self._apply_selection_rate(self.baseline, X_scaled)
        if penalty.weight and model.coefficients.any():
            model = self._apply_selection_rate(
                self._minimize_loss(model, X_scaled, penalty), X_scaled
            )
        coefficients = model.coefficients / self.feature_scales
        return LinearModel(coefficients, model.intercept - coefficients @ self._scaler.mean_)

    def _minimize_loss(
        self, model: LinearModel, X: np.ndarray, penalty: ShrinkagePenalty
    ) -> LinearModel:
        weights = self._samples.sample_weight[self._indices]
        scale = _compute_scale(X @ model.coefficients, weights / weights.sum())
        initial = model.coefficients / scale
        loss = SmoothedLoss(X, self._indices, self._metric_evaluator, penalty, initial)
        unbounded = (-np.inf, np.inf)
        bounds = [sorted([0, value]) if self._keep_signs else unbounded for value in initial]
        parameters = np.append(initial, model.intercept / scale)
        final_temperature = FINAL_TEMPERATURE * (1000 / loss.effective_size) ** (1 / 3)
        for temperature in (INITIAL_TEMPERATURE, min(final_temperature, INITIAL_TEMPERATURE)):
            parameters = minimize(
                loss,
                parameters,
                args=(temperature,),
                jac=True,
                method="L-BFGS-B",
                bounds=[*bounds, unbounded],
                options={"maxiter": 30, "ftol": 1e-6},
            ).x
        coefficients = parameters[:-1] * scale
        intercept = parameters[-1] * _compute_scale(X @ coefficients, loss.weights)
        return LinearModel(coefficients, intercept)

    def _apply_selection_rate(self, model: LinearModel, X: np.ndarray) -> LinearModel:
        """Return `model` with the intercept that gives ``selection_rate``, if that is set."""
        rule = self._metric_evaluator.threshold_rule
        if rule is None:
            return model
        sign = 1 if self._samples.pos_index == 1 else -1
        y_score = sign * model.decision_function(X)[np.newaxis]
        threshold = rule.find_thresholds(ScoreRanking(self._samples, [self._indices], [y_score]))
        return model._replace(intercept=model.intercept - sign * threshold.item())
