"""A function of a sensitive column is not a feature, but a proxy is."""

import numpy as np
import pandas as pd
import pytest

from fairfs import audit

RECODINGS = {
    "code": lambda table: table.race.map({"asian": 1, "black": 2, "white": 3}),
    "indicator": lambda table: table.race == "black",
    "checkbox": lambda table: np.where(table.race == "black", "x", None),
    "missing values": lambda table: table.race.str.upper().mask(table.index % 9 == 0),
    "mistyped cell": lambda table: table.race.mask(table.index == 0, "other"),
    "birth year": lambda table: 2020 - table.age,
    "other bins": lambda table: pd.cut(table.age, [0, 30, 55, 99], labels=list("zam")),
}


@pytest.mark.parametrize("recoding", RECODINGS)
def test_recoded_sensitive_column_is_excluded_unless_kept(table, recoding):
    table["race"] = np.resize(["asian", "black", "white"], len(table))
    table["extra"] = RECODINGS[recoding](table)
    arguments = (table, "y", ["race", "age"])
    data = audit.prepare(*arguments, cut={"age": 40})
    assert list(data.X) == list(table.columns.drop(["y", "extra"]))
    assert "'extra' was excluded because it recodes" in data.warnings[-1]
    assert "extra" in audit.prepare(*arguments, cut={"age": 40}, keep="extra").X


def test_proxies_and_rare_values_remain_features(table):
    table["proxy"] = (table.sex == "m") ^ (table.index % 20 == 0)
    table["pregnancies"] = (table.income % 4).where(table.sex == "f")
    table["experience"] = table.age - 18 - table.income % 3
    table["rare"] = table.index == table.age.idxmax()
    data = audit.prepare(table, "y", ["sex", "age"], cut={"age": 40})
    assert list(data.X) == list(table.columns.drop("y"))
