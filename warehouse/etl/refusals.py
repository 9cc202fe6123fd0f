"""Refusals that name the lines at fault."""

from cubemine.sql import Engine, quote
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.ledger import Ledger
from cubemine.warehouse.etl.staging import PROBLEM
from cubemine.warehouse.star import FILE, LINE

_LINES_SHOWN = 10


def refuse_bad_rows(
    engine: Engine,
    ledger: Ledger,
    rows: str,
    allowed: int = 0,
    remedy: str = "Correct the file and load again.",
) -> None:
    """Refuse if more of `rows` have a problem than are allowed."""
    bad = f"FROM {rows} WHERE {PROBLEM} IS NOT NULL"
    count = engine.value(f"SELECT count(*) {bad}")
    if count <= allowed:
        return
    first = engine.rows(f"SELECT {FILE}, {LINE}, {PROBLEM} {bad} ORDER BY 1, 2 LIMIT {_LINES_SHOWN}")
    lines = [f"{ledger.numbered(file).name}, line {line}, {reason}." for file, line, reason in first]
    if count > len(lines):
        lines.append(f"... and {count - len(lines):,} more: {count:,} bad rows in all.")
    if allowed:
        lines.append(f"That is {count:,} bad rows, and `allow_bad_rows` allows {allowed:,}.")
    raise LoadError("\n".join([*lines, f"Nothing was loaded. {remedy}"]))


def refuse_repeats(engine: Engine, ledger: Ledger, rows: str, stored: str, column: str) -> None:
    """The `unique` check. Which of two rows is wrong cannot be told, so neither is set aside."""
    value, place = quote(stored), f"({FILE}, {LINE})"
    repeated = (
        f"SELECT {value}, min({place}), max({place}) FROM {rows} WHERE {value} IS NOT NULL "
        "GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 LIMIT 1"
    )
    for text, *places in engine.rows(repeated):
        first, last = (f"{ledger.numbered(file).name}, line {line}" for file, line in places)
        raise LoadError(
            f"{last}, column {column!r}: {str(text)!r} is also in {first} (check unique). "
            "Nothing was loaded. Correct one of the rows and load again."
        )
