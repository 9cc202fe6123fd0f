"""The one place where names and values become SQL text."""

import datetime
from collections.abc import Iterable
from decimal import Decimal

Value = str | int | float | Decimal | datetime.date | None


def quote(*parts: str) -> str:
    """A name, or a dotted name, that stays a name whatever it holds."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: Value) -> str:
    """A constant, for where a value cannot be bound or the planner gains by seeing it."""
    match value:
        case None:
            return "NULL"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case datetime.datetime():
            return f"TIMESTAMP '{value.isoformat(' ')}'"
        case datetime.date():
            return f"DATE '{value.isoformat()}'"
        case float():
            return f"CAST('{float(value)!r}' AS DOUBLE)"
        case Decimal():
            return f"{value:f}"
        case _:
            return str(value)


def listed(values: Iterable[Value]) -> str:
    """The parenthesised right side of IN. With no values it matches nothing."""
    return "(" + (", ".join(map(literal, values)) or "NULL") + ")"


def numbered(prefix: str, expressions: Iterable[str]) -> str:
    """A SELECT's columns, named `<prefix>0`, `<prefix>1` and so on."""
    return ", ".join(f"{sql} AS {prefix}{at}" for at, sql in enumerate(expressions))
