"""Convert a report's result to the contents of ``summary.json`` and ``frontier.csv``."""

import json
from collections.abc import Sequence
from importlib.metadata import version

import pandas as pd

from fairfs import results
from fairfs._utils.pareto import find_pareto_front
from fairfs.report.findings import ReportResult
from fairfs.report.model_evaluation import Interval
from fairfs.report.study import Candidate

FORMAT_VERSION = 1
UNCONSTRAINED_TARGET = 1.0  # the baseline's "aim" in summary.json; no unfairness exceeds it


def get_report_versions(result: ReportResult) -> dict[str, str]:
    """Return the versions of Python and of the libraries that computed `result`."""
    versions = results.versions()
    if result.uses_fairlearn:
        versions["fairlearn"] = version("fairlearn")
    python_version = versions.pop("python")
    return {"Python": python_version} | versions  # the report's stored formats capitalize this key


def make_score_table(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """Tabulate each candidate's balanced accuracy and unfairness, with their 95% intervals.

    Parameters
    ----------
    candidates : sequence of Candidate
        The candidates.

    Returns
    -------
    DataFrame
        The index is the methods' titles. The columns are ``score`` and ``unfairness``, each also
        with the suffixes ``_low`` and ``_high``.
    """
    titles = [candidate.title for candidate in candidates]
    return pd.DataFrame(map(_flatten_metrics, candidates), index=titles)


def make_frontier_table(result: ReportResult) -> pd.DataFrame:
    """Build the table that ``frontier.csv`` stores.

    Parameters
    ----------
    result : ReportResult
        The result of a report.

    Returns
    -------
    DataFrame
        One row for each candidate. ``on_frontier`` is true if no other candidate dominates it in
        score and unfairness.
    """
    table = pd.DataFrame(
        {
            "method": candidate.title,
            "aim": candidate.unfairness_target,
            "features": json.dumps(candidate.model.used_features, ensure_ascii=False),
            **_flatten_metrics(candidate),
            "near_constant": candidate.evaluation.is_nearly_constant,
            "needs_sensitive": result.requires_sensitive_features(candidate),
        }
        for candidate in result.candidates
    )
    # Two methods often give the same model, so candidates are matched with the front by value.
    points = pd.MultiIndex.from_frame(table[["score", "unfairness"]])
    front = points[find_pareto_front(table.score, table.unfairness)]
    return table.assign(on_frontier=points.isin(front))


def summarize_result(
    result: ReportResult, *, sentence: str, warnings: list[str]
) -> dict[str, object]:
    """Build the object that ``summary.json`` stores.

    Parameters
    ----------
    result : ReportResult
        The result of a report.
    sentence : str
        The verdict in prose.
    warnings : list of str
        The formatted warnings.

    Returns
    -------
    dict
        The summary. Its metrics describe the recommended model.
    """
    config = result.config
    data = config.data
    recommended = result.recommended
    evaluation = recommended.evaluation
    target = recommended.unfairness_target
    return {
        "format": FORMAT_VERSION,
        "verdict": result.verdict,
        "sentence": sentence,
        "rows": len(data.y),
        "rows_read": data.rows_read,
        "rows_needed": result.required_row_count,
        "method": recommended.method,
        "features": recommended.model.used_features,
        "shares": recommended.model.retained_fractions,
        "reversed": recommended.model.reversed_features,
        **_flatten_metrics(recommended),
        "gaps": {
            column: _flatten_interval("unfairness", interval)
            for column, interval in evaluation.unfairness_by_column.items()
        },
        "compared": config.compared_groups,
        "not_judged": config.excluded_groups,
        "chance": result.null_unfairness.median,
        "chance_high": result.null_unfairness.high,
        "constant_score": 1 / len(config.classes),
        "near_constant": evaluation.is_nearly_constant,
        "surely_near_constant": evaluation.is_confirmed_nearly_constant,
        "baseline": _flatten_metrics(result.baseline),
        "warnings": warnings,
        "target": data.y.name,
        "positive": data.positive,
        "sensitive": list(data.sensitive),
        "metric": config.metric.name,
        "max_unfairness": config.max_unfairness,
        "selection_rate": config.selection_rate,
        "aim": UNCONSTRAINED_TARGET if target is None else target,
        "model": config.model_name,
        "folds": result.n_folds,
        "folds_choosing": result.fold_counts_by_feature,
        "proxies": result.proxies,
        "better_alternatives": [candidate.title for candidate in result.better_candidates],
        "seed": config.seed,
        "versions": get_report_versions(result),
    }


def _flatten_interval(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _flatten_metrics(candidate: Candidate) -> dict[str, float]:
    score = _flatten_interval("score", candidate.evaluation.score)
    return score | _flatten_interval("unfairness", candidate.evaluation.unfairness)
