"""Load a model's sources into its warehouse."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cubemine.sql import Engine
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.planning.survey import survey
from cubemine.warehouse.etl.stored.ledger import Ledger
from cubemine.warehouse.etl.stored.staging import Progress
from cubemine.warehouse.model import Model
from cubemine.warehouse.model.file import MODEL_FILE, parse_model
from cubemine.warehouse.publish import publish, writer_lock
from cubemine.warehouse.receipt import FactReceipt, Files, Receipt
from cubemine.warehouse.status import stale_facts

SMALL_CHANGE_BYTES = 16 * 2**20
"""Readers wait during a change in place, so only one this small is made there."""


def load_sources(
    model: Model,
    sources: Mapping[str, object],
    progress: Progress,
    *,
    dry_run: bool,
    retry: bool,
    forget: list[str],
) -> Receipt:
    started = time.perf_counter()
    warehouse = Warehouse.at(model.warehouse)
    with writer_lock(warehouse.path):
        ledger = read_ledger(warehouse)
        with survey(model, replace(ledger, held=set()) if retry else ledger, sources, forget) as plans:
            notes = [
                f"No file matches {', '.join(plan.input.source.paths)}; the rows loaded earlier stay."
                for plan in plans
                if plan.matches_nothing and not plan.dropped
            ]
            receipt = Receipt(warehouse.path.name, "unchanged", files=_files(plans), notes=notes)
            if model.text != ledger.model or any(plan.arrivals or plan.dropped for plan in plans):
                receipt.status = "dry run" if dry_run else "loaded"
                _publish_load(model, warehouse, ledger, plans, receipt, progress)
            else:
                receipt.facts = {
                    name: FactReceipt.unchanged(fact) for name, fact in ledger.star.facts.items()
                }
                receipt.stale = stale_facts(model, ledger.star)
                if not dry_run and any(plan.moves or not ledger.knows_copies(plan.copies) for plan in plans):
                    with publish(warehouse, small=not model.always_copy) as publication:
                        follow_names(publication.engine, ledger, plans)
    receipt.seconds = round(time.perf_counter() - started, 3)
    return receipt


def read_ledger(warehouse: Warehouse) -> Ledger:
    if not warehouse.path.exists():
        return Ledger()
    with warehouse.snapshot() as snapshot:
        return Ledger.read(snapshot.engine, snapshot.star)


def _files(plans: list[InputPlan]) -> Files:
    files = Files()
    for plan in plans:
        for arrival in plan.arrivals:
            (files.changed if arrival.earlier else files.added).append(arrival.version.path)
        files.removed += dict.fromkeys(file.path for file in plan.dropped)
        files.copies += plan.copies
        files.held += plan.held
        files.unchanged += plan.unchanged
    return files


def follow_names(engine: Engine, ledger: Ledger, plans: list[InputPlan]) -> None:
    """Record renamed inputs, moved files and copies."""
    for plan in plans:
        if plan.stored_as != plan.input.name:
            ledger.rename_input(engine, plan.stored_as, plan.input.name)
        ledger.set_address(engine, plan.input.name, plan.input.source.address)
        for files, path in plan.moves:
            ledger.update(engine, files, path=path)
        ledger.add_copies(engine, plan.copies)


def is_small(model: Model, warehouse: Warehouse, new_bytes: int, *, may_rebuild: bool) -> bool:
    stored_bytes = warehouse.path.stat().st_size if may_rebuild and warehouse.path.exists() else 0
    return not model.always_copy and new_bytes + stored_bytes <= SMALL_CHANGE_BYTES


def _publish_load(
    model: Model,
    warehouse: Warehouse,
    ledger: Ledger,
    plans: list[InputPlan],
    receipt: Receipt,
    progress: Progress,
) -> None:
    # A load with nothing to do never pays for these imports, and readers do not wait on them.
    import cubemine.warehouse.sources.readers  # noqa: F401
    from cubemine.warehouse.etl.apply import derive_star, stage_arrivals

    new_bytes = sum(arrival.version.size for plan in plans for arrival in plan.arrivals)
    small = is_small(model, warehouse, new_bytes, may_rebuild=model.text != ledger.model)
    with publish(warehouse, small=small, erasing=_ignores_more(model, ledger)) as publication:
        engine = publication.engine
        ledger.open(publication)
        follow_names(engine, ledger, plans)
        ledger.last_load += 1
        files = stage_arrivals(engine, ledger, model, plans, progress)
        star = derive_star(engine, ledger, model, files, receipt, progress)
        receipt.files, receipt.stale = _files(plans), stale_facts(model, star)
        if receipt.status == "dry run":
            publication.abandon()
            return
        receipt.load, receipt.in_place = files.load, publication.in_place
        _purge_displaced(engine, ledger, model)
        ledger.release_held(engine, files.load)
        ledger.log_load(engine, files.load, model.text, json.dumps(receipt.to_dict(), default=str))
        progress("Publishing", 0)


def _ignores_more(model: Model, ledger: Ledger) -> bool:
    def ignored(model: Model) -> set[tuple[str, str]]:
        return {(each.name, column) for each in model.inputs() for column in each.source.ignore}

    if ledger.model in ("", model.text) or not ignored(model):
        return False
    return not ignored(model) <= ignored(parse_model(ledger.model, Path(MODEL_FILE)))


def _purge_displaced(engine: Engine, ledger: Ledger, model: Model) -> None:
    """Drop replaced rows that undo can no longer reach. Those that facts joined stay, for rebuilds."""
    joined = {fact.feed.input_of(join) for fact in model.facts.values() for join in fact.feed.joins}
    inputs = {each.name for each in model.inputs()} - joined
    stored = [file for file in ledger.files if file.input in inputs and not file.purged]
    old = [file for file in stored if file.replaced_in and file.replaced_in <= ledger.settled_load]
    ledger.drop_rows(engine, old)
    ledger.update(engine, old, purged=True)
