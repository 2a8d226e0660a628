"""With ``task="regression"``, the target remains numeric."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fairfs import audit


@pytest.fixture
def grades():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "hours": rng.normal(size=200).round(2),
            "sex": rng.choice(["f", "m"], 200),
            "grade": rng.integers(41, size=200) / 2,
        }
    )


def test_target_is_numeric_in_training_file_and_in_second_file(grades, tmp_path):
    grades.loc[3, "grade"] = np.nan
    path = tmp_path / "grades.csv"
    grades.to_csv(path, index=False, sep=";", decimal=",")
    data = audit.load(path, "grade", "sex", task="regression")
    np.testing.assert_array_equal(data.y, grades.grade.dropna())
    assert data.warnings[0].code == "missing_target"
    new_rows = audit.load_like(path, pickle.loads(pickle.dumps(data.recipe)))
    assert new_rows.y.dtype == float
    np.testing.assert_array_equal(new_rows.y, grades.grade)


def test_numeric_strings_are_converted(grades):
    data = audit.prepare(grades.astype({"grade": str}), "grade", "sex", task="regression")
    np.testing.assert_array_equal(data.y, grades.grade)


def test_example_data_has_numeric_progression():
    data = audit.load(None, "progression", "sex", task="regression")
    assert (data.y.min(), data.y.max()) == (25, 346)


@pytest.mark.parametrize(
    ("target_values", "options", "message"),
    [
        (["pass", "fail"] * 100, {}, "needs a numeric target"),
        ([*map(str, range(199)), "absent"], {}, "row 199 contains 'absent'"),
        ([1] * 200, {}, "two distinct values"),
        (range(200), {"cut": {"grade": 10}}, "`cut` defines classes"),
        (range(200), {"positive": "1"}, "`positive` defines classes"),
        (range(200), {"task": "regress"}, "task is 'regress'"),
        (
            range(200),
            {"task": "classification"},
            "`cut` bins.*your_experiment.*FairFeatureSelector",
        ),
    ],
)
def test_invalid_target_is_rejected(grades, target_values, options, message):
    table = grades.assign(grade=list(target_values))
    with pytest.raises(ValueError, match=message):
        audit.prepare(table, "grade", "sex", **{"task": "regression"} | options)


@pytest.mark.parametrize("bounds", [(0, 20), (15, 20), (0, 5)], ids=["none", "floor", "ceiling"])
def test_leak_of_numeric_target_is_reported_despite_ties(grades, bounds):
    y = grades.grade.clip(*bounds)
    X = grades.drop(columns="grade")
    assert audit.leaks(X, y, task="regression") == []
    (warning,) = audit.leaks(X.assign(percent=5 * y), y, task="regression")
    assert "'percent' predicts the target 'grade' almost perfectly" in warning
