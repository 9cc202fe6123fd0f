"""The rows of a plain table: one in memory, or one that DuckDB reads where it lies."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.features.population import (
    Population,
    answer_table,
    beside,
    known_by_values,
    typed_columns,
)
from cubemine.mining.features.table.columns import HEAD_ROWS, Choice, Request, choose_columns
from cubemine.mining.features.table.reading import Table
from cubemine.mining.stored_tables import StoredTable
from cubemine.sql import Engine, quote
from cubemine.sql.errors import EngineError, QueryError
from cubemine.warehouse.spelling import as_id

_SECONDS_IN_DAY = 86_400
_BATCH_ROWS, _FEWEST_IN_CHUNK = 2**17, 4096


class _TableRows(Population):
    draw_key = "code"
    keeps_order = True

    def answer_for_all(self, query: str) -> pa.Table:
        return answer_table(self._all_shown(), self.engine.arrow(f"SELECT * EXCLUDE (code) FROM ({query})"))

    @contextmanager
    def labelling(self, query: str) -> Iterator[str]:
        """Labels come in the order of the rows, so no value need be copied."""
        self.take_labels(self.engine.arrow(f"SELECT label FROM ({query})"))
        with self.engine.viewing("labelled", pa.table({"label": self._labels})):
            yield f"(SELECT * FROM {self.rows} POSITIONAL JOIN labelled)"

    def take_labels(self, labels: pa.Table) -> None:
        self._labels = labels["label"]

    def labelled(self, column: str) -> pa.Table:
        return beside(self._all_shown(), pa.table([self._labels], names=[column]))

    @abstractmethod
    def _all_shown(self) -> pa.Table:
        """What every row is known by, in order."""

    def _describe(self, choice: Choice, columns: Mapping[str, str], schema: pa.Schema, source: str) -> None:
        """`columns` has SQL for each needed column of `source`, which has a `__row` too."""
        self.member, self.variables, self.carried_names = choice.member, choice.variables, choice.carry
        values = [
            _raw_value(columns[each.source], schema.field(each.source).type, each.is_category)
            for each in self.variables
        ]
        typed = typed_columns(self.variables, values, [columns[name] for name in choice.carry])
        self.rows = known_by_values(f"SELECT __row AS code, {typed} FROM {source}", self.variables)

    def _note(self, choice: Choice, left_out: int) -> None:
        self.notes = list(choice.notes)
        if left_out:
            self.notes.append(f"{left_out:,} rows without a {choice.member} are left out.")


def _raw_value(column: str, kind: pa.DataType, is_category: bool) -> str:
    if is_category:
        # A code that was text when it was learnt may since have been read as a float.
        return as_id(f"CAST({column} AS VARCHAR)") if pa.types.is_floating(kind) else column
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return f"epoch({column}) / {_SECONDS_IN_DAY}"
    return column


class HeldRows(_TableRows):
    def __init__(self, engine: Engine, table: Table) -> None:
        choice, rows = table.choice, table.rows
        self.engine, self.size = engine, len(rows)
        # DuckDB takes `a` and `A` for one name, so columns go by their places.
        read = list(dict.fromkeys([*(each.source for each in choice.variables), *choice.carry]))
        columns = {name: f"column{at}" for at, name in enumerate(read)}
        self.source = pa.table(
            [*(_readable(rows[name]) for name in read), pa.arange(0, len(rows))],
            names=[*columns.values(), "__row"],
        )
        self._describe(choice, columns, rows.schema, "source")
        self._note(choice, table.left_out)
        self._plain = {
            value: columns[each.source]
            for value, each in zip(self.values, self.variables, strict=True)
            if not each.is_category and _is_plain_number(rows[each.source].type)
        }
        self._names_rows, self._first_row = choice.names_rows, table.first_row
        self._shown = rows.drop_columns([name for name in choice.needed if name not in choice.shown])

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        found = self.engine.arrow(f"SELECT * FROM ({query}) ORDER BY {', '.join([*order, 'code'])}")
        codes, shown = found["code"], self._shown
        if order or len(codes) != len(shown):
            shown = (shown if self._names_rows else _numbered(shown, self._first_row)).take(codes)
        return answer_table(shown, found.drop_columns("code"))

    def held(self, values: Sequence[str]) -> Iterator[pa.RecordBatch] | None:
        places = [self._plain.get(value) for value in values]
        is_scattered = self.source.column(0).num_chunks > 1 + self.size // _FEWEST_IN_CHUNK
        if None in places or is_scattered or self.is_part:
            return None
        doubles = pa.schema([(value, pa.float64()) for value in values])
        batches = self.source.select(places).rename_columns(values).to_batches(_BATCH_ROWS)
        return (batch.cast(doubles, safe=False) for batch in batches if len(batch))

    def _all_shown(self) -> pa.Table:
        return self._shown


def _is_plain_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _readable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB reads neither half floats nor 256-bit decimals."""
    unread = pa.types.is_float16(column.type) or pa.types.is_decimal256(column.type)
    return column.cast(pa.float64()) if unread else column


