"""Find a source's files and know them by content."""

import glob
import hashlib
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source, fingerprint
from cubemine.warehouse.patterns import is_match
from cubemine.warehouse.sources.parts import Part, Version

# A file written twice within its clock's tick would look unchanged, so a fresh digest is not kept.
_SETTLED_NANOSECONDS = 2_000_000_000
_STRETCH_BYTES, _READ_BYTES = 16 * 2**20, 2**18
_LOCK_FILE_PREFIXES = ("~$", ".~lock")


def _stamp(status: os.stat_result) -> list[int]:
    """Copying tools restore the modified time, but cannot set the change time."""
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _digest(path: Path, size: int) -> str:
    """A large file is hashed in stretches, on all cores."""
    if size <= _STRETCH_BYTES:
        return _stretch_digest(path, 0).hex()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        digests = pool.map(partial(_stretch_digest, path), range(0, size, _STRETCH_BYTES))
        return hashlib.sha256(b"".join(digests)).hexdigest()


def _stretch_digest(path: Path, start: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(start)
        for data in islice(iter(partial(file.read, _READ_BYTES), b""), _STRETCH_BYTES // _READ_BYTES):
            digest.update(data)
    return digest.digest()


class Digests:
    """Content hashes, kept in a disposable side file so that untouched files need not be read again."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[str, str] = {}
        self._seen: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(cache.read_bytes()))

    def of(self, path: Path, status: os.stat_result) -> str:
        key = f"{path}{_stamp(status)}"
        settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NANOSECONDS
        if not (digest := self._known.get(key)):
            digest = _digest(path, status.st_size)
        if settled:
            self._seen[key] = digest
        return digest

    def save(self) -> None:
        if self._seen != self._known:
            with suppress(OSError):
                self._cache.write_text(json.dumps(self._seen))


def find_files(source: Source, folder: Path) -> dict[str, Path]:
    """The files that a source names, by the path under which they are recorded, in order."""
    found: dict[str, Path] = {}
    for pattern in source.paths:
        named = Path(pattern).expanduser()
        # A name such as `sales [final].csv` is a file before it is a pattern.
        exact = (folder / named).is_file()
        matches = [str(named)] if exact else glob.glob(str(named), root_dir=folder, recursive=True)  # noqa: PTH207
        for match in map(Path, matches):
            if (path := folder / match).is_file() and not match.name.startswith(_LOCK_FILE_PREFIXES):
                found[match.as_posix()] = path
    return dict(sorted(found.items()))


def would_find(source: Source, folder: Path, file: Path) -> bool:
    """Whether a source names a file, which need not exist yet. `file` is a resolved path."""
    if file.exists():
        return any(map(file.samefile, find_files(source, folder).values()))
    patterns = (Path(glob.escape(str(folder.resolve())), Path(each).expanduser()) for each in source.paths)
    return any(is_match(file, Path(os.path.normpath(pattern))) for pattern in patterns)


def file_versions(source: Source, folder: Path, digests: Digests) -> Iterator[Version]:
    reading = fingerprint(source.sheet, source.encoding, source.delimiter, *filter(None, [source.totals]))
    for shown, path in find_files(source, folder).items():
        try:
            status = path.stat()
            digest = f"{digests.of(path, status)}/{reading}"
        except OSError as error:
            raise LoadError(f"Cannot read {shown}: {error.strerror}.") from None
        yield Version(shown, digest, status.st_size, partial(_read_unchanged, path, shown, source, status))


def _read_unchanged(path: Path, shown: str, source: Source, hashed: os.stat_result) -> Iterator[Part]:
    from cubemine.warehouse.sources.readers import read_file

    yield from read_file(path, shown, source)
    if not path.exists() or _stamp(path.stat()) != _stamp(hashed):
        raise LoadError(f"{shown} changed while it was being read. Load again once it is fully written.")
