"""A decided spelling, and the SQL that reads text by it."""

from dataclasses import dataclass
from typing import Literal

from cubemine.sql import literal

Kind = Literal["number", "date", "text"]

PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)"


@dataclass(frozen=True)
class Spelling:
    """How one file spells one column. It is stored in the warehouse as JSON."""

    kind: Kind
    pattern: str = ""
    digits: int = 0
    """For numbers, the most digits before the decimal mark."""
    scale: int = 0
    """For numbers, the most digits after it."""


def as_id(text: str) -> str:
    """SQL for a key or a member: `18287.0` and `18287` are one id, while `012` and `12` are two."""
    stripped = rf"regexp_replace({text}, '^(-?\d+)\.0+$', '\1')"
    return f"CASE WHEN contains({text}, '.0') THEN {stripped} ELSE {text} END"


def reading(spelling: Spelling, text: str, sql_type: str, time_zone: str | None) -> str:
    """SQL that reads `text` as `sql_type`, which for dates is TIMESTAMP, in local time.

    It gives null for text that does not fit the spelling, and never fails.
    """
    if spelling.kind == "number":
        return (
            f"CASE WHEN regexp_full_match({text}, '{PLAIN_NUMBER}') THEN TRY_CAST({text} AS {sql_type}) END"
        )
    if spelling.pattern == "iso":
        return f"TRY_CAST({text} AS TIMESTAMP)"
    patterns = ", ".join(literal(spelling.pattern + clock) for clock in ("", " %H:%M", " %H:%M:%S"))
    return f"try_strptime({text}, [{patterns}])"
