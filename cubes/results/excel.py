"""Rows as an Excel workbook, with number formats and outlined subtotals. No text ever becomes a formula."""

import io
import math
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any

import xlsxwriter

from cubemine.cubes.results.rows import Rows
from cubemine.cubes.results.text import shown
from cubemine.sql.errors import QueryError

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_DEEPEST_OUTLINE = 7
_TOO_MANY_DIGITS = 10**15
_ROWS_MEASURED, _WIDEST = 500, 50
_OPTIONS = {"constant_memory": True, "remove_timezone": True}
"""Each row goes to a temporary file once the next is begun, so rows must be written in order."""


def workbook_bytes(rows: Rows) -> bytes:
    headings = rows.headings or (rows.columns,)
    if len(headings) + len(rows.values) > _MOST_ROWS or len(rows.columns) > _MOST_COLUMNS:
        raise QueryError(
            f"A sheet cannot hold {len(rows.values):,} rows of {len(rows.columns):,} columns. "
            "Write CSV or Parquet."
        )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, _OPTIONS) as book:
        sheet = _Sheet(book, "Result")
        for line, texts in enumerate(headings):
            sheet.write_row(line, [text or None for text in texts], [None] * len(texts), bold=True)
        patterns = [style and style.pattern for style in rows.number_formats()]
        for place, row in enumerate(rows.values):
            if rows.totals:
                depth = min(rows.totals.get(place, rows.label_count), _DEEPEST_OUTLINE)
                sheet.cells.set_row(len(headings) + place, options={"level": depth})
            sheet.write_row(len(headings) + place, row, patterns, bold=place in rows.totals)
        sheet.cells.freeze_panes(len(headings), rows.label_count)
        measured = [*headings, *rows.values[:_ROWS_MEASURED], *rows.values[-1:]]
        for place, values in enumerate(zip(*measured, strict=True)):
            sheet.cells.set_column(place, place, min(max(len(shown(value)) for value in values) + 4, _WIDEST))
        if rows.notes:
            notes = _Sheet(book, "Notes")
            for line, note in enumerate(rows.notes):
                notes.write_row(line, [note], [None], bold=False)
    return file.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.cells = book.add_worksheet(name)
        self._style = cache(lambda pattern, bold: book.add_format({"num_format": pattern, "bold": bold}))

    def write_row(self, line: int, values: Any, patterns: list[Any], *, bold: bool) -> None:
        for place, (value, pattern) in enumerate(zip(values, patterns, strict=True)):
            match value:
                case None:
                    pass
                case float() | Decimal():
                    if math.isfinite(number := float(value)):
                        self.cells.write_number(
                            line, place, number, self._style(pattern or "#,##0.00##", bold)
                        )
                case bool():
                    self.cells.write_boolean(line, place, value, self._style("General", bold))
                case int() if abs(value) < _TOO_MANY_DIGITS:
                    self.cells.write_number(line, place, value, self._style(pattern or "#,##0", bold))
                case date() if value.year >= 1900:
                    pattern = "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd"
                    self.cells.write_datetime(line, place, value, self._style(pattern, bold))
                case _:
                    text = shown(value) if isinstance(value, list | dict) else str(value)
                    if len(text) > _LONGEST_TEXT:
                        raise QueryError(
                            f"A cell cannot hold {len(text):,} characters. Write CSV or Parquet."
                        )
                    self.cells.write_string(line, place, text, self._style("@", bold))
