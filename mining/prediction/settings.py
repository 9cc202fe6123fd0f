"""Check the settings that `train`, `predict` and `churn` share."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

from cubemine.sql.errors import QueryError

SAMPLE_ROWS = 50_000
Names = str | Sequence[str]


def whole(name: str, value: object, least: int, most: int = 2**31) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise QueryError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def names_in(given: Names | None) -> list[str]:
    if isinstance(given, str | int):
        return [str(given)]
    return [] if given is None else [str(name) for name in given]


def amount(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise QueryError(f"{what} must be a number, zero or more, not {value!r}.")
    return float(value)


def checked_seed(seed: object) -> int:
    return whole("seed", seed, 0, 2**32 - 1)


def checked_reasons(reasons: object) -> int | None:
    return None if reasons is None else whole("reasons", reasons, 0, 10)
