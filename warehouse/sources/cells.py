"""Build and tidy Arrow arrays. `pyarrow.array` would import pandas, which takes longer than a small load."""

import itertools
from array import array
from collections.abc import Iterable, Sequence, Sized

import pyarrow as pa
import pyarrow.compute as pc

Batch = list[pa.Array]
"""The cells by column, then each row's line, then its problem."""

_ASCII_BLANKS = " \t\r\n\v\f\x1a\0"
BLANKS = _ASCII_BLANKS + "\u00a0\u2007\u2009\u202f\u200b\u3000\ufeff"
_COMBINING_ACCENT = b"\xcc"
"""The first byte of each, in UTF-8."""


def integers(numbers: Iterable[int]) -> pa.Array:
    values = array("q", numbers)
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def flags(marks: bytes | bytearray) -> pa.Array:
    return pa.Array.from_buffers(pa.uint8(), len(marks), [None, pa.py_buffer(marks)]).cast(pa.bool_())


def encoded_strings(texts: Sequence[bytes]) -> pa.Array:
    return _cut(b"".join(texts), texts)


def strings(texts: Iterable[str]) -> pa.Array:
    texts = list(texts)
    if (joined := "".join(texts)).isascii():
        return trimmed(_cut(joined.encode(), texts), is_ascii=True)
    return trimmed(encoded_strings([text.encode(errors="replace") for text in texts]))


def _cut(joined: bytes, pieces: Sequence[Sized]) -> pa.Array:
    offsets = array("i", itertools.accumulate(map(len, pieces), initial=0))
    return pa.Array.from_buffers(
        pa.string(), len(pieces), [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    )


def trimmed(cells: pa.Array, *, is_ascii: bool = False) -> pa.Array:
    """Without blanks at either end, and with null for what is then empty."""
    if is_ascii:
        return null_if_empty(pc.ascii_trim(cells, _ASCII_BLANKS))
    if _COMBINING_ACCENT in text_of(cells):
        # macOS writes é as an e and an accent, which would make a second member that looks the same.
        cells = pc.utf8_normalize(cells, "NFC")
    return null_if_empty(pc.utf8_trim(cells, BLANKS))


def null_if_empty(cells: pa.Array) -> pa.Array:
    filled = pc.binary_length(cells).cast(pa.bool_())
    return pc.if_else(filled, cells, pa.nulls(len(cells), pa.string())) if filled.false_count else cells


def text_of(cells: pa.Array) -> bytes:
    """The cells run together. Searching this first spares most columns a look at every cell."""
    _, offsets, data = cells.buffers()
    if data is None or not len(cells):
        return b""
    ends = memoryview(offsets).cast("B")[4 * cells.offset : 4 * (cells.offset + len(cells) + 1)].cast("i")
    return bytes(memoryview(data)[ends[0] : ends[-1]])


def positions(mask: pa.Array) -> list[int]:
    found: list[int] = pc.indices_nonzero(mask).to_pylist()
    return found


def numbered(cells: Sequence[pa.Array], lines: pa.Array) -> Batch:
    """A batch of rows that have no problem."""
    return [*cells, lines, pa.nulls(len(lines), pa.string())]
