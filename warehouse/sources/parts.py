"""What every reader yields."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass
class Part:
    """One table: a text file, a sheet of a workbook, a member of an archive.

    A batch has one string array per column, trimmed, with null for an empty cell; then the int64 line
    on which each row starts; then a string that is null unless the row could not be read, and says why.
    """

    name: str
    """Empty unless the file can hold several parts."""
    columns: tuple[str, ...]
    """The header, as written."""
    batches: Iterator[list[pa.Array]]
    typed: tuple[str, ...] = ()
    """Columns that were numbers or dates in the source, now with a decimal point and in ISO order."""
    habits: str = ""
    """What the file's delimiter and first rows suggest about how it spells numbers and dates."""
    skipped: int = 0
    """Titles, blank lines and totals. It is final once the batches are used up."""


@dataclass(frozen=True)
class Version:
    """What a path holds now."""

    path: str
    digest: str
    size: int
    read: Callable[[], Iterator[Part]]
    """Use up each part's batches before taking the next part."""
    adds_rows: bool = False
    """Whether only those rows count that earlier versions at this path lack."""


def content_of(digest: str) -> str:
    """A file's digest ends, after a slash, with how it is read."""
    return digest.partition("/")[0]


@lru_cache(maxsize=4096)
def folded(column: str) -> str:
    """Headers that differ only in case, spacing or underscores name one column."""
    return "".join(unicodedata.normalize("NFC", column).casefold().replace("_", " ").split())
