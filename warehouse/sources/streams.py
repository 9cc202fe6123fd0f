"""Turn a file's bytes into blocks of UTF-8 that end at line ends."""

import codecs
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from cubemine.sql.errors import LoadError
from cubemine.warehouse.sources import limits

BLOCK_BYTES = 4 * 2**20
_SAMPLED_PLACES = 32
_DETECTED = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@dataclass
class Sample:
    """A request for only so many bytes of a file. The reader notes whether it left any out."""

    size: int
    partial: bool = False


@dataclass(frozen=True)
class Stream:
    """Bytes that can be read more than once: a file, or what a compressed file or an archive holds."""

    shown: str
    open: Callable[[], IO[bytes]]
    size: int
    """On disk."""
    packed: bool = False
    sample: Sample | None = None

    def head(self, size: int) -> bytes:
        with explained(self.shown), self.open() as file:
            return file.read(size)

    def chunks(self) -> Iterator[bytes]:
        with explained(self.shown), self.open() as file:
            unpacked = 0
            for chunk in self._sampled(file, self.sample) if self.sample else _whole(file):
                unpacked += len(chunk)
                if self.packed:
                    limits.check_unpacked(unpacked, self.size, self.shown)
                yield chunk

    def _sampled(self, file: IO[bytes], sample: Sample) -> Iterator[bytes]:
        """Exports are often sorted, so where it can seek, it takes whole lines from all over the file."""
        head = file.read(sample.size // _SAMPLED_PLACES // 2 * 2)
        has_lines = b"\n" in head and b"\0" not in head
        if self.packed or not has_lines or self.size <= sample.size:
            yield head + file.read(sample.size) + (file.readline(limits.LINE_BYTES) if has_lines else b"")
            sample.partial = bool(file.read(1))
            return
        sample.partial = True
        pieces = [head, file.readline(limits.LINE_BYTES)]
        for place in range(1, _SAMPLED_PLACES):
            start = (self.size - len(head)) * place // (_SAMPLED_PLACES - 1)
            if start > file.tell():
                file.seek(start)
                file.readline(limits.LINE_BYTES)
            pieces += [file.read(len(head)), file.readline(limits.LINE_BYTES)]
        yield b"".join(pieces)


def _whole(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


@contextmanager
def explained(shown: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise LoadError(f"{shown} is cut short. Copy or export it again.") from None
    except (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        cause = getattr(error, "strerror", None) or f"{error}. If it is damaged, copy or export it again"
        raise LoadError(f"Cannot read {shown}: {cause}.") from None


def undecodable(place: str, error: UnicodeError) -> LoadError:
    return LoadError(
        f"{place} is not {getattr(error, 'encoding', 'readable')} text throughout. "
        "Set the source's `encoding`, or export it again as UTF-8."
    )


def text_blocks(stream: Stream, encoding: str | None) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. Only the last may lack a line end."""
    block = b""
    for number, chunk in enumerate(_as_utf8(stream.chunks(), encoding, stream.shown)):
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield block[:end], False
        block = block[end:] + chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
        if len(block) > limits.LINE_BYTES and _first_line_length(block) > limits.LINE_BYTES:
            raise LoadError(
                f"{stream.shown} has a line longer than {limits.LINE_BYTES >> 20} MB, which is the limit. "
                "Check that it is a table, with one row on each line."
            )
    yield block, True


def _first_line_length(block: bytes) -> int:
    return min((found for end in b"\r\n" if (found := block.find(end)) >= 0), default=len(block))


def _as_utf8(chunks: Iterator[bytes], encoding: str | None, shown: str) -> Iterator[bytes]:
    for chunk in chunks:
        if not encoding and chunk.isascii() and b"\0" not in chunk:
            yield chunk
            continue
        # A chunk may end inside a character, so the detector sees the start of the next one too.
        ahead = [chunk, *itertools.islice(chunks, 1)]
        encoding = encoding or _detected(b"".join(ahead), shown)
        yield from _recoded(itertools.chain(ahead, chunks), encoding, shown)


def _detected(data: bytes, shown: str) -> str:
    import chardet

    if encoding := chardet.detect(data, max_bytes=len(data), include_encodings=_DETECTED)["encoding"]:
        return encoding
    raise LoadError(
        f"{shown} is neither text, a workbook nor Parquet. "
        "Export it as CSV, or if it is text, set the source's `encoding`."
    )


def _recoded(chunks: Iterable[bytes], encoding: str, shown: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        yield from chunks
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError as error:
        raise undecodable(shown, error) from None
