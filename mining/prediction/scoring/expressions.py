"""Small pieces of a model's SQL."""

from collections.abc import Iterable, Sequence
from typing import Any

from cubemine.sql import literal


def picked(place: str, choices: Iterable[str]) -> str:
    return f"CASE {place} {' '.join(f'WHEN {at} THEN {sql}' for at, sql in enumerate(choices))} END"


def looked_up(place: str, values: Iterable[str | float | int]) -> str:
    return f"[{', '.join(map(literal, values))}][{place} + 1]"


def constant(value: Any) -> str:
    return literal(float(value))


def summed(terms: Sequence[str]) -> str:
    """By halves, since DuckDB limits how deep an expression may be."""
    half = len(terms) // 2
    return f"({summed(terms[:half])} + {summed(terms[half:])})" if half else terms[0]
