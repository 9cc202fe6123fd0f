"""Derive the star from the stored rows and the model, rebuilding only what a change touches."""

from dataclasses import dataclass, field, replace
from decimal import Decimal, localcontext

from cubemine.sql import Engine, quote
from cubemine.warehouse import star
from cubemine.warehouse.aggregates.regrouping import Regrouping
from cubemine.warehouse.aggregates.upkeep import Change, drop_aggregates, keep_up
from cubemine.warehouse.etl.dimensions.calendar_table import create_calendar
from cubemine.warehouse.etl.dimensions.generations import add_generations
from cubemine.warehouse.etl.dimensions.members import Members, drop_dimension
from cubemine.warehouse.etl.dimensions.roles import name_from_facts
from cubemine.warehouse.etl.dimensions.sourced import gather_members, store_members
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.facts.table import EXACT, FactChange, FactTable
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.planning.replacing import DaysQuery, retire_earlier
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile, in_files
from cubemine.warehouse.etl.stored.staging import Progress
from cubemine.warehouse.model import TIME, Dimension, Fact, Feed, Level, Model, fingerprint
from cubemine.warehouse.star import Star, StoredDimension, StoredFact


@dataclass
class FileChanges:
    """The files that a load or an undo brings in and takes out."""

    load: int
    new: list[StoredFile] = field(default_factory=list)
    restored: list[StoredFile] = field(default_factory=list)
    removed: list[StoredFile] = field(default_factory=list)
    plans: dict[str, InputPlan] = field(default_factory=dict)


def _keying(dimension: Dimension) -> str:
    """A fingerprint of what the dimension's surrogate keys stand for."""
    return fingerprint(bool(dimension.history)) if dimension.feed else fingerprint(dimension)


def stored_dimension(dimension: Dimension, definition: str) -> StoredDimension:
    def names(levels: tuple[Level, ...]) -> tuple[str, ...]:
        return tuple(level.name for level in levels)

    feed, leaf = dimension.feed, dimension.levels[-1].key
    return StoredDimension(
        dimension.name,
        names(dimension.levels),
        names(dimension.attributes),
        keyed_leaf=feed is not None and (leaf is None or feed.key == (leaf,)),
        fingerprint=definition,
        hierarchies={title: names(levels) for title, levels in dimension.hierarchies.items()},
        has_history=bool(dimension.history),
        is_tree=bool(dimension.parent),
    )


def described_fact(fact: Fact, layout: FactLayout) -> StoredFact:
    """What the model alone tells."""
    return StoredFact(
        name=fact.name,
        roles={role.name: role.dimension for role in fact.dates + fact.roles},
        measures=layout.measures,
        basket=layout.basket,
        customer=layout.customer,
        quantity=layout.quantity,
        grain=fact.grain,
        differences=layout.differences,
        depths={role.name: role.level for role in fact.roles if role.level},
    )


