"""Lay a pivot's cells out under their headings."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat

from cubemine.cubes.levels import Level
from cubemine.cubes.pivots.cells import Cells, Key
from cubemine.cubes.results import Rows
from cubemine.sql.errors import QueryError

TOTAL = "Total"
MOST_COLUMNS = 16_000
MOST_CELLS = 5_000_000


def refuse_too_large(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise QueryError(
            f"The pivot would have {rows:,} rows of {columns:,} columns. Use a coarser level, "
            "a filter or `top`; or group by the levels without a pivot."
        )


def cross_table(
    down: list[Level],
    across: list[Level],
    rows: list[Key],
    columns: list[Key],
    cells: Cells,
    measures: list[str],
    formats: Sequence[str | None],
    notes: tuple[str, ...],
) -> Rows:
    """`formats` has one for each measure."""
    refuse_too_large(len(rows), len(columns) * len(measures))
    empty = repeat((None,) * len(measures))
    values = [
        (*label, *chain.from_iterable(map(cells.get(row, {}).get, columns, empty)))
        for row, label in zip(rows, _labels(rows, len(down)), strict=True)
    ]
    headings = _headings(down, across, columns, measures)
    styles = (*[None] * len(down), *tuple(formats) * len(columns))
    totals = {place: len(row) for place, row in enumerate(rows) if len(row) < len(down)}
    return Rows(_column_names(headings), values, len(values), notes, styles, headings, totals, len(down))


def _headings(
    down: list[Level], across: list[Level], columns: list[Key], measures: list[str]
) -> tuple[tuple[str, ...], ...]:
    labels = _labels(columns, len(across))
    tops = [tuple("(empty)" if name == "" else name or "" for name in label) for label in labels]
    if measures[1:] or not across:
        tops = [(*top, measure) for top in tops for measure in measures]
    height = len(across) + bool(measures[1:] or not across)
    sides = [(*[""] * (height - 1), level.field) for level in down]
    return tuple(zip(*sides, *tops, strict=True))


def _labels(keys: list[Key], length: int) -> list[tuple[str | None, ...]]:
    """Each key's names. A total says so at the first level that it rolls up, and is empty below that."""
    is_taken = any(name == TOTAL for key in keys for name, _ in key)
    rest = (f"({TOTAL})" if is_taken else TOTAL, *[None] * length)
    return [(*(name for name, _ in key), *rest)[:length] for key in keys]


def _column_names(headings: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """One name for each column. Two members can share a name, but two columns cannot."""
    seen: Counter[str] = Counter()
    names = []
    for lines in zip(*headings, strict=True):
        name = " / ".join(filter(None, lines))
        seen[name.lower()] += 1
        names.append(name if seen[name.lower()] == 1 else f"{name} ({seen[name.lower()]})")
    return tuple(names)
