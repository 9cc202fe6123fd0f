"""Write rows as a table for people, or as JSON or CSV for programs."""

import csv
import html
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from typing import Any

from cubemine.warehouse.number_formats import NumberFormat

_MOST_COLUMNS, _LONGEST_UNBROKEN = 40, 30
_RULE = "1px solid rgba(128,128,128,.5)"
_LIKE_A_FORMULA = re.compile(r"(?![+-]?[\d.,]*\Z)\s*[=+\-@]")
"""What a spreadsheet would work out on opening. A sign alone, or before a number, does no harm."""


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
    """How many of the leading columns hold members."""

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


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _LIKE_A_FORMULA.match(value) else value


def csv_rows(rows: Rows, *, exact: bool = False) -> str:
    """Unless it is `exact`, text that a spreadsheet would take for a formula is led by an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (rows.columns, *rows.values):
        writer.writerow(map(_csv_value, row if exact else map(_inert, row)))
    return text.getvalue().removesuffix("\n")


def shown(value: object) -> str:
    match value:
        case None:
            return ""
        case float() if not math.isfinite(value):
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


def _styled(value: object, style: NumberFormat | None) -> str:
    return style.show(value) if style and isinstance(value, int | float | Decimal) else shown(value)


def formatted(value: object, format: str | None) -> str:
    return _styled(value, NumberFormat.parse(format) if format else None)


def _numeric(rows: Rows) -> list[bool]:
    return [
        any(isinstance(row[i], int | float | Decimal) for row in rows.values)
        for i in range(len(rows.columns))
    ]


def shown_rows(rows: Rows) -> list[list[str]]:
    formats = rows.number_formats()
    return [[_styled(*pair) for pair in zip(row, formats, strict=True)] for row in rows.values]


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


def html_paragraphs(texts: Sequence[str], style: str = "") -> str:
    """The classes keep a notebook from setting what stands between two dollar signs as a formula."""
    opening = f'<p class="tex2jax_ignore mathjax_ignore" style="margin:.4em 0;{style}">'
    return "".join(f"{opening}{html.escape(text)}</p>" for text in texts)


def html_table(rows: Rows) -> str:
    """For notebooks. It takes its colours from the page, so it suits a dark one too."""
    width = min(len(rows.columns), _MOST_COLUMNS)
    sides = ["right" if numeric else "left" for numeric in _numeric(rows)[:width]]
    *upper, lowest = (line[:width] for line in _headings(rows))
    head = [_spanning([*upper[:depth], line]) for depth, line in enumerate(upper)]
    head.append(_line("th", lowest, sides, f"border-bottom:{_RULE}"))
    body, above = [], None
    for place, texts in enumerate(shown_rows(rows)):
        is_total = place in rows.totals
        style = f"font-weight:bold;border-top:{_RULE}" if is_total else ""
        body.append(_line("td", _without_repeats(texts, above, rows.label_count)[:width], sides, style))
        above = texts
    left = len(rows.columns) - width
    notes = [*_remainder(rows), *([f"... and {left:,} more columns"] if left else []), *rows.notes]
    return (
        '<div style="overflow-x:auto"><table class="tex2jax_ignore mathjax_ignore" '
        'style="border-collapse:collapse;table-layout:auto;font-variant-numeric:tabular-nums">'
        f"<thead>{''.join(head)}</thead><tbody>{''.join(body)}</tbody></table></div>"
        + html_paragraphs(notes, "font-size:.9em;opacity:.75")
    )


def _cell(tag: str, text: str, side: str, style: str, span: int = 1) -> str:
    spanned = f' colspan="{span}"' if span > 1 else ""
    style += ";white-space:nowrap" * (len(text) <= _LONGEST_UNBROKEN)
    return f'<{tag}{spanned} style="text-align:{side};padding:.25em .7em;{style}">{html.escape(text)}</{tag}>'


def _line(tag: str, texts: Sequence[str], sides: Sequence[str], style: str) -> str:
    cells = (_cell(tag, text, side, style) for text, side in zip(texts, sides, strict=True))
    return f"<tr>{''.join(cells)}</tr>"


def _spanning(lines: Sequence[Sequence[str]]) -> str:
    """The last of some lines of headings, with one cell over the columns that share all of them."""
    cells = [
        _cell("th", path[-1], "center", f"border-bottom:{_RULE}" if path[-1] else "", len(list(same)))
        for path, same in groupby(zip(*lines, strict=True))
    ]
    return f"<tr>{''.join(cells)}</tr>"


def _without_repeats(texts: list[str], above: list[str] | None, label_count: int) -> list[str]:
    """A member that leads several rows is named on the first."""
    same = 0
    while above and same < label_count - 1 and texts[same] == above[same]:
        same += 1
    return [""] * same + texts[same:]
