"""The text of the page's sections."""

import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairfs import audit
from fairfs.report.advice import Advice
from fairfs.report.model_evaluation import Interval
from fairfs.report.page import Page, Section
from fairfs.report.question import ask
from fairfs.report.verdict import INCONCLUSIVE, MET, NOT_MET, compute_verdict
from fairfs.rivals import REDUCTION, THRESHOLDS
from tests.report.samples import fit_report, make_config, make_population


def make_page(table, *, methods=("selection",), **params):
    return Page(fit_report(make_config(table, **params), methods), Advice(params))


@pytest.fixture(scope="module")
def table():
    return make_population(3000, groups=(0, 1))


@pytest.fixture(scope="module")
def page(table):
    return make_page(table, methods=("selection", "free_shrinkage"))


def replace_evaluations(page, *, unfairness, is_nearly_constant):
    """Recommend selection with the given evaluation, and make free shrinkage meet the limit."""
    baseline, selection, free_shrinkage = page.result.candidates
    evaluation = replace(
        selection.evaluation,
        unfairness_by_column={"sex": unfairness},
        is_nearly_constant=is_nearly_constant,
    )
    selection = replace(selection, evaluation=evaluation)
    within_limit = {"sex": Interval(0.01, 0, 0.02)}
    free_shrinkage = replace(
        free_shrinkage,
        evaluation=replace(free_shrinkage.evaluation, unfairness_by_column=within_limit),
        model=replace(free_shrinkage.model, reversed_features=["proxy"]),
    )
    verdict = compute_verdict(evaluation, 0.05)
    result = replace(
        page.result,
        verdict=verdict,
        recommended=selection,
        candidates=[baseline, selection, free_shrinkage],
        required_row_count=12_000 if verdict == INCONCLUSIVE else None,
    )
    return replace(page, result=result)


@pytest.mark.parametrize(
    ("unfairness", "is_nearly_constant", "phrases"),
    [
        ((0.02, 0, 0.04), False, ["limit is met.", "2.0 points (likely 0.0 to 4.0)", "save_model"]),
        ((0.2, 0.1, 0.3), False, ["is not met", "Do not use", "does meet", "reverses “proxy”"]),
        ((0.04, 0, 0.09), False, ["too little data", "About 12,000 rows would settle it"]),
        ((0.01, 0, 0.02), True, ["near-constant", "Do not use"]),
    ],
)
def test_answer_section_for_each_verdict(page, unfairness, is_nearly_constant, phrases):
    page = replace_evaluations(
        page, unfairness=Interval(*unfairness), is_nearly_constant=is_nearly_constant
    )
    text = page.render_section("answer").text
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert ("Do not" in text) == (page.result.verdict != MET)
    assert "It misses the limit" in page.render_section("alternatives").text


def test_answer_section_has_base_rates_and_selection_rates(page, table):
    text = page.render_section("answer").text
    base_rates = table.groupby("sex").repaid.mean()
    assert f"{base_rates[1]:.1%} of group “1” and {base_rates[0]:.1%} of group “0”" in text
    match = re.search(r"predicts “1” for (\S+)% of group “1” and (\S+)% of group “0”", text)
    is_selected = page.result.baseline.model.predict(table) == "1"
    expected = 100 * pd.Series(is_selected).groupby(table.sex).mean()[[1, 0]]
    assert list(map(float, match.groups())) == pytest.approx(expected.tolist(), abs=1)


def test_disparate_impact_is_formatted_as_ratio(table):
    page = make_page(table, positive="1", metric="disparate_impact")
    text = Section(page.render_html()).text
    assert "a ratio of at least 0.8" in text
    assert " points" not in text
    assert f"has a ratio of {1 - page.result.baseline.evaluation.unfairness.value:.2f}" in text


def test_multiclass_rates_are_one_vs_rest(table):
    grades = pd.qcut(table.skill + table.repaid, 3, labels=["low", "mid", "top"]).astype(str)
    text = make_page(table.assign(repaid=grades)).render_section("groups").text
    assert all(f"“{grade}” (against the rest)" in text for grade in ("low", "mid", "top"))


def test_answer_section_states_score_if_only_near_constant_model_meets_limit():
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=6000)
    score = rng.normal(size=6000) + 1.5 * sex
    table = pd.DataFrame({"score": score, "sex": sex, "repaid": (score > 0.75).astype(int)})
    page = make_page(table, methods=["shrinkage"])
    assert page.result.verdict == NOT_MET
    text = page.render_section("answer").text
    assert re.search(
        r"only by nearly guessing: the method “Shrunk columns” .*? an accuracy of 5", text
    )


@pytest.mark.parametrize("are_copies", [True, False])
def test_duplicate_rows_are_critical_only_if_not_coincidental(table, are_copies):
    table = pd.concat([table, table[:300]], ignore_index=True) if are_copies else table.round()
    data = audit.prepare(table, "repaid", ["sex"], keep=["skill", "proxy"])
    page = Page(fit_report(ask(data), methods=[]), Advice({}))
    phrase = f": {table.duplicated().sum():,}. They were kept"
    assert (phrase in page.render_section("answer").text) == are_copies
    assert (phrase in page.render_section("method").text) != are_copies


def test_answer_section_has_leakage_warning_and_small_groups(table):
    sex = table.sex.astype(str).mask(table.index < 15, "few")
    page = make_page(table.assign(sex=sex, closed=table.repaid, same=1))
    text = page.render_section("answer").text
    assert "'closed'" in text
    assert "<code>drop=[" in page.render_section("answer").html
    assert "Too small to judge in “sex”: “few”" in text
    assert "'same'" not in text
    assert "'same'" in page.render_section("method").text


def test_fairlearn_is_optional(monkeypatch, table):
    monkeypatch.setitem(sys.modules, "fairlearn", None)
    page = make_page(table, methods=("selection", THRESHOLDS, REDUCTION))
    assert len(page.result.candidates) == 2
    assert "install" in page.render_section("alternatives").text.lower()
    assert "fairlearn" not in page.render_section("versions").text
