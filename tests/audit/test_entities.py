"""An entity column is detected from its values, not from its name."""

import numpy as np
import pandas as pd
import pytest

from fairfs import audit
from fairfs._utils.diagnostics import Severity


def make_visits(n_entities=200, rows_per_entity=8):
    rng = np.random.default_rng(0)
    entity_ids = np.repeat(np.arange(n_entities), rows_per_entity)
    return pd.DataFrame(
        {
            "k": rng.permutation(n_entities)[entity_ids],
            "height": rng.integers(150, 200, n_entities)[entity_ids],
            "pulse": rng.integers(50, 110, len(entity_ids)),
            "sex": rng.choice(["f", "m"], n_entities)[entity_ids],
            "ill": rng.integers(0, 2, len(entity_ids)),
        }
    )


@pytest.mark.parametrize("drop", [[], ["k"]])
def test_entity_column_is_detected_even_if_dropped(drop):
    table = make_visits()
    data = audit.prepare(table, "ill", ["sex"], drop=drop)
    assert list(pd.factorize(data.people)[0]) == list(pd.factorize(table.k)[0])
    assert list(data.X) == ["height", "pulse", "sex"]
    (warning,) = [warning for warning in data.warnings if "same 'k'" in warning]
    assert (warning.code, warning.severity) == ("detected_entity_column", Severity.INFO)
    assert not warning.hints


def test_entity_column_is_not_a_feature_unless_kept():
    table = make_visits()
    table["k"] = table.k**3  # these values do not look like serial numbers
    assert "k" not in audit.prepare(table, "ill", "sex").X
    assert "k" in audit.prepare(table, "ill", "sex", keep="k").X


def test_independently_repeated_values_are_not_entities():
    table = make_visits().apply(np.random.default_rng(1).permutation)
    assert audit.prepare(table, "ill", ["sex"]).people is None


def test_group_with_few_entities_and_many_rows_is_not_disclosed():
    table = make_visits(rows_per_entity=20)
    table.loc[table.k < 9, "sex"] = "x"
    data = audit.prepare(table, "ill", ["sex"], group="k")
    assert set(data.sensitive.sex) == {"f", "m", "(small group 1)"}
