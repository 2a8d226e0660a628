import pytest
from sklearn.linear_model import Ridge

from fairfs.report.classifiers import resolve_classifier


def test_regressor_is_rejected_with_alternatives():
    with pytest.raises(ValueError, match="needs a classifier.*your_experiment"):
        resolve_classifier(Ridge())
