"""A database table as versions of files.

With a watermark, each day of it (or each stretch of its numbers) is one file. A load reads the last few
stretches, and any older one whose census at the source has changed. Each that differs replaces its earlier
rows, so no row is missed or counted twice.
"""

import math
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cubemine.sql import Engine, listed, literal, quote
from cubemine.sql.errors import suggest
from cubemine.warehouse.model import Input, Source, model_error
from cubemine.warehouse.sources.parts import Version, folded
from cubemine.warehouse.sources.tables.database import Fetch, connect, first_column, row_checksum, selection
from cubemine.warehouse.sources.tables.spool import Census, Spool, cell, stretch_of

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
        columns, position = _header(source, fetch)
        census: dict[str, Census] = {}
        settled: set[str] = set()
        if (since := _resume_from(source, seen)) is not None:
            census = _census(table, fetch, columns, position, since)
            old = [name for name in seen if _is_before(name, since)]
            settled = {name for name in old if _is_same(seen[name], census.get(name, Census()))}
            recent = {name for name in census if _start(name) is not None and not _is_before(name, since)}
            changed = sorted(census.keys() - settled - recent)
            query += f" WHERE {_unsettled(columns[position], since, changed)}"
        spool = Spool(engine, fetch(query), _stretch_sql(cell(position)))
        if None in spool.stretches:
            name = source.watermark
            raise model_error(name, f"The watermark {name!r} must hold times or whole numbers.")
        if since is None and (next_since := _resume_from(source, spool.stretches)) is not None:
            census = _census(table, fetch, columns, position, next_since)

    def version(stretch: str) -> Version:
        now, before = census.get(stretch, Census()), seen.get(stretch, Census())
        # Keyed rows that may have been edited all load again, in case one has gone back to earlier values.
        came_or_went = since is not None and _is_before(stretch, since) and now.rows != before.rows
        adds_rows = table.on_change == "append" and (came_or_went or not table.keyed)
        return spool.version(f"{source.table_name} {stretch}", stretch, now.checksum, adds_rows=adds_rows)

    # An empty table still has a header to check the model against.
    return [version(stretch) for stretch in sorted({*spool.stretches, *seen} - settled or {_EMPTY})]


def _census(
    table: Input, fetch: Fetch, columns: tuple[str, ...], position: int, since: str | int
) -> dict[str, Census]:
    source = table.source
    # Rows that are only ever added to, and have no key, would count twice if an edit brought them in again.
    counts_only = source.counts_only or (table.on_change == "append" and not table.keyed)
    checksum = "NULL" if counts_only else f"sum({row_checksum(source.url or '', columns)})"
    _, stretch = _at_source(columns[position], since)
    found = fetch(f"SELECT {stretch}, count(*), CAST({checksum} AS TEXT) FROM {selection(source)} GROUP BY 1")
    return {
        name: Census(int(rows), total or "")
        for batch in found.batches
        for name, rows, total in zip(*(cells.to_pylist() for cells in batch[:3]), strict=True)
        if name is not None
    }


def _is_same(loaded: Census, now: Census) -> bool:
    return loaded.rows == now.rows and now.checksum in ("", loaded.checksum)


def _unsettled(watermark: str, since: str | int, changed: list[str]) -> str:
    """A condition for the rows to read."""
    value, stretch = _at_source(watermark, since)
    recent = f"{value} >= {literal(since)} OR {value} IS NULL"
    return f"{recent} OR {stretch} IN {listed(changed)}" if changed else recent


def _at_source(watermark: str, since: str | int) -> tuple[str, str]:
    """SQL that any database takes, for a watermark of the same kind as `since` and for its stretch."""
    if isinstance(since, int):
        number = f"CAST({quote(watermark)} AS BIGINT)"
        return number, f"CAST({_stretch_start(number)} AS TEXT)"
    return quote(watermark), f"substr(CAST({quote(watermark)} AS TEXT), 1, 10)"


def _stretch_start(number: str) -> str:
    widths = " ".join(f"WHEN {number} < {size} THEN {width}" for size, width in _WIDTHS[:-1])
    return f"{number} - {number} % CASE {widths} ELSE {_WIDTHS[-1][1]} END"


def _header(source: Source, fetch: Fetch) -> tuple[tuple[str, ...], int]:
    """The columns, and the watermark's position among them."""
    header = fetch(f"SELECT * FROM {selection(source)} LIMIT 0")
    first_column(header)
    name = source.watermark or ""
    for position, column in enumerate(header.columns):
        if folded(column) == folded(name):
            return header.columns, position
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
