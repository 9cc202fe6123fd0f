"""Refusals that name the lines at fault."""

from itertools import groupby

from cubemine.sql import Engine, quote
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.star import FILE, LINE

_LINES_SHOWN = 5
_FILES_SHOWN = 6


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
    ranked = (
        f"SELECT {FILE}, {LINE}, {PROBLEM}, count(*) OVER (PARTITION BY {FILE}) {bad} "
        f"QUALIFY row_number() OVER (PARTITION BY {FILE} ORDER BY {LINE}) <= {_LINES_SHOWN} "
        f"AND dense_rank() OVER (ORDER BY {FILE}) <= {_FILES_SHOWN} ORDER BY 1, 2"
    )
    lines = []
    for (file, in_file), shown in groupby(engine.rows(ranked), key=lambda row: (row[0], row[3])):
        name = ledger.numbered(file).name
        lines += [f"{name}, line {line}, {reason}." for _, line, reason, _ in shown]
        if in_file > _LINES_SHOWN:
            lines.append(f"... and {in_file - _LINES_SHOWN:,} more: {in_file:,} bad rows in {name}.")
    if count > 1:
        lines.append(f"There are {count:,} bad rows in all.")
    if allowed:
        lines.append(f"`allow_bad_rows` allows {allowed:,}.")
    raise LoadError("\n".join([*lines, f"Nothing was loaded. {remedy}"]))


def refuse_unreadable(engine: Engine, ledger: Ledger, files: list[StoredFile]) -> None:
    """Name the broken lines of all these files at once, so that one round of corrections is enough."""
    queries = [
        f"SELECT {FILE}, {LINE}, {PROBLEM} FROM "
        + ledger.rows(name, [file for file in files if file.input == name])
        for name in dict.fromkeys(file.input for file in files)
    ]
    if queries:
        refuse_bad_rows(engine, ledger, f"({' UNION ALL '.join(queries)})")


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
