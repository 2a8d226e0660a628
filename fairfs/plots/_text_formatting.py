"""Format and escape the strings that plots and notebooks display."""

import re
import textwrap
from collections.abc import Mapping, Sequence

import pandas as pd

from fairfs._utils.display_labels import get_table_label, label
from fairfs.analysis import describe_task
from fairfs.results import Provenance

MAX_LABEL_LENGTH = 48  # characters
MAX_TITLE_LENGTH = 100  # characters per line, in a figure that is 10 inches wide


def escape_mathtext(text: object) -> str:
    """Escape dollar signs, so that Matplotlib does not parse `text` as mathtext."""
    return str(text).replace("$", r"\$")


def format_feature_names(features: Sequence[object]) -> str:
    """Join feature names into an escaped one-line label, truncated to `MAX_LABEL_LENGTH`."""
    joined_names = ", ".join(map(str, features))
    text = " ".join(joined_names.split())
    if len(text) > MAX_LABEL_LENGTH:
        count_suffix = f" ({len(features)} features)" if len(features) > 1 else ""
        text = text[: MAX_LABEL_LENGTH - 1] + "…" + count_suffix
    return escape_mathtext(text)


def markdown_text(text: object) -> str:
    """Escape a string, so that a notebook does not parse it as Markdown, HTML or LaTeX.

    Parameters
    ----------
    text : object
        The value to display, such as a column name. It is converted with ``str``.

    Returns
    -------
    str
        Markdown that renders as `text`.

    Examples
    --------
    >>> markdown_text("final_grade")
    'final&#95;grade'
    """
    escaped = re.sub(r"[\\`*_\[\]<>&~|]", lambda match: f"&#{ord(match[0])};", str(text))
    return escaped.replace("$", "<span>$</span>")


def caption(provenance: Provenance) -> str:
    """Format the dataset name, the sample size and the number of repeats of a sweep.

    Parameters
    ----------
    provenance : dict
        The provenance record of the sweep.

    Returns
    -------
    str
        The caption. It includes the sample size only if the dataset was subsampled.

    Examples
    --------
    >>> caption({"dataset": "adult", "parameters": {"repeats": 100}})
    'Adult, 100 repeats'
    """
    parameters = provenance["parameters"]
    sample = f", a sample of {parameters['sample']:,} rows" if parameters.get("sample") else ""
    repeats = f"{parameters['repeats']} repeat{'' if parameters['repeats'] == 1 else 's'}"
    return f"{label(provenance['dataset'])}{sample}, {repeats}"


def format_title(provenance: Provenance) -> str:
    """Format a figure title that names the dataset, the target and the sensitive features.

    Parameters
    ----------
    provenance : dict
        The provenance record of the sweep.

    Returns
    -------
    str
        The :func:`caption` and the task, on one line if they fit.
    """
    parts = [caption(provenance), describe_task(provenance)]
    if len(title := ". ".join(parts)) <= MAX_TITLE_LENGTH:
        return title
    return "\n".join(textwrap.fill(part, MAX_TITLE_LENGTH) for part in parts)


def format_leakage_warnings(*provenance: Provenance) -> str:
    """Format the warnings about target leakage that were saved with the results of sweeps.

    Parameters
    ----------
    *provenance : dict
        The provenance record of each sweep.

    Returns
    -------
    str
        One Markdown paragraph per warning, or an empty string. A user's table whose record has no
        result of the leakage check gets a paragraph that says so.
    """
    paragraphs = []
    for record in provenance:
        name = markdown_text(label(record["dataset"]))
        if "proxy_power" in record["data"] and "leakage_warnings" not in record["data"]:
            paragraphs.append(
                f"The results of {name} were saved without a check for target leakage. Run "
                "`your_experiment` again to include that check."
            )
        paragraphs += [
            f"**Warning: possible target leakage in {name}.** {markdown_text(warning)}"
            for warning in record["data"].get("leakage_warnings", [])
        ]
    return "\n\n".join(paragraphs)


def label_table(table: pd.DataFrame, labels: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Replace the identifiers in the index and the columns of a table with display labels.

    Parameters
    ----------
    table : DataFrame
        The table.
    labels : mapping of str to str, optional
        Labels by identifier, which override the default labels.

    Returns
    -------
    DataFrame
        A copy of `table` with the same values.

    Examples
    --------
    >>> import pandas as pd
    >>> label_table(pd.DataFrame({"score": [0.7]}, index=["GaussianNB"]))
                 Balanced accuracy
    Naive Bayes                0.7
    """

    def format_key(key: object) -> object:
        if isinstance(key, float):
            return f"{key:g}"
        return get_table_label(key, labels) if isinstance(key, str) else key

    labeled = table.rename(index=format_key, columns=format_key)
    return labeled.rename_axis(index=format_key, columns=format_key)
