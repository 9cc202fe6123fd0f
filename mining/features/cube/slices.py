"""What members and fact rows both need to know of a cube's slice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter, days_kept
from cubemine.cubes.formulas.expansion import Formulas, Term
from cubemine.cubes.formulas.parsing import measure_of
from cubemine.cubes.levels import Level
from cubemine.mining.features.variables import Variable
from cubemine.mining.revenue import named_as_revenue
from cubemine.sql import quote
from cubemine.sql.errors import QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.model import TIME
from cubemine.warehouse.model.suffixes import CELL
from cubemine.warehouse.periods import day_of

_TOTALS = (parts.SUM, parts.COUNT, parts.ROWS, parts.DISTINCT)


def finest_period(bound: BoundCube) -> Level:
    if not bound.fact.has_time:
        raise QueryError(
            f"Cube {bound.fact.name!r} has no dates. Name their column with `time:` in the model."
        )
    return bound.levels.find(f"{TIME}.{bound.fact.grain}")


def up_to(bound: BoundCube, day: date) -> BoundCube:
    return bound.refiltered([*bound.filters, DayFilter(finest_period(bound), ((date.min, day),))])


def last_day(bound: BoundCube) -> date:
    """Where the slice ends, or else the data."""
    ends = [last for _, last in days_kept(bound.filters, TIME)]
    return min(day_of(max(ends, default=1)), bound.fact.last_day or date.min)


def most_bought(bound: BoundCube) -> str:
    """A measure that is above zero wherever something was bought, and not only returned."""
    return f"max({quote(bound.fact.quantity)})" if bound.fact.quantity else "count(*)"


def expanded(bound: BoundCube, measure: str) -> tuple[exp.Expr, Mapping[str, Term]]:
    """A measure or a formula as arithmetic over aggregates, which it refers to by name."""
    formulas = Formulas(bound.star, bound.fact, {}, defaultdict(list))
    tree = formulas.tree(measure)
    return tree, {name: term for term, name in formulas.terms.items()}


def is_total(bound: BoundCube, measure: str) -> bool:
    """Whether it is zero where there are no facts, as a sum is and a ratio is not."""
    tree, terms = expanded(bound, measure)
    return not tree.find(exp.Div, exp.Window) and all(term.part.kind in _TOTALS for term in terms.values())


def compares_members(bound: BoundCube, measure: str) -> bool:
    """Whether one member's value depends on the others', as a share or a rank does."""
    tree, terms = expanded(bound, measure)
    return bool(tree.find(exp.Window)) or any(term.scope != CELL for term in terms.values())


def money_measure(bound: BoundCube) -> str:
    """What members spend: the measure with a name for it, or else the first total."""
    for name in [*named_as_revenue(bound.fact), *bound.fact.measures]:
        if is_total(bound, name):
            return name
    raise QueryError(f"Cube {bound.fact.name!r} has no sum to stand for spend. Add one to the model.")


def variable_named(bound: BoundCube, name: str) -> Variable:
    """A level is a category, unless a measure has its name."""
    is_level = not measure_of(bound.fact, name) and bound.levels.get(name)
    return Variable(name, "category" if is_level else "number", name)


def member_texts(bound: BoundCube, level: Level) -> str:
    """Each member's `code`, its `name`, the names along its `path`, and a `key` that outlasts renaming."""
    depths = range(len(level.path))
    stored = bound.star.dimensions.get(level.dimension)
    # A product that moved to another category has a code for each path, and is still one product.
    is_keyed = stored is not None and stored.is_keyed_leaf(level.name)

    def joined(column: str, among: range) -> str:
        return " || ' > ' || ".join(f"coalesce(CAST({column}_{depth} AS VARCHAR), '')" for depth in among)

    return (
        f"(SELECT code, {joined('name', depths[-1:])} AS name, {joined('name', depths)} AS path, "
        f"{joined('id', depths[-1:] if is_keyed else depths)} AS key FROM ({bound.members(level)}))"
    )


def refuse_other_than_numbers(types: Mapping[str, str], measures: Mapping[str, str]) -> None:
    """Both are by column."""
    for column, name in measures.items():
        if types[column].startswith(("VARCHAR", "DATE", "TIME", "INTERVAL")):
            raise QueryError(f"Measure {name!r} is not a number. Name the measures to use (--on).")
