"""A database table as versions of files.

With a watermark, each day of it (or each stretch of its numbers) is one file. A load reads only the last
few stretches, and each that has changed replaces its earlier rows, so no row is missed or counted twice.
"""

import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cubemine.sql import Engine, literal, quote
from cubemine.sql.errors import suggest
from cubemine.warehouse.model import Source, model_error
from cubemine.warehouse.sources.database import Fetch, connect, first_column, selection
from cubemine.warehouse.sources.parts import Version, folded
from cubemine.warehouse.sources.spool import Spool, cell

_EMPTY = "empty"
_DAY = r"\d{4}-\d\d-\d\d"
# Numbers up to each size come in stretches of this width: about a day, if they are times since 1970.
_WIDTHS = ((10**11, 10**5), (10**14, 10**8), (10**17, 10**11), (10**38, 10**14))


def table_versions(
    source: Source,
    folder: Path,
    engine: Engine,
    loaded: Mapping[str, int],
    held: Collection[str],
    *,
    mirror: bool,
) -> list[Version]:
    """`loaded` has the rows last seen in each stretch, and `held` the stretches that were undone.

    With `mirror`, rows that have left a stretch matter too: they may be in another by now.
    """
    rows = selection(source)
    with connect(source.url or "", folder) as fetch:
        if not source.watermark:
            return [Spool(engine, fetch(f"SELECT * FROM {rows}")).version(source.table_name)]
        position, column = _watermark_column(source, fetch)
        since = _resume_from(source, loaded, held)
        if since is not None:
            seen = sum(count for stretch, count in loaded.items() if _is_before(stretch, since))
            (now,) = first_column(fetch(f"SELECT count(*) FROM {rows} WHERE {column} < {literal(since)}"))
            if int(now) > seen or (mirror and int(now) < seen):
                # Something has changed further back than the lookback allows for.
                since = None
        recent = f" WHERE {column} >= {literal(since)} OR {column} IS NULL" if since is not None else ""
        spool = Spool(engine, fetch(f"SELECT * FROM {rows}{recent}"), _stretch_sql(cell(position)))
    if None in spool.stretches:
        name = source.watermark
        raise model_error(name, f"The watermark {name!r} must hold times or whole numbers.")
    reread = [stretch for stretch in loaded if mirror and (since is None or not _is_before(stretch, since))]
    stretches = sorted({*spool.stretches, *reread})
    return [spool.version(f"{source.table_name} {stretch}", stretch) for stretch in stretches]


def _watermark_column(source: Source, fetch: Fetch) -> tuple[int, str]:
    header = fetch(f"SELECT * FROM {selection(source)} LIMIT 0")
    first_column(header)
    name = source.watermark or ""
    for position, column in enumerate(header.columns):
        if folded(column) == folded(name):
            return position, quote(column)
    raise model_error(name, f"The source has no column {name!r}. {suggest(name, header.columns)}")


def _stretch_sql(text: str) -> str:
    number = f"CAST({text} AS HUGEINT)"
    starts = " ".join(f"WHEN {number} < {size} THEN {number} // {width} * {width}" for size, width in _WIDTHS)
    return (
        f"CASE WHEN {text} IS NULL THEN '{_EMPTY}' "
        f"WHEN regexp_matches({text}, '^{_DAY}') THEN left({text}, 10) "
        rf"WHEN regexp_full_match({text}, '\d{{1,30}}') THEN CAST(CASE {starts} END AS TEXT) END"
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


def _resume_from(source: Source, loaded: Collection[str], held: Collection[str]) -> str | int | None:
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
    return None if any(_is_before(stretch, since) for stretch in held) else since
