"""Build the views and the star through which a limited role sees the warehouse."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from cubemine.cubes import spans, trees
from cubemine.cubes.compiler.navigator import reaching_past
from cubemine.cubes.compiler.scans import FACT, Scan, date_key
from cubemine.cubes.filters import BoundFilter, DayFilter, days_kept, loaded_span
from cubemine.cubes.roles.grants import Grant, grants_of
from cubemine.sql import quote, steps
from cubemine.sql.steps import Step
from cubemine.warehouse import star
from cubemine.warehouse.access import CATALOG, Snapshot
from cubemine.warehouse.aggregates.shape import with_ranges
from cubemine.warehouse.etl.dimensions.members import names_in_facts, seen_column
from cubemine.warehouse.model import TIME, Permit
from cubemine.warehouse.star import Star, StoredAggregate, StoredDimension, StoredFact

_SQL = steps("permits")
_Renamed = tuple[str, str]
"""A level, and the table of the names that the role knows some of its members by."""


@dataclass(frozen=True)
class _Restriction:
    star: Star
    statements: list[tuple[Step, dict[str, object]]]
    """They make the schema again, without reading the facts, after an idle reader has let go of the file."""


def create_views(snapshot: Snapshot, permit: Permit, schema: str) -> None:
    """Make the schema and use it. The role's star is left in the whole star's `restrictions`."""
    known: _Restriction | None = snapshot.star.restrictions.get(permit.name)
    grants, engine = [] if known else grants_of(snapshot, permit), snapshot.engine
    # A request that is cancelled halfway leaves nothing behind.
    engine.run(f"BEGIN; CREATE SCHEMA {schema}; USE {schema}")
    for statement, values in known.statements if known else ():
        engine.run(statement, **values)
    snapshot.star.restrictions[permit.name] = known or _Builder(snapshot).restriction(permit, grants)
    engine.run("COMMIT")


def _stored(table: str) -> str:
    return quote(CATALOG, "main", table)


def _all_of(conditions: Iterable[exp.Expr]) -> str:
    return trees.all_of(list(conditions)).sql(trees.DIALECT)


class _Builder:
    def __init__(self, snapshot: Snapshot) -> None:
        self._engine = snapshot.engine
        self._star = snapshot.star
        self._statements: list[tuple[Step, dict[str, object]]] = []

    def restriction(self, permit: Permit, grants: Sequence[Grant]) -> _Restriction:
        self._view(star.dimension_table(TIME))
        facts = {grant.fact.name: self._fact(grant) for grant in grants}
        used = {dimension for fact in facts.values() for dimension in fact.roles.values()}
        dimensions = {
            name: self._dimension(dimension, facts.values())
            for name, dimension in self._star.dimensions.items()
            if name in used
        }
        return _Restriction(
            Star(self._star.calendar, dimensions, facts, limited_to=permit.name), self._statements
        )

    def _run(self, statement: Step, **values: object) -> None:
        self._engine.run(statement, **values)
        self._statements.append((statement, values))

    def _view(
        self, table: str, columns: str | Step = "*", condition: str = "true", renamed: Sequence[_Renamed] = ()
    ) -> None:
        source: str | Step = _stored(table)
        for level, names in renamed:
            source = _SQL["with_own_name"].fill(
                table=source, name=quote(level), code=quote(star.code_column(level)), renamed=names
            )
        self._run(_SQL["view"].fill(name=quote(table), table=source, columns=columns, condition=condition))

    def _fact(self, grant: Grant) -> StoredFact:
        fact = grant.fact
        # Miners need these to tell baskets apart. Users reach only the fact's `columns`.
        needed = {*fact.columns, *fact.basket, fact.customer, fact.quantity}
        columns = [name for name in self._engine.types(_stored(fact.table)) if "__" in name or name in needed]
        conditions = [self._condition(fact, each) for each in grant.filters]
        self._view(fact.table, ", ".join(map(quote, columns)), " AND ".join(conditions) or "true")
        day = quote(star.key_column(TIME)) if fact.has_time else "NULL"
        rows, first_day, last_day = self._engine.row(_SQL["extent"].fill(day=day, table=quote(fact.table)))
        ranges = with_ranges(self._engine, fact, {}, "true").ranges
        return replace(
            fact,
            rows=rows,
            first_day=first_day,
            last_day=last_day,
            totals={},
            ranges={name: ends for name, ends in ranges.items() if name in fact.columns or "__" in name},
            aggregates=tuple(filter(None, (self._aggregate(grant, each) for each in fact.aggregates))),
            aggregated_for=("", 0),
        )

    def _condition(self, fact: StoredFact, chosen: BoundFilter) -> str:
        condition, level = _all_of([Scan(fact).condition(chosen)]), chosen.level
        if isinstance(chosen, DayFilter):
            return condition
        step = _SQL["keys_of_members"].fill(
            key=quote(FACT, star.key_column(level.role)),
            own_key=quote(level.role, star.key_column(level.dimension)),
            dimension=_stored(star.dimension_table(level.dimension)),
            role=quote(level.role),
            condition=condition,
        )
        return str(step)

    def _aggregate(self, grant: Grant, aggregate: StoredAggregate) -> StoredAggregate | None:
        """An aggregate serves only if each of its rows is wholly inside the role or wholly outside."""
        conditions = self._rows_inside(grant, aggregate)
        if conditions is None:
            return None
        seen = grant.fact.columns
        parts = [
            name for name in aggregate.parts if name == star.ROW_COUNT or name.rpartition("__")[0] in seen
        ]
        kept, counted = (name if name in seen else None for name in (aggregate.kept_id, aggregate.counted_id))
        columns = [star.key_column(TIME)] if aggregate.period else []
        columns += [star.aggregate_code_column(*level) for level in aggregate.levels]
        columns += filter(None, [kept, *parts])
        self._view(aggregate.table, ", ".join(map(quote, columns)), _all_of(conditions))
        rows = self._engine.value(f"SELECT count(*) FROM {quote(aggregate.table)}")
        return replace(
            aggregate, parts=tuple(parts), kept_id=kept, counted_id=counted, rows=rows, merged_rows=0
        )

    def _rows_inside(self, grant: Grant, aggregate: StoredAggregate) -> list[exp.Expr] | None:
        others = [each for each in grant.filters if each.level.role != TIME]
        if not all((each.level.role, each.level.name) in aggregate.levels for each in others):
            return None
        conditions = [Scan(grant.fact, aggregate).condition(each) for each in others]
        if len(others) == len(grant.filters):
            return conditions
        if not (aggregate.period and (loaded := loaded_span(grant.fact))):
            return None
        days = reaching_past(days_kept(grant.filters, TIME), loaded)
        whole = spans.merged(
            spans.whole_periods(self._star.calendar, aggregate.period, each) for each in days
        )
        is_exact = spans.clipped(whole, *loaded) == spans.clipped(days, *loaded)
        return [*conditions, trees.within(date_key(TIME), whole)] if is_exact else None

    def _dimension(self, dimension: StoredDimension, facts: Iterable[StoredFact]) -> StoredDimension:
        """A member is seen only if a fact that is seen uses it."""
        table, leaf = star.dimension_table(dimension.name), dimension.levels[-1]
        users = [(fact, role) for fact in facts for role, to in fact.roles.items() if to == dimension.name]
        keys = " UNION ALL ".join(
            f"SELECT {quote(star.key_column(role))} FROM {quote(fact.table)}" for fact, role in users
        )
        versions = _SQL["latest_seen_version"].fill(
            code=quote(star.code_column(leaf)), current=quote(star.code_column(star.by_key(leaf)))
        )
        columns = versions if dimension.has_history else "*"
        _, is_used = self._only_used(table, star.key_column(dimension.name), keys)
        self._view(table, columns, is_used)
        sizes, renamed = {}, []
        for chain in dimension.chains:
            for level in chain:
                code, members = star.code_column(level), star.level_table(dimension.name, level)
                sizes[level], kept = self._only_used(
                    members, code, f"SELECT {quote(code)} FROM {quote(table)}"
                )
                renamed += self._renamed(dimension, level, users)
                self._view(members, "*", kept, [each for each in renamed if each[0] in chain])
        self._view(table, columns, is_used, renamed)
        return replace(dimension, sizes=sizes)

    def _renamed(
        self, dimension: StoredDimension, level: str, users: list[tuple[StoredFact, str]]
    ) -> list[_Renamed]:
        """A member's latest name may be from a hidden row, so the latest that is seen replaces it."""
        table, code = quote(star.dimension_table(dimension.name)), quote(star.code_column(level))
        stored = self._engine.types(table)
        if seen_column(level) not in stored:
            return []
        latest: str | Step
        if star.NATURAL_KEY in stored:
            latest = _SQL["names_in_source"].fill(
                dimension=table,
                code=code,
                name=quote(level),
                seen=quote(seen_column(level)),
                key=quote(star.key_column(dimension.name)),
                date=star.VALID_FROM if dimension.has_history else "0",
            )
        else:
            latest = names_in_facts(self._engine, dimension.name, level, users)
        members = star.level_table(dimension.name, level)
        changed = steps("dimensions")["changed_names"].fill(
            latest=latest,
            level_table=_stored(members),
            code=code,
            name=quote(level),
            id=quote(star.id_column(level)),
        )
        if not (rows := self._engine.rows(changed)):
            return []
        codes, names = map(list, zip(*rows, strict=True))
        renamed = quote(f"{members} renamed")
        self._run(_SQL["renamed"].fill(name=renamed), codes=codes, names=names)
        return [(level, renamed)]

    def _only_used(self, table: str, column: str, used: str) -> tuple[int, str]:
        """How many of a table's rows have a number in `column` that a query gives, and a test for them."""
        count, highest = self._engine.row(f"SELECT count(*), max({quote(column)}) FROM {_stored(table)}")
        marks: str = self._engine.value(_SQL["marks"].fill(used=used, highest=highest or 0)) or "0"
        condition = "true"
        if marks.count("1") < count:
            seen = quote(f"{table} seen")
            self._run(_SQL["marked"].fill(name=seen, count=len(marks)), marks=marks)
            condition = f"{quote(column)} IN (SELECT n FROM {seen})"
        return marks.count("1"), condition
