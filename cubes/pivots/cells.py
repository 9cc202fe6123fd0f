"""A pivot's figures, by the members of their row and of their column."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from cubemine.cubes.compiler.member_names import heading_columns, id_name
from cubemine.cubes.levels import Level

Member = tuple[str, object]
"""A name and an id. The id of "Other" is None."""
Key = tuple[Member, ...]
"""A row or a column. One that is shorter than its axis is a total."""
Values = tuple[Any, ...]
Cells = dict[Key, dict[Key, Values]]
"""For each row, the measures in each of its columns."""


def read_cells(
    into: Cells,
    rows: Iterable[Values],
    names: Sequence[str],
    down: Sequence[Level],
    across: Sequence[Level],
    measures: Iterable[str],
) -> Cells:
    """Add the rows of a statement from `compile_cross`, in their order. `names` are its columns."""
    row_of = _picker(names, [name for level in down for name in (level.field, id_name(level))])
    column_of = _picker(names, [name for level in across for name in heading_columns(level)])
    values_of = _picker(names, list(measures))
    column_key = cache(_paired)
    for members, cells in groupby(rows, row_of):
        found = into.setdefault(_paired(members), {})
        for cell in cells:
            found[column_key(column_of(cell))] = values_of(cell)
    return into


def _paired(names_and_ids: Values) -> Key:
    return tuple(zip(names_and_ids[::2], names_and_ids[1::2], strict=True))


def _picker(names: Sequence[str], wanted: Sequence[str]) -> Callable[[Values], Values]:
    places = [names.index(name) for name in wanted]
    if places[1:]:
        return itemgetter(*places)
    # Of one place, itemgetter would give no tuple.
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def names_of_cell(down: Sequence[Level], row: Key, across: Sequence[Level], column: Key) -> list[str]:
    """A name for each level. One that is on both sides takes the column's, as the row's may be "Other"."""
    members = dict(zip((*down, *across), (*row, *column), strict=True))
    return [name for name, _ in members.values()]
