"""Values and tables as people read them."""

import math
from decimal import Decimal
from typing import Any

from cubemine.cubes.results.rows import Convert, Rows, converted, holds_numbers
from cubemine.warehouse.model.number_formats import NumberFormat

_SMALL = 10


def shown(value: object) -> str:
    match value:
        case str():
            return _printable(value)
        case None:
            return ""
        case float() if not math.isfinite(value):
            return ""
        case int():
            return f"{value:,}"
        case float() | Decimal():
            return f"{value:z,.{_decimals([value])}f}"
        case list():
            return ", ".join(map(shown, value))
        case dict():
            return ", ".join(f"{key}={shown(each)}" for key, each in value.items())
        case _:
            return _printable(str(value))


def formatted(value: object, format: str | None) -> str:
    """A value in a measure's display format."""
    style = NumberFormat.parse(format) if format else None
    return style.show(value) if style and isinstance(value, int | float | Decimal) else shown(value)


def _printable(text: str) -> str:
    if text.isprintable():
        return text or "(empty)"
    return "".join(each if each.isprintable() else " " for each in text)


def _decimals(values: list[Any]) -> int:
    """Ratios need more than money does. A column's numbers all get the same, so that they line up."""
    has_fraction = False
    for size in (abs(float(each)) for each in values if isinstance(each, float | Decimal)):
        if _SMALL <= size < math.inf:
            return 2
        has_fraction |= 0 < size < 1
    return 4 if has_fraction else 2


def _shown_column(values: list[Any], style: NumberFormat | None) -> list[str]:
    if not holds_numbers(values):
        return converted(values, {str: _printable}, shown)
    digits = style.show if style else f"{{:z,.{_decimals(values)}f}}".format
    ways: dict[type, Convert] = {
        int: style.show if style else "{:,}".format,
        float: lambda value: digits(value) if math.isfinite(value) else "",
        Decimal: digits,
    }
    return converted(values, ways, lambda each: ways[float](each) if isinstance(each, float) else shown(each))


def shown_rows(rows: Rows) -> list[list[str]]:
    columns = (_shown_column(rows.column(place), style) for place, style in enumerate(rows.number_formats()))
    return list(map(list, zip(*columns, strict=True)))


def shown_headings(rows: Rows) -> list[list[str]]:
    return [[text and shown(text) for text in line] for line in rows.headings or [rows.columns]]


def remainder(rows: Rows) -> list[str]:
    left = rows.count - len(rows.values)
    return [f"... and {left:,} more rows"] if left else []


def text_table(rows: Rows) -> str:
    headings, columns = shown_headings(rows), []
    for place, style in enumerate(rows.number_formats()):
        values = rows.column(place)
        texts = [line[place] for line in headings] + _shown_column(values, style)
        padded, width = _padded(texts, to_the_right=holds_numbers(values))
        padded.insert(len(headings), "-" * width)
        columns.append(padded)
    lines = map(str.rstrip, map("  ".join, zip(*columns, strict=True)))
    return "\n".join([*lines, *remainder(rows)])


def _padded(texts: list[str], *, to_the_right: bool) -> tuple[list[str], int]:
    """The texts at one width on a terminal, where a Chinese character takes two places; and that width."""
    pad = str.rjust if to_the_right else str.ljust
    if all(map(str.isascii, texts)):
        width = max(map(len, texts))
        return [pad(text, width) for text in texts], width
    from rich.cells import cell_len

    sizes = list(map(cell_len, texts))
    width = max(sizes)
    return [pad(text, width - size + len(text)) for text, size in zip(texts, sizes, strict=True)], width
