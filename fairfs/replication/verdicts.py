"""Reduce the checks of each claim to a verdict."""

import pandas as pd

from fairfs._utils.display_labels import join_names
from fairfs.replication.claim_statistics import ClaimStatistics, measure
from fairfs.replication.claims import CLAIMS
from fairfs.replication.scope import find_underpowered_datasets

NOT_TESTED = "not tested"


def _get_verdict(n_passed: int, n_checks: int) -> str:
    if n_checks == 0:
        return NOT_TESTED
    if n_passed == n_checks:
        return "holds"
    return "holds in part" if n_passed else "does not hold"


def judge(statistics: ClaimStatistics) -> pd.DataFrame:
    """Evaluate every claim of the paper.

    Parameters
    ----------
    statistics : ClaimStatistics
        The output of :func:`measure`.

    Returns
    -------
    DataFrame
        Indexed by claim number, with the columns:

        - ``found``: the measured values.
        - ``checks``: the number of checks that passed, such as "2 of 3".
        - ``verdict``: "holds", "holds in part", "does not hold" or "not tested".
    """
    records = {}
    for number, claim in CLAIMS.items():
        is_testable = claim.required_dataset in (None, *statistics.datasets)
        checks = list(claim.run_checks(statistics)) if is_testable else []
        n_passed = sum(check.passed for check in checks)
        records[number] = {
            "found": "; ".join(check.description for check in checks if check.description),
            "checks": f"{n_passed} of {len(checks)}",
            "verdict": _get_verdict(n_passed, len(checks)),
        }
    return pd.DataFrame(records).T.rename_axis("claim")


def describe_checks(statistics: ClaimStatistics, number: int) -> str:
    """State which checks of claim `number` pass and which fail. Some must pass and some fail."""
    checks = pd.DataFrame(CLAIMS[number].run_checks(statistics))
    phrases: dict[bool, list[str]] = {True: [], False: []}
    for criterion, criterion_checks in checks.groupby("criterion", sort=False):
        for passed, cases in criterion_checks.groupby("passed")["case"]:
            is_mixed = len(cases) < len(criterion_checks)
            phrases[passed].append(
                f"{criterion} for {join_names(cases)}" if is_mixed else criterion
            )
    return f"*Confirmed:* {'; '.join(phrases[True])}. *Not confirmed:* {'; '.join(phrases[False])}."


def compute_holm_verdicts(repeats: pd.DataFrame) -> pd.Series:
    """Return the verdict of each claim under Holm's correction.

    The verdict is "too few repeats" if the claim depends on an underpowered dataset.
    """
    verdicts = judge(measure(repeats, holm=True))["verdict"]
    underpowered_datasets = find_underpowered_datasets(repeats)
    for number, claim in CLAIMS.items():
        is_underpowered = any(
            claim.required_dataset in (None, dataset) for dataset in underpowered_datasets
        )
        if is_underpowered and verdicts[number] != NOT_TESTED:
            verdicts[number] = "too few repeats"
    return verdicts
