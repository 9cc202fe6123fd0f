"""Decide what becomes of a changed file's earlier rows."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.planning.plan import Arrival, InputPlan
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile

DaysQuery = Callable[[list[StoredFile]], str]
"""Gives a query for each file's days, and whether any row of the day is loaded."""


def retire_earlier(
    engine: Engine, ledger: Ledger, plan: InputPlan, load: int, days_of: DaysQuery | None
) -> list[StoredFile]:
    """Mark the files that this load replaces or drops, and return them."""
    retired = [*plan.dropped, *(file for each in plan.arrivals if each.is_reread for file in each.earlier)]
    changed = [each for each in plan.arrivals if each.earlier and not each.is_reread]
    if changed and plan.input.on_change != "append":
        new = [file for file in ledger.live(plan.input.name) if file.loaded_in == load]
        retired += _replaced(engine, ledger, plan, changed, new, days_of)
    ledger.update(engine, retired, replaced_in=load)
    return retired


def _replaced(
    engine: Engine,
    ledger: Ledger,
    plan: InputPlan,
    changed: list[Arrival],
    new: list[StoredFile],
    days_of: DaysQuery | None,
) -> list[StoredFile]:
    source = plan.input.source

    def whole(path: str) -> str:
        """Rows move between the stretches of a table, so only the table as a whole can lose a day."""
        return source.table_name if source.names_table(path) else path

    wholes = {whole(arrival.version.path) for arrival in changed}
    new = [file for file in new if whole(file.path) in wholes]
    filled = {whole(file.path) for file in new if file.rows}
    whole_of = {file.file: whole(file.path) for file in new}
    loaded_days: dict[int, set[date]] = defaultdict(set)
    new_days: dict[str, set[date]] = defaultdict(set)
    involved = [*new, *(file for arrival in changed for file in arrival.earlier)]
    for number, day, is_loaded in engine.rows(days_of(involved)) if days_of else []:
        if number in whole_of:
            new_days[whole_of[number]].add(day)
        elif is_loaded:
            loaded_days[number].add(day)
    replaced = []
    for arrival in changed:
        path = whole(arrival.version.path)
        before = set().union(*(loaded_days[file.file] for file in arrival.earlier))
        if arrival.earlier_now_at and not before & new_days[path]:
            # The old export was archived under another name, and a new one took its place.
            ledger.update(engine, arrival.earlier, path=arrival.earlier_now_at)
            plan.copies.pop(arrival.earlier_now_at, None)
            continue
        if plan.input.on_change is None:
            emptied = not days_of and path not in filled and any(file.rows for file in arrival.earlier)
            _refuse_loss(path, sorted(before - new_days[path]), emptied=emptied)
        replaced += arrival.earlier
    return replaced


def _refuse_loss(path: str, lost: list[date], *, emptied: bool) -> None:
    if len(lost) > 1:
        loss = f"no longer has rows for {len(lost):,} days that were loaded from it ({lost[0]} to {lost[-1]})"
    elif lost:
        loss = f"no longer has rows for {lost[0]}, which were loaded from it"
    elif emptied:
        loss = "is now empty, but rows were loaded from it"
    else:
        return
    raise LoadError(
        f"{path} {loss}. Nothing was loaded. If each export holds only new rows, set "
        "`on_change: append` on the fact. If the earlier rows should go, set `on_change: replace`."
    )
