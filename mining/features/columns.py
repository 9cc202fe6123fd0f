"""Decide which of a table's columns describe its rows, and as what."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.features.variables import LAST_COLUMN, Variable
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.propose import vocabulary

HEAD_ROWS = 20_000
"""Kinds and ids are told from this many of the first rows."""
_ENOUGH_TO_TELL = 30
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Request:
    member: str | None
    on: tuple[str | Variable, ...] | None
    carry: tuple[str, ...]
    categories: bool

    @property
    def named(self) -> list[str]:
        on = (each.source if isinstance(each, Variable) else each for each in self.on or ())
        return [*([self.member] if self.member else []), *on, *self.carry]


@dataclass(frozen=True)
class Choice:
    member: str | None
    variables: tuple[Variable, ...]
    carry: tuple[str, ...]
    shown: list[str]
    """What an answer shows of each row: its member, or else any ids, or else its values."""
    names_rows: bool
    """Whether `shown` tells rows apart."""
    notes: list[str]

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys([*self.shown, *(each.source for each in self.variables), *self.carry]))


def choose_columns(head: pa.Table, request: Request, *, has_header: bool = True) -> Choice:
    columns = head.column_names
    carry = tuple(columns[-1] if name == LAST_COLUMN and columns else name for name in request.carry)
    request = replace(request, carry=carry)
    for name in request.named:
        if name not in columns:
            raise QueryError(f"The table has no column {name!r}. {suggest(name, columns)}")
    for name in request.named if request.on else columns:
        if columns.count(name) > 1:
            raise QueryError(f"The table has several columns named {name!r}. Rename them.")
    spare = [name for name in columns if name not in request.named and columns.count(name) == 1]
    ids = [
        name
        for name in spare
        if _is_id(name, head[name], unnamed_first=not has_header and name == columns[0])
    ]
    notes = []
    if request.on:
        variables = tuple(_variable(each, head) for each in request.on)
    else:
        usable = [
            name
            for name in spare
            if is_number(head[name].type) or (request.categories and _is_text(head[name].type))
        ]
        variables = tuple(_variable(name, head) for name in usable if name not in ids)
        if usable and not variables:
            raise QueryError(
                f"The table has only ids: {', '.join(usable)}. Name the columns (--on) to use them."
            )
        if not variables:
            raise QueryError("The table has no numeric column to compare rows by. Name some columns (--on).")
        if left_out := [name for name in usable if name in ids]:
            notes.append(f"Left out as ids: {', '.join(left_out)}. Name the columns (--on) to use them.")
    values = list(dict.fromkeys(each.source for each in variables))
    shown = [request.member] if request.member else ids or values
    return Choice(request.member, variables, request.carry, shown, bool(request.member or ids), notes)


def _variable(wanted: str | Variable, head: pa.Table) -> Variable:
    name = wanted.source if isinstance(wanted, Variable) else wanted
    kind = head[name].type
    counts = is_number(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind)
    if not (counts or _is_text(kind)):
        raise QueryError(f"Column {name!r} holds {kind}, not numbers or text. Convert it or omit it.")
    if isinstance(wanted, str):
        return Variable(name, "number" if counts else "category", name)
    if not (counts or wanted.is_category or head[name].null_count == len(head)):
        raise QueryError(
            f"Column {name!r} held numbers when it was learnt from, and now holds text. Correct it."
        )
    return wanted


def is_number(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null
    return any(test(kind) for test in tests)


def _is_text(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_string, types.is_large_string, types.is_string_view, types.is_dictionary
    return any(test(kind) for test in tests)


def _is_id(name: str, column: pa.ChunkedArray, *, unnamed_first: bool) -> bool:
    """Whether a column tells which row it is, rather than what the row is like."""
    kind, count = column.type, len(column) - column.null_count
    is_whole = pa.types.is_integer(kind) or (
        pa.types.is_float64(kind) and pc.all(pc.equal(column, pc.floor(column))).as_py()
    )
    if not count or not (is_whole or _is_text(kind)):
        return False
    words = vocabulary.words(name)
    says_so = bool(words) and words[-1] in vocabulary.IDS - {"number"}
    if is_whole and says_so:
        return True
    distinct = pc.count_distinct(column if is_whole else column.cast(pa.large_string())).as_py()
    if distinct < _NEARLY_ALL * count or not (says_so or count >= _ENOUGH_TO_TELL):
        return False
    if not is_whole or unnamed_first or "number" in words:
        return True
    # A serial number, such as an index that was written out.
    return bool(pc.all(pc.equal(pc.subtract(column[1:], column[:-1]), 1)).as_py())
