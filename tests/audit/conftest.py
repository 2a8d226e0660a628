"""A clean table, and functions that save and load a table as CSV."""

import numpy as np
import pandas as pd
import pytest

from fairfs import audit


@pytest.fixture
def table():
    n_rows = 400
    rng = np.random.default_rng(0)
    skill = rng.normal(size=n_rows)
    return pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], n_rows),
            "age": rng.integers(18, 80, n_rows),
            "income": rng.choice(np.arange(9_000, 200_000), n_rows, replace=False),
            "bracket": rng.choice(["10-20", "20-30%", "1000-2000", "55<="], n_rows),
            "skill": skill,
            "y": np.where(skill + 3 * rng.normal(size=n_rows) > 0, "yes", "no"),
        }
    )


@pytest.fixture
def write_csv(tmp_path):
    def write_table(table, **options):
        table.to_csv(tmp_path / "table.csv", index=False, **options)
        return tmp_path / "table.csv"

    return write_table


@pytest.fixture
def load_csv(write_csv):
    def load_table(table, sensitive=("sex",), target="y", **options):
        return audit.load(write_csv(table), target, sensitive, **options)

    return load_table
