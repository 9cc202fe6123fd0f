"""Derive the star from the stored rows and the model, rebuilding only what a change touches."""

from dataclasses import dataclass, field, replace

from cubemine.sql import Engine, quote
from cubemine.warehouse import star
from cubemine.warehouse.aggregates.regrouping import Regrouping
from cubemine.warehouse.aggregates.upkeep import Change, drop_aggregates, keep_up
from cubemine.warehouse.etl.definitions import (
    described_fact,
    dimension_fingerprint,
    fact_fingerprint,
    keying,
    stored_dimension,
)
from cubemine.warehouse.etl.dimensions.calendar_table import create_calendar
from cubemine.warehouse.etl.dimensions.generations import add_generations
from cubemine.warehouse.etl.dimensions.members import Members, drop_dimension
from cubemine.warehouse.etl.dimensions.roles import name_from_facts
from cubemine.warehouse.etl.dimensions.sourced import gather_members, store_members
from cubemine.warehouse.etl.facts.changes import FactChange, with_contents
from cubemine.warehouse.etl.facts.formulas import refuse_bad_formulas
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.facts.table import FactTable
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.planning.replacing import DaysQuery, retire_earlier
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile, in_files
from cubemine.warehouse.etl.stored.staging import Progress
from cubemine.warehouse.model import Dimension, Fact, Feed, Model
from cubemine.warehouse.star import Star, StoredDimension, StoredFact


@dataclass
class FileChanges:
    """The files that a load or an undo brings in and takes out."""

    load: int
    new: list[StoredFile] = field(default_factory=list)
    restored: list[StoredFile] = field(default_factory=list)
    removed: list[StoredFile] = field(default_factory=list)
    plans: dict[str, InputPlan] = field(default_factory=dict)

    def added_to(self, feed: Feed) -> list[StoredFile]:
        return [file for file in (*self.new, *self.restored) if file.input == feed.name]

    def removed_from(self, feed: Feed) -> list[StoredFile]:
        return [file for file in self.removed if file.input == feed.name]

    def touch(self, feed: Feed) -> bool:
        """Whether a file comes to, or goes from, the feed's source or one that it joins."""
        return any(file.input in feed.inputs for file in (*self.new, *self.restored, *self.removed))


class Derivation:
    def __init__(
        self, engine: Engine, ledger: Ledger, model: Model, files: FileChanges, progress: Progress
    ) -> None:
        self.changes: dict[str, FactChange] = {}
        self.rebuilt_dimensions: set[str] = set()
        self.notes: list[str] = []
        self.layouts = {name: FactLayout(fact, model.facts) for name, fact in model.facts.items()}
        self._fingerprints = {
            name: fact_fingerprint(model, fact, self.layouts[name]) for name, fact in model.facts.items()
        }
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
        only_added = not (change.removed.rows or files.removed_from(fact.feed))
        # Rows that were rejected earlier may have come in too.
        only_added &= self._ledger.undoing or change.inserted.rows == change.loaded.rows
        summary = Change(
            before=None if change.rebuilt else self._before.facts[fact.name],
            days=change.days,
            any_rows=bool(change.inserted.rows or change.removed.rows),
            new_rows=in_files(files.added_to(fact.feed)) if only_added else None,
            regrouped=self._regrouping.facts.get(fact.name, []),
        )
        return keep_up(self._engine, derived, fact, summary, self._progress)

    def _drop_outdated(self) -> None:
        for name, stored in self._before.facts.items():
            fact = self._model.facts.get(name)
            # An undo drops the rows that would tell which keys come back, and which rows were rejected.
            looks_back = fact and (fact.feed.key or fact.feed.joins) and self._files.touch(fact.feed)
            undone = self._ledger.undoing and looks_back
            if stored.fingerprint == self._fingerprints.get(name) and not undone:
                self._facts[name] = stored
            else:
                self._engine.run(f"DROP TABLE {quote(stored.table)}")
                drop_aggregates(self._engine, stored)
        for name, dimension in self._before.dimensions.items():
            if name not in self._model.dimensions:
                drop_dimension(self._engine, dimension)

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
        feed, definition = dimension.feed, dimension_fingerprint(self._model, dimension)
        stored = self._before.dimensions.get(dimension.name)
        for input_name in feed.inputs if feed else ():
            self._retire(input_name)
        if stored and stored.fingerprint == definition and not (feed and self._files.touch(feed)):
            layered = dimension.with_generations(len(stored.levels) - 1) if dimension.parent else dimension
            self._members[dimension.name] = Members(self._engine, layered)
            return stored
        self.rebuilt_dimensions.add(dimension.name)
        has_keys = stored is not None and stored.fingerprint.startswith(keying(dimension))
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
        if not stored or files.touch(feed) or (plan and plan.dropped):
            self._progress(f"Building {fact.name}", 0)
            scope = self._scope(feed, frozen_joins=True)
            table = FactTable(fact, layout, scope, self._members, self._model.calendar)
            self._retire(feed.name, table.incoming.days if fact.time else None)
            scope.refuse_mixed_units()
            if stored:
                table.update(files.added_to(feed), files.removed_from(feed))
            else:
                table.rebuild()
            change = table.change
            if change.rebuilt and change.inserted.rows:
                self.notes += [
                    f"{fact.name}: no row has a match in {joined}. Check the join's `match`."
                    for joined in scope.idle_joins(self._ledger.live(feed.name))
                ]
        if self._model.text != self._ledger.model and not self._ledger.undoing:
            refuse_bad_formulas(self._engine, fact, layout)
        self.changes[fact.name] = change
        described = replace(described_fact(fact, layout), fingerprint=self._fingerprints[fact.name])
        return with_contents(self._engine, described, layout.summed, stored, change)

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
