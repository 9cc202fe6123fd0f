"""Bring a fact's table in line with its live files, doing only as much as has changed."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cubemine.sql import literal, quote, steps
from cubemine.sql.engine import ROW_GROUP
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions.calendar_table import cover_years
from cubemine.warehouse.etl.dimensions.members import Members
from cubemine.warehouse.etl.facts.changes import FactChange, tallies
from cubemine.warehouse.etl.facts.column_types import fit_columns
from cubemine.warehouse.etl.facts.incoming import (
    LOADED_ROWS,
    OUTCOME,
    SOUND_ROWS,
    Incoming,
    Outcome,
    same_key,
)
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.facts.overlap import Overlaps
from cubemine.warehouse.etl.facts.rejects import RETRIED, Rejects
from cubemine.warehouse.etl.rows.refusals import refuse_repeats
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import StoredFile, in_files
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.periods import Calendar
from cubemine.warehouse.publish import drop_large_table
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
_ALWAYS_SORTED_ROWS = 4 * ROW_GROUP
_ROWS_AT_A_TIME = 50 * ROW_GROUP
"""Rows are held in memory from when they are judged until they are stored."""


class FactTable:
    def __init__(
        self, fact: Fact, layout: FactLayout, scope: Scope, members: Mapping[str, Members], calendar: Calendar
    ) -> None:
        self.incoming = Incoming(fact, layout, scope, members)
        self.change = FactChange()
        self._fact = fact
        self._layout = layout
        self._scope = scope
        self._engine = scope.engine
        self._ledger = scope.ledger
        self._rejects = Rejects(fact, scope)
        self._calendar = calendar
        self._table = quote(star.fact_table(fact.name))
        self._new = [file for file in scope.new_files if file.input == fact.feed.name]
        self._day = quote(star.key_column(TIME)) if fact.time else "NULL"

    def rebuild(self) -> None:
        """Derive the whole table from the stored rows."""
        self.change.rebuilt = True
        columns = []
        for role in self._fact.dates:
            columns += [
                f"{quote(star.key_column(role.name))} DATE",
                f"{quote(star.second_column(role.name))} INTEGER",
            ]
        columns += [f"{role.column} INTEGER" for role in self.incoming.roles]
        self._engine.run(
            f"CREATE TABLE {self._table} ({', '.join([*columns, f'{FILE} INTEGER', f'{LINE} BIGINT'])})"
        )
        self._rejects.retry()
        self._rejects.forget([file for file in self._ledger.known(self._fact.feed.name) if file.replaced_in])
        self._merge(self._live)
        self._check()

    def update(self, added: list[StoredFile], removed: list[StoredFile]) -> None:
        self._rejects.forget(removed)
        rejected = self._rejects.retry()
        if rejected and self._layout.key:
            self._engine.keep("retried_keys", self.incoming.keys(rejected, RETRIED))
            self._merge(self._older(added), keys="retried_keys")
        elif rejected:
            self._merge(rejected, where=RETRIED)
        self._merge(added, removed=removed)
        if removed and self._layout.key:
            self._revive(removed, self._older(added))
        self._check()

    @property
    def _live(self) -> list[StoredFile]:
        return self._ledger.live(self._fact.feed.name)

    def _older(self, added: list[StoredFile]) -> list[StoredFile]:
        return list(set(self._live).difference(added))

    def _revive(self, removed: list[StoredFile], others: list[StoredFile]) -> None:
        """A key that a file no longer mentions goes back to what an older file says of it."""
        unmentioned = f"ANTI JOIN {SOUND_ROWS} ON {same_key(self._layout.key, 'gone', 'incoming')}"
        orphans = f"SELECT gone.* FROM ({self.incoming.keys(removed)}) AS gone {unmentioned}"
        if others and self._engine.keep("orphan_keys", orphans):
            self._merge(others, keys="orphan_keys")

    def _merge(
        self,
        files: list[StoredFile],
        *,
        where: str = "true",
        keys: str | None = None,
        removed: Sequence[StoredFile] = (),
    ) -> None:
        if removed:
            self._remove(in_files(removed))
        # Which row a key ends up with can only be told with all its rows at hand.
        most_rows = None if self._layout.key else _ROWS_AT_A_TIME
        portions = self._ledger.portions(self._fact.feed.name, files, most_rows)
        while portions:
            self.incoming.fill(portions.pop(0), where, keys)
            outcomes = self._count_outcomes()
            self._rejects.gather(any_bad=Outcome.REJECTED in outcomes)
            if not portions:
                self._rejects.settle(self._live if self.change.rebuilt else self._new)
            types = fit_columns(self._engine, self._table, self._layout)
            if self._layout.key and not self.change.rebuilt:
                self._remove(self._has_incoming_key(types))
            in_order = outcomes.total() >= _ALWAYS_SORTED_ROWS and self._comes_in_order()
            self._insert(all_load=outcomes.keys() == {Outcome.LOADED}, in_order=in_order)
            if portions:
                drop_large_table(self._engine, "incoming")
            if portions and self._fact.time and not in_order:
                # Sorted a portion at a time, each day would be scattered over the whole table.
                portions = [f"({' UNION ALL BY NAME '.join(portions)})"]

    def _count_outcomes(self) -> Counter[Outcome]:
        outcomes: Counter[Outcome] = Counter()
        groups = OUTCOME, in_files(self._new)
        for outcome, are_new, tally in tallies(self._engine, "incoming", self._layout.summed, *groups):
            self.change.count(Outcome(outcome), tally, are_new=are_new)
            outcomes[Outcome(outcome)] += tally.rows
        return outcomes

    def _has_incoming_key(self, types: dict[str, str]) -> str:
        key = self._layout.key
        casts = ", ".join(f"CAST({quote(name)} AS {types[name]}) AS {quote(name)}" for name in key)
        self._engine.keep("incoming_keys", f"SELECT {casts} FROM {SOUND_ROWS}")
        matching = same_key(key, "incoming_keys", star.fact_table(self._fact.name))
        condition = f"EXISTS (FROM incoming_keys WHERE {matching})"
        # With bounds, DuckDB skips the row groups that cannot hold any of the keys.
        for column in map(quote, key):
            bounds = f"SELECT min({column}), max({column}), count({column}) = count(*) FROM incoming_keys"
            lowest, highest, never_empty = self._engine.row(bounds)
            if never_empty:
                condition += f" AND {column} BETWEEN {literal(lowest)} AND {literal(highest)}"
        return condition

    def _remove(self, condition: str) -> None:
        rows, day = f"{self._table} WHERE {condition}", f"CAST({self._day} AS DATE)"
        by_day = dict(tallies(self._engine, rows, self._layout.summed, day))
        for tally in by_day.values():
            self.change.removed.add(tally)
        self.change.days.update(filter(None, by_day))
        if any(tally.rows for tally in by_day.values()):
            self._engine.run(f"DELETE FROM {rows}")

    def _insert(self, *, all_load: bool, in_order: bool) -> None:
        """Most exports are in order of time, and sorting them would double the load's memory."""
        resolved = [role.resolve(None if all_load else LOADED_ROWS) for role in self.incoming.roles]
        own = [
            quote("incoming", name)
            for name in (*self.incoming.date_columns, *self._layout.values, FILE, LINE)
        ]
        order = ", ".join([*([self._day] if self._fact.time else []), FILE, LINE])
        rows, sorting = ("incoming", "") if all_load and in_order else (LOADED_ROWS, f"ORDER BY {order}")
        self._engine.run(
            f"INSERT INTO {self._table} BY NAME "
            f"SELECT {', '.join([*own, *(column for column, _ in resolved)])} "
            f"FROM {rows} {' '.join(join for _, join in resolved)} {sorting}"
        )
        for role in self._fact.dates:
            key = quote(star.key_column(role.name))
            days = self._engine.column(f"SELECT DISTINCT {key} FROM {LOADED_ROWS} WHERE {key} IS NOT NULL")
            cover_years(self._engine, self._calendar, {day.year for day in days})
            if role.name == TIME:
                self.change.days.update(days)

    def _comes_in_order(self) -> bool:
        """Whether each row group of `incoming` already has few days."""
        step = _SQL["comes_in_order"].fill(day=self._day, group=ROW_GROUP)
        return bool(self._fact.time and self._engine.value(step))

    def _check(self) -> None:
        """Checks on the table as a whole, now that it holds the new rows."""
        drop_large_table(self._engine, "incoming")
        unique = [check.column for check in self._fact.feed.checks if check.unique]
        for stored, column in zip(self._layout.unique, unique, strict=True):
            refuse_repeats(self._engine, self._ledger, self._table, stored, column)
        unchecked = self._live if self.change.rebuilt and not self._ledger.undoing else self._new
        if unchecked and len(self._live) > 1 and not (self._layout.key or self._fact.allow_overlap):
            Overlaps(self._fact, self._layout, self._scope).refuse_any(unchecked)
        if self._new:
            self._reconcile()

    def _reconcile(self) -> None:
        """The receipt's figures come from the source rows; make sure that the table agrees."""
        ((stored,),) = tallies(
            self._engine, f"{self._table} WHERE {in_files(self._new)}", self._layout.summed
        )
        types, loaded = self._engine.types(self._table), self.change.loaded
        exact = [name for name in self._layout.summed if types[name] != "DOUBLE"]
        if stored.rows != loaded.rows or any(stored.totals[name] != loaded.totals[name] for name in exact):
            raise LoadError(
                f"{self._fact.name!r} does not reconcile with its source ({stored} stored, {loaded} read). "
                "Nothing was loaded. This is a fault in cubemine; please report it."
            )
