"""Write rows as a table for people, or as JSON or CSV for programs."""

import csv
import html
import io
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from cubemine.warehouse.number_formats import NumberFormat


@dataclass(frozen=True)
class Rows:
    columns: tuple[str, ...]
    values: list[tuple[Any, ...]]
    count: int
    """How many rows there are, of which `values` may be only the first."""
    notes: tuple[str, ...] = ()
    formats: tuple[str | None, ...] = ()
    """Each column's display format, if any have one."""
    headings: tuple[tuple[str, ...], ...] = ()
    """Lines that people read in place of the columns' names."""
    totals: Mapping[int, int] = field(default_factory=dict)
    """The positions of the rows that total others, each with how many levels it still names."""
    label_count: int = 0
    """In a pivot, how many of the leading columns hold members."""

    def number_formats(self) -> list[NumberFormat | None]:
        return [
            NumberFormat.parse(text) if text else None for text in self.formats or [None] * len(self.columns)
        ]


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


def csv_rows(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows.columns)
    for row in rows.values:
        writer.writerow(map(_csv_value, row))
    return text.getvalue().removesuffix("\n")


def shown(value: object) -> str:
    match value:
        case None:
            return ""
        case "":
            return "(empty)"
        case int():
            return f"{value:,}"
        case float() | Decimal():
            return f"{value:,.4f}" if 0 < abs(float(value)) < 1 else f"{value:,.2f}"
        case list():
            return ", ".join(map(shown, value))
        case dict():
            return ", ".join(f"{key}={shown(each)}" for key, each in value.items())
        case _:
            text = str(value)
            return (
                text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
            )


def _numeric(rows: Rows) -> list[bool]:
    return [
        any(isinstance(row[i], int | float | Decimal) for row in rows.values)
        for i in range(len(rows.columns))
    ]


def shown_rows(rows: Rows) -> list[list[str]]:
    formats = rows.number_formats()
    return [
        [
            style.show(value) if style and isinstance(value, int | float | Decimal) else shown(value)
            for value, style in zip(row, formats, strict=True)
        ]
        for row in rows.values
    ]


def _headings(rows: Rows) -> list[list[str]]:
    return [[text and shown(text) for text in line] for line in rows.headings or [rows.columns]]


def _remainder(rows: Rows) -> list[str]:
    left = rows.count - len(rows.values)
    return [f"... and {left:,} more rows"] if left else []


def text_table(rows: Rows) -> str:
    headings = _headings(rows)
    cells = [*headings, *shown_rows(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(len(headings), ["-" * width for width in widths])
    pads = [str.rjust if numeric else str.ljust for numeric in _numeric(rows)]
    lines = [
        "  ".join(pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True))
        for row in cells
    ]
    return "\n".join([*(line.rstrip() for line in lines), *_remainder(rows)])


def html_table(rows: Rows) -> str:
    sides = ["right" if numeric else "left" for numeric in _numeric(rows)]

    def line(tag: str, texts: list[str]) -> str:
        cells = zip(sides, map(html.escape, texts), strict=True)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in cells)
            + "</tr>"
        )

    head = "".join(line("th", texts) for texts in _headings(rows))
    body = "".join(
        line("th" if place in rows.totals else "td", texts) for place, texts in enumerate(shown_rows(rows))
    )
    notes = "".join(f"<p>{html.escape(note)}</p>" for note in (*_remainder(rows), *rows.notes))
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{notes}"