def _numbered(table: pa.Table, first_row: int) -> pa.Table:
    """Arrow keeps a DataFrame's default index as a range, which would not survive picking rows."""
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if indexes and not isinstance(indexes[0], dict):
        return table
    start, step = (indexes[0]["start"], indexes[0]["step"]) if indexes else (first_row, 1)
    name = "row" if "row" not in table.column_names else "row_"
    numbers = pc.add(pc.multiply(pa.arange(0, len(table)), step), start)
    return table.replace_schema_metadata().add_column(0, name, numbers)


class StoredRows(_TableRows):
    def __init__(self, engine: Engine, table: StoredTable, request: Request) -> None:
        self.engine = engine
        stored = table.open(engine)
        head = engine.arrow(f"SELECT * FROM {stored} LIMIT {HEAD_ROWS}")
        choice = choose_columns(head, request)
        columns = {name: quote(name) for name in choice.needed}
        self._source = self._numbered(stored, ", ".join(columns.values()))
        self._shown = choice.shown
        every = self.size = engine.value(f"SELECT count(*) FROM {self._source}")
        if choice.member:
            has_member = f"CAST({quote(choice.member)} AS VARCHAR) <> ''"
            with_member = f"(SELECT * FROM {self._source} WHERE {has_member})"
            self.size = engine.value(f"SELECT count(*) FROM {with_member}")
            # The test would slow every later pass.
            self._source = with_member if self.size < every else self._source
        if not self.size:
            raise QueryError(f"The table has no rows{f' with a {choice.member}' if every else ''}.")
        self._describe(choice, columns, head.schema, self._source)
        self._note(choice, every - self.size)

    def _numbered(self, stored: str, columns: str) -> str:
        """A table and a Parquet file number their rows, unless a column hides that. A view must be copied."""
        names = {name.lower() for name in self.engine.types(f"SELECT * FROM {stored}")}
        for number in {"rowid", "file_row_number"} - names:
            rows = f"(SELECT {number} AS __row, {columns} FROM {stored})"
            try:
                self.engine.types(rows)
            except EngineError:
                continue
            return rows
        self.engine.keep("copied", f"SELECT row_number() OVER () AS __row, {columns} FROM {stored}")
        return "copied"

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        hidden = {name: f"__given{at}" for at, name in enumerate(self._shown)}
        columns = ", ".join(f"{quote(name)} AS {alias}" for name, alias in hidden.items())
        joins = f"JOIN (SELECT __row, {columns} FROM {self._source}) AS given ON given.__row = answered.code"
        return self._named_answer(query, order, list(hidden.items()), joins, "given.__row")

    def _all_shown(self) -> pa.Table:
        return self.engine.arrow(f"SELECT {', '.join(map(quote, self._shown))} FROM {self._source}")
