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

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_DEEPEST_OUTLINE = 7
_MOST_DIGITS = 15
_ROWS_MEASURED, _WIDEST = 500, 50


def workbook_bytes(rows: Rows) -> bytes:
    headings = rows.headings or (rows.columns,)
    if len(headings) + len(rows.values) > _MOST_ROWS or len(rows.columns) > _MOST_COLUMNS:
        raise QueryError(
            f"A sheet cannot hold {len(rows.values):,} rows of {len(rows.columns):,} columns. "
            "Write CSV or Parquet."
        )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = _Sheet(book, "Result")
        for line, texts in enumerate(headings):
            sheet.write_row(line, [text or None for text in texts], [None] * len(texts), bold=True)
        patterns = [style and style.pattern for style in rows.number_formats()]
        for place, row in enumerate(rows.values):
            sheet.write_row(len(headings) + place, row, patterns, bold=place in rows.totals)
            if rows.totals:
                depth = min(rows.totals.get(place, rows.label_count), _DEEPEST_OUTLINE)
                sheet.cells.set_row(len(headings) + place, options={"level": depth})
        sheet.cells.freeze_panes(len(headings), rows.label_count)
        for place, values in enumerate(
            zip(*headings, *rows.values[:_ROWS_MEASURED], *rows.values[-1:], strict=True)
        ):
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
            if value is None or (isinstance(value, float) and not math.isfinite(value)):
                continue
            if isinstance(value, bool):
                self.cells.write_boolean(line, place, value, self._style("General", bold))
            elif isinstance(value, float | Decimal) or (
                isinstance(value, int) and abs(value) < 10**_MOST_DIGITS
            ):
                default = "#,##0" if isinstance(value, int) else "#,##0.00##"
                self.cells.write_number(line, place, value, self._style(pattern or default, bold))
            elif isinstance(value, date) and value.year >= 1900:
                pattern = "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd"
                self.cells.write_datetime(line, place, value, self._style(pattern, bold))
            else:
                text = shown(value) if isinstance(value, list | dict) else str(value)
                self.cells.write_string(line, place, text, self._style("@", bold))
