import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from fairfs import load_dataset
from fairfs.downloads import fetch

needs_uci_data = pytest.mark.needs_data


@pytest.mark.parametrize(
    ("name", "shape", "positive_rate", "sensitive", "sensitive_index"),
    [
        ("simulated", (1000, 3), 0.668, "group", 0),
        ("diabetes", (442, 10), 0.5, "sex", 1),
        pytest.param("adult", (48_842, 22), 0.7607, "sex_Female", 20, marks=needs_uci_data),
        pytest.param("student_math", (395, 43), 0.410, "rural", 23, marks=needs_uci_data),
        pytest.param("student_portuguese", (649, 43), 0.425, "rural", 23, marks=needs_uci_data),
        pytest.param("student_academics", (131, 20), 0.382, "rural", 2, marks=needs_uci_data),
    ],
)
def test_dataset_matches_published_shape(name, shape, positive_rate, sensitive, sensitive_index):
    data = load_dataset(name)
    assert data.X.shape == shape
    assert data.y.mean() == pytest.approx(positive_rate, abs=5e-4)
    assert data.X.columns[sensitive_index] == sensitive
    pd.testing.assert_series_equal(data.sensitive, data.X[sensitive])
    assert data.sensitive.nunique() == 2
    assert np.isfinite(data.X.to_numpy(float)).all()


@needs_uci_data
def test_adult_matches_published_income_rates():
    data = load_dataset("adult")
    assert (1 - data.y).groupby(data.sensitive).mean().round(4).tolist() == [0.3038, 0.1093]


@needs_uci_data
def test_academics_matches_scipy_arff_reader():
    raw, _ = arff.loadarff(fetch("Sapfile1.arff"))
    data = load_dataset("student_academics")
    assert data.y.tolist() == [grade in (b"Vg", b"Best") for grade in raw["esp"]]
    assert data.sensitive.tolist() == [area == b"V" for area in raw["ls"]]
    assert data.X["attendance"].tolist() == [
        {b"Poor": 0, b"Average": 1, b"Good": 2}[attendance] for attendance in raw["atd"]
    ]


@pytest.mark.parametrize("seed", range(5))
def test_simulated_features_have_published_flip_rates(seed):
    data = load_dataset("simulated", seed=seed)
    value = np.array([int(x) for x in np.random.RandomState(10).normal(10, 5, 1000)])
    value = np.round((value - value.min()) / (value.max() - value.min()), 1)
    assert data.y.tolist() == (value >= 0.5).tolist()
    flips = data.X[["fair_feature", "unfair_feature"]].ne(value, axis=0)
    for column in flips:
        np.testing.assert_allclose(data.X[column][flips[column]], 1 - value[flips[column]])
    detectable_flips = flips[value != 0.5]  # flipping 0.5 does not change it
    assert detectable_flips["fair_feature"].mean() == pytest.approx(0.3, abs=0.03)
    assert detectable_flips["unfair_feature"].groupby(
        data.sensitive
    ).mean().tolist() == pytest.approx([0.45, 0.15], abs=0.04)
    assert data.X.equals(load_dataset("simulated", seed=seed).X)
    assert not data.X.equals(load_dataset("simulated", seed=seed + 1).X)


def test_sample_keeps_features_target_and_sensitive_aligned():
    data = load_dataset("diabetes")
    sample = data.sample(50, seed=1)
    assert len(sample.X.join(sample.y).merge(data.X.join(data.y))) == 50
    assert sample.sensitive.equals(sample.X["sex"])


def test_unknown_dataset_error_lists_valid_names():
    with pytest.raises(ValueError, match="'adlut'.*adult"):
        load_dataset("adlut")


def test_numeric_target_is_aligned_with_binary_target_after_sampling():
    data = load_dataset("diabetes")
    sample = data.sample(50)
    assert (sample.numeric_target > data.numeric_target.median()).tolist() == sample.y.tolist()
