"""Reading a CSV file leaves the state of the csv module unchanged."""

import csv

from fairfs import audit
from tests.helpers import fail_on_fairfs_warning
from tests.samples import make_proxy_dataset


@fail_on_fairfs_warning
def test_reading_csv_keeps_field_size_limit(tmp_path):
    X, y, sensitive = make_proxy_dataset()
    X.assign(y=y, group=sensitive).to_csv(tmp_path / "table.csv", index=False)
    previous_limit = csv.field_size_limit(200_000)
    audit.load(tmp_path / "table.csv", target="y", sensitive=["group"])
    assert csv.field_size_limit(previous_limit) == 200_000
