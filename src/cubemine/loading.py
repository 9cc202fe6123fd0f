"""A load as users know it: the warehouse's own, and then the model's mining jobs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cubemine.sql.errors import LoadError, ModelError
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.etl.stored.staging import Progress
from cubemine.warehouse.load import load_sources
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.model.file import MODEL_FILE, read_model
from cubemine.warehouse.publish import writer_lock
from cubemine.warehouse.receipt import Receipt
from cubemine.warehouse.saved_levels import read_saved_levels


def load(
    model: str | os.PathLike[str] = MODEL_FILE,
    *,
    sources: Mapping[str, object] | None = None,
    dry_run: bool = False,
    retry: bool = False,
    forget: Iterable[str] = (),
    progress: Progress | None = None,
) -> Receipt:
    """Bring the warehouse in line with the model and its sources, and return the receipt.

    `sources` passes DataFrames or Arrow tables, by the name of their fact or dimension.
    `dry_run` does all the work but publishes nothing. `retry` also loads files held back by an undo.
    `forget` takes out the rows of files that have been removed, by their paths or by patterns.
    """
    parsed = read_model(Path(model))
    progress = progress or (lambda *_: None)
    if not isinstance(sources, Mapping | None):
        raise LoadError("`sources` must say what each table is for, as in {'sales': frame}.")
    if parsed.in_catalog:
        raise ModelError("Tables in Spark's catalog need no load. Ask your questions with --engine spark.")
    gone = list(map(os.fspath, [forget] if isinstance(forget, str | os.PathLike) else forget))
    with _letting_go(Warehouse.at(parsed.warehouse)) as warehouse:
        with writer_lock(warehouse.path):
            has_levels = warehouse.path.exists() and _has_saved_levels(warehouse)
            receipt = load_sources(parsed, sources or {}, progress, dry_run=dry_run, retry=retry, forget=gone)
        if dry_run:
            return receipt
        if has_levels:
            receipt.notes += _assign_new_members(warehouse)
        if parsed.permits:
            from cubemine.cubes.roles.grants import faults_of_permits

            with warehouse.snapshot() as snapshot:
                receipt.notes += faults_of_permits(snapshot)
        if parsed.jobs:
            from cubemine.cli.jobs import run_jobs

            receipt.notes += run_jobs(parsed, progress)
        return receipt


def undo(target: str | os.PathLike[str] = MODEL_FILE, *, dry_run: bool = False) -> Receipt:
    """Put the warehouse, named by its model or its own path, back as it was before its last load.

    That load's files are held back until their content changes. `dry_run` only returns the receipt.
    """
    from cubemine.warehouse.undo import undo_load

    with _letting_go(locate_warehouse(target)) as warehouse:
        receipt = undo_load(warehouse, dry_run=dry_run)
        if not dry_run:
            receipt.notes += _assign_new_members(warehouse)
        return receipt


@contextmanager
def _letting_go(warehouse: Warehouse) -> Iterator[Warehouse]:
    """A script's next step may well open the file in another program, even to write."""
    try:
        yield warehouse
    finally:
        warehouse.detach()


def _has_saved_levels(warehouse: Warehouse) -> bool:
    with warehouse.snapshot() as snapshot:
        return bool(read_saved_levels(snapshot.engine))


def _assign_new_members(warehouse: Warehouse) -> list[str]:
    """A warehouse without stale levels never pays for the miners' imports."""
    with warehouse.snapshot() as snapshot:
        if not read_saved_levels(snapshot.engine, only_stale=True):
            return []
    from cubemine.mining.clustering.saving import assign_new_members

    return assign_new_members(warehouse)
