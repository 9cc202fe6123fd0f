"""Give a fact table the narrowest column types that hold every value, widening them as loads require."""

from cubemine.sql import Engine, quote
from cubemine.warehouse.etl.exact import Size, digits_of
from cubemine.warehouse.etl.expressions import Use
from cubemine.warehouse.etl.incoming import SOUND_ROWS
from cubemine.warehouse.etl.measures import FactLayout


def fit_columns(engine: Engine, table: str, layout: FactLayout) -> dict[str, str]:
    """Make the table able to hold `incoming`, and return the types of its value columns."""
    arriving = engine.types("incoming")
    stored = engine.types(table)
    probes = [_probe(quote(name), arriving[name], value.use) for name, value in layout.values.items()]
    found = engine.row(f"SELECT {', '.join([*probes, 'count(*)'])} FROM {SOUND_ROWS}")
    types = {}
    for (name, value), probed in zip(layout.values.items(), found, strict=False):
        column, current = quote(name), stored.get(name)
        if value.use is Use.TEXT:
            # Whole-number ids are smaller, and far quicker to group and count, as integers.
            needed = "BIGINT" if probed is not False and current != "VARCHAR" else "VARCHAR"
        elif size := Size.of_type(arriving[name]):
            needed = _number_type(engine, table, column, current, Size(digits_of(probed), size.scale))
        else:
            needed = arriving[name]
        if current is None:
            engine.run(f"ALTER TABLE {table} ADD COLUMN {column} {needed}")
        elif needed != current:
            engine.run(f"ALTER TABLE {table} ALTER COLUMN {column} TYPE {needed}")
        types[name] = needed
    return types


def _probe(column: str, sql_type: str, use: Use) -> str:
    if use is Use.TEXT:
        as_integer = f"CAST(TRY_CAST({column} AS BIGINT) AS VARCHAR)"
        return f"bool_and({column} IS NOT DISTINCT FROM {as_integer})"
    return f"max(abs({column}))" if Size.of_type(sql_type) else "NULL"


def _number_type(engine: Engine, table: str, column: str, current: str | None, size: Size) -> str:
    if current == "DOUBLE":
        return current
    room = Size.of_type(current) if current else None
    if not (current and room):
        return size.stored_type()
    if size.scale <= room.scale and size.digits < room.digits:
        return current
    held = digits_of(engine.value(f"SELECT max(abs({column})) FROM {table}"))
    return Size(max(size.digits, held), max(size.scale, room.scale)).stored_type()
