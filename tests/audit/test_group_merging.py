"""The values that name one group are merged, and different codes are not."""

import numpy as np
import pytest

from fairfs import audit


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("Male Female M f", "Male Female Male Female"),
        ("Male Man M X", "Male Man Male X"),
        ("Homme Femme H F.", "Homme Femme Homme Femme"),
        ("Male Male male Female", "Male Male Male Female"),
        ("A B AB O", "A B AB O"),
    ],
)
def test_groups_are_merged_in_training_and_new_rows(table, write_csv, values, expected):
    table["sex"] = np.resize(values.split(), len(table))
    data = audit.prepare(table, "y", "sex")
    new_rows = audit.load_like(write_csv(table.head(4)), data.recipe)
    for groups in (data.sensitive.sex, data.X.sex, new_rows.sensitive.sex, new_rows.X.sex):
        assert groups.head(4).tolist() == expected.split()
    assert len(data.warnings) == (values != expected)


@pytest.mark.parametrize("values", ["A B O Other", "W White Welsh Black"])
def test_ambiguous_initial_is_reported_unless_categorical(table, load_csv, values):
    table["sex"] = np.resize(values.split(), len(table))
    data = load_csv(table)
    assert data.sensitive.sex.tolist() == table.sex.tolist()
    assert [warning.code for warning in data.warnings] == ["ambiguous_initial"]
    assert load_csv(table, categorical="sex").warnings == []
