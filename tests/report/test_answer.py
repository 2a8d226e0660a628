"""The first screen and the summary's sentence agree with the table of candidates.

The results are constructed, so no model is fitted.
"""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairfs import audit
from fairfs._utils.diagnostics import Diagnostic, Severity
from fairfs.report.advice import Advice
from fairfs.report.answer import derive_answer
from fairfs.report.findings import ReportResult
from fairfs.report.fitted_model import ReportModel
from fairfs.report.group_rates import GroupRates
from fairfs.report.model_evaluation import Interval, NullUnfairness
from fairfs.report.page import Page
from fairfs.report.question import ask
from fairfs.report.study import Candidate
from fairfs.report.verdict import (
    INCONCLUSIVE,
    MET,
    NEAR_CONSTANT,
    NOT_MET,
    compute_verdict,
    select_candidate,
)
from tests.report.samples import make_config, make_population
from tests.report.simulation import MAX_UNFAIRNESS, make_evaluation

# Each value is a score and an unfairness, whose interval is ±0.02.
SITUATIONS = {
    "confirmed": (0.645, 0.01),
    "confirmed_accurate": (0.78, 0.02),
    "unconfirmed": (0.65, 0.06),
    "unconfirmed_accurate": (0.766, 0.04),
    "unfair": (0.7, 0.12),
    "unfair_accurate": (0.8, 0.319),
    "constant_confirmed": (0.51, 0.0),
    "constant_unconfirmed": (0.545, 0.039),
    "constant_unfair": (0.52, 0.09),
}


@pytest.fixture(scope="module")
def table():
    return make_population(400).assign(region=["north", "south"] * 200)


@pytest.fixture(scope="module")
def config(table):
    return make_config(table.drop(columns="region"))


def make_candidate(method, score, **unfairness_by_column):
    """The selection rates of each column's groups are 0.3 and 0.3 plus its unfairness."""
    intervals = {}
    counts = {}
    for column, unfairness in unfairness_by_column.items():
        intervals[column] = make_evaluation(score, unfairness).unfairness
        rates = (0.3, 0.3 + unfairness)
        counts[column] = 100 * np.array([[[1 - rate, rate]] * 2 for rate in rates])
    features = ["skill"] if method == "selection" else ["skill", "proxy"]
    return Candidate(
        method=method,
        unfairness_target=None,
        model=ReportModel(estimator=None, classes=["0", "1"], features=features),
        evaluation=replace(
            make_evaluation(score, 0), unfairness_by_column=intervals, confusion_counts=counts
        ),
        fold_features=[],
    )


def make_result(config, candidates):
    requested = [candidate for candidate in candidates if candidate.method == config.method]
    recommended = requested[0] if requested else select_candidate(candidates, MAX_UNFAIRNESS)
    verdict = compute_verdict(recommended.evaluation, MAX_UNFAIRNESS)
    return ReportResult(
        config=config,
        verdict=verdict,
        recommended=recommended,
        candidates=candidates,
        skipped_methods={},
        null_unfairness=NullUnfairness(0.01, 0.02),
        required_row_count=12_000 if verdict == INCONCLUSIVE else None,
        n_folds=4,
        n_training_rows=400,
        leakage_warnings=[],
        proxy_auc=pd.DataFrame(),
    )


def make_situation_result(config, **situations_by_method):
    candidates = [
        make_candidate(method, SITUATIONS[name][0], sex=SITUATIONS[name][1])
        for method, name in situations_by_method.items()
    ]
    return make_result(config, candidates)


def render_texts(result):
    """Return the text of the first screen, and the summary's sentence."""
    page = Page(result, Advice({}))
    return page.render_section("answer").text, page.sentence


def tabulate_candidates(result):
    """Return the values that the page's table shows, indexed by title."""
    return pd.DataFrame(
        {
            "score": candidate.evaluation.score.value,
            "unfairness": candidate.evaluation.unfairness.value,
            "verdict": result.get_verdict(candidate),
            "is_informative": not candidate.evaluation.is_nearly_constant,
            "title": candidate.title,
        }
        for candidate in result.candidates
    ).set_index("title")


