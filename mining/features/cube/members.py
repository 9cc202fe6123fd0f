"""The members of a level, described by their facts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.formulas.parsing import measure_of, plain_measures
from cubemine.cubes.levels import Level
from cubemine.mining.features.cube import slices
from cubemine.mining.features.cube.profiles import Profile, Profiles
from cubemine.mining.features.population import SQL, Population, new_table, typed_columns
from cubemine.mining.features.variables import VISITS, Variable
from cubemine.sql import quote
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa


class OfLevel(Population):
    """A population whose codes are those of a level's members."""

    bound: BoundCube
    level: Level

    def __init__(self, bound: BoundCube, level: str) -> None:
        self.bound, self.engine, self.level = bound, bound.engine, bound.levels.find(level)
        self.member = self.level.field
        self._names = bound.members(self.level)
        self._by_key = bound.levels.by_key(self.level)
        """To group by. A customer who has moved has two paths, but is one member."""

    @property
    def _identities(self) -> str:
        keys = [f"id_{depth}" for depth in range(len(self.level.path))]
        # Empty is a member like any other, but sales without a customer are not one customer's.
        is_nobody = f"coalesce({keys[-1]}, '') = ''" if self.level.name == "customer" else "false"
        return str(SQL["identities"].fill(keys=", ".join(keys), is_nobody=is_nobody, names=self._names))

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        path, leaf = self.level.path, len(self.level.path) - 1
        shown = [(level.field, f"coalesce(members.name_{depth}, '')") for depth, level in enumerate(path)]
        # Names may recur, so where members have keys of their own, those are shown too.
        differ = f"SELECT bool_or(name_{leaf} IS DISTINCT FROM id_{leaf}) FROM ({self._names})"
        if self.engine.value(differ):
            shown.append((f"{self.member}_key", f"coalesce(members.id_{leaf}, '')"))
        by_name = ", ".join(f"members.name_{depth}, members.id_{depth}" for depth in range(leaf + 1))
        joins = f"JOIN ({self._names}) AS members ON members.code = answered.code"
        return self._named_answer(
            query, order, shown, joins, "members.code" if self.level.is_time else by_name
        )


class Members(OfLevel):
    def __init__(
        self,
        bound: BoundCube,
        level: str,
        on: Sequence[str | Variable] | None,
        carry: tuple[str, ...],
        as_of: date | None,
    ) -> None:
        super().__init__(bound, level)
        self.notes, self.carried_names = [], carry
        self._as_of = as_of
        self._profiles = Profiles(bound, self._by_key, self.notes)
        entries = [name for name in plain_measures(bound.fact) if name not in carry] if on is None else on
        self.variables = tuple(dict.fromkeys(each for entry in entries for each in self._variables(entry)))

        table = new_table("described")
        found = self.engine.keep(table, self._described([self._named(name) for name in carry]))
        self.rows = f"(SELECT * FROM {table} WHERE NOT is_nobody)"
        self.size = self.engine.value(f"SELECT count(*) FROM {self.rows}")
        if not self.size:
            raise QueryError(f"No fact in this slice has a {self.member}. Widen the slice.")
        if found > self.size:
            self.notes.insert(0, f"Rows without a {self.member} are left out.")

    def _variables(self, entry: str | Variable) -> Iterable[Variable]:
        if isinstance(entry, Variable):
            return [entry]
        if entry == "rfm" and not measure_of(self.bound.fact, entry):
            names = ("recency", "frequency", slices.money_measure(self.bound))
            return [self._named(name) for name in names]
        profile = Profile.written(self.bound, entry)
        return self._profiles.variables(profile) if profile else [self._named(entry)]

    def _named(self, name: str) -> Variable:
        variable = slices.variable_named(self.bound, name)
        is_of_visits = name in VISITS and not (variable.is_category or measure_of(self.bound.fact, name))
        return replace(variable, kind="visits") if is_of_visits else variable

    def _described(self, carried: list[Variable]) -> str:
        """Measures come from one query of the cube. Each other kind of variable is joined to it."""
        columns = {f"v{at}": each for at, each in enumerate([*self.variables, *carried])}
        measures, visits, joined = {}, {}, []
        profiles: dict[Profile, dict[str, str]] = defaultdict(dict)
        for column, each in columns.items():
            if each.level:
                profiles[Profile.of(each)][column] = each.key
            elif each.is_category:
                joined.append(self._usual_members(each.source, column))
            elif each.kind == "visits":
                visits[column] = each.source
            else:
                measures[column] = each.source
        sql = {column: column for column in columns}
        for profile, keys in profiles.items():
            queries, spread = self._profiles.columns(profile, keys)
            joined += queries
            sql |= spread
        joined += [self._visits(visits)] if visits else []

        cells = self.bound.cells({"code": self._by_key}, measures)
        values, rest = list(columns)[: len(self.variables)], list(columns)[len(self.variables) :]
        numbers = {column: name for column, name in measures.items() if column in values}
        slices.refuse_other_than_numbers(self.engine.types(cells), numbers)
        step = SQL["members"].fill(
            values=typed_columns(self.variables, [sql[each] for each in values], rest),
            cells=cells,
            identities=self._identities,
            joins=" ".join(
                f"LEFT JOIN ({query}) AS part{at} USING (code)" for at, query in enumerate(joined)
            ),
        )
        return str(step)

    def _usual_members(self, level: str, column: str) -> str:
        other = self.bound.levels.find(level)
        if other == self.level:
            raise QueryError(f"{level} cannot be described by itself. Name another level.")
        cells = self.bound.cells({"code": self._by_key, "other": other}, {"facts": "count(*)"})
        members = slices.member_texts(self.bound, other)
        return str(SQL["usual_members"].fill(column=column, cells=cells, members=members))

    def _visits(self, wanted: dict[str, str]) -> str:
        bound, period = self.bound, slices.finest_period(self.bound)
        step = SQL["visits"].fill(
            cells=bound.cells({"code": self._by_key, "period": period}, {"most": slices.most_bought(bound)}),
            now=bound.star.calendar.number(period.name, self._as_of or slices.last_day(bound)),
        )
        columns = ", ".join(f"{quote(name)} AS {column}" for column, name in wanted.items())
        return f"SELECT code, {columns} FROM ({step})"
