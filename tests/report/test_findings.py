"""A report's estimates describe the model that it returns, on tables with known disparities."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from fairfs import audit, unfairness
from fairfs.report.advice import Advice
from fairfs.report.findings import investigate
from fairfs.report.group_rates import GroupRates
from fairfs.report.page import Page, Section
from fairfs.report.question import ask
from tests.report.samples import fit_report, make_config, make_population


def assert_intervals_cover(test_table, candidate):
    """Allow about three standard errors. A benchmark measures the exact coverage."""
    y_pred = candidate.model.predict(test_table)
    y_true = test_table.repaid.astype(str)
    true_score = balanced_accuracy_score(y_true, y_pred)
    true_unfairness = unfairness(y_true, y_pred, sensitive_features=test_table.sex)
    for true_value, interval in [
        (true_score, candidate.evaluation.score),
        (true_unfairness, candidate.evaluation.unfairness),
    ]:
        tolerance = (interval.high - interval.low) / 4
        assert interval.low - tolerance <= true_value <= interval.high + tolerance


def test_estimates_of_all_methods_hold_out_of_sample():
    result = investigate(make_config(make_population(8000)), n_jobs=1, progress=False)
    assert result.verdict == "met"
    assert len(result.candidates) == 6
    assert not result.skipped_methods
    assert result.baseline.evaluation.unfairness.low > 0.15
    assert result.score_loss > 0
    assert result.proxies == {"sex": ["proxy"]}
    assert result.required_row_count is None
    for candidate in result.candidates[:4]:
        assert_intervals_cover(make_population(100_000, seed=1), candidate)
        assert "sex" not in candidate.model.features
    for fairlearn_candidate in result.candidates[4:]:
        assert fairlearn_candidate.evaluation.unfairness.value < 0.05


def test_overfitted_model_estimate_is_bias_corrected():
    config = make_config(make_population(2000), model=KNeighborsClassifier(1))
    for candidate in fit_report(config, ["selection"]).candidates:
        assert_intervals_cover(make_population(30_000, seed=1), candidate)
        assert candidate.evaluation.score.high < 0.75


def test_estimate_for_features_selected_from_noise_is_bias_corrected():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 35))).add_prefix("x")
    table = table.assign(sex=np.arange(300) // 2 % 2, repaid=np.arange(300) % 2)
    _, selection = fit_report(make_config(table), ["selection"]).candidates
    in_sample_accuracy = (selection.model.predict(table) == table.repaid.astype(str)).mean()
    assert selection.evaluation.score.low < 0.5
    assert in_sample_accuracy > 0.6


def test_opposite_disparities_in_folds_do_not_cancel():
    row_counts = {
        ("A", "f"): 1500,
        ("B", "f"): 2000,
        ("C", "f"): 1500,
        ("A", "m"): 2500,
        ("C", "m"): 2500,
    }
    table = pd.DataFrame(
        np.repeat(list(row_counts), list(row_counts.values()), axis=0), columns=["grade", "sex"]
    )
    base_rate = table.grade.map({"A": 0.8, "B": 0.5, "C": 0.2})
    table["repaid"] = (np.arange(len(table)) % 10 < 10 * base_rate).astype(int)
    result = fit_report(make_config(table))
    assert result.verdict == "not met"
    assert result.baseline.evaluation.unfairness.value == pytest.approx(0.2, abs=0.03)


def test_least_fair_sensitive_column_determines_verdict():
    table = make_population(12_000, skill_shift=0.3).drop(columns="proxy")
    table["even"] = np.arange(12_000) % 2
    result = fit_report(make_config(table, ["sex", "even"], method="all_columns"))
    intervals = result.recommended.evaluation.unfairness_by_column
    assert intervals["even"].high < 0.05 < intervals["sex"].low
    assert result.verdict == "not met"


def test_small_groups_affect_neither_search_nor_disparity_of_large_groups():
    table = make_population(8000)
    table.loc[:23, "sex"] = ["x"] * 15 + ["y"] * 9
    result = fit_report(make_config(table))
    assert result.config.small_groups == {"sex": ["x", "(small group 1)"]}
    assert result.verdict == "met"
    assert result.baseline.evaluation.unfairness.low > 0.15
    assert result.recommended.evaluation.score.value > 0.7
    rates = GroupRates(result.config).compute_table(result.baseline, "sex").loc["1"]
    assert rates.loc["(small group 1)", "entity_count"] == 9
    assert rates["selection rate"].isna().tolist() == [False, False, False, True]
    assert rates.loc["f", "base rate"] == pytest.approx(table.repaid[table.sex == "f"].mean())
    difference = rates.loc["m", "selection rate"] - rates.loc["f", "selection rate"]
    assert difference == pytest.approx(result.baseline.evaluation.unfairness.value)


def test_compare_restricts_groups():
    table = make_population(9000, groups=("f", "m", "x"))
    result = fit_report(make_config(table, compare=["F", "x"]))
    assert result.config.small_groups == {"sex": []}
    assert result.verdict == "met"
    assert result.recommended is result.baseline


def test_comparison_method_that_alone_meets_limit_is_better_candidate():
    config = make_config(make_population(12_000, skill_shift=1.0))
    result = fit_report(config, ["selection", "free_shrinkage"])
    assert result.verdict == "not met"
    (candidate,) = result.better_candidates
    assert candidate.method == "free_shrinkage"
    assert candidate.model.reversed_features == ["proxy"]


def test_four_fifths_rule_with_selection_rate():
    params = {"metric": "disparate_impact", "positive": "1", "selection_rate": 0.3}
    result = fit_report(make_config(make_population(8000), **params))
    test_table = make_population(50_000, seed=1)
    is_selected = pd.Series(result.recommended.model.predict(test_table) == "1")
    rates = is_selected.groupby(test_table.sex).mean()
    assert result.verdict == "met"
    assert result.config.max_unfairness == 0.2
    assert is_selected.mean() == pytest.approx(0.3, abs=0.02)
    assert rates.min() / rates.max() >= 0.8


def test_table_over_100_000_rows_is_fitted_on_subsample_and_evaluated_on_remainder(tmp_path):
    make_population(100_001).round(3).to_csv(tmp_path / "large.csv", index=False)
    config = ask(audit.load(tmp_path / "large.csv", "repaid", ["sex"]), model="naive_bayes")
    result = fit_report(config, ["selection"])
    assert result.n_folds == 0
    assert result.n_training_rows == pytest.approx(50_000, abs=500)
    n_evaluated_rows = result.recommended.evaluation.confusion_counts["sex"].sum()
    assert n_evaluated_rows == pytest.approx(100_001 - result.n_training_rows)
    assert result.verdict == "met"
    assert result.recommended.model.features == ["skill"]
    assert_intervals_cover(make_population(200_000, seed=1), result.recommended)

    Page(result, Advice({})).save(tmp_path / "report")
    summary = json.loads((tmp_path / "report" / "summary.json").read_text(encoding="utf-8"))
    assert (summary["rows"], summary["folds"]) == (100_001, 0)
    text = Section((tmp_path / "report" / "report.html").read_text(encoding="utf-8")).text
    assert f"learned from {result.n_training_rows:,} of them" in text
    assert not re.search(r"\b0 (folds|times|tests|runs)", text)
