"""The results that the authors of the paper published."""

from collections.abc import Sequence

import pandas as pd

from fairfs.downloads import fetch

PUBLISHED = {
    "simulated": "fairfs_results_simulated_data.csv",
    "adult": "fairfs_results_uci_adult.csv",
    "student_math": "fairfs_results_uci_student_performance_math.csv",
    "student_academics": "fairfs_results_uci_student_academics.csv",
}
COLUMN_NAMES = {
    "auc": "score",
    "protected_column_selected_prop": "sensitive_chosen",
    "fair_feature_selected_prop": "fair_chosen",
    "unfair_feature_selected_prop": "unfair_chosen",
}


def load_published(
    datasets: Sequence[str] = tuple(PUBLISHED), *, download: bool = True
) -> pd.DataFrame:
    """Load the results that Belitz, Jiang and Bosch published under the MIT licence.

    Parameters
    ----------
    datasets : sequence of str, default=all four datasets
        Keys of ``PUBLISHED``.
    download : bool, default=True
        Whether to download files that are not available locally.

    Returns
    -------
    DataFrame
        One row per experiment and repeat, with the column names of :func:`per_repeat`.

    Raises
    ------
    MissingDataError
        If a file is not available locally and is not downloaded.
    """
    frames = [
        pd.read_csv(fetch(PUBLISHED[name], download=download)).assign(dataset=name)
        for name in datasets
    ]
    repeats = pd.concat(frames, ignore_index=True).rename(columns=COLUMN_NAMES)
    repeats["unfairness_metric"] = repeats["unfairness_metric"].replace(
        "all_equality", "total_average_equality"
    )
    repeats["repeat"] = repeats.pop("iteration") - 1
    return repeats.astype({"unfairness_weight": float})
