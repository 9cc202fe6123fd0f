"""Read delimited text, a block at a time. Arrow parses the lines that are plainly rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.cells import Batch
from cubemine.warehouse.sources.formats.odd_lines import OddLines
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.sifting.layout import HEAD_ROWS, Layout, plain_layout, records, text_layout
from cubemine.warehouse.sources.sifting.non_rows import without_non_rows
from cubemine.warehouse.sources.streams import Stream, text_blocks
from cubemine.warehouse.spelling.habits import Habits

Blocks = Iterator[tuple[bytes, bool]]

_FEW_LINES = 6
_SHOWS_HABITS = re.compile(r'"[^"A-Za-z]*"|\d[-/.]\d\d?[-/.]\d{4}')
"""A quoted number, or a date with its year last."""


def read_delimited(stream: Stream, source: Source) -> Part:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.LINE_BYTES))
    blocks = text_blocks(stream, source.encoding)
    blank_lines = 0
    for block, is_last in blocks:
        text = block.lstrip(b"\r\n")
        blank_lines += _count_lines(block[: len(block) - len(text)])
        head, layout, habits = _first_look(text, source.delimiter)
        if layout:
            limits.check_columns(len(layout.header), stream.shown)
            body = text[len("".join(head[: layout.header_lines]).encode()) :]
            parser = _Parser(layout, blank_lines + layout.header_lines + 1)
            part = Part(
                "",
                layout.header,
                parser.batches(itertools.chain([(body, is_last)], blocks)),
                habits=str(habits),
                skipped=blank_lines + len(layout.titles),
            )
            return without_non_rows(part, layout.titles, source)
        blank_lines += _count_lines(text)
    return Part("", (), iter(()), skipped=blank_lines)


def _first_look(block: bytes, delimiter: str | None) -> tuple[list[str], Layout | None, Habits]:
    """The first lines, and what they show."""
    lines = io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")
    head = list(itertools.islice(lines, _FEW_LINES))
    # Among thousands of small files, a long look at each would cost more than parsing them.
    layout = plain_layout(head, delimiter)
    if layout and layout.delimiter == "," and not _SHOWS_HABITS.search("".join(head)):
        return head, layout, Habits(",")
    head += itertools.islice(lines, HEAD_ROWS)
    if layout:
        rows = [row for row, _ in records(head[1:], layout.delimiter)]
        return head, layout, Habits.of(layout.delimiter, rows)
    if not "".join(head).strip(cells.BLANKS + ",;|"):
        head += lines
    layout = text_layout(head, delimiter)
    return head, layout, Habits.of(layout.delimiter, layout.body) if layout else Habits()


def _count_lines(block: bytes) -> int:
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


@lru_cache
def _options(
    delimiter: str, width: int
) -> tuple[list[str], pyarrow.csv.ParseOptions, pyarrow.csv.ConvertOptions]:
    names = [str(position) for position in range(width)]
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        check_utf8=False,
    )
    return names, pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False), converting


class _Parser:
    def __init__(self, layout: Layout, first_line: int) -> None:
        self._layout = layout
        self._line = first_line
        self._names, self._parsing, self._converting = _options(layout.delimiter, len(layout.header))

    def batches(self, blocks: Blocks) -> Iterator[Batch]:
        unfinished = b""
        for fresh, is_last in blocks:
            block, unfinished = unfinished + fresh, b""
            if not block:
                continue
            if (columns := self._plain_rows(block)) is not None:
                start, self._line = self._line, self._line + len(columns[0])
                yield cells.numbered(columns, pa.arange(start, self._line))
            else:
                batch, unfinished = self._mixed_rows(block, is_last)
                yield batch

    def _parsed(self, block: bytes) -> list[pa.Array]:
        # Ending the last line shows up a quote that is still open, as a cell with a line break.
        block = block if block.endswith((b"\n", b"\r")) else block + b"\n"
        reading = pyarrow.csv.ReadOptions(
            column_names=self._names, block_size=len(block) + 1, use_threads=False
        )
        # This is quicker to start than `read_csv`, which counts among thousands of small files.
        table = pyarrow.csv.open_csv(
            pa.BufferReader(block), reading, self._parsing, self._converting
        ).read_all()
        return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]

    def _plain_rows(self, block: bytes) -> list[pa.Array] | None:
        """The columns, if each line is one whole row."""
        try:
            columns = self._parsed(block)
        except pa.ArrowInvalid:
            return None
        tidied = []
        for column in columns:
            text = cells.text_of(column)
            if b"\n" in text or b"\r" in text:
                return None
            if b'"' in text and _has_padded_quote(column):
                return None
            tidied.append(_tidied(column, text))
        return tidied

    def _mixed_rows(self, block: bytes, is_last: bool) -> tuple[Batch, bytes]:
        """The rows of a block with odd lines, and the start of a row that continues in the next block."""
        lines = block.splitlines(keepends=True)
        odd = OddLines(lines, self._layout.delimiter, len(self._names), is_last)
        batch = odd.batch(self._line)
        if plain := list(itertools.compress(lines, odd.plain)):
            # An empty line after one that ends in a lone CR must not merge with it.
            columns = self._parsed(b"\n".join([line.rstrip(b"\r\n") for line in plain]) + b"\n")
            numbers = pa.arange(self._line, self._line + len(odd.plain)).filter(cells.flags(odd.plain))
            rows = cells.numbered(columns, numbers)
            batch = [pa.concat_arrays(pair) for pair in zip(rows, batch, strict=True)]
            order = pc.sort_indices(batch[-2])
            batch = [column.take(order) for column in batch]
        self._line += len(odd.plain)
        tidied = [_tidied(column, cells.text_of(column)) for column in batch[:-2]]
        return [*tidied, *batch[-2:]], b"".join(lines[len(odd.plain) :])


def _has_padded_quote(column: pa.Array) -> bool:
    """Arrow takes a quote after a space for text, as in `1, "a,b"`."""
    padded = column.filter(pc.starts_with(column, " "))
    return bool(pc.match_substring_regex(padded, '^ +"').true_count)


def _tidied(column: pa.Array, text: bytes) -> pa.Array:
    if b'"' in text and b'="' in text:
        # Exports write ="012" so that a spreadsheet keeps the zero.
        return cells.trimmed(pc.replace_substring_regex(column, '^="([^"]*)"$', r"\1"))
    is_ascii = text.isascii()
    if b" " in text or b"\t" in text or b"\x1a" in text or b"\0" in text or not is_ascii:
        return cells.trimmed(column, is_ascii=is_ascii)
    return column
