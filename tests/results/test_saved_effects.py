"""Feature effects are saved with the results of a sweep."""

import pandas as pd
from sklearn.naive_bayes import GaussianNB

from fairfs import explain_features, load_dataset, results


def test_feature_effects_round_trip(tmp_path):
    data = load_dataset("diabetes")
    effects = explain_features(GaussianNB(), data.X, data.y, sensitive_features=data.sensitive)
    rows = pd.DataFrame({"features": [("bmi",)]})
    options = {"parameters": {}, "run": {}}
    assert results.get_feature_effects(results.save_rows(rows, data, tmp_path, **options)) is None
    results.save_rows(rows, data, tmp_path, feature_effects=effects, **options)
    _, provenance = results.load_rows(tmp_path / "results", "diabetes")
    restored = results.get_feature_effects(provenance)
    pd.testing.assert_frame_equal(restored, effects)
    assert restored.attrs == effects.attrs
