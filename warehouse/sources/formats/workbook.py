"""Read the sheets of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.arrow_text import as_text
from cubemine.warehouse.sources.formats.choosing import Candidate, default_names, named
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.sifting.layout import HEAD_ROWS, find_header
from cubemine.warehouse.sources.sifting.non_rows import without_non_rows
from cubemine.warehouse.spelling.habits import Habits

if TYPE_CHECKING:
    from fastexcel._fastexcel import CellErrors

# fastexcel writes a number with nine decimals, which is too few for small ones and noise for large ones.
_INEXACT = r"^-?(?:\d+\.\d{9}|0\.0{3}\d+|\d{7,}\.\d{6,})$"
_DECIMAL_COMMA = r"^\D{0,4}(?:[\d. ]*,(?:\d\d?|\d{4,})|[\d.]*\.\d{3},\d+)\D{0,4}$"
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A"}


def check_workbook_size(archive: zipfile.ZipFile, packed: int, shown: str) -> None:
    """A sheet is read into memory whole, empty cells too."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(unpacked, packed, shown)
    if unpacked > limits.WORKBOOK_BYTES:
        raise LoadError(
            f"{shown} unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 30} GB. Use CSV."
        )
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as sheet:
                last = _LAST_CELL.search(sheet.read(4096))
            columns = sum((letter - 64) * 26**at for at, letter in enumerate(last[1][::-1])) if last else 0
            if last and columns * int(last[2]) > limits.SHEET_CELLS:
                raise LoadError(
                    f"A sheet of {shown} reaches to cell {(last[1] + last[2]).decode()}, beyond the limit of "
                    f"{limits.SHEET_CELLS:,} cells. Delete the stray rows and columns, or use CSV."
                )


def read_workbook(content: bytes, shown: str, source: Source, *, every: bool) -> Iterator[Part]:
    try:
        book = fastexcel.read_excel(content)
        names = named(book.sheet_names, source.sheet, shown) if source.sheet else book.sheet_names
        sheets = {name: _Sheet(book, name, shown) for name in names}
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
    def __init__(self, book: fastexcel.ExcelReader, name: str, shown: str) -> None:
        self._book = book
        self._name = name
        self._shown = f"{shown} [{name}]"
        self._loaded_as = cache(self._load_as)
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        self._texts, self._errors = loaded.to_arrow_with_errors()
        head = zip(*(column[: 2 * HEAD_ROWS].to_pylist() for column in self._texts.columns), strict=True)
        self._head = [[(cell or "").strip(cells.BLANKS) for cell in row] for row in head]
        self._header_row = find_header(self._head)
        header = () if self._header_row is None else self._head[self._header_row]
        self.candidate = Candidate(name, header, loaded.height, hidden=loaded.visible != "visible")

    def part(self, source: Source) -> Part:
        if self._header_row is None:
            return Part(self._name, (), iter(()))
        start = self._header_row + 1
        body = {at: self._column(at)[start:] for at in range(self._texts.num_columns)}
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

    def _column(self, at: int) -> pa.Array:
        column = cells.trimmed(self._texts.column(at))
        text = cells.text_of(column)
        if b"." in text and (inexact := pc.match_substring_regex(column, _INEXACT)).true_count:
            column = pc.if_else(inexact, as_text(self._loaded_as("float").column(at)), column)
        if b"," in text and pc.match_substring_regex(column, _DECIMAL_COMMA).true_count:
            # Beside a typed 1,5 the number 2.125 would pass for thousands. As 2,1250 it never can.
            padded = pc.replace_substring_regex(column, r"\.(\d{3})$", r".\10")
            column = pc.if_else(self._are_numbers(at), pc.replace_substring(padded, ".", ","), column)
        if errors := _error_texts(self._errors, at):
            # An error such as #REF! must not pass for an empty cell.
            marks = cells.flags(bytes(row in errors for row in range(len(column))))
            column = pc.replace_with_mask(column, marks, cells.strings(errors[row] for row in sorted(errors)))
        return column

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


def _error_texts(errors: "CellErrors | None", column: int) -> dict[int, str]:
    texts = {}
    for error in errors.errors if errors else ():
        if error.position[1] == column:
            kind = error.detail.rpartition("(")[2].rstrip(")'")
            texts[error.position[0]] = _ERRORS.get(kind, f"#{kind.upper()}!")
    return texts
