"""Validate a single parameter, and return it in a normalized form."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np
from sklearn.utils import check_random_state

from fairfs._utils.types import Seed


def validate_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of: {', '.join(choices)}.")
    return value


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool)


def validate_number(name: str, value: object, *, minimum: float = 0) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and minimum <= float(value) < np.inf:
        return float(value)
    bound = f" of at least {minimum}" if minimum > -np.inf else ""
    raise ValueError(f"{name} is {value!r}, but must be a finite number{bound}.")


def validate_count(name: str, value: object, *, minimum: int) -> int:
    if not is_integer(value) or value < minimum:
        raise ValueError(f"{name} is {value!r}, but must be an integer of at least {minimum}.")
    return int(value)


def validate_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}, but must be True or False.")
    return bool(value)


def validate_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not (is_integer(n_jobs) and n_jobs != 0):
        raise ValueError(
            f"n_jobs is {n_jobs!r}, but must be a number of workers, or -1 for all cores."
        )


def resolve_seed(random_state: Seed) -> int:
    """Return `random_state` as an integer, so that every use of it gives the same result."""
    if is_integer(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
