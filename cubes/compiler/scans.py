"""Read one table, a fact's or an aggregate's: its joins, its filters, and the parts that it gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from cubemine.cubes import spans, trees
from cubemine.cubes.filters import BoundFilter, DayFilter, MemberFilter
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.spans import Spans
from cubemine.warehouse import star
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredAggregate, StoredFact

FACT = "__fact"
_SECONDS_IN_HOUR = 3600
_INTERPOLATING = (exp.Median, exp.Quantile, exp.PercentileCont)
_FUNCTIONS: dict[str, type[exp.Expr]] = {parts.SUM: exp.Sum, parts.MIN: exp.Min, parts.MAX: exp.Max}


@dataclass(frozen=True)
class Scan:
    fact: StoredFact
    aggregate: StoredAggregate | None = None
    days: Spans = spans.ALWAYS
    """Of the fact's own date. For an aggregate they are whole periods."""
    known: Levels | None = None
    """The fact's levels, by which an aggregate reaches a saved one."""

    @property
    def table(self) -> str:
        return self.aggregate.table if self.aggregate else self.fact.table

    def code(self, level: Level) -> exp.Expr:
        if level.is_time and level.name == "hour":
            second = trees.column(FACT, star.second_column(level.role))
            return exp.IntDiv(this=second, expression=trees.number(_SECONDS_IN_HOUR))
        if not self._needs_join(level):
            return trees.column(FACT, star.aggregate_code_column(level.role, level.name))
        return trees.column(level.role, star.code_column(level.name))

    def select(
        self,
        columns: Mapping[str, exp.Expr],
        levels: Iterable[Level],
        filters: Sequence[BoundFilter],
        *,
        joins: Sequence[exp.Join] = (),
        groups: int = 0,
    ) -> exp.Select:
        """Columns of the filtered rows, joined to the dimensions that hold the codes of `levels`."""
        coded = [*levels, *(each.level for each in filters if not isinstance(each, DayFilter))]
        roles = {level.role: level for level in coded if self._needs_join(level)}
        where = [self.condition(each) for each in filters]
        if self.days != spans.ALWAYS:
            where.append(trees.within(date_key(TIME), self.days))
        joins = [*map(self._join, roles.values()), *joins]
        return trees.select(columns, trees.table(self.table, FACT), joins=joins, where=where, groups=groups)

    def _needs_join(self, level: Level) -> bool:
        if level.is_time:
            return level.name != "hour"
        return not self.aggregate or level.role in self.fact.via

    def _join(self, level: Level) -> exp.Join:
        grouped = self.known.grouped_by(level) if self.aggregate and self.known else None
        if not grouped:
            return _dimension_join(self.fact, level)
        same = exp.EQ(this=self.code(grouped), expression=trees.column(level.role, "member"))
        return trees.join(trees.subquery(_groups_of_members(level, grouped), level.role), same)

    def condition(self, chosen: BoundFilter) -> exp.Expr:
        if isinstance(chosen, DayFilter):
            dated = trees.within(date_key(chosen.level.role), chosen.days)
            return (
                trees.any_of([dated, trees.is_null(date_key(chosen.level.role))]) if chosen.undated else dated
            )
        listed = trees.among(self.code(chosen.level), chosen.codes)
        if isinstance(chosen, MemberFilter):
            return listed
        return exp.Not(this=trees.coalesce(listed, exp.false()) if chosen.level.may_be_missing else listed)

    def value(self, part: Part, counted: Level | None) -> exp.Expr:
        """What one row gives towards a part. `counted` is the part's level, if it has one."""
        if counted:
            return self.code(counted)
        if self.aggregate and part.stored_as in self.aggregate.parts:
            assert part.stored_as
            return trees.column(FACT, part.stored_as)
        if part.kind == parts.ROWS:
            return trees.number(1)
        argument = _of_facts(part)
        if part.kind == parts.COUNT:
            return trees.case(trees.is_null(argument), trees.number(0), trees.number(1))
        return argument

    def total(self, part: Part) -> exp.Expr:
        """An additive part over all the rows of a group; or a distinct count that is known to add up."""
        if self.aggregate:
            return merged(part.kind, self.value(part, None))
        if part.kind == parts.ROWS:
            return exp.Count(this=exp.Star())
        if part.kind == parts.DISTINCT:
            return distinct_count(_of_facts(part))
        return _FUNCTIONS.get(part.kind, exp.Count)(this=_of_facts(part))


def date_key(role: str) -> exp.Expr:
    return trees.column(FACT, star.key_column(role))


def merged(kind: str, value: exp.Expr) -> exp.Expr:
    """Combine the additive parts of smaller groups."""
    if kind in _FUNCTIONS:
        return _FUNCTIONS[kind](this=value)
    return trees.cast(exp.Sum(this=value), exp.DType.BIGINT)


def distinct_count(value: exp.Expr, bounds: tuple[int, int] | None = None) -> exp.Expr:
    """With bounds on a whole number, each group marks its values in a bitmap instead of hashing them."""
    if bounds is None:
        return exp.Count(this=exp.Distinct(expressions=[value]))
    marks = trees.call("bitstring_agg", value, *map(trees.number, bounds))
    return trees.coalesce(trees.call("bit_count", marks), trees.number(0))


def whole(part: Part, value: exp.Expr) -> exp.Expr:
    """The part's own aggregate function, over another value."""
    assert part.function
    function = part.function.copy()
    if isinstance(function, _INTERPOLATING):
        # Between two decimals DuckDB would cut the answer to their scale.
        value = trees.cast(value, exp.DType.DOUBLE)
    function.set(
        "this", exp.Distinct(expressions=[value]) if isinstance(function.this, exp.Distinct) else value
    )
    return function


def _of_facts(part: Part) -> exp.Expr:
    if part.column:
        return trees.column(FACT, part.column)
    assert part.argument
    return part.argument.transform(
        lambda node: trees.column(FACT, node.name) if isinstance(node, exp.Column) else node
    )


def _dimension_join(fact: StoredFact, level: Level) -> exp.Join:
    dimension = trees.table(star.dimension_table(level.dimension), level.role)
    role = fact.via.get(level.role, level.role)
    if not role:
        return trees.join(dimension, trees.same_columns(FACT, level.role, (star.FILE, star.LINE)))
    ours = trees.column(FACT, star.key_column(role))
    theirs = trees.column(level.role, star.key_column(level.dimension))
    return trees.join(dimension, exp.EQ(this=ours, expression=theirs), "LEFT" if level.may_be_missing else "")


def _groups_of_members(saved: Level, grouped: Level) -> exp.Select:
    """A saved level's code for each `member` of the level that it groups."""
    members, groups = (star.dimension_table(level.dimension) for level in (grouped, saved))
    same = exp.EQ(
        this=trees.column(members, star.key_column(grouped.dimension)),
        expression=trees.column(groups, star.key_column(saved.dimension)),
    )
    code = star.code_column(saved.name)
    columns = {
        "member": trees.column(members, star.code_column(grouped.name)),
        code: trees.column(groups, code),
    }
    return trees.select(
        columns, trees.table(members), joins=[trees.join(trees.table(groups), same)], groups=2
    )
