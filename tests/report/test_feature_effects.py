"""The effect of each column on the recommended model's classifier."""

import pytest

from fairfs import audit
from fairfs.report import feature_effects
from fairfs.report.advice import Advice
from fairfs.report.page import Page, Section
from fairfs.report.question import ask
from tests.report.samples import fit_report
from tests.test_comparison import make_table


def fit_method(method):
    X, y, group = make_table()
    data = audit.prepare(X.assign(outcome=y, sex=group), "outcome", ["sex"], keep=list(X))
    return fit_report(ask(data, method=method), methods=[method])


@pytest.mark.parametrize("method", ["selection", "shrinkage"])
def test_effects_identify_signal_and_proxy_on_a_subsample(method, monkeypatch):
    monkeypatch.setattr(feature_effects, "MAX_EFFECT_ROWS", 600)
    result = fit_method(method)
    table = result.feature_effects.table
    assert list(table.index[table["selected"]]) == result.recommended.model.used_features
    assert table["score_change"].idxmax() == "signal"
    assert table["unfairness_change"].idxmax() == "proxy"
    assert result.feature_effects.n_rows == pytest.approx(600, abs=60)
    html = Page(result, Advice({})).render_html()
    assert html.count("<img") == 2
    assert f"a random sample of {result.feature_effects.n_rows} rows" in Section(html).text
    assert ("before shrinking" in Section(html).text) == (method == "shrinkage")


def test_page_explains_omitted_effects_of_a_wide_table(monkeypatch):
    monkeypatch.setattr(feature_effects, "MAX_EFFECT_FEATURES", 1)
    html = Page(fit_method("selection"), Advice({})).render_html()
    assert html.count("<img") == 1
    assert "effect is not charted" in html
