"""Values and tables as people read them."""

import math
from decimal import Decimal

from cubemine.cubes.results.rows import Rows
from cubemine.warehouse.model.number_formats import NumberFormat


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


def numeric_columns(rows: Rows) -> list[bool]:
    return [
        any(isinstance(row[i], int | float | Decimal) for row in rows.values)
        for i in range(len(rows.columns))
    ]


def shown_rows(rows: Rows) -> list[list[str]]:
    formats = rows.number_formats()
    return [[_styled(*pair) for pair in zip(row, formats, strict=True)] for row in rows.values]


def shown_headings(rows: Rows) -> list[list[str]]:
    return [[text and shown(text) for text in line] for line in rows.headings or [rows.columns]]


def remainder(rows: Rows) -> list[str]:
    left = rows.count - len(rows.values)
    return [f"... and {left:,} more rows"] if left else []


def text_table(rows: Rows) -> str:
    headings = shown_headings(rows)
    cells = [*headings, *shown_rows(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(len(headings), ["-" * width for width in widths])
    pads = [str.rjust if numeric else str.ljust for numeric in numeric_columns(rows)]
    lines = [
        "  ".join(pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True))
        for row in cells
    ]
    return "\n".join([*(line.rstrip() for line in lines), *remainder(rows)])
