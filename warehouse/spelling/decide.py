"""Decide spellings from whole columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cubemine.sql import Engine, listed
from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.spelling.spelling import PLAIN_NUMBER, Kind, Spelling, reading


@dataclass(frozen=True)
class Column:
    """A stored column of text, in the files whose spelling is not yet known."""

    name: str
    rows: str
    """A query for (file, line, text)."""
    files: Mapping[int, str]
    """Each file's name, for messages."""
    typed_files: Collection[int]
    """Files in which the column was a number or a date at the source."""
    source: Source


def decide(
    engine: Engine, column: Column, kinds: tuple[Kind, ...], remembered: Collection[Spelling]
) -> dict[int, Spelling]:
    """A spelling for each file, all of one kind.

    The kind is that of the `remembered` spellings of earlier files; or else the one of `kinds` that
    most values fit, or failing that the last. Values that do not fit are left to become bad rows.
    """
    values = f"(SELECT DISTINCT text FROM ({column.rows}) WHERE text IS NOT NULL)"
    count, numbers, digits, scale = engine.row(
        f"""SELECT count(*), count(*) FILTER (fits), max(length(split_part(text, '.', 1))) FILTER (fits),
                   max(length(split_part(text, '.', 2))) FILTER (fits)
            FROM (SELECT text, regexp_full_match(text, '{PLAIN_NUMBER}') AS fits FROM {values})"""
    )
    if remembered:
        kinds = (next(iter(remembered)).kind,)
    spelling = Spelling("text")
    if kinds == ("number",) or ("number" in kinds and 2 * numbers >= count):
        spelling = Spelling("number", "", digits or 0, scale or 0)
    elif "date" in kinds:
        spelling, dates = _date_spelling(engine, column, values, remembered)
        if 2 * dates < count and kinds[-1] != "date":
            spelling = Spelling(kinds[-1], "", digits or 0, scale or 0)
    return dict.fromkeys(column.files, spelling)


def _date_spelling(
    engine: Engine, column: Column, values: str, remembered: Collection[Spelling]
) -> tuple[Spelling, int]:
    patterns = ["iso", *(order.replace(" ", mark) for order in ("%m %d %Y", "%d %m %Y") for mark in "/-.")]
    if column.source.date_format:
        patterns = [column.source.date_format]
    spellings = [Spelling("date", pattern) for pattern in patterns]
    counts = [
        f"count(*) FILTER (year({reading(each, 'text', 'TIMESTAMP', None)}) > 999)" for each in spellings
    ]
    fits = dict(zip(spellings, engine.row(f"SELECT {', '.join(counts)} FROM {values}"), strict=True))
    most = max(fits.values())
    best = [spelling for spelling in spellings if fits[spelling] == most]
    best = [spelling for spelling in best if spelling in remembered] or best
    if len(best) > 1 and most:
        options = listed(spelling.pattern for spelling in best)
        raise LoadError(f"Dates in column {column.name!r} fit each of {options}. Set `date_format`.")
    return best[0], most
