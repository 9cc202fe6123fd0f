"""Compile a bound cube to SQL. Rows are grouped on integer codes, and names are attached last."""

from collections.abc import Mapping, Sequence
from datetime import date

import sqlglot
from sqlglot import exp

from cubemine.cubes.filters import BoundFilter, DayFilter
from cubemine.cubes.levels import Level
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredFact

DIALECT = "duckdb"
FACT = "__fact"


def column(table: str, name: str) -> exp.Column:
    return exp.column(name, table, quoted=True)


def _table(name: str, alias: str) -> exp.Table:
    return exp.Table(
        this=exp.to_identifier(name, quoted=True),
        alias=exp.TableAlias(this=exp.to_identifier(alias, quoted=True)),
    )


def _day(day: date) -> exp.Expr:
    return exp.cast(exp.Literal.string(day.isoformat()), "DATE")


def code(level: Level) -> exp.Column:
    return column(level.role, star.code_column(level.name))


def select_facts(
    fact: StoredFact, filters: Sequence[BoundFilter], levels: Sequence[Level], columns: Mapping[str, exp.Expr]
) -> exp.Select:
    """Columns of the filtered facts, joined to the dimensions of `levels`."""
    query = exp.select(*(value.as_(name, quoted=True) for name, value in columns.items())).from_(
        _table(fact.table, FACT)
    )
    joined = [*levels, *(each.level for each in filters if not isinstance(each, DayFilter))]
    for role, dimension in {level.role: level.dimension for level in joined}.items():
        keys = column(FACT, star.key_column(role)).eq(column(role, star.key_column(dimension)))
        # A second date, such as the ship date, may be empty.
        kind = "left" if dimension == TIME and role != TIME else "inner"
        query = query.join(_table(star.dimension_table(dimension), role), on=keys, join_type=kind, copy=False)
    for each in filters:
        query = query.where(_condition(each), copy=False)
    return query


def _condition(chosen: BoundFilter) -> exp.Expr:
    if isinstance(chosen, DayFilter):
        key = column(FACT, star.key_column(chosen.level.role))
        spans = [key.between(_day(first), _day(last)) for first, last in chosen.spans]
        return exp.or_(*spans) if spans else exp.false()
    return code(chosen.level).isin(*chosen.codes) if chosen.codes else exp.false()


def measure_tree(fact: StoredFact, name: str) -> exp.Expr:
    """A measure as aggregates over the fact table, with the measures that it refers to put in."""
    if name not in fact.measures:
        raise QueryError(f"Cube {fact.name!r} has no measure {name!r}. {suggest(name, fact.measures)}")

    def expand(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        if node.find_ancestor(exp.AggFunc):
            return column(FACT, node.name)
        return exp.paren(measure_tree(fact, node.name))

    tree = sqlglot.parse_one(fact.measures[name].sql, dialect=DIALECT)
    for division in tree.find_all(exp.Div):
        division.set("expression", exp.Nullif(this=division.expression, expression=exp.Literal.number(0)))
    return tree.transform(expand)


def select_cells(
    fact: StoredFact, filters: Sequence[BoundFilter], levels: Mapping[str, Level], measures: Mapping[str, str]
) -> exp.Select:
    """One row per combination of the levels' codes, with the measures. The keys name the columns."""
    codes: dict[str, exp.Expr] = {name: code(level) for name, level in levels.items()}
    values = {name: measure_tree(fact, measure) for name, measure in measures.items()}
    query = select_facts(fact, filters, list(levels.values()), codes | values)
    return query.group_by(*codes.values(), copy=False) if codes else query


def select_members(level: Level) -> exp.Select:
    """Each member's `code`, and `name_N` and `id_N` for the Nth level of its path."""
    table = (
        star.dimension_table(level.dimension)
        if level.is_time
        else star.level_table(level.dimension, level.name)
    )
    columns = [column("members", star.code_column(level.name)).as_("code")]
    for depth, each in enumerate(level.path):
        key = each.name if level.is_time else star.id_column(each.name)
        columns += [
            column("members", each.name).as_(f"name_{depth}"),
            column("members", key).as_(f"id_{depth}"),
        ]
    query = exp.select(*columns).from_(_table(table, "members"))
    return query.distinct(copy=False) if level.is_time else query


def select_named(
    fact: StoredFact, filters: Sequence[BoundFilter], levels: Sequence[Level], measures: Sequence[str]
) -> exp.Select:
    """The cells with their members' names, sorted by path."""
    cells = select_cells(
        fact, filters, {f"{level.field}__code": level for level in levels}, {name: name for name in measures}
    )
    query = exp.select().from_("cells").with_("cells", cells, copy=False)
    shown: set[Level] = set()
    for level in levels:
        names = f"{level.field}__names"
        same = column("cells", f"{level.field}__code").eq(column(names, "code"))
        query = query.join(
            select_members(level).subquery(exp.to_identifier(names, quoted=True)),
            on=same,
            join_type="left",
            copy=False,
        )
        for depth, each in enumerate(level.path):
            if each not in shown:
                shown.add(each)
                name = exp.Coalesce(this=column(names, f"name_{depth}"), expressions=[exp.Literal.string("")])
                query = query.select(name.as_(each.field, quoted=True), copy=False)
                query = query.order_by(name, column(names, f"id_{depth}"), copy=False)
    return query.select(*(column("cells", name) for name in measures), copy=False)
