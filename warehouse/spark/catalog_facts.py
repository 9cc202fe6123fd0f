"""A fact table as a view over a catalog's tables. Its keys are the members' natural ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from cubemine.sql import quote, steps
from cubemine.sql.errors import LoadError
from cubemine.sql.spark.engine import SparkEngine
from cubemine.warehouse import star
from cubemine.warehouse.etl.definitions import described_fact
from cubemine.warehouse.etl.dimensions.members import Members
from cubemine.warehouse.etl.dimensions.sourced import fact_moment, natural_key
from cubemine.warehouse.etl.facts.incoming import OUTCOME, Incoming, Outcome
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows.exact import Size, digits_of
from cubemine.warehouse.etl.rows.expressions import Use
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.spark.catalog_columns import first_repeated
from cubemine.warehouse.spelling import as_id
from cubemine.warehouse.star import FILE, LINE, NATURAL_KEY, StoredFact

_SQL = steps("catalog")


def aliased(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {quote(name)}" for name, sql in columns.items())


def member_key(members: Members) -> str:
    """SQL for the key of a dimension without a source: the ids of all its levels."""
    return natural_key([quote(star.id_column(level.name)) for level in members.levels])


class FactView(Incoming):
    """Making one reads the rows once, to refuse what a load would and to learn their dates."""

    def __init__(
        self,
        engine: SparkEngine,
        fact: Fact,
        layout: FactLayout,
        scope: Scope,
        members: Mapping[str, Members],
    ) -> None:
        super().__init__(fact, layout, scope, members)
        self.years: set[int] = set()
        self.bad_rows = 0
        self._engine, self._members = engine, members
        self._keys = {role.name: keys for role, keys in zip(fact.roles, self.roles, strict=True)}
        self._label = scope.source.label
        judged = f"judged_{fact.name}"
        engine.define(judged, self._judged())
        self._sound = f"(FROM {quote(judged)} WHERE {OUTCOME} = {Outcome.LOADED})"
        self.stored = self._surveyed(quote(judged))
        if self.bad_rows:
            self._sound = f"(FROM {self._sound} WHERE {PROBLEM} IS NULL)"
        self._refuse_repeats(quote(judged))

    def _judged(self) -> str:
        columns = self.date_columns | {name: value.sql for name, value in self.values.items()}
        for role, keys in self._keys.items():
            texts = dict(zip(keys.targets, (as_id(text.sql) for text in keys.texts), strict=True))
            columns |= {f"{role}__{name}": f"coalesce({sql}, '')" for name, sql in texts.items()}
        columns |= {PROBLEM: self._problem(), OUTCOME: self._sound_outcome(), FILE: FILE, LINE: LINE}
        return f"SELECT {aliased(columns)} FROM {self._scope.cells([])}"

    def _surveyed(self, rows: str) -> StoredFact:
        days = [star.key_column(role.name) for role in self._fact.dates]
        probes = {name: quote(name) for name in days} | {name: self._probe(name) for name in self.values}
        step = _SQL["contents"].fill(
            rows=rows,
            years="".join(f"year({quote(name)}), " for name in days),
            extremes="".join(f", min({sql}), max({sql})" for sql in probes.values()),
        )
        seen: dict[str, list[object]] = {name: [] for name in probes}
        read, loaded, problems = 0, 0, []
        for is_sound, outcome, *rest in self._engine.rows(step):
            count, problem, *extremes = rest[len(days) :]
            read += count
            if not is_sound:
                self.bad_rows += count
                problems.append(problem)
            elif outcome == Outcome.LOADED:
                loaded += count
                self.years.update(filter(None, rest[: len(days)]))
                for place, value in enumerate(extremes):
                    seen[list(probes)[place // 2]] += [] if value is None else [value]
        if self.bad_rows > self._fact.allow_bad_rows.of(read):
            raise LoadError(
                f"{self._label} has {self.bad_rows:,} bad rows, such as: {min(problems)}. "
                "Correct the table, or set `allow_bad_rows` to leave them out."
            )
        dates = {name: sorted(each for each in seen[name] if isinstance(each, date)) for name in days}
        own = dates.get(star.key_column(TIME))
        return replace(
            described_fact(self._fact, self._layout),
            rows=loaded,
            first_day=own[0] if own else None,
            last_day=own[-1] if own else None,
            columns={name: self._stored_type(name, seen[name]) for name in self.values},
            ranges={
                name: (each[0].toordinal(), each[-1].toordinal()) for name, each in dates.items() if each
            },
        )

    def _probe(self, name: str) -> str:
        """What settles a column's type. For an id, that is whether it reads back as a whole number."""
        column = quote(name)
        if self._layout.values[name].use is not Use.TEXT:
            return column
        return f"{column} IS DISTINCT FROM CAST(TRY_CAST({column} AS BIGINT) AS VARCHAR)"

    def _stored_type(self, name: str, extremes: list[object]) -> str:
        if self._layout.values[name].use is Use.TEXT:
            return "VARCHAR" if any(extremes) else "BIGINT"
        if size := Size.of_type(self.values[name].sql_type):
            return Size(max(map(digits_of, extremes), default=0), size.scale).stored_type()  # type: ignore[arg-type]
        return self.values[name].sql_type

    def _refuse_repeats(self, judged: str) -> None:
        key = list(map(quote, self._layout.key))
        if key and (found := first_repeated(self._engine, judged, key, f"{PROBLEM} IS NULL")):
            raise LoadError(
                f"{self._label} has the key {found} twice, and a table does not say which row is later. "
                "Keep one of them in a view, or add a column to `key`."
            )
        for name in self._layout.unique:
            if found := first_repeated(self._engine, self._sound, [quote(name)]):
                raise LoadError(f"{self._label} has {name} {found} twice, though it is checked to be unique.")

    def _texts(self, role: str) -> dict[str, str]:
        keys = self._keys[role]
        return {name: quote(f"{role}__{name}") for name in keys.targets}

    def _key(self, role: str) -> str:
        members, texts = self._members[self.stored.roles[role]], self._texts(role)
        if members.dimension.feed:
            return natural_key(list(texts.values()))
        return natural_key([texts.get(star.id_column(level.name), "''") for level in members.levels])

    def members_needed(self, role: str) -> str:
        """A query for what each fact says about its member."""
        if self._members[self.stored.roles[role]].dimension.feed:
            return f"SELECT {self._key(role)} AS {NATURAL_KEY} FROM {self._sound}"
        columns = self._texts(role) | dict.fromkeys(self._keys[role].unknown_columns(), "''")
        columns["__recency"] = fact_moment() if self._fact.time else "NULL::TIMESTAMP"
        return f"SELECT {aliased(columns)} FROM {self._sound}"

    def define(self) -> None:
        """Make the view, once the dimensions are there. Only one with history takes a join."""
        columns = {name: quote("fact", name) for name in (*self.date_columns, FILE, LINE)}
        columns |= {
            name: f"CAST({quote('fact', name)} AS {kind})" for name, kind in self.stored.columns.items()
        }
        joins = []
        for role in self._fact.roles:
            key, members = self._key(role.name), self._members[role.dimension]
            if members.dimension.history:
                alias, moment = f"{role.name}__versions", fact_moment()
                spans = _SQL["spans"].fill(key=members.key, dimension=members.table)
                since, until = quote(alias, "__since"), quote(alias, star.VALID_TO)
                joins.append(
                    f"JOIN ({spans}) AS {quote(alias)} ON {quote(alias, NATURAL_KEY)} = {key} "
                    f"AND coalesce({moment} >= {since}, true) AND coalesce({moment} < {until}, true)"
                )
                key = quote(alias, "__key")
            columns[star.key_column(role.name)] = key
        self._engine.define(
            self.stored.table, f"SELECT {aliased(columns)} FROM {self._sound} AS fact {' '.join(joins)}"
        )
