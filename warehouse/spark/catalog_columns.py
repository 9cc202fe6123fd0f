"""A catalog's tables as the load's own rules expect sources, so that a model means the same on both."""

from __future__ import annotations

from collections.abc import Iterable

from cubemine.sql import Engine, literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.sql.spark.session import Frame
from cubemine.sql.spark.types import spark_name, spark_type
from cubemine.warehouse.etl.rows.columns import InputColumns, Typed, mapped
from cubemine.warehouse.etl.rows.exact import FULL_WIDTH, Size, digits_of
from cubemine.warehouse.etl.rows.lookups import Lookup
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import Source, model_error
from cubemine.warehouse.spelling import Kind, as_id
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("catalog")
_NUMBER = literal(r"[-+]?(\d+\.?\d*|\.\d+)")
_DATE = literal(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_WHOLE = ("tinyint", "smallint", "int", "bigint")
_BEYOND_DECIMALS = Size(FULL_WIDTH + 1, 0)
_SPACE = r"[\\p{Z}\\s\\x1c-\\x1f\\x85]"


def typed_name(column: str) -> str:
    return f"{column}__typed"


def as_source(frame: Frame, number: int, time_zone: str | None) -> tuple[dict[str, str], Frame]:
    """Each column as the text that a load would store, and numbers and dates as themselves too."""
    columns = {FILE: (str(number), "INTEGER"), LINE: ("NULL", "BIGINT"), PROBLEM: ("NULL", "VARCHAR")}
    for name, kind in frame.dtypes:
        text, typed = _readings(spark_name(name), kind, time_zone)
        columns[name.strip()] = text, "VARCHAR"
        if typed:
            columns[typed_name(name.strip())] = typed
    selected = [
        f"CAST({sql} AS {spark_type(kind)}) AS {spark_name(name)}" for name, (sql, kind) in columns.items()
    ]
    return {name: kind for name, (_, kind) in columns.items()}, frame.selectExpr(*selected)


def _readings(column: str, kind: str, time_zone: str | None) -> tuple[str, tuple[str, str] | None]:
    """Spark's SQL for a column as text; and for its value, with a type."""
    if kind in _WHOLE or kind.startswith("decimal"):
        return column, (column, "BIGINT" if kind in _WHOLE else kind.upper())
    if kind in ("date", "timestamp_ntz"):
        return column, (column, "TIMESTAMP")
    if kind == "timestamp":
        return column, (f"from_utc_timestamp({column}, {literal(time_zone or 'UTC')})", "TIMESTAMP")
    if kind in ("float", "double"):
        value = f"nanvl({column if kind == 'double' else f'double(string({column}))'}, NULL)"
        # Beyond 15 digits a float holds only noise, but whole numbers may be ids.
        is_plain = f"{value} = rint({value}) OR length(string({value})) <= 16"
        digits = f"IF({is_plain}, string({value}), format_string('%.14e', {value}))"
        exact = f"try_cast({digits} AS DECIMAL(38, 18))"
        plain = rf"regexp_replace(string({exact}), '\\.?0+$', '')"
        # A float that is too large or too small for that decimal keeps its exponent.
        text = f"IF(double({exact}) = double({digits}), {plain}, string({value}))"
        return text, (f"IF(abs({value}) < double('inf'), {value}, NULL)", "DOUBLE")
    if kind.startswith(("array", "map", "struct")):
        return f"to_json({column})", None
    text = f"lower(hex({column}))" if kind == "binary" else f"(string({column}) COLLATE UTF8_BINARY)"
    return f"nullif(regexp_replace({text}, '^{_SPACE}+|{_SPACE}+$', ''), '')", None


class Catalog(Ledger):
    """It has no files. The rows of each input are in the engine's table `source_<input>`."""

    def rows(self, input_name: str, files: Iterable[StoredFile]) -> str:
        return quote(f"source_{input_name}")


class TableColumns(InputColumns):
    def __init__(self, engine: Engine, catalog: Ledger, name: str, source: Source, alias: str) -> None:
        self.name, self.alias, self.files = name, alias, []
        self.table = f"{catalog.rows(name, [])} AS {quote(alias)}"
        self.types = engine.types(f"FROM {self.table}")
        own = (FILE, LINE, PROBLEM, *map(typed_name, self.types))
        self.names = [column for column in self.types if column not in own]
        self._engine, self._source = engine, source
        self._typed: dict[object, Typed] = {}

    @property
    def label(self) -> str:
        return str(self._source.catalog)

    def typed(self, column: str, mapping: dict[str, str], kinds: tuple[Kind, ...], zone: str | None) -> Typed:
        """What is not of the kind wanted reads as null, which makes its row a bad one."""
        stored = self.types.get(typed_name(column))
        kind: Kind | None = None if mapping or not stored else "date" if stored == "TIMESTAMP" else "number"
        key = (column, kind or kinds) if kind in kinds else (column, kinds)
        if key not in self._typed:
            text = mapped(self.cell(column), mapping)
            self._typed[key] = self._as_stored(column) if kind in kinds else self._parsed(column, text, kinds)
        return self._typed[key]

    def _as_stored(self, column: str) -> Typed:
        value, stored = self.cell(typed_name(column)), self.types[typed_name(column)]
        if stored == "TIMESTAMP":
            return Typed(value, "date")
        if size := Size.of_type(stored):
            ends = self._engine.row(_SQL["largest"].fill(value=value, table=self.table))
            size = Size(max(map(digits_of, ends)), size.scale)
        else:
            size, has_exponents = self._size(self.cell(column))
            if has_exponents:
                size = _BEYOND_DECIMALS
        return Typed(f"TRY_CAST({value} AS {size.tight_type()})", "number", size)

    def _size(self, text: str) -> tuple[Size, bool]:
        """Of the plain numbers, and whether any text has an exponent."""
        step = _SQL["sizes"].fill(text=text, table=self.table, number=_NUMBER)
        digits, scale, exponents = self._engine.row(step)
        return Size(digits, scale), bool(exponents)

    def _parsed(self, column: str, text: str, kinds: tuple[Kind, ...]) -> Typed:
        """Text is read only where it has one meaning. No spelling is guessed, as it is for files."""
        kind = kinds[0]
        if kinds[1:]:
            step = _SQL["kinds"].fill(text=text, table=self.table, number=_NUMBER, date=_DATE)
            count, numbers, dates, words = self._engine.row(step)
            if count not in (numbers, dates) and not (words and "text" in kinds):
                raise model_error(
                    column,
                    f"{self.label} keeps {column!r} as text, which may or may not spell numbers or dates. "
                    f"Cast it, as in cast({quote(column)} as text), or in a view.",
                )
            kind = "number" if count == numbers else "date" if count == dates else "text"
        if kind == "text":
            return Typed(as_id(text), kind)
        size = self._size(text)[0] if kind == "number" else None
        pattern, target = (_NUMBER, size.tight_type()) if size else (_DATE, "TIMESTAMP")
        sql = f"CASE WHEN regexp_full_match({text}, {pattern}) THEN TRY_CAST({text} AS {target}) END"
        return Typed(sql, kind, size)


class TableLookup(Lookup):
    input: TableColumns

    def _build(self, their_keys: list[str]) -> None:
        stored = [
            name for each in self._needed for name in (each, typed_name(each)) if name in self.input.types
        ]
        columns = [f"{sql} AS {key}" for sql, key in zip(their_keys, self._keys, strict=True)]
        columns += map(quote, [FILE, *stored])
        self._engine.keep(self._table, f"SELECT DISTINCT {', '.join(columns)} FROM {self.input.table}")
        if found := first_repeated(self._engine, quote(self._table), self._keys):
            raise LoadError(
                f"{self.input.label}: {', '.join(theirs for _, _, theirs in self.pairs)} {found} has two "
                "different rows, so the join would match twice. Keep one of them, or add a column to `match`."
            )
        self._built_with = list(self._needed)


def first_repeated(engine: Engine, rows: str, keys: list[str], known: str | None = None) -> str | None:
    """Values that two rows share, as they would be shown. Rows that lack one of them do not count."""
    known = known or " AND ".join(f"{key} IS NOT NULL" for key in keys)
    found = engine.rows(_SQL["repeated"].fill(keys=", ".join(keys), rows=rows, known=known))
    return repr(", ".join(str(each) for each in found[0] if each is not None)) if found else None


class TableScope(Scope):
    input_type = TableColumns
    lookup_type = TableLookup
