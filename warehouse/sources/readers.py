"""Choose the reader for a file by its first bytes, since exports are often misnamed."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import limits
from cubemine.warehouse.sources.formats.choosing import Candidate, default_names, named
from cubemine.warehouse.sources.formats.delimited import read_delimited
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.streams import Sample, Stream, explained, text_blocks

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_SMALL_BYTES = 2**20
_ZIP = (b"PK\3\4", b"PK\5\6")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NOT_TABLES = {
    rb"SQLite format 3": "an SQLite database. Give it as a source with `url: sqlite:///FILE` and `table`",
    rb"(?s).{8}DUCK": "a DuckDB database. Give it as a source with `url: duckdb:///FILE` and `table`",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "HTML or XML. Save it from a spreadsheet as CSV or xlsx",
    rb"\s*(\[\s*\{|\{\s*\n)": "one JSON document. Write it as JSON Lines, one object on each line",
    rb"%PDF-": "a PDF. Export the table as CSV",
}
_JSON_LINES = re.compile(r"\.(jsonl|ndjson)\W*(gz|bz2|xz)?$", re.IGNORECASE)
_BESIDE_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|~\$|(readme[^./]*|licen[cs]e)(\.txt)?$)"
    r"|\.(md|pdf|html?|docx?|png|jpe?g)$",
    re.IGNORECASE,
)


def is_beside_data(name: str) -> bool:
    """Whether a file in a folder or an archive is plainly no table."""
    return _BESIDE_DATA.search(name) is not None


def read_file(
    path: Path, shown: str, source: Source, *, sample: Sample | None = None, every: bool = False
) -> Iterator[Part]:
    """The tables in a file. Errors call it `shown`. With `every`, sheets come whatever their headers."""
    with explained(shown):
        size = path.stat().st_size
        # A stream is opened several times, which counts among thousands of small files.
        opener = partial(io.BytesIO, path.read_bytes()) if size < _SMALL_BYTES else lambda: path.open("rb")
    yield from _parts(Stream(shown, opener, size, sample=sample), source, every)


def read_text(path: Path) -> str:
    """All of a text file, which may be compressed."""
    with explained(str(path)), path.open("rb") as file:
        unpack = _unpacker(file.read(16))
        opener = partial(_rewound, file, unpack or (lambda file: file))
        stream = Stream(str(path), opener, path.stat().st_size, packed=unpack is not None)
        return b"".join(block for block, _ in text_blocks(stream, None)).decode()


def _parts(stream: Stream, source: Source, every: bool) -> Iterator[Part]:
    head = stream.head(512)
    if not stream.packed and (unpack := _unpacker(head)):
        with explained(stream.shown), stream.open() as file:
            yield from _parts(
                replace(stream, open=partial(_rewound, file, unpack), packed=True), source, every
            )
    elif head.startswith(_ZIP):
        yield from _zip_parts(stream, source, every)
    elif head.startswith(_OLD_EXCEL):
        yield from _workbook_parts(stream, source, every)
    elif head.startswith(b"PAR1"):
        yield from _parquet_parts(stream)
    else:
        yield _text_part(stream, source, head)


def _unpacker(head: bytes) -> Callable[[IO[bytes]], IO[bytes]] | None:
    return next((unpack for start, unpack in _UNPACKERS.items() if head.startswith(start)), None)


def _rewound(file: IO[bytes], unpack: Callable[[IO[bytes]], IO[bytes]]) -> IO[bytes]:
    file.seek(0)
    return unpack(file)


def _content(stream: Stream) -> bytes:
    return b"".join(replace(stream, sample=None).chunks())


def _seekable(stream: Stream) -> IO[bytes]:
    return io.BytesIO(_content(stream)) if stream.packed else stream.open()


def _text_part(stream: Stream, source: Source, head: bytes) -> Part:
    start = head.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\r", b"")
    for pattern, complaint in _NOT_TABLES.items():
        if re.match(pattern, start):
            raise LoadError(f"{stream.shown} is {complaint}.")
    if re.match(rb'[\s\0]*\{[\s\0]*["}]', start) or _JSON_LINES.search(stream.shown):
        from cubemine.warehouse.sources.formats.json_lines import read_json_lines

        return read_json_lines(stream, source)
    return read_delimited(stream, source)


def _workbook_parts(stream: Stream, source: Source, every: bool) -> Iterator[Part]:
    from cubemine.warehouse.sources.formats.workbook import read_workbook

    return read_workbook(_content(stream), stream.shown, source, every=every)


def _zip_parts(stream: Stream, source: Source, every: bool) -> Iterator[Part]:
    with explained(stream.shown), _seekable(stream) as file, zipfile.ZipFile(file) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            from cubemine.warehouse.sources.formats import xlsx

            xlsx.check_size(archive, stream.size, stream.shown)
            yield from _workbook_parts(stream, source, every)
        elif stream.packed:
            raise LoadError(f"{stream.shown} is an archive inside another. Unpack the outer one.")
        else:
            yield from _member_parts(archive, stream, source, every)


def _member_parts(archive: zipfile.ZipFile, stream: Stream, source: Source, every: bool) -> Iterator[Part]:
    """An archive's files are like a workbook's sheets, so `sheet` picks among them too."""
    files = [each for each in archive.infolist() if not (each.is_dir() or is_beside_data(each.filename))]
    limits.check_unpacked(sum(each.file_size for each in files), stream.size, stream.shown)
    if not files or any(each.flag_bits & 1 for each in files):
        complaint = "has a password. Unpack it first" if files else "holds no data file"
        raise LoadError(f"{stream.shown} {complaint}.")
    members = {each.filename: each for each in sorted(files, key=lambda each: each.filename)}

    def parts(name: str, source: Source) -> Iterator[Part]:
        opener = partial(archive.open, members[name])
        member = replace(stream, shown=f"{stream.shown} [{name}]", open=opener, packed=True)
        return _parts(member, source, every)

    names = list(members)
    if source.sheet and not all(PurePosixPath(name).suffix.startswith((".xls", ".ods")) for name in names):
        names, source = named(names, source.sheet, stream.shown), replace(source, sheet=None)
    elif len(names) > 1 and not every:
        found = [
            Candidate(name, next(parts(name, source)).columns, members[name].file_size) for name in names
        ]
        names = default_names(found, stream.shown) or names[:1]
    for name in names:
        for part in parts(name, source):
            part.name = f"{name} {part.name}".strip()
            yield part


def _parquet_parts(stream: Stream) -> Iterator[Part]:
    from cubemine.warehouse.sources.formats.parquet import read_parquet

    with explained(stream.shown), _seekable(stream) as file:
        yield read_parquet(file, stream.shown, stream.sample)
