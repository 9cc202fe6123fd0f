"""What a writer keeps beside the warehouse: its lock, and private folders."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cubemine.sql.errors import WarehouseError

COPY, OLD_LOG = "copy.duckdb", "old.wal"
"""In the scratch folder: the next state of the warehouse, and the log of the file that it replaces."""
_FOLDERS = ("scratch", "spool")
_log = logging.getLogger("cubemine")


def side_file(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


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
    restore_log(path)
    for suffix in _FOLDERS:
        shutil.rmtree(side_file(path, suffix), ignore_errors=True)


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


def restore_log(path: Path) -> None:
    """Give the file its log back if that was moved away for a rename that never came."""
    scratch = side_file(path, "scratch")
    if (scratch / OLD_LOG).exists() and (scratch / COPY).exists():
        (scratch / OLD_LOG).rename(side_file(path, "wal"))


@contextmanager
def explaining_disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(
            f"Cannot write {path}: {error.strerror}. A load needs to write in its folder, "
            "with room for a second copy of the file. The warehouse is as it was."
        ) from error
