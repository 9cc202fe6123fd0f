"""A database table as versions of files.

With a watermark, each day of it (or each stretch of its numbers) is one file. A load reads only the last
few stretches, and each that has changed replaces its earlier rows, so no row is missed or counted twice.
"""

import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cubemine.sql import Engine, listed, literal, quote
from cubemine.sql.errors import suggest
from cubemine.warehouse.model import Input, Source, model_error
from cubemine.warehouse.sources.parts import Version, folded
from cubemine.warehouse.sources.tables.database import Fetch, connect, first_column, selection
from cubemine.warehouse.sources.tables.spool import Spool, cell, stretch_of

_EMPTY = "empty"
_DAY = r"\d{4}-\d\d-\d\d"
# Numbers up to each size come in stretches of this width: about a day, if they are times since 1970.
_WIDTHS = ((10**11, 10**5), (10**14, 10**8), (10**17, 10**11), (10**19, 10**14))


def table_versions(table: Input, folder: Path, engine: Engine, loaded: list[str]) -> list[Version]:
    """`loaded` has the digests of the versions that are loaded, oldest first."""
    source, seen = table.source, dict(map(stretch_of, loaded))
    query = f"SELECT * FROM {selection(source)}"
    with connect(source.url or "", folder) as fetch:
        if not source.watermark:
            return [Spool(engine, fetch(query)).version(source.table_name)]
        position, column = _watermark_column(source, fetch)
        settled: set[str] = set()
        if (since := _resume_from(source, seen)) is not None:
            condition, settled = _unsettled(source, fetch, column, since, seen)
            query += f" WHERE {condition}"
        spool = Spool(engine, fetch(query), _stretch_sql(cell(position)))
    if None in spool.stretches:
        name = source.watermark
        raise model_error(name, f"The watermark {name!r} must hold times or whole numbers.")

    def version(stretch: str) -> Version:
        # Recent keyed rows all load again, in case one has gone back to its earlier values.
        is_old = since is not None and _is_before(stretch, since)
        adds_rows = table.on_change == "append" and (is_old or not table.keyed)
        return spool.version(f"{source.table_name} {stretch}", stretch, adds_rows=adds_rows)

    # An empty table still has a header to check the model against.
    return [version(stretch) for stretch in sorted({*spool.stretches, *seen} - settled or {_EMPTY})]


def _unsettled(
    source: Source, fetch: Fetch, column: str, since: str | int, seen: Mapping[str, int]
) -> tuple[str, set[str]]:
    """A condition for the rows to read, and the stretches that it leaves out.

    An older stretch is read again if its count has changed, as when a row comes later than the lookback.
    """
    if isinstance(since, int):
        column = f"CAST({column} AS BIGINT)"
        stretch = f"CAST({_stretch_start(column)} AS TEXT)"
    else:
        stretch = f"substr(CAST({column} AS TEXT), 1, 10)"
    counts = fetch(
        f"SELECT {stretch}, count(*) FROM {selection(source)} WHERE {column} < {literal(since)} GROUP BY 1"
    )
    now = {
        name.as_py(): int(rows.as_py())
        for batch in counts.batches
        for name, rows in zip(*batch[:2], strict=True)
    }
    settled = {name for name, rows in seen.items() if _is_before(name, since) and now.get(name, 0) == rows}
    condition = f"{column} >= {literal(since)} OR {column} IS NULL"
    if changed := sorted(now.keys() - settled):
        condition += f" OR {stretch} IN {listed(changed)}"
    return condition, settled


def _stretch_start(number: str) -> str:
    widths = " ".join(f"WHEN {number} < {size} THEN {width}" for size, width in _WIDTHS[:-1])
    return f"{number} - {number} % CASE {widths} ELSE {_WIDTHS[-1][1]} END"


def _watermark_column(source: Source, fetch: Fetch) -> tuple[int, str]:
    header = fetch(f"SELECT * FROM {selection(source)} LIMIT 0")
    first_column(header)
    name = source.watermark or ""
    for position, column in enumerate(header.columns):
        if folded(column) == folded(name):
            return position, quote(column)
    raise model_error(name, f"The source has no column {name!r}. {suggest(name, header.columns)}")


def _stretch_sql(text: str) -> str:
    start = _stretch_start(f"CAST({text} AS BIGINT)")
    return (
        f"CASE WHEN {text} IS NULL THEN '{_EMPTY}' "
        f"WHEN regexp_matches({text}, '^{_DAY}') THEN left({text}, 10) "
        rf"WHEN regexp_full_match({text}, '\d+') AND TRY_CAST({text} AS BIGINT) >= 0 "
        f"THEN CAST({start} AS TEXT) END"
    )


def _start(stretch: str) -> str | int | None:
    if stretch.isdigit():
        return int(stretch)
    return stretch if re.fullmatch(_DAY, stretch) else None


def _is_before(stretch: str, since: str | int) -> bool:
    start = _start(stretch)
    if isinstance(start, int) and isinstance(since, int):
        return start < since
    return isinstance(start, str) and start < str(since)


def _resume_from(source: Source, loaded: Collection[str]) -> str | int | None:
    """The start of the first stretch to read, or None to read them all."""
    numbers = [start for start in map(_start, loaded) if isinstance(start, int)]
    # A row dated in the future must not hide those that come before it.
    today = datetime.now(UTC).date().isoformat()
    days = [start for start in map(_start, loaded) if isinstance(start, str) and start <= today]
    since: str | int
    if days and not isinstance(source.lookback, int):
        lookback = timedelta(days=1) if source.lookback is None else source.lookback
        since = (date.fromisoformat(max(days)) - timedelta(math.ceil(lookback / timedelta(1)))).isoformat()
    elif numbers and not isinstance(source.lookback, timedelta):
        lowest = max(0, max(numbers) - (1 if source.lookback is None else source.lookback))
        since = lowest - lowest % next(width for size, width in _WIDTHS if lowest < size)
    elif days or numbers:
        wanted = "a time, such as `2 days`" if days else "a number"
        raise model_error(source.watermark or "", f"For this watermark, `lookback` must be {wanted}.")
    else:
        return None
    return since
