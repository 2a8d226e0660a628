import pytest

from fairfs.replication import judge, measure
from fairfs.replication.verdicts import compute_holm_verdicts, describe_checks
from tests.replication.synthetic_repeats import make_repeats

UNFAIRNESS_DECREASES = "unfairness = 0.3 - 0.05 * w"
SCORE_DECREASES = "score = 0.7 - 0.02 * w"
# Each case is a claim, a dataset, formulas that pass all checks, and formulas that fail all checks.
CASES = [
    (1, "student_math", "unfairness = 0.216 - 0.058 * tree - (0.023 - 0.014 * tree) * w", ""),
    (2, "adult", UNFAIRNESS_DECREASES, "unfairness = 0.1 + 0.05 * w"),
    (3, "adult", "unfairness = 0.183 - 0.085 * w; score = 0.759 - 0.043 * w", ""),
    (4, "adult", "unfairness = 0.1 * w", "unfairness = 0.04 * w"),
    (5, "student_academics", "unfairness = 0.3 - 0.05 * w * (1 - accuracy)", UNFAIRNESS_DECREASES),
    # Common and independent noise in the ratio 0.65 to 1 gives r = 0.545. The series with
    # statistical parity, which are one sixth of all series, get r = 0.
    (
        6,
        "adult",
        "score = 0.6 + 0.65 * noise * (1 - parity)",
        "score = 0.6 - noise + 2 * noise * parity * 9",
    ),
    (
        7,
        "simulated",
        "unfairness = 0.3 + 0.1 * (treatment - parity); score = 1 - unfairness",
        "unfairness = 0.3 - 0.1 * (treatment - parity); score = 1 - unfairness",
    ),
    (
        7,
        "student_academics",
        "unfairness = 0.3 + 0.1 * (treatment - accuracy); score = 1 - unfairness",
        "unfairness = 0.3 + 0.1 * (treatment - accuracy); score = unfairness",
    ),
    (8, "adult", "", SCORE_DECREASES),
    (9, "simulated", "sensitive_chosen = 1 - 0.2 * w", "sensitive_chosen = 0.2 * w"),
    (10, "simulated", "unfair_chosen = 1 - 0.2 * w", "unfair_chosen = 0.2 * w"),
    (11, "simulated", "unfair_chosen = 1 - 0.2 * w * tree", "unfair_chosen = 1 - 0.2 * w"),
    (
        12,
        "adult",
        "unfairness = 0.1 + tree * (0.4 - 0.05 * w)",
        "unfairness = 0.5 - tree * (0.2 + 0.05 * w)",
    ),
    (13, "simulated", UNFAIRNESS_DECREASES, f"{UNFAIRNESS_DECREASES}; {SCORE_DECREASES}"),
    (
        14,
        "simulated",
        "unfairness = 0.3 - 0.05 * w * tree",
        f"{UNFAIRNESS_DECREASES}; {SCORE_DECREASES}",
    ),
    (15, "simulated", "sensitive_chosen = 0.2 * (w > 1)", "sensitive_chosen = 0.2 * w"),
    (16, "simulated", "sensitive_chosen = 1 - 0.2 * w * tree", ""),
]


def compute_verdicts(dataset, formulas):
    return judge(measure(make_repeats(dataset, formulas)))["verdict"]


@pytest.mark.parametrize(("claim", "dataset", "passing_formulas", "failing_formulas"), CASES)
def test_every_check_can_pass_and_fail(claim, dataset, passing_formulas, failing_formulas):
    assert compute_verdicts(dataset, passing_formulas)[claim] == "holds"
    assert compute_verdicts(dataset, failing_formulas)[claim] == "does not hold"


def test_verdicts_for_partial_pass_and_missing_dataset():
    verdicts = compute_verdicts("adult", "unfairness = 0.1 + 0.1 * tree")
    assert verdicts[4] == "holds in part"
    assert set(verdicts[[1, 5, 7, 9, 10, 11, 13, 14, 15, 16]]) == {"not tested"}


def test_partial_verdict_names_passed_and_failed_cases():
    statistics = measure(make_repeats("adult", "unfairness = 0.1 + 0.1 * tree"))
    assert describe_checks(statistics, 4) == (
        "*Confirmed:* this range for naive Bayes and logistic regression. "
        "*Not confirmed:* this range for decision tree."
    )


def test_holm_verdicts_require_enough_repeats():
    repeats = make_repeats("simulated", "unfair_chosen = 1 - w / 5")
    assert compute_holm_verdicts(repeats)[[10, 11]].tolist() == ["holds", "does not hold"]
    underpowered = compute_holm_verdicts(repeats[repeats["repeat"] < 5])
    assert underpowered[[1, 2, 10, 11]].tolist() == ["not tested"] + ["too few repeats"] * 3
