from types import SimpleNamespace

import pandas as pd

from fairfs.replication.dataset_statistics import compare_base_rates


def test_base_rates_are_computed_per_sex():
    X = pd.DataFrame({"sex_Female": [0, 0, 1, 1, 1, 1]})
    table = compare_base_rates(SimpleNamespace(X=X, y=pd.Series([0, 1, 0, 1, 1, 1])))
    assert table["Ours"].to_dict() == {"Men": 50, "Women": 25}
