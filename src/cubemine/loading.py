"""A load as users know it: the warehouse's own, and then the model's mining jobs."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from cubemine.sql.errors import LoadError
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.etl.staging import Progress
from cubemine.warehouse.load import load_model
from cubemine.warehouse.model_file import MODEL_FILE, read_model
from cubemine.warehouse.receipt import Receipt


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
    `forget` takes out the rows of files that have been removed, by their paths as loaded.
    """
    parsed = read_model(Path(model))
    progress = progress or (lambda *_: None)
    if not isinstance(sources, Mapping | None):
        raise LoadError("`sources` must say what each table is for, as in {'sales': frame}.")
    gone = {Path(path).as_posix() for path in ([forget] if isinstance(forget, str) else forget)}
    receipt = load_model(parsed, sources or {}, progress, dry_run=dry_run, retry=retry, forget=gone)
    if parsed.permits and not dry_run:
        from cubemine.cubes.grants import faults_of_permits

        with Warehouse.at(parsed.warehouse).snapshot() as snapshot:
            receipt.notes += faults_of_permits(snapshot)
    if parsed.jobs and not dry_run:
        from cubemine.cli.jobs import run_jobs

        receipt.notes += run_jobs(parsed, progress)
    return receipt
