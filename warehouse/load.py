"""Load a model's sources into its warehouse."""

import json
import os
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from cubemine.sql import Engine
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.etl.ledger import Ledger
from cubemine.warehouse.etl.plan import InputPlan, empty_plans, plan_input
from cubemine.warehouse.etl.staging import Progress
from cubemine.warehouse.model import Model
from cubemine.warehouse.model_file import MODEL_FILE, read_model
from cubemine.warehouse.publish import publish, side_file, writer_lock
from cubemine.warehouse.receipt import FactReceipt, Files, Receipt
from cubemine.warehouse.sources.files import Digests, file_versions
from cubemine.warehouse.star import Star

UNDO_DEPTH = 10
"""How many loads back the rows of replaced files are kept."""
SMALL_CHANGE_BYTES = 16 * 2**20
"""Readers wait during a change in place, so only one this small is made there."""


def load(
    model: str | os.PathLike[str] = MODEL_FILE,
    *,
    dry_run: bool = False,
    retry: bool = False,
    progress: Progress | None = None,
) -> Receipt:
    """Bring the warehouse in line with the model and its sources, and return the receipt.

    `dry_run` does all the work but publishes nothing. `retry` also loads files held back by an undo.
    """
    started = time.perf_counter()
    parsed = read_model(Path(model))
    warehouse = Warehouse.at(parsed.warehouse)
    with writer_lock(warehouse.path):
        ledger = read_ledger(warehouse)
        if retry:
            ledger.held.clear()
        plans = _plan(parsed, warehouse, ledger)
        receipt = Receipt(warehouse.path.name, "unchanged", files=_files(plans))
        receipt.notes = [note for plan in plans for note in plan.notes]
        star = ledger.star
        if parsed.text != ledger.model or any(plan.arrivals or plan.dropped for plan in plans):
            receipt.status = "dry run" if dry_run else "loaded"
            star = _publish_load(parsed, warehouse, ledger, plans, receipt, progress or (lambda *_: None))
        else:
            receipt.facts = {name: FactReceipt.unchanged(fact) for name, fact in star.facts.items()}
            if not dry_run and any(plan.moves for plan in plans):
                with publish(warehouse, small=not parsed.always_copy) as publication:
                    follow_names(publication.engine, ledger, plans)
    receipt.stale = stale_facts(parsed, star)
    receipt.seconds = round(time.perf_counter() - started, 3)
    return receipt


def read_ledger(warehouse: Warehouse) -> Ledger:
    if not warehouse.path.exists():
        return Ledger()
    with warehouse.snapshot() as snapshot:
        return Ledger.read(snapshot.engine, snapshot.star)


def _plan(model: Model, warehouse: Warehouse, ledger: Ledger) -> list[InputPlan]:
    digests = Digests(side_file(warehouse.path, "digests"))
    plans = empty_plans(model, ledger)
    for plan in plans:
        plan_input(plan, file_versions(plan.input.source, model.folder, digests), ledger, model.folder)
    digests.save()
    return plans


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
    """Record renamed inputs and moved files."""
    for plan in plans:
        if plan.stored_as != plan.input.name:
            ledger.rename_input(engine, plan.stored_as, plan.input.name)
        ledger.set_address(engine, plan.input.name, plan.input.source.address)
        for files, path in plan.moves:
            ledger.update(engine, files, path=path)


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
) -> Star:
    # Imported here so that a load with nothing to do never pays for them.
    from cubemine.warehouse.etl.apply import derive_star, stage_arrivals

    new_bytes = sum(arrival.version.size for plan in plans for arrival in plan.arrivals)
    small = is_small(model, warehouse, new_bytes, may_rebuild=model.text != ledger.model)
    with publish(warehouse, small=small) as publication:
        engine = publication.engine
        if not ledger.model:
            Ledger.create(engine)
        follow_names(engine, ledger, plans)
        files = stage_arrivals(engine, ledger, plans, progress)
        star = derive_star(engine, ledger, model, files, receipt, progress)
        receipt.files = _files(plans)
        if receipt.status == "dry run":
            publication.abandon()
            return star
        receipt.load, receipt.in_place = files.load, publication.in_place
        _purge_displaced(engine, ledger, model, files.load)
        engine.run("DELETE FROM meta.held WHERE (input, digest) IN (SELECT input, digest FROM meta.files)")
        ledger.log_load(engine, files.load, model.text, json.dumps(receipt.to_dict(), default=str))
        progress("Publishing", 0)
    return star


def _purge_displaced(engine: Engine, ledger: Ledger, model: Model, load: int) -> None:
    """Drop replaced rows that undo can no longer reach. Those that facts joined stay, for rebuilds."""
    joined = {fact.feed.input_of(join) for fact in model.facts.values() for join in fact.feed.joins}
    inputs = {each.name for each in model.inputs()} - joined
    old = [
        file
        for file in ledger.files
        if file.input in inputs and not file.purged and (file.replaced_in or load) <= load - UNDO_DEPTH
    ]
    ledger.drop_rows(engine, old)
    ledger.update(engine, old, purged=True)


def stale_facts(model: Model, star: Star) -> list[str]:
    """The freshness checks that fail today."""
    zone = model.calendar.time_zone
    now = datetime.now(ZoneInfo(zone) if zone else None)
    stale = []
    for name, fact in model.facts.items():
        last_day = star.facts[name].last_day if name in star.facts else None
        if fact.freshness is not None and (last_day is None or last_day < (now - fact.freshness).date()):
            newest = f"its newest row is from {last_day}" if last_day else "it has no rows"
            stale.append(
                f"{name} is stale: {newest}, and `freshness` asks for {(now - fact.freshness).date()}."
            )
    return stale