def assert_statements_match_table(result):
    screen, sentence = render_texts(result)
    candidates = tabulate_candidates(result)
    baseline = candidates.iloc[0]
    recommended = candidates.loc[result.recommended.title]
    verdict = recommended.verdict
    is_rejected = candidates.verdict == NOT_MET
    is_any_confirmed = (candidates.verdict == MET).any()
    unconfirmed = candidates[candidates.is_informative & (candidates.verdict == INCONCLUSIVE)]
    must_guess = verdict == NOT_MET and is_rejected[candidates.is_informative].all()

    assert ("Do not" in screen) == (verdict != MET)
    assert ("Nothing" in screen) == (verdict == MET and recommended.score >= baseline.score)
    assert ("falls" in screen) == (recommended.score < baseline.score)
    assert ("does meet the limit" in screen) == (verdict != MET and is_any_confirmed)
    if "closest" in screen:
        assert recommended.unfairness == candidates.unfairness.min()
    for text in (screen, sentence):
        assert f"{recommended.score:.1%}" in text
        assert f"{100 * recommended.unfairness:.1f} points" in text
        assert ("The limit is met." in text) == (verdict == MET)
        assert ("only by nearly guessing" in text) == (must_guess and not is_rejected.all())
        if "The limit is not met." in text:
            assert is_rejected[candidates.is_informative].all()
        if "only by a near-constant" in text or "whether the limit is met. With" in text:
            assert not is_any_confirmed
        if "was met only by" in text:
            assert (candidates.verdict == NEAR_CONSTANT).any()
        if "A more accurate model may" in text:
            assert unconfirmed.score.max() > recommended.score
        if not is_any_confirmed and unconfirmed.score.max() > recommended.score + 0.05:
            assert "the data cannot confirm it" in text
        if "comes closer" in text:
            assert candidates[candidates.is_informative].unfairness.min() < recommended.unfairness


@pytest.mark.parametrize("method", [None, "selection"])
def test_statements_match_table_for_every_combination(monkeypatch, config, method):
    # The per-group rates are slow to tabulate, and do not depend on the other candidates.
    monkeypatch.setattr(GroupRates, "find_largest_disparity", lambda *args: None)
    config = replace(config, method=method)
    results_by_statements = {}
    for baseline, selection, rival in itertools.product(SITUATIONS, repeat=3):
        result = make_situation_result(
            config, all_columns=baseline, selection=selection, free_shrinkage=rival
        )
        answer = derive_answer(result)
        informative_verdicts = {
            result.get_verdict(candidate)
            for candidate in result.candidates
            if not candidate.evaluation.is_nearly_constant
        }
        # Rendering is slow, so results with the same verdicts and statements are rendered once.
        key = (
            result.verdict,
            frozenset(informative_verdicts),
            answer.cost,
            *map(bool, vars(answer).values()),
        )
        results_by_statements.setdefault(key, result)
    verdicts = {result.verdict for result in results_by_statements.values()}
    assert verdicts == {MET, NOT_MET, NEAR_CONSTANT, INCONCLUSIVE}
    for result in results_by_statements.values():
        assert_statements_match_table(result)


@pytest.mark.parametrize(
    ("situations", "expected"),
    [
        (
            {"all_columns": "unfair_accurate", "selection": "constant_unconfirmed"},
            "approached only by nearly guessing: the method “Chosen columns” has a gap of 3.9",
        ),
        (
            {"all_columns": "unfair_accurate", "selection": "constant_confirmed"},
            "met only by nearly guessing: the method “Chosen columns” has a gap of 0.0 points",
        ),
        (
            {
                "all_columns": "unfair",
                "selection": "confirmed",
                "shrinkage": "unconfirmed_accurate",
            },
            "“Shrunk columns” has a gap of 4.0 points (likely 2.0 to 6.0) and an accuracy of 76.6%",
        ),
        (
            {"all_columns": "unfair_accurate", "free_shrinkage": "unconfirmed"},
            "Another model may meet the limit",
        ),
        (
            {"all_columns": "unfair_accurate", "free_shrinkage": "unfair"},
            "signs free” comes closer, with a gap of 12.0 points",
        ),
    ],
)
def test_notable_alternative_is_stated_with_its_metrics(config, situations, expected):
    screen, sentence = render_texts(make_situation_result(config, **situations))
    assert expected in screen
    assert expected in sentence
    assert "closest" not in screen


