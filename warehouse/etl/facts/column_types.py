"""Give a fact table the narrowest column types that hold every value, widening them as loads require."""

from cubemine.sql import Engine, quote
from cubemine.warehouse.etl.facts.incoming import SOUND_ROWS
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows.exact import Size, digits_of
from cubemine.warehouse.etl.rows.expressions import Use


def fit_columns(engine: Engine, table: str, layout: FactLayout) -> dict[str, str]:
    """Make the table able to hold `incoming`, and return the types of its value columns."""
    arriving = engine.types("incoming")
    stored = engine.types(table)
    types = {}
    for name, value in layout.values.items():
        column, current = quote(name), stored.get(name)
        if value.use is Use.TEXT:
            # Whole-number ids are smaller, and far quicker to group and count, as integers.
            needed = "BIGINT" if current != "VARCHAR" and _all_integers(engine, column) else "VARCHAR"
        elif size := Size.of_type(arriving[name]):
            size = Size(_most_digits(engine, SOUND_ROWS, column), size.scale)
            needed = _number_type(engine, table, column, current, size)
        else:
            needed = arriving[name]
        if current is None:
            engine.run(f"ALTER TABLE {table} ADD COLUMN {column} {needed}")
        elif needed != current:
            # Every row that counts fits the new type, but DuckDB converts the deleted ones too.
            converted = f"TRY_CAST({column} AS {needed})"
            engine.run(f"ALTER TABLE {table} ALTER COLUMN {column} TYPE {needed} USING {converted}")
        types[name] = needed
    return types


def _all_integers(engine: Engine, column: str) -> bool:
    """Whether every id is a whole number that reads back as it was written."""
    changed = f"{column} IS DISTINCT FROM CAST(TRY_CAST({column} AS BIGINT) AS VARCHAR)"
    return not engine.rows(f"SELECT 1 FROM {SOUND_ROWS} WHERE {changed} LIMIT 1")


def _most_digits(engine: Engine, rows: str, column: str) -> int:
    return digits_of(engine.value(f"SELECT max(abs({column})) FROM {rows}"))


def _number_type(engine: Engine, table: str, column: str, current: str | None, size: Size) -> str:
    if current == "DOUBLE":
        return current
    room = Size.of_type(current) if current else None
    if not (current and room):
        return size.stored_type()
    if size.scale <= room.scale and size.digits < room.digits:
        return current
    held = _most_digits(engine, table, column)
    return Size(max(size.digits, held), max(size.scale, room.scale)).stored_type()