class Derivation:
    def __init__(
        self, engine: Engine, ledger: Ledger, model: Model, files: FileChanges, progress: Progress
    ) -> None:
        self.changes: dict[str, FactChange] = {}
        self.rebuilt_dimensions: set[str] = set()
        self.layouts = {name: FactLayout(fact, model.facts) for name, fact in model.facts.items()}
        self._engine = engine
        self._ledger = ledger
        self._model = model
        self._files = files
        self._progress = progress
        self._before = ledger.star
        self._members: dict[str, Members] = {}
        self._regrouping = Regrouping(engine)
        self._facts: dict[str, StoredFact] = {}

    def run(self) -> Star:
        model, before = self._model, self._before
        if not self._ledger.model or model.calendar != before.calendar:
            create_calendar(self._engine, model.calendar, exists=bool(self._ledger.model))
        self._drop_outdated()
        dimensions = {name: self._dimension(dimension) for name, dimension in model.dimensions.items()}
        self._facts = {name: self._fact(fact) for name, fact in model.facts.items()}
        for name, stored in dimensions.items():
            self._tidy(name)
            dimensions[name] = replace(stored, sizes=self._members[name].sizes())
        derived = Star(model.calendar, dimensions, self._facts, model.permits)
        return replace(
            derived, facts={name: self._aggregated(derived, fact) for name, fact in model.facts.items()}
        )

    def _aggregated(self, derived: Star, fact: Fact) -> StoredFact:
        change, files = self.changes[fact.name], self._files
        only_added = not change.removed.rows and not any(
            file.input == fact.feed.name for file in files.removed
        )
        added = [file for file in (*files.new, *files.restored) if file.input == fact.feed.name]
        # Rows that were rejected earlier may have come in too.
        only_added &= self._ledger.undoing or change.inserted.rows == change.loaded.rows
        summary = Change(
            before=None if change.rebuilt else self._before.facts[fact.name],
            days=change.days,
            any_rows=bool(change.inserted.rows or change.removed.rows),
            new_rows=in_files(added) if only_added else None,
            regrouped=self._regrouping.facts.get(fact.name, []),
        )
        return keep_up(self._engine, derived, fact, summary, self._progress)

    def _fact_fingerprint(self, fact: Fact) -> str:
        keyings = [_keying(self._model.dimensions[role.dimension]) for role in fact.roles]
        values = self.layouts[fact.name].definition
        zone = self._model.calendar.time_zone
        return fingerprint(fact.feed.cleaning, fact.roles, fact.dates, fact.delete, keyings, values, zone)

    def _drop_outdated(self) -> None:
        for name, stored in self._before.facts.items():
            fact = self._model.facts.get(name)
            # An undo drops the rows that would tell which keys come back, and which rows were rejected.
            undone = (
                self._ledger.undoing
                and fact
                and (fact.feed.key or fact.feed.joins)
                and self._touched(fact.feed)
            )
            if fact and stored.fingerprint == self._fact_fingerprint(fact) and not undone:
                self._facts[name] = stored
            else:
                self._engine.run(f"DROP TABLE {quote(stored.table)}")
                drop_aggregates(self._engine, stored)
        for name, dimension in self._before.dimensions.items():
            if name not in self._model.dimensions:
                drop_dimension(self._engine, dimension)

    def _touched(self, feed: Feed) -> bool:
        inputs = {feed.name, *map(feed.input_of, feed.joins)}
        files = self._files
        return any(file.input in inputs for file in (*files.new, *files.restored, *files.removed))

    def _retire(self, input_name: str, days_of: DaysQuery | None = None) -> None:
        if plan := self._files.plans.get(input_name):
            self._files.removed += retire_earlier(self._engine, self._ledger, plan, self._files.load, days_of)

    def _scope(self, feed: Feed, *, frozen_joins: bool) -> Scope:
        zone = self._model.calendar.time_zone
        return Scope(self._engine, self._ledger, feed, self._files.new, zone, frozen_joins=frozen_joins)

    def _users(self, dimension: str) -> list[tuple[StoredFact, str]]:
        return [
            (fact, role)
            for fact in self._facts.values()
            for role, used in fact.roles.items()
            if used == dimension
        ]

    def _key_columns(self, dimension: str) -> list[tuple[str, str]]:
        return [(quote(fact.table), quote(star.key_column(role))) for fact, role in self._users(dimension)]

    def _dimension(self, dimension: Dimension) -> StoredDimension:
        feed, keying = dimension.feed, _keying(dimension)
        cleaning = feed and (feed.cleaning, dimension.history, self._model.calendar.time_zone)
        definition = keying + fingerprint(
            dimension.chains, list(dimension.hierarchies), dimension.parent, cleaning
        )
        stored = self._before.dimensions.get(dimension.name)
        if feed:
            for input_name in (feed.name, *map(feed.input_of, feed.joins)):
                self._retire(input_name)
        if stored and stored.fingerprint == definition and not (feed and self._touched(feed)):
            layered = dimension.with_generations(len(stored.levels) - 1) if dimension.parent else dimension
            self._members[dimension.name] = Members(self._engine, layered)
            return stored
        self.rebuilt_dimensions.add(dimension.name)
        has_keys = stored is not None and stored.fingerprint.startswith(keying)
        members = Members(self._engine, dimension)
        if feed:
            self._progress(f"Building {dimension.name}", 0)
            scope = self._scope(feed, frozen_joins=False)
            gather_members(members, scope, has_keys=has_keys)
            scope.refuse_mixed_units()
            members = add_generations(members) if dimension.parent else members
        self._members[dimension.name] = members
        wanted = stored_dimension(members.dimension, definition)
        if stored and stored != wanted:
            drop_dimension(self._engine, stored)
        if not feed:
            members.create_tables()
            return wanted
        with self._regrouping.watching(wanted, self._users(dimension.name) if stored == wanted else []):
            store_members(members, self._key_columns(dimension.name))
        return wanted

    def _fact(self, fact: Fact) -> StoredFact:
        feed, layout, files = fact.feed, self.layouts[fact.name], self._files
        stored = self._facts.get(fact.name)
        for join in feed.joins:
            self._retire(feed.input_of(join))
        plan = files.plans.get(feed.name)
        change = FactChange()
        if not stored or self._touched(feed) or (plan and plan.dropped):
            self._progress(f"Building {fact.name}", 0)
            scope = self._scope(feed, frozen_joins=True)
            table = FactTable(fact, layout, scope, self._members, self._model.calendar)
            self._retire(feed.name, table.incoming.days if fact.time else None)
            scope.refuse_mixed_units()
            if stored:
                added = [file for file in (*files.new, *files.restored) if file.input == feed.name]
                table.update(added, [file for file in files.removed if file.input == feed.name])
            else:
                table.rebuild()
            change = table.change
        self.changes[fact.name] = change
        described = replace(described_fact(fact, layout), fingerprint=self._fact_fingerprint(fact))
        return self._with_contents(described, stored, change)

    def _with_contents(self, fact: StoredFact, stored: StoredFact | None, change: FactChange) -> StoredFact:
        """Carry the row count and the totals forward, so that a small load need not read the whole table."""
        table, totals = quote(fact.table), {}
        for name in self.layouts[fact.name].summed:
            if stored and name not in stored.totals:
                total = Decimal(
                    str(self._engine.value(f"SELECT coalesce(sum({quote(name)}), 0) FROM {table}"))
                )
            else:
                with localcontext(EXACT):
                    before = Decimal(stored.totals[name] if stored else 0)
                    total = before + change.inserted.totals[name] - change.removed.totals[name]
            totals[name] = f"{total:f}"
        days = [*change.days, *((stored.first_day, stored.last_day) if stored else ())]
        if fact.has_time and change.removed.rows:
            day = quote(star.key_column(TIME))
            days = list(self._engine.row(f"SELECT min({day}), max({day}) FROM {table}"))
        return replace(
            fact,
            rows=(stored.rows if stored else 0) + change.inserted.rows - change.removed.rows,
            totals=totals,
            first_day=min(filter(None, days), default=None),
            last_day=max(filter(None, days), default=None),
        )

    def _tidy(self, dimension: str) -> None:
        """Leave no trace of removed rows among the members, and settle the names that facts give."""
        members, users = self._members[dimension], self._users(dimension)
        changes = [self.changes[fact.name] for fact, _ in users]
        used_before = [name for name, fact in self._before.facts.items() if dimension in fact.roles.values()]
        rows_went = any(change.removed.rows for change in changes) or any(
            name not in self.changes or self.changes[name].rebuilt for name in used_before
        )
        if rows_went or (dimension in self.rebuilt_dimensions and dimension in self._before.dimensions):
            members.drop_unused(self._key_columns(dimension))
        if not members.dimension.feed and (rows_went or any(change.inserted.rows for change in changes)):
            name_from_facts(members, users)
