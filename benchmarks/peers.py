"""The peers: the sequential selectors of mlxtend and scikit-learn, with a low-overhead scorer."""

import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
from mlxtend.feature_selection import utilities
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import KFold

from benchmarks.measurement import time_call

# mlxtend 0.25 compares versions as strings, and so treats scikit-learn 1.10 as older than 1.4.
utilities.sklearn_version = "1.7"


class PeerSelectors:
    """The peers on one workload. Their objective is balanced accuracy minus statistical parity."""

    def __init__(self, workload):
        self.workload = workload
        self.n_classes = len(np.unique(workload.y))
        self.n_groups = workload.group.max() + 1
        self.folds = list(KFold(4, shuffle=True, random_state=0).split(workload.X))
        self.fit_params = {} if workload.weight is None else {"sample_weight": workload.weight}
        # A scorer does not receive the fold index, so the labels are the key of precomputed data.
        self.test_sets = {
            workload.y[test].tobytes(): workload.take_rows(test) for _, test in self.folds
        }
        self.count_offsets = {
            key: (test_set.group * self.n_classes + test_set.y) * self.n_classes
            for key, test_set in self.test_sets.items()
        }

    def get_test_groups(self, y):
        """Return the sensitive groups of the test fold that has the labels `y`."""
        return self.test_sets[y.tobytes()].group

    def compute_objective(self, y, y_pred):
        """Return the objective on the test fold that has the labels `y`."""
        key = y.tobytes()
        shape = (self.n_groups, self.n_classes, self.n_classes)
        weight = self.test_sets[key].weight
        counts = np.bincount(self.count_offsets[key] + y_pred, weight, np.prod(shape))
        counts = counts.reshape(shape)
        confusion = counts.sum(axis=0)
        predicted_counts = counts.sum(axis=1)
        rates = predicted_counts / predicted_counts.sum(axis=1, keepdims=True)
        return (confusion.diagonal() / confusion.sum(axis=1)).mean() - np.ptp(rates, axis=0).max()

    def score_model(self, model, X, y):
        """Return the objective of a fitted model. This method is a scikit-learn scorer."""
        return self.compute_objective(y, model.predict(X))

    def run_sklearn_step(self, model, parent, X=None):
        """Return the column that scikit-learn adds to the indices `parent`, and its objective.

        scikit-learn has no public method for a single forward step.
        """
        X = self.workload.X if X is None else X
        mask = np.isin(np.arange(X.shape[1]), parent)
        selector = SequentialFeatureSelector(model, scoring=self.score_model)
        return selector._get_best_new_feature_score(
            model, X, self.workload.y, self.folds, mask, **self.fit_params
        )

    def fit_sklearn_early_stopping(self, model, tol):
        """Run scikit-learn's forward search until a step improves by less than `tol`."""
        selector = SequentialFeatureSelector(
            model, tol=tol, scoring=self.score_model, cv=self.folds
        )
        return selector.fit(self.workload.X, self.workload.y)

    def fit_mlxtend(self, model, X=None, **params):
        """Run mlxtend's sequential search with the parameters `params`."""
        params = {"scoring": self.score_model, "k_features": "best"} | params
        X = self.workload.X if X is None else X
        selector = MlxtendSelector(model, cv=self.folds, **params)
        return selector.fit(X, self.workload.y, **self.fit_params)

    def time_candidates(self, model, parents, max_candidates=None):
        """Return each peer's mean seconds for one candidate, in the forward steps from `parents`.

        If `max_candidates` is set, a random sample of that size is timed in each step.
        """
        n_columns = self.workload.X.shape[1]
        seconds = {"scikit-learn": [], "mlxtend": []}
        for parent in parents:
            unselected = np.setdiff1d(np.arange(n_columns), parent)
            candidates = np.random.default_rng(0).permutation(unselected)[:max_candidates]
            X = self.workload.X[:, [*parent, *candidates]]
            fixed = tuple(range(len(parent)))
            elapsed, _ = time_call(self.run_sklearn_step, model, fixed, X)
            seconds["scikit-learn"].append(elapsed / len(candidates))
            elapsed, _ = time_call(
                self.fit_mlxtend, model, X, k_features=len(fixed) + 1, fixed_features=fixed or None
            )
            n_evaluated = len(candidates) + bool(fixed)  # mlxtend also evaluates the parent.
            seconds["mlxtend"].append(elapsed / n_evaluated)
        n_candidates = [n_columns - len(parent) for parent in parents]
        return {peer: np.average(times, weights=n_candidates) for peer, times in seconds.items()}
