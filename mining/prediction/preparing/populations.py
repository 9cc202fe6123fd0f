"""Open the rows to learn from or to score, and read the columns that they carry."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager

from cubemine.mining.features import On, Population, open_population
from cubemine.mining.features.scaling.features import finite
from cubemine.sql.errors import QueryError

WORK = "Prediction"
_NUMBER_TYPES = ("INT", "DECIMAL", "DOUBLE", "FLOAT")


def opened(
    data: object,
    member: str | None,
    on: On,
    carry: Sequence[str],
    keep: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> AbstractContextManager[Population]:
    carry = list(dict.fromkeys(carry))
    return open_population(
        data, member, on, carry=carry, categories=True, keep=keep, ignore=ignore, not_on_spark=WORK
    )


def carried_type(population: Population, name: str) -> str:
    return population.engine.types(f"SELECT * FROM {population.rows}")[population.carried[name]]


def is_number_type(kind: str) -> bool:
    return kind != "INTERVAL" and any(word in kind for word in _NUMBER_TYPES) and not kind.startswith("ENUM")


def outcome(population: Population, name: str) -> str:
    """SQL for a carried target, which is NULL where it is not known."""
    column, kind = population.carried[name], carried_type(population, name)
    if kind.startswith(("DATE", "TIME", "INTERVAL", "STRUCT", "MAP", "BLOB")) or kind.endswith("]"):
        raise QueryError(f"{name} holds {kind}. A target must hold numbers or the names of classes.")
    if is_number_type(kind):
        return finite(f"CAST({column} AS DOUBLE)")
    return column if kind == "BOOLEAN" else f"nullif(CAST({column} AS VARCHAR), '')"
