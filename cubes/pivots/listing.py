"""Narrow a statement to some of an outline's headings, and order what it lists."""

from sqlglot import exp

from cubemine.cubes import spans, trees
from cubemine.cubes.compiler.member_names import heading_columns, id_name
from cubemine.cubes.filters import BoundFilter, DayFilter, MemberFilter
from cubemine.cubes.levels import Level, finest
from cubemine.cubes.pivots.axis import Heading
from cubemine.warehouse.periods import Calendar, day_of

LISTED = "listed"


def filters_for(calendar: Calendar, headings: list[Heading]) -> list[BoundFilter]:
    """Filters that keep the headings' facts, and perhaps those of other mixtures of their members."""
    filters: list[BoundFilter] = []
    for level in finest(headings[0].codes):
        found = {each.codes[level] for each in headings}
        codes = tuple(sorted(code for code in found if code is not None))
        if None in found:
            continue
        if level.is_period:
            days = spans.merged(calendar.span(level.name, code) for code in codes)
            filters.append(DayFilter(level, tuple((day_of(first), day_of(last)) for first, last in days)))
        else:
            filters.append(MemberFilter(level, codes))
    return filters


def listed(cells: exp.Select, where: list[exp.Expr]) -> exp.Select:
    every = exp.Column(this=exp.Star(), table=trees.name(LISTED))
    return trees.select({"*": every}, trees.subquery(cells, LISTED), where=where)


def among(headings: list[Heading], *, across: bool = False) -> list[exp.Expr]:
    """Conditions that keep the headings' rows, and perhaps a few other mixtures of their members."""
    conditions = []
    for place, level in enumerate(headings[0].levels):
        column = trees.column(LISTED, heading_columns(level)[1] if across else id_name(level))
        ids = dict.fromkeys(each.key[place][1] for each in headings)
        known = [exp.convert(each) for each in ids if each is not None]
        either: list[exp.Expr] = [exp.In(this=column, expressions=known)] if known else []
        conditions.append(trees.any_of(either + [trees.is_null(column.copy())] * (None in ids)))
    return conditions


def by_name(levels: list[Level], *, descending: bool = False) -> list[exp.Ordered]:
    """By a member's own name before its ancestors', since that is the one that is shown."""
    path = levels[-1].path
    names = [
        name for level in (path[-1], *path[:-1]) for name in (level.field, id_name(level))[level.is_time :]
    ]
    return [
        trees.ordered(trees.column(LISTED, name), descending=descending, empty_first=not descending)
        for name in names
    ]
