"""Read the sheets of an Excel or OpenDocument workbook."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.arrow_text import as_text
from cubemine.warehouse.sources.formats import xlsx
from cubemine.warehouse.sources.formats.choosing import Candidate, default_names, named
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.sifting.layout import HEAD_ROWS, find_header
from cubemine.warehouse.sources.sifting.non_rows import without_non_rows
from cubemine.warehouse.sources.sifting.sums import is_amount
from cubemine.warehouse.spelling.habits import Habits

if TYPE_CHECKING:
    from fastexcel._fastexcel import CellErrors

# fastexcel writes a number with nine decimals, which is too few for small ones and noise for large ones.
# It writes no more than nine and no trailing zero, so a cell with those was typed as text.
_INEXACT = r"^-?(?:\d+\.\d{8}|0\.000\d{0,5}|\d{7,}\.\d{5,8})[1-9]$"
_DECIMAL_COMMA = r"^\D{0,4}(?:[\d. ]*,(?:\d\d?|\d{4,})|[\d.]*\.\d{3},\d+)\D{0,4}$"
_NO_DAY = "1899-12-31 "
"""What stands before a time of day that has no date."""
_UNCALCULATED = "#FORMULA WITHOUT A SAVED VALUE"
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A"}


def read_workbook(content: bytes, shown: str, source: Source, *, every: bool) -> Iterator[Part]:
    try:
        book = fastexcel.read_excel(content)
        names = named(book.sheet_names, source.sheet, shown) if source.sheet else book.sheet_names
        sheets = {name: _Sheet(book, content, name, shown) for name in names}
        if not source.sheet:
            candidates = [each.candidate for each in sheets.values()]
            visible = [each.name for each in candidates if each.header and not each.hidden]
            names = visible if every else default_names(candidates, shown)
        for name in names:
            yield sheets.pop(name).part(source)
    except fastexcel.FastExcelError as error:
        raise LoadError(
            f"Cannot read {shown} as a workbook: {str(error).splitlines()[0]}. "
            "If it is damaged or has a password, save it again without one."
        ) from None
    if not names:
        yield Part("", (), iter(()))


class _Sheet:
    def __init__(self, book: fastexcel.ExcelReader, content: bytes, name: str, shown: str) -> None:
        self._book = book
        self._content = content
        self._name = name
        self._shown = f"{shown} [{name}]"
        self._loaded_as = cache(self._load_as)
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        self._texts, self._errors = loaded.to_arrow_with_errors()
        self._places = [each.absolute_index for each in loaded.selected_columns]
        head = zip(*(column[: 2 * HEAD_ROWS].to_pylist() for column in self._texts.columns), strict=True)
        self._head = [[(cell or "").strip(cells.BLANKS) for cell in row] for row in head]
        self._header_row = find_header(self._head)
        header = () if self._header_row is None else self._head[self._header_row]
        self.candidate = Candidate(name, header, loaded.height, hidden=loaded.visible != "visible")

    def part(self, source: Source) -> Part:
        if self._header_row is None:
            return Part(self._name, (), iter(()))
        start = self._header_row + 1
        body = {at: self._column(at, start)[start:] for at in range(self._texts.num_columns)}
        names = self.candidate.columns
        body = {at: column for at, column in body.items() if names[at] or column.null_count < len(column)}
        limits.check_columns(len(body), self._shown)
        part = Part(
            self._name,
            tuple(names[at] for at in body),
            iter([cells.numbered(list(body.values()), pa.arange(start + 1, self._texts.num_rows + 1))]),
            typed=tuple(names[at] for at, column in body.items() if self._is_typed(at, column, start)),
            habits=str(Habits.of("", self._head[start:])),
            skipped=self._header_row,
        )
        return without_non_rows(part, self._head[: self._header_row], source)

    def _load_as(self, dtype: fastexcel.DType) -> pa.RecordBatch:
        return self._book.load_sheet(self._name, header_row=None, skip_rows=0, dtypes=dtype).to_arrow()

    def _are_numbers(self, at: int) -> pa.Array:
        """A cell that holds a number has a truth value, and one with text that looks like it has none."""
        return self._loaded_as("boolean").column(at).is_valid()

    def _column(self, at: int, start: int) -> pa.Array:
        column = cells.trimmed(self._texts.column(at))
        text = cells.text_of(column)
        if b"." in text and (inexact := pc.match_substring_regex(column, _INEXACT)).true_count:
            column = pc.if_else(inexact, as_text(self._loaded_as("float").column(at)), column)
        if b"," in text and pc.match_substring_regex(column, _DECIMAL_COMMA).true_count:
            # Beside a typed 1,5 the number 2.125 would pass for thousands. As 2,1250 it never can.
            padded = pc.replace_substring_regex(column, r"\.(\d{3})$", r".\10")
            column = pc.if_else(self._are_numbers(at), pc.replace_substring(padded, ".", ","), column)
        if _NO_DAY.encode() in text:
            column = pc.replace_substring_regex(column, f"^{_NO_DAY}", "")
        has_blanks = column[start:].null_count
        return _replaced(column, self._hidden_texts(at, column, start)) if has_blanks else column

    @cached_property
    def _false_blanks(self) -> xlsx.FalseBlanks:
        return xlsx.false_blanks(self._content, self._name)

    def _hidden_texts(self, at: int, column: pa.Array, start: int) -> dict[int, str]:
        """By row, what must not pass for an empty cell: an error such as #REF!, or part of a merged cell."""
        place = self._places[at]
        texts = dict.fromkeys(self._false_blanks.uncalculated.get(place, ()), _UNCALCULATED)
        for rows in self._false_blanks.merged.get(place, ()):
            text = column[rows.start].as_py() if start <= rows.start < len(column) else None
            # A name holds for each of its rows, but an amount would count many times.
            if text and not is_amount(text):
                texts |= dict.fromkeys(range(rows.start, min(rows.stop, len(column))), text)
        return texts | _error_texts(self._errors, at)

    def _is_typed(self, at: int, column: pa.Array, start: int) -> bool:
        """Whether a column holds real numbers or dates, and not text that was typed to look like them."""
        pointed = (
            b"." in cells.text_of(column) and pc.match_substring_regex(column, r"^-?\d+\.\d+$").true_count
        )
        if not pointed:
            return bool(pc.match_substring_regex(column, r"^\d{4}-\d\d-\d\d ").true_count)
        if pc.match_substring_regex(column, r"^-?[1-9]\d{0,2}\.\d{3}$").true_count < pointed:
            return True
        # Only the cells' own type tells the number 1.234 from a text that may mean a thousand.
        return bool(pc.and_(self._are_numbers(at)[start:], pc.match_substring(column, ".")).true_count)


def _replaced(column: pa.Array, texts: dict[int, str]) -> pa.Array:
    if not (rows := sorted(row for row in texts if row < len(column))):
        return column
    marks = cells.flags(bytes(row in texts for row in range(len(column))))
    return pc.replace_with_mask(column, marks, cells.strings(texts[row] for row in rows))


def _error_texts(errors: "CellErrors | None", column: int) -> dict[int, str]:
    texts = {}
    for error in errors.errors if errors else ():
        if error.position[1] == column:
            kind = error.detail.rpartition("(")[2].rstrip(")'")
            texts[error.position[0]] = _ERRORS.get(kind, f"#{kind.upper()}!")
    return texts
