"""Keep the top few cells, and name the row that totals the rest."""

from collections.abc import Sequence

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler.member_names import coded, path_order
from cubemine.cubes.compiler.view import Top
from cubemine.cubes.levels import Level, finest

OTHER = "Other"
IS_OTHER, RANKED_BY = "is__other", "ranked__by"


def by_rank(top: Top) -> exp.Ordered:
    return trees.ordered(trees.ref(RANKED_BY), descending=top.largest)


def tied_or_better(step: str, top: Top, within: Sequence[Level]) -> exp.Select:
    """The cells that may be among the top. Codes carry no order, so ties wait until the names are on."""
    if within:
        return _first(step, exp.Rank(), [by_rank(top)], top, within)
    # Finding the last value that makes the cut needs no sort of all the cells.
    first = trees.select(trees.refs([RANKED_BY]), trees.table(step), order=[by_rank(top)], limit=top.count)
    extreme, reaches = (exp.Min, exp.GTE) if top.largest else (exp.Max, exp.LTE)
    cut = trees.select({"cut": extreme(this=trees.ref(RANKED_BY))}, trees.subquery(first, "first"))
    enough = reaches(this=trees.ref(RANKED_BY), expression=trees.subquery(cut))
    return trees.select({"*": exp.Star()}, trees.table(step), where=[enough])


def with_ties_broken(step: str, top: Top, within: Sequence[Level], named: Sequence[Level]) -> exp.Select:
    return _first(step, exp.RowNumber(), [by_rank(top), *path_order(named)], top, within)


def _first(
    step: str, numbering: exp.Expr, order: list[exp.Ordered], top: Top, within: Sequence[Level]
) -> exp.Select:
    query = trees.select({"*": exp.Star()}, trees.table(step))
    trees.keep_first(query, top.count, trees.over(numbering, map(trees.ref, coded(finest(within))), order))
    return query


def kept_and_other(kept: str, other: str) -> exp.Query:
    marked = [{"*": exp.Star(), IS_OTHER: exp.Boolean(this=is_other)} for is_other in (False, True)]
    return trees.union(list(map(trees.select, marked, map(trees.table, (kept, other)))))


def if_kept(value: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Expr:
    return trees.case(exp.Not(this=trees.ref(IS_OTHER)), value, otherwise)


def name_or_other(name: exp.Expr) -> exp.Expr:
    """The rest is "Other", in brackets if a member that is kept has that name."""
    is_namesake = if_kept(exp.EQ(this=name.copy(), expression=trees.string(OTHER)))
    is_taken = trees.over(exp.LogicalOr(this=is_namesake))
    return if_kept(name, trees.case(is_taken, trees.string(f"({OTHER})"), trees.string(OTHER)))
