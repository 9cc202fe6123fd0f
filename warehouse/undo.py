"""Take back the last load."""

import time
from dataclasses import replace
from pathlib import Path

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.etl.apply import derive_star
from cubemine.warehouse.etl.derive import FileChanges
from cubemine.warehouse.etl.planning.plan import empty_plans
from cubemine.warehouse.etl.stored.ledger import UNDO_DEPTH, Ledger, in_files
from cubemine.warehouse.load import follow_names, is_small
from cubemine.warehouse.model.file import MODEL_FILE, parse_model
from cubemine.warehouse.publish import publish, writer_lock
from cubemine.warehouse.receipt import Files, Receipt

_BYTES_PER_ROW = 100


def undo_load(warehouse: Warehouse, *, dry_run: bool) -> Receipt:
    started = time.perf_counter()
    with writer_lock(warehouse.path):
        with warehouse.snapshot() as snapshot:
            ledger = replace(Ledger.read(snapshot.engine, snapshot.star), undoing=True)
            loads = snapshot.engine.rows(
                "SELECT load, model FROM meta.loads WHERE NOT undone ORDER BY 1 DESC LIMIT 2"
            )
        files = _reversal(ledger, loads[0][0] if loads else None)
        model = parse_model(loads[-1][1], Path(MODEL_FILE))
        receipt = Receipt(warehouse.path.name, "dry run" if dry_run else "undone", files.load, _paths(files))
        if model.text != ledger.model:
            receipt.notes.append("The model goes back too. The next load applies the model file again.")
        rows = sum(file.rows for file in files.removed + files.restored)
        may_rebuild = model.text != ledger.model or any(
            fact.feed.key or fact.feed.joins for fact in model.facts.values()
        )
        small = is_small(model, warehouse, rows * _BYTES_PER_ROW, may_rebuild=may_rebuild)
        with publish(warehouse, small=small) as publication:
            ledger.open(publication)
            follow_names(publication.engine, ledger, empty_plans(model, ledger))
            _record(publication.engine, ledger, files)
            derive_star(publication.engine, ledger, model, files, receipt, lambda *_: None)
            receipt.in_place = publication.in_place
            if dry_run:
                publication.abandon()
    receipt.seconds = round(time.perf_counter() - started, 3)
    return receipt


def _reversal(ledger: Ledger, load: int | None) -> FileChanges:
    if load is None:
        raise LoadError("There is no load to undo.")
    restored = [file for file in ledger.files if file.replaced_in == load]
    if load <= ledger.settled_load:
        raise LoadError(
            f"Load {load} cannot be undone: undo reaches the last {UNDO_DEPTH} loads only. "
            "Put the earlier files back and load them instead."
        )
    return FileChanges(
        load, restored=restored, removed=[file for file in ledger.files if file.loaded_in == load]
    )


def _paths(files: FileChanges) -> Files:
    going, coming = ({file.path for file in each} for each in (files.removed, files.restored))
    return Files(added=sorted(coming - going), changed=sorted(coming & going), removed=sorted(going - coming))


def _record(engine: Engine, ledger: Ledger, files: FileChanges) -> None:
    removed = in_files(files.removed, "file")
    engine.run(f"INSERT INTO meta.held SELECT DISTINCT input, path, digest FROM meta.files WHERE {removed}")
    engine.run(f"DELETE FROM meta.rejects WHERE {removed}")
    engine.run("UPDATE meta.loads SET undone = true WHERE load = $load", load=files.load)
    ledger.forget(engine, files.removed)
    ledger.update(engine, files.restored, replaced_in=None)
