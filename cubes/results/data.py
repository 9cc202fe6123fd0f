"""Rows as JSON or CSV, for programs and spreadsheets."""

import csv
import io
import json
import math
import re
from decimal import Decimal

from cubemine.cubes.results.rows import Rows

_LIKE_A_FORMULA = re.compile(r"(?![+-]?[\d.,]*\Z)\s*[=+\-@]")
"""What a spreadsheet would work out on opening. A sign alone, or before a number, does no harm."""


def json_value(value: object) -> str:
    """JSON in which a decimal keeps every digit."""
    match value:
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return "null"
        case dict():
            return (
                "{"
                + ", ".join(f"{json_value(str(key))}: {json_value(each)}" for key, each in value.items())
                + "}"
            )
        case list() | tuple():
            return "[" + ", ".join(map(json_value, value)) + "]"
        case _:
            return json.dumps(value, ensure_ascii=False, default=str)


def json_rows(rows: Rows) -> str:
    objects = (json_value(dict(zip(rows.columns, row, strict=True))) for row in rows.values)
    return "[" + ",\n ".join(objects) + "]"


def _csv_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return json_value(value) if isinstance(value, Decimal | list | dict) else value


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _LIKE_A_FORMULA.match(value) else value


def csv_rows(rows: Rows, *, exact: bool = False) -> str:
    """Unless it is `exact`, text that a spreadsheet would take for a formula is led by an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (rows.columns, *rows.values):
        writer.writerow(map(_csv_value, row if exact else map(_inert, row)))
    return text.getvalue().removesuffix("\n")
