"""Read the lines that are not plainly one row each: quoted line breaks, stray quotes, wrong widths."""

import csv
from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.cells import Batch
from cubemine.warehouse.sources.sifting.layout import is_value

CUT_SHORT = "the file ends in the middle of this row, so it may have been cut short"
_OPEN_QUOTE = 'a quote (") opens on this line and is not closed'


class OddLines:
    def __init__(self, lines: Sequence[bytes], delimiter: str, width: int, is_last: bool) -> None:
        self._lines = lines
        self._delimiter = delimiter
        self._width = width
        self._is_last = is_last
        self._rows: list[tuple[int, list[str], str]] = []
        self._read_to = 0
        self._ran_out = False
        self.plain = bytearray(b"\1" * len(lines))
        """Which lines are left for Arrow. It stops before a row that continues in the next block."""
        self._read_all()

    def batch(self, first_line: int) -> Batch:
        padded = [(fields + [""] * self._width)[: self._width] for _, fields, _ in self._rows]
        columns = zip(*padded, strict=True) if padded else [()] * self._width
        return [
            *map(cells.strings, columns),
            cells.integers(first_line + start for start, _, _ in self._rows),
            cells.strings(problem for _, _, problem in self._rows),
        ]

    def _odd_positions(self) -> list[int]:
        """Lines with a quote are odd unless Arrow and Python's reader must agree on them."""
        mark = rf"\x{ord(self._delimiter):02x}"
        field = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{mark}][^{mark}]*)?)'
        lines = cells.encoded_strings(self._lines)
        row = rf"^{field}(?:{mark}{field})*[\r\n]*$"
        unquoted = lines
        if pc.match_substring(lines, '"').true_count:
            unquoted = pc.replace_substring_regex(lines, rf'(^|{mark})"(?:[^"]|"")*"', r"\1")
        marks = pc.count_substring(unquoted, self._delimiter)
        fits = pc.equal(marks, cells.integers([self._width - 1])[0])
        return cells.positions(pc.invert(pc.and_(fits, pc.match_substring_regex(lines, row))))

    def _read_all(self) -> None:
        done = alone_until = 0
        for start in self._odd_positions():
            if start < done:
                continue
            fields = None if start < alone_until else self._whole_row(start)
            if fields is None and start >= alone_until:
                if self._ran_out and not self._is_last and self._size_from(start) <= limits.LINE_BYTES:
                    del self.plain[start:]
                    return
                # Reading on from each line that the quote swallowed could take quadratic time.
                alone_until = self._read_to - 1
            done = start + 1 if fields is None else self._read_to
            self.plain[start:done] = bytes(done - start)
            fields, problem = self._lone_line(start) if fields is None else (fields, "")
            self._rows.append((start, fields, problem or self._width_problem(fields, done)))

    def _size_from(self, start: int) -> int:
        return sum(map(len, self._lines[start:]))

    def _texts(self, start: int) -> Iterator[str]:
        self._ran_out = False
        for position in range(start, len(self._lines)):
            self._read_to = position + 1
            yield self._lines[position].decode()
        self._ran_out = True

    def _fields(self, texts: Iterator[str], *, strict: bool) -> list[str]:
        padded = self._delimiter != " "
        return next(csv.reader(texts, delimiter=self._delimiter, skipinitialspace=padded, strict=strict))

    def _whole_row(self, start: int) -> list[str] | None:
        """The row that starts on a line, or None if its quotes are malformed."""
        try:
            fields = self._fields(self._texts(start), strict=True)
        except csv.Error:
            return None
        if self._read_to > start + 1 and (len(fields) != self._width or self._joins_two_rows(start)):
            return None
        return fields

    def _joins_two_rows(self, start: int) -> bool:
        """Two stray quotes, as in inch marks, look like one cell that holds all the rows between them."""
        first, second = (
            [is_value(cell.strip().strip('"')) for cell in line.decode().split(self._delimiter)]
            for line in self._lines[start : start + 2]
        )
        return len(first) == self._width and any(first) and first == second

    def _lone_line(self, start: int) -> tuple[list[str], str]:
        text = self._lines[start].decode().rstrip("\r\n")
        fields = self._fields(iter([text + "\n"]), strict=False)
        if fields and fields[-1].endswith("\n"):
            return text.split(self._delimiter), _OPEN_QUOTE
        return fields, ""

    def _width_problem(self, fields: list[str], end: int) -> str:
        if len(fields) == self._width:
            return ""
        if len(fields) < self._width and not self._lines[end - 1].endswith((b"\n", b"\r")):
            return f"{CUT_SHORT} ({len(fields)} of {self._width} fields)"
        count = f"{len(fields):,} field{'s' * (len(fields) != 1)}"
        problem = f"the row has {count}, but the header has {self._width}"
        if len(fields) > self._width:
            return f"{problem}; a value that holds {self._delimiter!r} needs quotes"
        return problem
