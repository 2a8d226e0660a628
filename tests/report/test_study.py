"""`Study` splits the rows by entity, and fits the built-in classifiers on raw tables."""

import numpy as np
import pandas as pd
import pytest

from fairfs import audit
from fairfs.report.findings import investigate
from fairfs.report.question import ask
from fairfs.report.study import Study
from tests.report.samples import make_applicants, make_population


def test_folds_and_subsamples_keep_entities_together():
    table = make_population(3000).assign(person=np.arange(3000) // 3)
    config = ask(audit.prepare(table, "repaid", ["sex"], group="person"))
    for train, test in Study(config).folds:
        assert not set(train // 3) & set(test // 3)
    training_indices = Study(config, training_rows=900).training_indices
    assert set(np.bincount(training_indices // 3)) == {0, 3}


@pytest.mark.parametrize("n_categories", [64, 300])
def test_boosting_supports_high_cardinality_column(n_categories):
    table = make_population(3000)
    table["town"] = [f"town {index % n_categories}" for index in range(len(table))]
    table.loc[:9, "town"] = None
    data = audit.prepare(table, "repaid", ["sex"], keep=["town"])
    baseline = Study(ask(data, model="boosting", n_folds=2), n_jobs=1).fit_baseline()
    assert "town" in baseline.model.features
    assert baseline.evaluation.score.low > 0.6


@pytest.mark.parametrize("model_name", ["logistic_regression", "naive_bayes"])
def test_all_methods_support_missing_value_unseen_in_training(model_name):
    table = make_applicants(400, seed=0).drop(columns="job")
    table.loc[0, "income"] = np.nan  # one fold has this missing value only in its test rows
    data = audit.prepare(table, "repaid", ["age"], cut={"age": [40]})
    result = investigate(ask(data, model=model_name), n_jobs=1, progress=False)
    assert not result.skipped_methods
    new_table = pd.DataFrame({"income": [0.0, 6.0], "branch": np.nan})
    assert result.baseline.model.predict(new_table).tolist() == ["0", "1"]
