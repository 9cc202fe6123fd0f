"""Copy the warehouse, and put the copy in its place so that a crash at any point loses nothing."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from cubemine.sql.errors import WarehouseError
from cubemine.warehouse.access import RETRY_SECONDS, patience
from cubemine.warehouse.publish.side_files import OLD_LOG, restore_log, side_file


def copy_with_log(path: Path, copy: Path) -> None:
    shutil.copyfile(path, copy)
    # A writer that was killed leaves its last commit in the log alone.
    with suppress(FileNotFoundError):
        shutil.copyfile(side_file(path, "wal"), side_file(copy, "wal"))


def put_in_place(copy: Path, path: Path) -> None:
    _flush(copy, os.O_RDWR)
    if path.exists():
        _copy_permissions(path, copy)
    # The old file's log would stop the new file from opening.
    with suppress(FileNotFoundError):
        side_file(path, "wal").rename(copy.with_name(OLD_LOG))
    try:
        _rename_when_free(copy, path)
    finally:
        restore_log(path)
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
