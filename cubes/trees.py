"""Build sqlglot trees directly. Its own builders parse and copy, which would cost a query milliseconds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from sqlglot import exp

from cubemine.cubes.spans import Spans
from cubemine.warehouse.periods import day_of

DIALECT = "duckdb"
_HOLDS_CODES = "holds codes"
_LONGEST_IN_LIST = 200
_MOST_RANGES = 40


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def column(table: str | None, text: str) -> exp.Column:
    return exp.Column(this=name(text), table=name(table)) if table else exp.Column(this=name(text))


def ref(text: str) -> exp.Column:
    return column(None, text)


def refs(names: Iterable[str]) -> dict[str, exp.Expr]:
    return {text: ref(text) for text in names}


def number(value: int) -> exp.Expr:
    return exp.Literal(this=str(value), is_string=False)


def string(text: str) -> exp.Expr:
    return exp.Literal(this=text, is_string=True)


def cast(value: exp.Expr, kind: exp.DType) -> exp.Expr:
    return exp.Cast(this=value, to=exp.DataType(this=kind))


def day(ordinal: int) -> exp.Expr:
    return cast(string(day_of(ordinal).isoformat()), exp.DType.DATE)


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=function, expressions=list(arguments))


def coalesce(value: exp.Expr, otherwise: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=value, expressions=[otherwise])


def unless_zero(divisor: exp.Expr) -> exp.Expr:
    return exp.Nullif(this=divisor, expression=number(0))


def case(condition: exp.Expr, value: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=value)], default=otherwise)


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=value, expression=exp.Null())


def not_null(value: exp.Expr) -> exp.Expr:
    return exp.Not(this=is_null(value))


def all_of(conditions: Sequence[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: exp.And(this=left, expression=right), conditions or [exp.true()])


def any_of(conditions: Sequence[exp.Expr]) -> exp.Expr:
    either = reduce(lambda left, right: exp.Or(this=left, expression=right), conditions or [exp.false()])
    return exp.Paren(this=either) if conditions[1:] else either


def ordered(value: exp.Expr, *, descending: bool = False, empty_first: bool = False) -> exp.Ordered:
    return exp.Ordered(this=value, desc=descending or None, nulls_first=empty_first)


def over(
    function: exp.Expr, partition: Iterable[exp.Expr] = (), order: Sequence[exp.Ordered] = ()
) -> exp.Expr:
    ordering = exp.Order(expressions=list(order)) if order else None
    return exp.Window(this=function, partition_by=list(partition), order=ordering, over="OVER")


def table(text: str, alias: str | None = None) -> exp.Table:
    return exp.Table(this=name(text), alias=exp.TableAlias(this=name(alias)) if alias else None)


def subquery(query: exp.Expr, alias: str | None = None) -> exp.Subquery:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=name(alias)) if alias else None)


def join(source: exp.Expr, on: exp.Expr, kind: str = "") -> exp.Join:
    """`kind` is LEFT, SEMI or ANTI, or empty for an inner join."""
    return exp.Join(this=source, on=on, **{"side" if kind == "LEFT" else "kind": kind or None})


def same_columns(left: str, right: str, names: Iterable[str]) -> exp.Expr:
    return all_of([exp.NullSafeEQ(this=column(left, each), expression=column(right, each)) for each in names])


def select(
    columns: Mapping[str, exp.Expr],
    source: exp.Expr | None = None,
    *,
    joins: Sequence[exp.Join] = (),
    where: Sequence[exp.Expr] = (),
    groups: int = 0,
    order: Sequence[exp.Ordered] = (),
    limit: int | None = None,
) -> exp.Select:
    """`groups` is how many of the leading columns to group by."""
    return exp.Select(
        expressions=[
            value
            if isinstance(value, exp.Column | exp.Star) and value.name == text
            else exp.Alias(this=value, alias=name(text))
            for text, value in columns.items()
        ],
        from_=exp.From(this=source) if source else None,
        joins=list(joins) or None,
        where=exp.Where(this=all_of(where)) if where else None,
        group=exp.Group(expressions=[number(place + 1) for place in range(groups)]) if groups else None,
        order=exp.Order(expressions=list(order)) if order else None,
        limit=None if limit is None else exp.Limit(expression=number(limit)),
    )


def keep_first(query: exp.Select, count: int, place: exp.Expr) -> None:
    """Keep the rows to which a window function gives the first places."""
    query.set("qualify", exp.Qualify(this=exp.LTE(this=place, expression=number(count))))


def only_with_rows(total: exp.Select) -> None:
    """Make a grand total give no row, rather than an empty one, where there is nothing to total."""
    total.set("having", exp.Having(this=exp.GT(this=exp.Count(this=exp.Star()), expression=number(0))))


def union(queries: Sequence[exp.Query]) -> exp.Query:
    """All the rows, with columns matched by name."""
    return reduce(
        lambda left, right: exp.Union(this=left, expression=right, distinct=False, by_name=True), queries
    )


def unnest(values: exp.Expr) -> exp.Expr:
    return exp.Explode(this=values)


def integer_list(values: Iterable[int]) -> exp.Expr:
    """One text is parsed far faster than thousands of constants."""
    kind = exp.DataType(this=exp.DType.ARRAY, expressions=[exp.DataType(this=exp.DType.INT)], nested=True)
    return exp.Cast(this=string(str(list(values))), to=kind)


def integers(values: Iterable[int]) -> exp.Expr:
    """A row for each value."""
    return unnest(integer_list(values))


def counting(first: exp.Expr, last: exp.Expr) -> exp.Expr:
    """A row for each whole number from `first` to `last`."""
    return cast(unnest(exp.GenerateSeries(start=first, end=last)), exp.DType.INT)


def among(value: exp.Expr, codes: Sequence[int]) -> exp.Expr:
    if not codes:
        return exp.false()
    if len(codes) > _LONGEST_IN_LIST:
        listed = exp.In(this=value, query=subquery(select({"code": integers(codes)})))
    else:
        listed = exp.In(this=value, expressions=[number(code) for code in codes])
    listed.meta[_HOLDS_CODES] = True
    return listed


def readable(tree: exp.Expr, *, hide_codes: bool) -> str:
    """Codes are given out in turn, so their gaps would tell a limited role of members that it cannot see."""

    def without_codes(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.In) and node.meta.get(_HOLDS_CODES):
            return exp.In(this=node.this, expressions=[exp.Placeholder(this="members")])
        return node

    return (tree.transform(without_codes) if hide_codes else tree).sql(DIALECT, pretty=True)


def _days_of(spans: Spans) -> exp.Select:
    origin = spans[0][0]
    ends = {
        "first": integers(first - origin for first, _ in spans),
        "last": integers(last - origin for _, last in spans),
    }
    each_day = exp.Add(this=day(origin), expression=counting(ref("first"), ref("last")))
    return select({"day": each_day}, subquery(select(ends), "spans"))


def within(value: exp.Expr, spans: Spans) -> exp.Expr:
    """Ranges on a date let DuckDB skip the row groups outside them."""
    if len(spans) > _MOST_RANGES:
        ends = [within(value.copy(), (span,)) for span in (spans[0], spans[-1])]
        listed = exp.In(this=value.copy(), query=subquery(_days_of(spans[1:-1])))
        return all_of([within(value, ((spans[0][0], spans[-1][1]),)), any_of([*ends, listed])])
    return any_of([exp.Between(this=value.copy(), low=day(first), high=day(last)) for first, last in spans])


class Steps:
    """The named steps of one statement."""

    def __init__(self) -> None:
        self._queries: dict[str, exp.Query] = {}

    def add(self, title: str, query: exp.Query) -> str:
        """Returns the name to select from."""
        taken, count = {each.lower() for each in self._queries}, 1
        unique = title
        while unique.lower() in taken:
            count += 1
            unique = f"{title} {count}"
        self._queries[unique] = query
        return unique

    def before(self, query: exp.Select) -> exp.Select:
        steps = [
            exp.CTE(this=each, alias=exp.TableAlias(this=name(title)))
            for title, each in self._queries.items()
        ]
        query.set("with_", exp.With(expressions=steps) if steps else None)
        return query
