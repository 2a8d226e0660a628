"""Alternatives to an existing model, on a fixed validation set."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from fairfs import FairFeatureSelector, evaluate_subsets
from tests.test_comparison import CV, make_table

TRAIN = np.arange(600)
VALIDATION = np.arange(600, 900)


@pytest.mark.parametrize("options", [{}, {"threshold": "best"}, {"max_unfairness": 0.9}], ids=str)
def test_selector_without_refit_returns_the_evaluated_model(options):
    X, y, group = make_table()
    X["signal"] = X["signal"].mask(X.index % 5 == 0) + (X.index >= 600)  # the medians differ
    selector = FairFeatureSelector(
        KNeighborsClassifier(), cv=[(TRAIN, VALIDATION)], refit=False, **options
    )
    selected = tuple(selector.fit(X, y, group).get_feature_names_out())
    (step,) = (step for step in selector.path_.itertuples() if step.features == selected)
    y_pred = selector.predict(X.iloc[VALIDATION])
    disparity = demographic_parity_difference(
        y[VALIDATION], y_pred, sensitive_features=group[VALIDATION]
    )
    assert step.score == pytest.approx(balanced_accuracy_score(y[VALIDATION], y_pred))
    assert [step.unfairness, step.refit_unfairness] == pytest.approx([disparity, disparity])


def test_refit_false_needs_a_single_split():
    with pytest.raises(ValueError, match="refit=False needs a single split, but cv has 4"):
        FairFeatureSelector(GaussianNB(), refit=False).fit(*make_table())


def test_frozen_estimator_error_gives_the_recipe():
    X, y, group = make_table()
    with pytest.raises(ValueError, match=r"FrozenEstimator.*refit=False"):
        FairFeatureSelector(FrozenEstimator(GaussianNB().fit(X, y))).fit(X, y, group)


@pytest.mark.parametrize("combine", ["worst", "average", "intersect"])
@pytest.mark.parametrize(
    "metric",
    ["statistical_parity", lambda *a, **k: demographic_parity_difference(*a, **k)],
    ids=["name", "function"],
)
def test_unfairness_of_each_sensitive_column(combine, metric):
    X, y, group = make_table()
    X = X[["proxy"]]
    sensitive = pd.DataFrame({"sex": group, "site": X.index % 3})
    options = {"cv": CV, "combine": combine, "unfairness_metric": metric}
    result = evaluate_subsets(
        GaussianNB(), X, y, [["proxy"]], sensitive_features=sensitive, **options
    )
    tried = FairFeatureSelector(GaussianNB(), **options).fit(X, y, sensitive).tried_
    y_pred = cross_val_predict(GaussianNB(), X, y, cv=CV)
    for name, column in sensitive.items():
        expected = demographic_parity_difference(y, y_pred, sensitive_features=column)
        assert result[f"unfairness_{name}"].item() == pytest.approx(expected)
        assert tried[f"unfairness_{name}"].item() == pytest.approx(expected)


def test_change_intervals_cover_the_population_values():
    """The truth is that of the models fitted on the training rows, on 50,000 new rows."""
    subsets = [["signal", "proxy"], ["signal"]]
    X_new, y_new, group_new = make_table(50_000, seed=999)
    n_covered = 0
    for seed in range(40):
        X, y, group = make_table(seed=seed)
        result = evaluate_subsets(
            GaussianNB(),
            X,
            y,
            subsets,
            sensitive_features=group,
            cv=[(TRAIN, VALIDATION)],
            n_bootstrap=400,
        )
        truth = []
        for subset in subsets:
            y_pred = GaussianNB().fit(X[subset][:600], y[:600]).predict(X_new[subset])
            rates = np.bincount(group_new, y_pred) / np.bincount(group_new)
            recalls = np.bincount(y_new, y_pred == y_new) / np.bincount(y_new)
            truth.append(np.array([recalls.mean(), np.ptp(rates)]))
        names = ["score", "unfairness", "score_change", "unfairness_change"]
        row = result.iloc[1]
        n_covered += np.array(
            [
                row[f"{name}_low"] <= value <= row[f"{name}_high"]
                for name, value in zip(names, [*truth[1], *(truth[1] - truth[0])], strict=True)
            ]
        )
    assert (n_covered >= 35).all()
