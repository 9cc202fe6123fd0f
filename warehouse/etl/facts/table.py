"""Bring a fact's table in line with its live files, doing only as much as has changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Context, Decimal, localcontext

from cubemine.sql import literal, quote, steps
from cubemine.sql.engine import ROW_GROUP
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions.calendar_table import cover_years
from cubemine.warehouse.etl.dimensions.members import Members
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
from cubemine.warehouse.etl.rows.refusals import refuse_bad_rows, refuse_repeats
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import StoredFile, in_files
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.periods import Calendar
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
_ALWAYS_SORTED_ROWS = 4 * ROW_GROUP
EXACT = Context(prec=100)
"""Python rounds decimals to 28 digits by default, and DuckDB's have 38."""


@dataclass
class Tally:
    """A count of rows, with the total of each summed column."""

    rows: int = 0
    totals: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))

    def add(self, rows: int, totals: Mapping[str, Decimal | float | None]) -> None:
        self.rows += rows
        with localcontext(EXACT):
            for name, total in totals.items():
                self.totals[name] += Decimal(str(total or 0))


@dataclass
class FactChange:
    """What one load did to one fact table."""

    rebuilt: bool = False
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """What became of the rows read in this load."""
    read: Tally = field(default_factory=Tally)
    loaded: Tally = field(default_factory=Tally)
    inserted: Tally = field(default_factory=Tally)
    """Rows loaded, and older rows brought back."""
    removed: Tally = field(default_factory=Tally)
    days: set[date] = field(default_factory=set)
    """The days on which rows came or went."""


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
        self._renew_rejected()
        self._merge(self._live)
        self._check()

    def update(self, added: list[StoredFile], removed: list[StoredFile]) -> None:
        if removed:
            self._engine.run(f"DELETE FROM meta.rejects WHERE {in_files(removed, 'file')}")
        rejected = self._renew_rejected()
        retried = f"({FILE}, {LINE}) IN (SELECT {FILE}, {LINE} FROM retried_rows)"
        if rejected and self._layout.key:
            self._engine.keep("retried_keys", self.incoming.keys(rejected, retried))
            self._merge(self._older(added), keys="retried_keys")
        elif rejected:
            self._merge(rejected, where=retried)
        self._merge(added, removed=removed)
        if removed and self._layout.key:
            self._revive(removed, self._older(added))
        self._check()

    @property
    def _live(self) -> list[StoredFile]:
        return self._ledger.live(self._fact.feed.name)

    def _older(self, added: list[StoredFile]) -> list[StoredFile]:
        return list(set(self._live).difference(added))

    def _renew_rejected(self) -> list[StoredFile]:
        """When a joined source changes, rejected rows get to join it afresh. Returns their files."""
        feed = self._fact.feed
        joined = set(map(feed.input_of, feed.joins))
        if not any(file.input in joined for file in self._scope.new_files):
            return []
        rejects = (
            f"SELECT file AS {FILE}, line AS {LINE}, {self._ledger.last_load} AS since "
            f"FROM meta.rejects WHERE {in_files(self._live, 'file')}"
        )
        self._engine.keep("retried_rows", rejects)
        self._ledger.raw.set_since("retried_rows")
        numbers = self._engine.column(f"SELECT DISTINCT {FILE} FROM retried_rows")
        return [self._ledger.numbered(number) for number in numbers]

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
        self.incoming.fill(files, where, keys)
        self._set_aside_bad_rows()
        self._count_outcomes()
        types = fit_columns(self._engine, self._table, self._layout)
        if removed:
            self._remove(in_files(removed))
        if self._layout.key and not self.change.rebuilt:
            self._remove(self._has_incoming_key(types))
        self._insert()

    def _set_aside_bad_rows(self) -> None:
        """Rows that an earlier load rejected do not count against the allowance again."""
        engine, name = self._engine, self._fact.name
        bad = f"SELECT {FILE}, {LINE}, {PROBLEM} FROM incoming WHERE {OUTCOME} = {Outcome.REJECTED}"
        unseen = f"{bad} AND NOT EXISTS (FROM meta.rejects WHERE file = {FILE} AND line = {LINE})"
        any_bad = engine.value(f"SELECT EXISTS ({bad})")
        if any_bad and not self._ledger.undoing:
            read = self._live if self.change.rebuilt else self._new
            allowed = self._fact.allow_bad_rows.of(sum(file.rows for file in read))
            remedy = "Correct the file, or set `allow_bad_rows` to load the rest."
            refuse_bad_rows(engine, self._ledger, f"({unseen})", allowed, remedy)
        if engine.value("SELECT EXISTS (FROM meta.rejects)"):
            judged = f"(file, line) IN (SELECT {FILE}, {LINE} FROM incoming)"
            if self.change.rebuilt:
                judged = in_files(self._ledger.known(self._fact.feed.name), "file")
            engine.run(f"DELETE FROM meta.rejects WHERE {judged}")
        if any_bad:
            engine.run(f"INSERT INTO meta.rejects SELECT $fact, * FROM ({unseen})", fact=name)

    def _tally(self, rows: str, *groups: str) -> list[tuple[tuple[object, ...], int, dict[str, Decimal]]]:
        summed = list(self._layout.summed)
        selected = [*groups, "count(*)", *(f"sum({quote(name)})" for name in summed)]
        found = self._engine.rows(f"SELECT {', '.join(selected)} FROM {rows} GROUP BY ALL")
        width = len(groups)
        return [(row[:width], row[width], dict(zip(summed, row[width + 1 :], strict=True))) for row in found]

    def _count_outcomes(self) -> None:
        change = self.change
        for (outcome, is_new), rows, totals in self._tally("incoming", OUTCOME, in_files(self._new)):
            if outcome == Outcome.LOADED:
                change.inserted.add(rows, totals)
            if is_new:
                change.outcomes[Outcome(int(str(outcome)))] += rows
                change.read.add(rows, totals)
                if outcome == Outcome.LOADED:
                    change.loaded.add(rows, totals)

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
        found = self._tally(f"{self._table} WHERE {condition}", f"CAST({self._day} AS DATE)")
        for (day,), rows, totals in found:
            self.change.removed.add(rows, totals)
            if isinstance(day, date):
                self.change.days.add(day)
        if any(rows for _, rows, _ in found):
            self._engine.run(f"DELETE FROM {self._table} WHERE {condition}")

    def _insert(self) -> None:
        resolved = [role.resolve(LOADED_ROWS) for role in self.incoming.roles]
        own = [
            quote("incoming", name)
            for name in (*self.incoming.date_columns, *self._layout.values, FILE, LINE)
        ]
        order = ", ".join([*([self._day] if self._fact.time else []), FILE, LINE])
        rows, sorting = ("incoming", "") if self._comes_in_order() else (LOADED_ROWS, f"ORDER BY {order}")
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
        """Whether all of `incoming` loads, in row groups that are already close to days of their own.

        Most exports are, and sorting them would double the load's memory.
        """
        if self.change.inserted.rows < _ALWAYS_SORTED_ROWS or not self._fact.time:
            return False
        step = _SQL["comes_in_order"].fill(day=self._day, loaded=Outcome.LOADED, group=ROW_GROUP)
        return bool(self._engine.value(step))

    def _check(self) -> None:
        """Checks on the table as a whole, now that it holds the new rows."""
        self._engine.run("DROP TABLE incoming")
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
        stored = Tally()
        for _, rows, totals in self._tally(f"{self._table} WHERE {in_files(self._new)}"):
            stored.add(rows, totals)
        types, loaded = self._engine.types(self._table), self.change.loaded
        exact = [name for name in self._layout.summed if types[name] != "DOUBLE"]
        if stored.rows != loaded.rows or any(stored.totals[name] != loaded.totals[name] for name in exact):
            raise LoadError(
                f"{self._fact.name!r} does not reconcile with its source ({stored} stored, {loaded} read). "
                "Nothing was loaded. This is a fault in cubemine; please report it."
            )
