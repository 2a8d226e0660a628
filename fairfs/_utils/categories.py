"""Normalize categories, and match the categories of new rows to those of the training data.

Normalization has three stages, each of which includes the previous one: `clean_text` keeps the
letter case, `normalize_text` ignores it, and `normalize_category` also compares numbers by value.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

type Category = str | None  # None represents a missing value

DECIMAL_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def format_category(value: object) -> str:
    """Return `value` as a string. An integer gives the same string in a float column."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def clean_text(value: object) -> str:
    """Return `value` as a string in Unicode NFKC, with single spaces and no control characters."""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        text = re.sub("[\x00-\x1f\x7f\ufeff]", " ", text)
    return " ".join(text.split())


def normalize_text(value: object) -> str:
    """Return a key that ignores case and trailing periods, so that ``Male`` equals ``male.``."""
    return clean_text(value).casefold().rstrip(".")


def normalize_category(category: str) -> str | Decimal:
    """Return a key like `normalize_text`, for which ``01``, ``1`` and ``1.0`` are also equal."""
    text = normalize_text(category)
    return Decimal(text) if DECIMAL_NUMBER.fullmatch(text) else text


def factorize_categories(column: pd.Series) -> tuple[np.ndarray, list[Category]]:
    """Encode a column as indices into a list of categories, independently of its dtype.

    Parameters
    ----------
    column : Series
        The values to encode.

    Returns
    -------
    codes : ndarray of int
        The index of each row's category.
    categories : list of str or None
        The distinct values as strings, followed by None for missing values.
    """
    codes, values = pd.factorize(column)
    categories: list[Category] = [format_category(value) for value in values]
    return np.where(codes < 0, len(categories), codes), [*categories, None]


def count_categories(column: pd.Series) -> Counter[Category]:
    """Return the number of rows in each category of `column`."""
    codes, categories = factorize_categories(column)
    counts: Counter[Category] = Counter()
    for code, count in enumerate(np.bincount(codes).tolist()):
        counts[categories[code]] += count  # 1 and "1" have different codes, but are one category
    return counts


class KnownCategories:
    """The categories of a column in the training data.

    Parameters
    ----------
    categories : sequence of str
        The categories. Of several with the same normalized form, the first takes precedence.
    """

    def __init__(self, categories: Sequence[str]) -> None:
        self._category_set = set(categories)
        self._by_normalized_form = {
            normalize_category(category): category for category in reversed(categories)
        }

    def __contains__(self, category: Category) -> bool:
        return category in self._category_set

    def match_categories(self, categories: Iterable[Category]) -> list[Category]:
        """Replace each category by its equivalent in the training data, if there is one."""
        return [
            category
            if category is None or category in self
            else self._by_normalized_form.get(normalize_category(category), category)
            for category in categories
        ]
