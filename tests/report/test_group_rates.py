"""The order in which a report lists groups."""

from fairfs.report.group_rates import sort_groups


def test_bins_are_sorted_by_value():
    groups = ["under -5", "-5 to under 9", "9 to under 100", "100 and over", "a", "B", "(missing)"]
    assert sort_groups(sorted(groups)) == groups
