"""Files and estimators match categories by the same rules."""

import pandas as pd
import pytest

from fairfs import audit
from fairfs.encoding import TableEncoder


@pytest.mark.parametrize(
    ("training_value", "new_value", "is_equivalent"),
    [
        ("Old Town", " OLD  town", True),
        ("Male", "male.", True),
        ("é", "e\N{COMBINING ACUTE ACCENT}", True),
        ("01", "1.0", True),
        ("1", "1.", True),
        ("-1", "\N{MINUS SIGN}01.0", True),
        ("-1", "1", False),
        ("10", "1", False),
        (str(10**30), str(10**30 + 1), False),
    ],
)
def test_encoder_and_load_like_match_the_same_categories(
    tmp_path, training_value, new_value, is_equivalent
):
    training = pd.DataFrame({"code": [training_value, "x", "z"] * 20})
    new = pd.DataFrame({"code": [new_value]})
    encoder = TableEncoder().fit(training)
    assert (encoder.transform(new) == encoder.transform(training.head(1))).all() == is_equivalent

    data = audit.prepare(training.assign(y=[0, 1] * 30, sex=list("ffmm") * 15), "y", ["sex"])
    new.assign(sex="f").to_csv(tmp_path / "new.csv", index=False)
    new_rows = audit.load_like(tmp_path / "new.csv", data.recipe, reading={"encoding": "utf-8"})
    assert (new_rows.X.code.item() == training_value) == is_equivalent