def test_model_with_lowest_unfairness_is_called_closest(config):
    result = make_situation_result(config, all_columns="unfair_accurate", selection="unfair")
    assert "The closest we came is a model on 1 of the 2 columns" in render_texts(result)[0]


def test_unconfirmed_model_with_similar_score_is_not_mentioned(config):
    result = make_situation_result(config, all_columns="unconfirmed", selection="confirmed")
    assert derive_answer(result).unconfirmed is None


@pytest.mark.parametrize(
    ("baseline", "expected"), [("confirmed", True), ("unfair_accurate", False)]
)
def test_removing_method_is_suggested_only_if_it_changes_the_model(config, baseline, expected):
    config = replace(config, method="selection")
    result = make_situation_result(config, all_columns=baseline, selection="unfair")
    assert ("Let the report choose" in render_texts(result)[0]) == expected


def test_each_model_is_described_by_its_least_fair_column(table):
    candidates = [
        make_candidate("all_columns", 0.8, sex=0.3, region=0.1),
        make_candidate("selection", 0.7, sex=0.01, region=0.12),
    ]
    screen, _ = render_texts(make_result(make_config(table, ["sex", "region"]), candidates))
    assert "Look first at the groups of “sex”" in screen
    assert "most uneven, by “region”, it predicts “1” for 42.0% of group" in screen


def test_baseline_is_described_by_column_that_determines_its_verdict(table):
    baseline = make_candidate("all_columns", 0.8, sex=0.02, region=0.01)
    baseline.evaluation.unfairness_by_column["region"] = Interval(0.01, 0, 0.09)
    screen, _ = render_texts(make_result(make_config(table, ["sex", "region"]), [baseline]))
    assert "too uncertain to judge (likely 0.0 to 9.0)" in screen


def test_rejection_by_small_group_is_explained(config):
    baseline = make_candidate("all_columns", 0.8, sex=0.01)
    evaluation = replace(baseline.evaluation, unfairness_low_with_small_groups=0.2)
    for text in render_texts(make_result(config, [replace(baseline, evaluation=evaluation)])):
        assert "The limit is not met." in text
        assert "a group too small to measure well" in text


def test_selection_rate_is_stated_with_achieved_rate(config):
    result = make_situation_result(replace(config, selection_rate=0.3), all_columns="confirmed")
    for text in render_texts(result):
        assert "predict “1” for 30% of people; this report’s model does so for 30.5%" in text


@pytest.mark.parametrize("severity", [Severity.INFO, Severity.WARNING, Severity.CRITICAL])
def test_only_critical_warning_must_be_settled(config, severity):
    data = replace(config.data, warnings=[Diagnostic("code", "A message.", severity=severity)])
    result = make_situation_result(replace(config, data=data), all_columns="confirmed")
    screen, _ = render_texts(result)
    assert ("First settle" in screen) == (severity is Severity.CRITICAL)
    assert ("A message." in screen) == (severity is Severity.CRITICAL)


def test_detected_entity_column_need_not_be_settled(table):
    patients = table.drop(columns="region").assign(patient=[f"P{index}" for index in table.index])
    visits = pd.concat([patients] * 3, ignore_index=True)
    visits["skill"] += np.random.default_rng(0).normal(size=len(visits))
    data = audit.prepare(visits, "repaid", ["sex"])
    assert data.people is not None
    screen, _ = render_texts(make_situation_result(ask(data), all_columns="confirmed"))
    assert "First settle" not in screen
