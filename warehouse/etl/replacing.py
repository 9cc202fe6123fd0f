"""Decide what becomes of a changed file's earlier rows."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.plan import Arrival, InputPlan

DaysQuery = Callable[[list[StoredFile]], str]


def retire_earlier(
    engine: Engine, ledger: Ledger, plan: InputPlan, load: int, days_of: DaysQuery | None
) -> list[StoredFile]:
    """Mark the files that this load replaces or drops, and return them."""
    retired = list(plan.dropped)
    changed = [arrival for arrival in plan.arrivals if arrival.earlier and plan.input.on_change != "append"]
    new: dict[str, list[StoredFile]] = defaultdict(list)
    for file in ledger.live(plan.input.name):
        if file.loaded_in == load:
            new[file.path].append(file)
    days: dict[int, set[date]] = defaultdict(set)
    if changed and days_of:
        involved = [file for arrival in changed for file in (*arrival.earlier, *new[arrival.version.path])]
        for number, day in engine.rows(days_of(involved)):
            days[number].add(day)
    for arrival in changed:
        replacement = new[arrival.version.path]
        before, after = (
            set().union(*(days[file.file] for file in files)) for files in (arrival.earlier, replacement)
        )
        if arrival.earlier_now_at and not before & after:
            # The old export was archived under another name, and a new one took its place.
            ledger.update(engine, arrival.earlier, path=arrival.earlier_now_at)
            plan.copies.pop(arrival.earlier_now_at, None)
            continue
        if plan.input.on_change is None:
            _refuse_loss(arrival, sorted(before - after), emptied=not any(file.rows for file in replacement))
        retired += arrival.earlier
    ledger.update(engine, retired, replaced_in=load)
    return retired


def _refuse_loss(arrival: Arrival, lost: list[date], *, emptied: bool) -> None:
    if len(lost) > 1:
        loss = f"no longer has rows for {len(lost):,} days that were loaded from it ({lost[0]} to {lost[-1]})"
    elif lost:
        loss = f"no longer has rows for {lost[0]}, which were loaded from it"
    elif emptied and any(file.rows for file in arrival.earlier):
        loss = "is now empty, but rows were loaded from it"
    else:
        return
    raise LoadError(
        f"{arrival.version.path} {loss}. Nothing was loaded. If each export holds only new rows, set "
        "`on_change: append` on the fact. If the earlier rows should go, set `on_change: replace`."
    )
