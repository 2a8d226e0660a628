"""How often each feature, or each type of feature, is selected."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairfs.results import Provenance

MIN_FOLDS = 10  # for a selection rate
N_PROXIES = 3
SIMULATED_INDICATORS = {
    "group": "sensitive_chosen",
    "fair_feature": "fair_chosen",
    "unfair_feature": "unfair_chosen",
}


def features_chosen(results: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Convert the selected subsets to an indicator matrix.

    Parameters
    ----------
    results : DataFrame
        Sweep results, with a ``features`` column.
    features : sequence of str
        The feature names.

    Returns
    -------
    DataFrame
        One column per feature, which is 1.0 in the folds that selected the feature and 0.0 in the
        other folds.

    Examples
    --------
    >>> import pandas as pd
    >>> results = pd.DataFrame({"features": [("age",), ("age", "sex")]})
    >>> features_chosen(results, ["age", "sex"])
       age  sex
    0  1.0  0.0
    1  1.0  1.0
    """
    subset_codes, subsets = pd.factorize(results["features"].map(frozenset))
    indicators = {name: [name in subset for subset in subsets] for name in features}
    return pd.DataFrame(indicators, dtype=float).take(subset_codes).set_axis(results.index)


def mark_chosen(results: pd.DataFrame) -> pd.DataFrame:
    """Add a selection indicator for each feature of the Simulated dataset.

    Parameters
    ----------
    results : DataFrame
        Sweep results, with a ``features`` column.

    Returns
    -------
    DataFrame
        A copy of `results` with the boolean columns ``sensitive_chosen``, ``fair_chosen`` and
        ``unfair_chosen``.
    """
    indicators = features_chosen(results, list(SIMULATED_INDICATORS)).astype(bool)
    return results.assign(**indicators.rename(columns=SIMULATED_INDICATORS))


def _compute_nonconstant_indicators(results: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Return `features_chosen` with NaN for constant classifiers, whose subsets are arbitrary."""
    indicators = features_chosen(results, features)
    indicators.loc[results["constant"]] = np.nan
    return indicators


def selection_rates(
    results: pd.DataFrame, features: Sequence[str], by: Sequence[str]
) -> pd.DataFrame:
    """Compute the fraction of folds that selected each feature, excluding constant classifiers.

    Parameters
    ----------
    results : DataFrame
        Sweep results, with the columns ``features`` and ``constant``.
    features : sequence of str
        The feature names.
    by : sequence of str
        The columns to group by.

    Returns
    -------
    DataFrame
        Indexed by `by`, with one column per feature. The rates of a group are NaN if the folds
        that remain are fewer than 10 and also fewer than half of the group's folds.
    """
    indicators = _compute_nonconstant_indicators(results, features)
    grouped = indicators.groupby([results[key] for key in by], sort=False)
    min_folds = np.minimum(MIN_FOLDS, grouped.size() / 2)
    return grouped.mean().where(grouped.count().ge(min_folds, axis=0))


def proxies(provenance: Provenance) -> pd.Series:
    """Rank the features by their association with the sensitive features.

    Parameters
    ----------
    provenance : dict
        The provenance record of a dataset.

    Returns
    -------
    Series
        Indexed by feature, strongest association first. The name of the Series describes the
        statistic: a correlation for a built-in dataset, and a ROC AUC for any other dataset.
    """
    data_record = provenance["data"]
    if "proxy_power" in data_record:
        roc_auc = pd.DataFrame(data_record["proxy_power"]).max(axis=1)
        return roc_auc.sort_values(ascending=False).rename(
            "ROC AUC for predicting a sensitive feature"
        )
    correlation = pd.Series(
        data_record["correlation_with_sensitive"], name="correlation with the sensitive feature"
    )
    return correlation.sort_values(key=abs, ascending=False)


def feature_kinds(provenance: Provenance) -> dict[str, pd.Index]:
    """Partition the features into sensitive features, the three strongest proxies, and the rest.

    Parameters
    ----------
    provenance : dict
        The provenance record of a dataset.

    Returns
    -------
    dict of str to Index
        The feature names under the keys "sensitive", "proxies" and "the rest". A key without
        features is omitted.
    """
    data_record = provenance["data"]
    ranked_features = proxies(provenance).index
    sensitive_names = list(data_record.get("proxy_power", [data_record["sensitive"]]))
    is_sensitive = ranked_features.isin(sensitive_names)
    other_features = ranked_features[~is_sensitive]
    features_by_type = {
        "sensitive": ranked_features[is_sensitive],
        "proxies": other_features[:N_PROXIES],
        "the rest": other_features[N_PROXIES:],
    }
    return {name: features for name, features in features_by_type.items() if len(features)}


def mark_kinds(results: pd.DataFrame, provenance: Provenance) -> pd.DataFrame:
    """Add the fraction of each type of feature that each fold selected.

    Parameters
    ----------
    results : DataFrame
        The sweep results of one dataset.
    provenance : dict
        The provenance record of the dataset.

    Returns
    -------
    DataFrame
        A copy of `results` with one column per key of :func:`feature_kinds`. The new columns are
        NaN for constant classifiers.
    """
    indicators = _compute_nonconstant_indicators(results, provenance["data"]["columns"])
    fractions = {
        feature_type: indicators[features].mean(axis=1)
        for feature_type, features in feature_kinds(provenance).items()
    }
    return results.assign(**fractions)
