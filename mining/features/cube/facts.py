"""The facts of a slice, each described by its own values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.browsing import origin_columns
from cubemine.cubes.formulas.expansion import Term
from cubemine.cubes.formulas.parsing import measure_of, plain_measures
from cubemine.cubes.levels import Level
from cubemine.mining.features.cube import slices
from cubemine.mining.features.population import Population, known_by_values, typed_columns
from cubemine.mining.features.variables import Variable
from cubemine.sql import quote
from cubemine.sql.errors import QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.model import TIME
from cubemine.warehouse.model.suffixes import CLOSING
from cubemine.warehouse.star import FILE, LINE, key_column

if TYPE_CHECKING:
    import pyarrow as pa

_LINES_IN_FILE = 2**40
_CODE = f"CAST(facts.{FILE} AS BIGINT) * {_LINES_IN_FILE} + facts.{LINE}"


class FactRows(Population):
    bound: BoundCube
    # Files are numbered in the order of loading, and lines are not.
    draw_key = f"identity, {LINE}"

    def __init__(self, bound: BoundCube, on: Sequence[str | Variable] | None, carry: tuple[str, ...]) -> None:
        self.engine, self.notes, self.carried_names, self.member = bound.engine, [], carry, None
        self.bound = bound
        self._read: dict[str, Level | str] = {FILE: FILE, LINE: LINE}
        self._joins: list[str] = []
        entries = on or [
            name for name in plain_measures(bound.fact) if name not in carry and self._fits(name)
        ]
        if not entries:
            raise QueryError(f"Cube {bound.fact.name!r} has no measure of a single row. Name levels (--on).")
        self.variables = tuple(
            each if isinstance(each, Variable) else slices.variable_named(bound, each) for each in entries
        )
        values = [self._value(each) for each in self.variables]
        carried = [self._value(slices.variable_named(bound, name)) for name in carry]

        source = f"({bound.facts(self._read)}) AS facts {' '.join(self._joins)}"
        types = self.engine.types(
            f"SELECT {', '.join(f'{sql} AS v{at}' for at, sql in enumerate(values))} FROM {source}"
        )
        numbers = {f"v{at}": each.name for at, each in enumerate(self.variables) if not each.is_category}
        slices.refuse_other_than_numbers(types, numbers)
        columns = typed_columns(self.variables, values, carried)
        rows = f"SELECT {_CODE} AS code, facts.{FILE}, facts.{LINE}, {columns} FROM {source}"
        self.rows = known_by_values(rows, self.variables)
        self.size = self.engine.value(f"SELECT count(*) FROM ({bound.facts({FILE: FILE})})")
        if not self.size:
            raise QueryError("This slice has no facts. Widen it.")

    def _fits(self, measure: str) -> bool:
        """Whether a measure says something of one row. A count is 1 in all of them."""
        _, terms = slices.expanded(self.bound, measure)
        kinds = {term.part.kind for term in terms.values()}
        return parts.SUM in kinds and kinds <= {parts.SUM, parts.COUNT}

    def _value(self, variable: Variable) -> str:
        bound, source = self.bound, variable.source
        if variable.is_category:
            return self._member(bound.levels.find(source))
        if source in bound.fact.columns and not measure_of(bound.fact, source):
            source = f"max({quote(source)})"
        tree, terms = slices.expanded(bound, source)
        if slices.compares_members(bound, source) or not all(map(self._is_of_one_row, terms.values())):
            raise QueryError(f"{source!r} has no value for a single row. Use it on the members of a level.")

        def of_one_row(node: exp.Expr) -> exp.Expr:
            return self._part_value(terms[node.name].part) if isinstance(node, exp.Column) else node

        return exp.Paren(this=tree).transform(of_one_row).sql(trees.DIALECT)

    def _is_of_one_row(self, term: Term) -> bool:
        looks_at_other_days = any(step.kind != CLOSING for step in term.steps)
        return term.fact == self.bound.fact.name and term.part.kind != parts.WHOLE and not looks_at_other_days

    def _part_value(self, part: parts.Part) -> exp.Expr:
        if part.argument is None:
            return trees.number(1)
        self._read |= {column.name: column.name for column in part.argument.find_all(exp.Column)}
        value: exp.Expr = exp.Paren(this=part.argument.copy()).transform(
            lambda node: trees.column("facts", node.name) if isinstance(node, exp.Column) else node
        )
        if part.kind in (parts.COUNT, parts.DISTINCT):
            return trees.case(trees.is_null(value), trees.number(0), trees.number(1))
        return value

    def _member(self, level: Level) -> str:
        alias = f"__members{len(self._joins)}"
        self._read[alias] = level
        self._joins.append(_members_join(self.bound, level, alias))
        return f"{alias}.path"

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        bound = self.bound
        leaves = {
            each[0].role: each[-1] for each in reversed(bound.levels.hierarchies) if not each[0].is_time
        }
        levels = {f"__members{at}": level for at, level in enumerate(reversed(leaves.values()))}
        dates = {key_column(TIME): key_column(TIME)} if bound.fact.has_time else {}
        natural = [f"facts.{column}" for column in dates]
        shown = [
            *((TIME, sql) for sql in natural),
            *((level.field, f"{alias}.name") for alias, level in levels.items()),
        ]
        facts = bound.facts({FILE: FILE, LINE: LINE, **dates, **levels})
        joins = [
            f"JOIN ({facts}) AS facts ON {_CODE} = answered.code",
            *(_members_join(bound, level, alias) for alias, level in levels.items()),
        ]
        origin, origin_joins = origin_columns(bound, "facts")
        natural += [*(sql for _, sql in origin), "answered.code"]
        joined = " ".join([*joins, *origin_joins])
        return self._named_answer(query, order, [*shown, *origin], joined, ", ".join(natural))


def _members_join(bound: BoundCube, level: Level, alias: str) -> str:
    return f"LEFT JOIN {slices.member_texts(bound, level)} AS {alias} ON {alias}.code = facts.{alias}"
