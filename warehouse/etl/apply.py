"""Carry out a load or an undo inside its transaction, and write up the receipt."""

from decimal import Decimal

from cubemine.sql import Engine, quote
from cubemine.warehouse import star
from cubemine.warehouse.etl.derive import Derivation, FileChanges
from cubemine.warehouse.etl.facts.incoming import Outcome
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.planning.recurring import keep_join_dates, skip_known_rows
from cubemine.warehouse.etl.rows.refusals import refuse_unreadable
from cubemine.warehouse.etl.stored.ledger import Ledger
from cubemine.warehouse.etl.stored.staging import Progress, Stager
from cubemine.warehouse.model import Dimension, Model
from cubemine.warehouse.receipt import FactReceipt, Receipt, Total
from cubemine.warehouse.saved_levels import link_saved_levels
from cubemine.warehouse.star import Star


def stage_arrivals(
    engine: Engine, ledger: Ledger, model: Model, plans: list[InputPlan], progress: Progress
) -> FileChanges:
    files = FileChanges(ledger.last_load, plans={plan.input.name: plan for plan in plans})
    for plan in plans:
        stager = Stager(engine, ledger, plan.input, files.load, progress)
        staged = stager.stage([arrival.version for arrival in plan.arrivals])
        skip_known_rows(engine, ledger, plan.arrivals, staged)
        ledger.add(engine, staged)
        files.new += staged
    refuse_unreadable(
        engine, ledger, [file for file in files.new if not files.plans[file.input].input.holds_facts]
    )
    for feed in (fact.feed for fact in model.facts.values()):
        if any(
            len({file.loaded_in for file in ledger.known(feed.input_of(join))}) > 1 for join in feed.joins
        ):
            staged = [file for file in files.new if file.input == feed.name]
            keep_join_dates(engine, ledger, files.plans[feed.name].arrivals, staged)
    return files


def derive_star(
    engine: Engine, ledger: Ledger, model: Model, files: FileChanges, receipt: Receipt, progress: Progress
) -> Star:
    derivation = Derivation(engine, ledger, model, files, progress)
    derived = derivation.run()
    receipt.notes += derivation.notes
    ledger.spellings.save()
    ledger.save_star(engine, model.text, link_saved_levels(engine, derived, receipt.notes))
    engine.run("UPDATE meta.results SET stale = true")
    for name in derived.facts:
        receipt.facts[name] = _fact_receipt(name, model, ledger.star, derived, derivation, files)
    for name, dimension in model.dimensions.items():
        if name in derivation.rebuilt_dimensions:
            receipt.dimensions[name] = engine.value(
                f"SELECT count(*) FROM {quote(star.dimension_table(name))}"
            )
        if dimension.feed:
            receipt.notes += _dimension_notes(engine, dimension, is_new=name not in ledger.star.dimensions)
    return derived


def _fact_receipt(
    name: str, model: Model, before: Star, after: Star, derivation: Derivation, files: FileChanges
) -> FactReceipt:
    change, old, new = derivation.changes[name], before.facts.get(name), after.facts[name]
    read = [file for file in files.new if file.input == model.facts[name].feed.name]
    totals = {
        label: Total(
            read=change.read.totals[column],
            loaded=change.loaded.totals[column],
            before=Decimal(old.totals[column]) if old and column in old.totals else None,
            after=Decimal(new.totals[column]),
        )
        for column, label in derivation.layouts[name].summed.items()
    }
    return FactReceipt(
        read=sum(file.rows + file.skipped for file in read),
        loaded=change.outcomes[Outcome.LOADED],
        replaced=change.outcomes[Outcome.REPLACED],
        rejected=change.outcomes[Outcome.REJECTED],
        filtered=change.outcomes[Outcome.FILTERED],
        skipped=sum(file.skipped for file in read),
        removed=change.removed.rows,
        rows_before=old.rows if old else 0,
        rows=new.rows,
        rebuilt=change.rebuilt,
        first_day=new.first_day,
        last_day=new.last_day,
        totals=totals,
    )


def _dimension_notes(engine: Engine, dimension: Dimension, *, is_new: bool) -> list[str]:
    table, leaf = quote(star.dimension_table(dimension.name)), dimension.levels[-1]
    notes = []
    count, examples = engine.row(
        f"SELECT count(*), min({star.NATURAL_KEY}, 3) FROM {table} "
        f"WHERE {star.IS_PLACEHOLDER} AND {star.NATURAL_KEY} <> ''"
    )
    if count:
        notes.append(
            f"{dimension.name}: its source lacks {count:,} of the keys that facts use, such as "
            f"{', '.join(examples)}. They count under placeholders until their rows arrive."
        )
    if is_new and leaf.key is None:
        keys, names = engine.row(
            f"SELECT count(DISTINCT {star.NATURAL_KEY}), count(DISTINCT {quote(leaf.name)}) FROM {table}"
        )
        if 2 * names <= keys:
            notes.append(
                f"{dimension.name}: the last level, {leaf.name!r}, has one member per key ({keys:,}) "
                f"but only {names:,} names. To group by name, add a level for the key below it."
            )
    return notes
