"""Take the numbers to be mined from a DataFrame, an Arrow table, or anything else that speaks Arrow."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from cubemine.sql.errors import QueryError, suggest


@dataclass(frozen=True)
class Table:
    values: pa.Table
    shown: pa.Table
    """What an answer shows for each row: its member or else its values, and any DataFrame index."""
    left_out: int
    """Rows without a member."""


def read_table(data: Any, member: str | None, on: tuple[str, ...] | None) -> Table:
    """With `on` unset, every numeric column but the member is taken."""
    pandas = sys.modules.get("pandas")
    from_frame = pandas is not None and isinstance(data, pandas.DataFrame)
    table, names, left_out = (_from_frame if from_frame else _from_arrow)(data, member, on)
    if not len(table):
        raise QueryError(f"The table has no rows{f' with a {member}' if left_out else ''}.")
    for name in names:
        if not _is_number(table[name].type):
            raise QueryError(f"Column {name!r} holds {table[name].type}, not numbers. Convert it or omit it.")
    shown = table.drop_columns([name for name in names if name != member]) if member else table
    return Table(pa.table([_readable(table[name]) for name in names], names=names), shown, left_out)


def _readable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB reads neither half floats nor 256-bit decimals."""
    unread = pa.types.is_float16(column.type) or pa.types.is_decimal256(column.type)
    return column.cast(pa.float64()) if unread else column


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null
    return any(test(kind) for test in tests)


def _chosen(
    columns: list[str], numeric: list[str], member: str | None, on: tuple[str, ...] | None
) -> list[str]:
    names = list(on or (name for name in numeric if name != member))
    if not names:
        raise QueryError("The table has no numeric column to compare rows by.")
    for name in [*names, *([member] if member else [])]:
        if name not in columns:
            raise QueryError(f"The table has no column {name!r}. {suggest(name, columns)}")
        if columns.count(name) > 1:
            raise QueryError(f"The table has several columns named {name!r}. Rename them.")
    return names


def _needed(member: str | None, names: list[str]) -> list[str]:
    return list(dict.fromkeys([member, *names])) if member else names


def _from_frame(
    frame: Any, member: str | None, on: tuple[str, ...] | None
) -> tuple[pa.Table, list[str], int]:
    from pandas.api.types import infer_dtype

    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    kinds = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    numeric = [] if on else [name for name, column in frame.items() if infer_dtype(column) in kinds]
    names = _chosen(list(frame.columns), numeric, member, on)
    kept = frame[_needed(member, names)]
    if member:
        kept = kept[kept[member].notna() & ~kept[member].isin([""])]
    try:
        return pa.Table.from_pandas(kept), names, len(frame) - len(kept)
    except (pa.ArrowException, OverflowError) as error:
        raise QueryError(f"{error.args[-1]}. Give that column one type.") from error


def _from_arrow(data: Any, member: str | None, on: tuple[str, ...] | None) -> tuple[pa.Table, list[str], int]:
    if not hasattr(data, "__arrow_c_stream__"):
        raise QueryError(f"Cannot mine a {type(data).__name__}. Give a cube, a DataFrame or an Arrow table.")
    table = data if isinstance(data, pa.Table) else pa.table(data)
    numeric = [field.name for field in table.schema if _is_number(field.type)]
    names = _chosen(table.column_names, numeric, member, on)
    kept = table.select(_needed(member, names)).replace_schema_metadata()
    if member:
        import pyarrow.compute as pc

        keys = kept[member]
        is_text = keys.type in (pa.string(), pa.large_string())
        present = pc.not_equal(keys, "") if is_text else pc.is_valid(keys)
        kept = kept if pc.all(present, skip_nulls=False).as_py() else kept.filter(present)
    return kept, names, len(table) - len(kept)
