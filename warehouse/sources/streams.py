"""Turn a file's bytes into blocks of UTF-8 that end at line ends."""

import codecs
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from cubemine.sql.errors import LoadError
from cubemine.warehouse.sources import limits

BLOCK_BYTES = 4 * 2**20
_FAILURES = (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, ValueError)
_SAMPLED_PLACES = 32
_DETECTED_BLOCKS = 8
_DETECTED = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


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
    except _FAILURES as error:
        cause = getattr(error, "strerror", None) or f"{error}. If it is damaged, copy or export it again"
        raise LoadError(f"Cannot read {shown}: {cause}.") from None


def text_blocks(stream: Stream, encoding: str | None) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. Only the last may lack a line end."""
    block = b""
    for number, text in enumerate(_decoded(stream, encoding)):
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield block[:end], False
        block = block[end:] + (text if number else text.removeprefix("\ufeff")).encode(errors="replace")
        if len(block) > limits.LINE_BYTES and _first_line_length(block) > limits.LINE_BYTES:
            raise LoadError(
                f"{stream.shown} has a line longer than {limits.LINE_BYTES >> 20} MB, which is the limit. "
                "Check that it is a table, with one row on each line."
            )
    yield block, True


def _first_line_length(block: bytes) -> int:
    return min((found for end in b"\r\n" if (found := block.find(end)) >= 0), default=len(block))


def _decoded(stream: Stream, encoding: str | None) -> Iterator[str]:
    chunks = stream.chunks()
    head = list(itertools.islice(chunks, _DETECTED_BLOCKS))
    encoding = encoding or _encoding_of(b"".join(head))
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        yield from map(decoder.decode, itertools.chain(head, chunks))
        # A sample may stop inside a character, but a file must not.
        decoder.decode(b"", final=not (stream.sample and stream.sample.partial))
    except UnicodeError as error:
        raise LoadError(
            f"{stream.shown} is not {encoding} text throughout{_near(error)}. If it is text, "
            "export it again as UTF-8, or in a model, set the source's `encoding`."
        ) from None


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=_DETECTED)["encoding"]
    return "UTF-8" if found is None or found == "ascii" else found


def _near(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    around = error.object[max(error.start - 20, 0) : error.end + 20]
    return f", as near {around.decode(error.encoding, 'replace')!r}"
