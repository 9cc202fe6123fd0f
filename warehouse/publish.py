"""The one way to write a warehouse: all of a change or none of it, whoever is reading.

A small change to a file that nobody has open is made in place. Any other is made on a copy,
which is then renamed over the original.
"""

from __future__ import annotations

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from cubemine.sql import Engine
from cubemine.sql.errors import EngineError, FileBusyError, WarehouseError
from cubemine.warehouse.access import (
    CATALOG,
    RETRY_SECONDS,
    Warehouse,
    attach_to_read,
    file_state,
    patience,
)

_COPY, _OLD_LOG = "copy.duckdb", "old.wal"
_FOLDERS = ("scratch", "spool")
_log = logging.getLogger("cubemine")


def side_file(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


@dataclass
class Publication:
    engine: Engine
    in_place: bool
    scratch: Path
    """A private folder, which goes when the block ends."""
    abandoned: bool = False

    def abandon(self) -> None:
        """Leave the warehouse as it was when the block ends."""
        self.abandoned = True


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """Queue behind other writers. Hold this from deciding what to change until it is published."""
    lock = FileLock(side_file(path, "lock"), is_singleton=True)
    with ExitStack() as held:
        with explaining_disk_errors(path):
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                _log.info("Waiting for another load of %s to finish.", path.name)
                held.enter_context(lock.acquire())
            if lock.lock_counter == 1:
                _clear_up(path)
        yield


def _clear_up(path: Path) -> None:
    """A killed writer leaves copies of source rows behind."""
    _restore_log(path)
    for suffix in _FOLDERS:
        shutil.rmtree(side_file(path, suffix), ignore_errors=True)


@contextmanager
def publish(warehouse: Warehouse, *, small: bool, erasing: bool = False) -> Iterator[Publication]:
    """Run the block in one transaction on the warehouse, creating the file if there is none.

    If `erasing`, the file keeps no trace of anything that was deleted.
    """
    path = warehouse.path
    with (
        writer_lock(path),
        scratch_folder(path, "scratch") as scratch,
        Engine.in_memory(scratch / "spill") as engine,
    ):
        engine.run("SET preserve_insertion_order = false; SET enable_external_file_cache = false")
        warehouse.release()
        if small and not erasing and path.exists() and _attached_to_write(engine, path):
            with _transaction(engine, scratch, in_place=True) as publication:
                yield publication
            # The commit is safe in the log. If the disk is too full to fold it in, the next load does.
            with suppress(EngineError):
                engine.run(f"CHECKPOINT {CATALOG}")
        else:
            with _replacing(path, scratch / _COPY, engine, erasing=erasing) as publication:
                yield publication
            warehouse.release()


def _attached_to_write(engine: Engine, path: Path) -> bool:
    try:
        engine.attach(path, CATALOG, read_only=False)
    except FileBusyError:
        return False
    return True


@contextmanager
def scratch_folder(path: Path, suffix: str) -> Iterator[Path]:
    """A private folder on the warehouse's own disk, for the holder of the writer lock."""
    folder = side_file(path, suffix)
    with explaining_disk_errors(path):
        folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _transaction(engine: Engine, scratch: Path, *, in_place: bool) -> Iterator[Publication]:
    """Closing the engine rolls back whatever is not committed here."""
    publication = Publication(engine, in_place, scratch)
    engine.run(f"USE {CATALOG}; BEGIN")
    yield publication
    # COMMIT after a failed statement would roll back without a word; this raises instead.
    engine.run("SELECT 1")
    engine.run("ROLLBACK" if publication.abandoned else "COMMIT")


@contextmanager
def _replacing(path: Path, copy: Path, engine: Engine, *, erasing: bool) -> Iterator[Publication]:
    log = side_file(path, "wal")
    with Engine.in_memory() as guard:
        existed = path.exists()
        if existed:
            attach_to_read(guard, path)
        before = file_state(path), file_state(log)
        if existed:
            with explaining_disk_errors(path):
                _copy_with_log(path, copy)
            _lock_again(guard, path)
        # A copy that is not finished is thrown away, so it needs no log, unless one came with it.
        engine.attach(copy, CATALOG, read_only=False, logged=side_file(copy, "wal").exists())
        with _transaction(engine, copy.parent, in_place=False) as publication:
            yield publication
        if publication.abandoned:
            return
        engine.run(f"CHECKPOINT {CATALOG}; USE memory; DETACH {CATALOG}")
        if side_file(copy, "wal").exists():
            raise WarehouseError(f"Cannot finish writing {path}. Free some space on its disk and load again.")
        if erasing:
            _write_afresh(engine, copy)
        if existed:
            _lock_again(guard, path)
        if (file_state(path), file_state(log)) != before:
            raise WarehouseError(
                f"Another program wrote to {path} meanwhile. Its change is kept; load again."
            )
        if os.name == "nt":
            guard.close()
        with explaining_disk_errors(path):
            _put_in_place(copy, path)


def _write_afresh(engine: Engine, copy: Path) -> None:
    """DuckDB leaves deleted data in the file's free blocks."""
    fresh = copy.with_name("fresh.duckdb")
    engine.attach(copy, CATALOG, read_only=True)
    engine.attach(fresh, "fresh", read_only=False, logged=False)
    engine.run(f"SET preserve_insertion_order = true; COPY FROM DATABASE {CATALOG} TO fresh")
    engine.run(f"CHECKPOINT fresh; DETACH fresh; DETACH {CATALOG}")
    with explaining_disk_errors(copy):
        fresh.replace(copy)


def _lock_again(guard: Engine, path: Path) -> None:
    """Closing any handle on a file drops all of this process's locks on it, DuckDB's too."""
    guard.run(f"DETACH {CATALOG}")
    attach_to_read(guard, path)


def _copy_with_log(path: Path, copy: Path) -> None:
    shutil.copyfile(path, copy)
    # A writer that was killed leaves its last commit in the log alone.
    with suppress(FileNotFoundError):
        shutil.copyfile(side_file(path, "wal"), side_file(copy, "wal"))


def _put_in_place(copy: Path, path: Path) -> None:
    _flush(copy, os.O_RDWR)
    if path.exists():
        _copy_permissions(path, copy)
    # The old file's log would stop the new file from opening.
    with suppress(FileNotFoundError):
        side_file(path, "wal").rename(copy.with_name(_OLD_LOG))
    try:
        _rename_when_free(copy, path)
    finally:
        _restore_log(path)
    if os.name != "nt":
        _flush(path.parent, os.O_RDONLY)


def _rename_when_free(copy: Path, path: Path) -> None:
    deadline = time.monotonic() + patience()
    while True:
        try:
            copy.replace(path)
            return
        except PermissionError:
            # Windows refuses the rename while any program has the file open.
            if os.name != "nt":
                raise
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"Another program has {path} open. Close it there and load again."
                ) from None
            time.sleep(RETRY_SECONDS)


def _restore_log(path: Path) -> None:
    """Give the file its log back if that was moved away for a rename that never came."""
    scratch = side_file(path, "scratch")
    if (scratch / _OLD_LOG).exists() and (scratch / _COPY).exists():
        (scratch / _OLD_LOG).rename(side_file(path, "wal"))


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(PermissionError):
                os.chown(copy, owner, group)
    shutil.copymode(original, copy)


def _flush(path: Path, flags: int) -> None:
    handle = os.open(path, flags)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def explaining_disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(
            f"Cannot write {path}: {error.strerror}. A load needs to write in its folder, "
            "with room for a second copy of the file. The warehouse is as it was."
        ) from error
