"""Decide which of a table's columns describe its rows, and as what."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.features.variables import IDS, LAST_COLUMN, Variable
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.propose import vocabulary

HEAD_ROWS = 20_000
"""Kinds and ids are told from this many of the first rows."""
_ENOUGH_TO_TELL = 30
_NEARLY_ALL = 0.9
_ONLY_IDS = {("id",), ("key",), ("uuid",), ("guid",)}
"""Last words of a header. A text called a code, as a country's is, may well be a category."""


@dataclass(frozen=True)
class Request:
    member: str | None
    on: tuple[str | Variable, ...] | None
    carry: tuple[str, ...]
    categories: bool
    keep: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @property
    def named(self) -> list[str]:
        on = (each.source if isinstance(each, Variable) else each for each in self.on or ())
        return [*([self.member] if self.member else []), *on, *self.keep, *self.carry]

    @property
    def texts(self) -> list[str]:
        """The columns that were categories when features were fitted."""
        return [each.source for each in self.on or () if isinstance(each, Variable) and each.is_category]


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
    request = replace(request, carry=tuple(name for name in carry if name != IDS))
    for name in [*request.named, *request.ignore]:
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
    chosen, notes = (request.on, []) if request.on else _unasked(head, spare, ids, request)
    wanted = dict.fromkeys([*chosen, *request.keep])
    variables = tuple(_variable(each, head) for each in wanted if each not in request.ignore)
    if not variables:
        raise QueryError("Every column is ignored, so there is nothing to go by.")
    values = list(dict.fromkeys(each.source for each in variables))
    shown = [request.member] if request.member else ids or values
    carry = (*request.carry, *(ids if IDS in carry else ()))
    return Choice(request.member, variables, carry, shown, bool(request.member or ids), notes)


def _unasked(
    head: pa.Table, spare: list[str], ids: list[str], request: Request
) -> tuple[tuple[str, ...], list[str]]:
    """The columns to go by when none are named, with notes on the rest."""
    usable = [
        name
        for name in spare
        if is_number(head[name].type) or (request.categories and _is_text(head[name].type))
    ]
    chosen = tuple(name for name in usable if name not in ids)
    if not (chosen or request.keep):
        if usable:
            raise QueryError(
                f"The table has only ids: {', '.join(usable)}. Name the columns (--on) to use them."
            )
        raise QueryError("The table has no numeric column to compare rows by. Name some columns (--on).")
    left_out = {"as ids": [name for name in usable if name in ids]}
    if request.categories:
        left_out["as neither numbers nor text"] = [name for name in spare if name not in usable]
    remedy = "--keep uses a column." if request.categories else "Name the columns (--on) to use them."
    return chosen, [
        f"Left out {why}: {', '.join(unwanted)}. {remedy}"
        for why, names in left_out.items()
        if (unwanted := [name for name in names if name not in request.ignore])
    ]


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
    if types.is_dictionary(kind):
        return _is_text(kind.value_type) or bool(types.is_primitive(kind.value_type))
    return any(test(kind) for test in (types.is_string, types.is_large_string, types.is_string_view))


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
    if not is_whole and distinct > _ENOUGH_TO_TELL and (words[-1:] in _ONLY_IDS or names_customers(name)):
        return True
    if distinct < _NEARLY_ALL * count or not (says_so or count >= _ENOUGH_TO_TELL):
        return False
    if not is_whole or unnamed_first or "number" in words:
        return True
    # A serial number, such as an index that was written out.
    numbers = column.cast(pa.float64(), safe=False)
    return bool(pc.all(pc.equal(pc.subtract(numbers[1:], numbers[:-1]), 1)).as_py())


def names_customers(header: str) -> bool:
    """As `client`, `Customer ID` and `member_name` do, and `customer type` does not."""
    subject = set(vocabulary.words(header)) - vocabulary.IDS - vocabulary.NAMES
    return bool(subject) and subject <= vocabulary.CUSTOMERS
