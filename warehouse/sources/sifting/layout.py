"""Find the table in a file's first rows: its delimiter, and which row is its header."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cubemine.warehouse.sources.cells import BLANKS

HEAD_ROWS = 100
NO_DELIMITER = "\x1f"

Row = Sequence[str]

_DELIMITERS = "\t;,|"
_VALUE = re.compile(r"(?:[^\w\s]|\s)*+\d[\d\W]*+(?:T[\d:.+\-]+Z?)?|\d\d?[- ][A-Za-z]{3}[- ]\d+")
_RULE = re.compile(r"[-=+` ]{2,}")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: tuple[str, ...]
    """One name for each field of a row, which may be empty."""
    header_lines: int
    """Lines up to the end of the header."""
    titles: Sequence[Row]
    body: Sequence[Row]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any spelling."""
    return _VALUE.fullmatch(cell) is not None


def is_data(header: Row) -> bool:
    """Whether what stands in a header's place is a row like the others, and not years or months."""
    values = [cell for cell in header if is_value(cell)]
    counts_up = all(map(str.isdecimal, values)) and all(
        int(later) - int(earlier) == 1 for earlier, later in itertools.pairwise(values)
    )
    are_periods = all(re.match(r"(19|20)\d\d([-/]|$)|\d\d?[-/ ]", cell) for cell in values)
    return 2 * len(values) > len(header) and not (counts_up and values[1:]) and not are_periods


def is_rule(row: Row) -> bool:
    """Whether a row is blank, or only underlines another."""
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the header, below any titles. None if every row is blank."""
    widths = {at: _filled(row) for at, row in enumerate(rows) if not is_rule(row)}
    if not widths:
        return None
    lower_half = sorted(list(widths.values())[len(widths) // 2 :])
    usual = lower_half[len(lower_half) * 3 // 4]
    wide = [at for at, width in widths.items() if width >= max(0.7 * usual, min(usual, 2))]
    wide = [at for at in wide if not rows[at][0].endswith(":")] or wide
    named: list[int] = []
    for at, following in itertools.zip_longest(wide, wide[1:]):
        if _is_words(rows[at]):
            named.append(at)
        elif named or following is None or not _is_words(rows[following]):
            break
    if not named:
        # Headers such as `product,2023,2024` hold values, and `,a,b` leaves an index unnamed.
        above = wide[0] - 1
        return above if widths.get(above, 0) > usual / 2 and _is_words(rows[above]) else wide[0]
    if len(named) == len(wide):
        named = [at for at in named if widths[at] >= usual][:1]
    # Of rows that are equally wide, a title is the one with a blank line below it.
    return max(named, key=lambda at: (widths[at], at + 1 in widths, -at))


def _is_words(row: Row) -> bool:
    return not any(map(is_value, row))


def plain_layout(lines: Sequence[str], delimiter: str | None) -> Layout | None:
    """The layout, if the first line names every column, and each below is a row with a number or a date."""
    found = [each for each in delimiter or _DELIMITERS if lines and each in lines[0]]
    if len(found) != 1:
        return None
    read = list(records(lines, found[0]))
    header, *body = ([cell.strip(BLANKS) for cell in row] for row, _ in read)
    if len(read) < len(lines) or len(header) < 3 or not all(header) or not _could_be_header(header):
        return None
    are_rows = all(len(row) == len(header) and not _is_words(row) for row in body)
    return Layout(found[0], tuple(header), 1, (), body) if are_rows else None


def _could_be_header(row: Row) -> bool:
    return _is_words(row) and not is_rule(row) and not row[0].endswith(":")


def text_layout(lines: Sequence[str], delimiter: str | None) -> Layout | None:
    """How delimited text is laid out, from its first lines. None if they are all blank."""
    if declared := re.fullmatch(
        r'"?sep=(.)"?[,;\t]*\s*', lines[0] if lines else "", re.IGNORECASE | re.ASCII
    ):
        lines = ["\n", *lines[1:]]
        delimiter = delimiter or (declared[1] if declared[1].isascii() else None)
    if delimiter:
        return _layout(lines, delimiter)
    text = "".join(lines)
    layouts = [layout for each in _DELIMITERS if each in text and (layout := _layout(lines, each))]
    tables = [layout for layout in layouts if len(layout.header) > 1]
    if len(tables) == 1 and tables[0].header_lines == 1:
        return tables[0]
    single = _layout(lines, NO_DELIMITER)
    # One column of decimal commas is no table of two, as its header shows.
    tables = [each for each in tables if each.header_lines == 1 or not all(map(is_value, each.header))]
    return max(tables, key=_agreement, default=single)


def records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the line on which it ends. From a stray quote on, each line is a row by itself."""
    padded, end = delimiter != " ", 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    try:
        for row in reader:
            end = reader.line_num
            yield row, end
    except csv.Error:
        for number, line in enumerate(lines[end:], end + 1):
            yield next(csv.reader([line], delimiter=delimiter, skipinitialspace=padded)), number


def _layout(lines: Sequence[str], delimiter: str) -> Layout | None:
    read = list(records(lines, delimiter))
    rows = [[cell.strip(BLANKS) for cell in row] for row, _ in read]
    at = find_header(rows)
    if at is None:
        return None
    body = [row for row in rows[at + 1 :] if any(row)]
    return Layout(delimiter, _fitted(rows[at], body), read[at][1], rows[:at], body)


def _fitted(header: Row, body: Sequence[Row]) -> tuple[str, ...]:
    """Some programs end the header with a delimiter but not the rows, or the rows but not the header."""
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if any(header[usual:]) or any(any(row[len(header) :]) for row in body if len(row) == usual):
        return tuple(header)
    return (*header, *[""] * usual)[:usual]


def _agreement(layout: Layout) -> tuple[int, float]:
    """The right delimiter gives rows as wide as the header, and cuts cleanly around numbers."""
    fitting = [row for row in layout.body if len(row) == len(layout.header)]
    misfits = sum(len(row) != len(layout.header) and len(row) > 1 for row in layout.body)
    # A row in one piece is a note at the end, or else the real header.
    misfits += sum(len(row) == 1 for row in layout.body[:10])
    cells = [cell for row in fitting[:20] for cell in row]
    clean = sum(is_value(cell) and not any(each in cell for each in "\t;|") for cell in cells)
    return len(fitting) - misfits - (not _is_words(layout.header)), clean / max(len(cells), 1)
