from fairfs import plots
from fairfs.plots._style import METRIC_STYLES, STYLED_METRICS, assign_metric_styles


def test_new_metric_gets_unique_style_without_changing_other_styles():
    styles = assign_metric_styles([*STYLED_METRICS, "new"])
    assert styles.pop("new") not in styles.values()
    assert styles == METRIC_STYLES
    assert styles["total_average_equality"] == {"color": "black", "marker": "P"}
    assert styles["equalized_odds"] == {"color": plots.SKY, "marker": "X"}
