"""Check the settings that `train`, `predict` and `churn` share."""

import math
from numbers import Real

from cubemine.cubes.arguments import whole
from cubemine.sql.errors import QueryError

SAMPLE_ROWS = 50_000
PAGE_ENDINGS = (".html", ".htm")


def amount(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise QueryError(f"{what} must be a number, zero or more, not {value!r}.")
    return float(value)


def checked_seed(seed: object) -> int:
    return whole("seed", seed, 0, 2**32 - 1)


def checked_reasons(reasons: object) -> int | None:
    return None if reasons is None else whole("reasons", reasons, 0, 10)
