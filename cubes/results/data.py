"""Rows as JSON or CSV, for programs and spreadsheets."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from json.encoder import encode_basestring
from types import SimpleNamespace
from typing import Any

from cubemine.cubes.results.rows import Convert, Rows, converted

_ROWS_AT_A_TIME = 10_000
_LIKE_A_FORMULA = re.compile(r"(?![+-]?[\d.,]*\Z)\s*[=+\-@]")
"""What a spreadsheet would work out on opening. A sign alone, or before a number, does no harm."""


def json_value(value: object) -> str:
    """JSON in which a decimal keeps every digit, and a float that is out of range is null."""
    if plain := _AS_JSON.get(type(value)):
        return str(plain(value))
    match value:
        case float():
            return json_value(float(value))
        case dict():
            pairs = (f"{encode_basestring(str(key))}: {json_value(each)}" for key, each in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(json_value, value)) + "]"
        case _:
            return json.dumps(value, ensure_ascii=False, default=str)


def _inert(text: str) -> str:
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


def _csv_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return json_value(value) if isinstance(value, list | dict) else value


_AS_JSON: dict[type, Convert] = {
    str: encode_basestring,
    int: str,
    float: lambda value: str(value) if math.isfinite(value) else "null",
    Decimal: "{:f}".format,
    type(None): lambda _: "null",
}
_AS_CSV: dict[type, Convert] = {str: str, int: str, Decimal: _AS_JSON[Decimal]}


def _converted_rows(
    rows: Rows, by_type: Mapping[type, Convert], otherwise: Convert
) -> Iterator[tuple[Any, ...]]:
    places = range(len(rows.columns))
    for start in range(0, len(rows.values), _ROWS_AT_A_TIME):
        batch = replace(rows, values=rows.values[start : start + _ROWS_AT_A_TIME])
        yield from zip(*(converted(batch.column(at), by_type, otherwise) for at in places), strict=True)


def json_rows(rows: Rows) -> str:
    fields = (encode_basestring(name).replace("%", "%%") + ": %s" for name in rows.columns)
    template = "{" + ", ".join(fields) + "}"
    return "[" + ",\n ".join(template % row for row in _converted_rows(rows, _AS_JSON, json_value)) + "]"


def csv_rows(rows: Rows, *, exact: bool = False) -> str:
    """Unless it is `exact`, text that a spreadsheet would take for a formula is led by an apostrophe."""
    ways = _AS_CSV if exact else _AS_CSV | {str: _inert}
    lines: list[str] = []
    # The writer quotes only the line breaks that it ends its own lines with, so it must use both.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerow(map(ways[str], rows.columns))
    writer.writerows(_converted_rows(rows, ways, _csv_value))
    return "\n".join(line.removesuffix("\r\n") for line in lines)
