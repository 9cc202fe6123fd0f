"""The one way to write a warehouse: all of a change or none of it, whoever is reading.

A small change to a file that nobody has open is made in place. Any other is made on a copy,
which is then renamed over the original.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cubemine.sql import Engine
from cubemine.sql.errors import EngineError, FileBusyError, WarehouseError
from cubemine.warehouse.access import CATALOG, Warehouse, attach_to_read, file_state
from cubemine.warehouse.publish.copying import copy_with_log, put_in_place
from cubemine.warehouse.publish.side_files import COPY, explaining_disk_errors, scratch_folder, side_file
from cubemine.warehouse.publish.side_files import writer_lock as writer_lock

_LEAN_SETTINGS = """
    SET preserve_insertion_order = false;
    SET enable_external_file_cache = false;
    SET write_buffer_row_group_count = 1
"""
"""Each saves a large load memory."""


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
def publish(warehouse: Warehouse, *, small: bool, erasing: bool = False) -> Iterator[Publication]:
    """Make all of the block's changes to the warehouse or none, creating the file if there is none.

    If `erasing`, the file keeps no trace of anything that was deleted.
    """
    path = warehouse.path
    with (
        writer_lock(path),
        scratch_folder(path, "scratch") as scratch,
        Engine.in_memory(scratch / "spill") as engine,
    ):
        engine.run(_LEAN_SETTINGS)
        warehouse.detach()
        if small and not erasing and path.exists() and _attached_to_write(engine, path):
            with _transaction(engine, scratch, in_place=True) as publication:
                yield publication
            # The commit is safe in the log. If the disk is too full to fold it in, the next load does.
            with suppress(EngineError):
                engine.run(f"CHECKPOINT {CATALOG}")
        else:
            with _replacing(path, scratch / COPY, engine, erasing=erasing) as publication:
                yield publication
            warehouse.detach()


def drop_large_table(engine: Engine, table: str) -> None:
    """DuckDB holds a dropped table's memory until the transaction ends. On a copy, that may be early."""
    engine.run(f"DROP TABLE {table}")
    if engine.value("SELECT getvariable('on_copy')"):
        engine.run("COMMIT; BEGIN")


def _attached_to_write(engine: Engine, path: Path) -> bool:
    try:
        engine.attach(path, CATALOG, read_only=False)
    except FileBusyError:
        return False
    return True


@contextmanager
def _transaction(engine: Engine, scratch: Path, *, in_place: bool) -> Iterator[Publication]:
    """Closing the engine rolls back whatever is not committed here."""
    publication = Publication(engine, in_place, scratch)
    engine.run(f"USE {CATALOG}; SET VARIABLE on_copy = {not in_place}; BEGIN")
    yield publication
    # COMMIT after a failed statement would roll back without a word; this raises instead.
    engine.run("SELECT 1")
    engine.run("ROLLBACK" if publication.abandoned else "COMMIT")


@contextmanager
def _replacing(path: Path, copy: Path, engine: Engine, *, erasing: bool) -> Iterator[Publication]:
    log = side_file(path, "wal")
    with ExitStack() as held:
        # The guard keeps the original open to read, so that no other program starts to write to it.
        guard = held.enter_context(Engine.in_memory()) if path.exists() else None
        if guard:
            attach_to_read(guard, path)
        before = file_state(path), file_state(log)
        if guard:
            with explaining_disk_errors(path):
                copy_with_log(path, copy)
            _lock_again(guard, path)
        # A copy that is not finished is thrown away, so it needs no log, unless one came with it.
        engine.attach(copy, CATALOG, read_only=False, logged=side_file(copy, "wal").exists())
        # An early commit must not set off a checkpoint.
        engine.run("SET checkpoint_threshold = '1TB'")
        with _transaction(engine, copy.parent, in_place=False) as publication:
            yield publication
        if publication.abandoned:
            return
        engine.run(f"CHECKPOINT {CATALOG}; USE memory; DETACH {CATALOG}")
        if side_file(copy, "wal").exists():
            raise WarehouseError(f"Cannot finish writing {path}. Free some space on its disk and load again.")
        if erasing:
            _write_afresh(engine, copy)
        if guard:
            _lock_again(guard, path)
        if (file_state(path), file_state(log)) != before:
            raise WarehouseError(
                f"Another program wrote to {path} meanwhile. Its change is kept; load again."
            )
        if os.name == "nt":
            held.close()
        with explaining_disk_errors(path):
            put_in_place(copy, path)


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
