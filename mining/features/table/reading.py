"""Take the columns to be mined from a file, a DataFrame, or anything that speaks Arrow."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.features.table.columns import HEAD_ROWS, Choice, Request, choose_columns
from cubemine.sql.errors import QueryError


@dataclass(frozen=True)
class Table:
    choice: Choice
    rows: pa.Table
    """The columns that are needed, with any DataFrame index. Rows without a member are gone."""
    left_out: int
    first_row: int = 0
    """The number that the user knows the first row by."""


def read_table(data: Any, request: Request) -> Table:
    pandas = sys.modules.get("pandas")
    if isinstance(data, str | os.PathLike):
        table = _from_file(data, request)
    elif pandas is not None and isinstance(data, pandas.DataFrame):
        table = _from_frame(data, request)
    elif hasattr(data, "__arrow_c_stream__"):
        whole = data if isinstance(data, pa.Table) else pa.table(data)
        table = _from_arrow(whole, choose_columns(whole.slice(0, HEAD_ROWS), request))
    else:
        raise QueryError(
            f"Cannot mine a {type(data).__name__}. Give a cube, a file, a DataFrame or an Arrow table."
        )
    if not len(table.rows):
        raise QueryError(f"The table has no rows{f' with a {request.member}' if table.left_out else ''}.")
    return table


def _from_file(path: str | os.PathLike[str], request: Request) -> Table:
    from cubemine.mining.features.table.files import read_typed

    file = read_typed(path, [*request.named, *request.ignore], request.texts)
    choice = choose_columns(file.rows.slice(0, HEAD_ROWS), request, has_header=file.has_header)
    for name in choice.needed:
        if name in file.problems:
            raise QueryError(file.problems[name])
    choice.notes[:0] = file.notes
    return replace(_from_arrow(file.rows, choice), first_row=1)


def _from_frame(frame: Any, request: Request) -> Table:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    for at, kind in enumerate(frame.dtypes):
        # The bands of `pandas.cut` are categories, but Arrow would make structs of them.
        if kind.name == "category" and kind.categories.dtype.name == "interval":
            frame.isetitem(at, frame.iloc[:, at].cat.rename_categories(str))
    head = [_converted(frame.iloc[:HEAD_ROWS, at], name, request) for at, name in enumerate(frame.columns)]
    choice = choose_columns(pa.table(head, names=list(frame.columns)), request)
    kept = frame[choice.needed]
    if member := request.member:
        kept = kept[kept[member].notna() & ~kept[member].isin([""])]
    # Some releases of pandas keep a range where the rows that remain happen to be evenly spaced.
    is_range = isinstance(frame.index, sys.modules["pandas"].RangeIndex) and len(kept) == len(frame)
    if not is_range and list(kept.index.names) == [None] and "row" not in frame:
        # The index becomes a column, which Arrow would call `__index_level_0__`.
        kept = kept.rename_axis("row")
    try:
        rows = pa.Table.from_pandas(kept, preserve_index=None if is_range else True)
        return Table(choice, rows, len(frame) - len(kept))
    except (pa.ArrowException, OverflowError) as error:
        raise QueryError(f"{error.args[-1]}. Give that column one type.") from error


def _converted(column: Any, name: str, request: Request) -> pa.Array:
    """A column of mixed values is no trouble unless it is asked for."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        if name in request.named:
            raise QueryError(f"Column {name!r}: {error}. Give that column one type.") from error
        return pa.nulls(len(column), pa.binary())


def _from_arrow(table: pa.Table, choice: Choice) -> Table:
    kept = table.select(choice.needed).replace_schema_metadata()
    if choice.member:
        keys = kept[choice.member]
        is_text = keys.type in (pa.string(), pa.large_string())
        present = pc.not_equal(keys, "") if is_text else pc.is_valid(keys)
        kept = kept if pc.all(present, skip_nulls=False).as_py() else kept.filter(present)
    return Table(choice, kept, len(table) - len(kept))
