"""Split an aggregate function into parts that can be stored and added up: an average is a sum and a count."""

from dataclasses import dataclass

from sqlglot import exp

from cubemine.warehouse import star

ROWS, SUM, COUNT, MIN, MAX = "rows", "sum", "count", "min", "max"
DISTINCT = "distinct"
WHOLE = "whole"
"""Such as a median: it can only be had from the facts themselves."""
ADDITIVE = (ROWS, SUM, COUNT, MIN, MAX)

_SIMPLE: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.Sum: (SUM,),
    exp.Count: (COUNT,),
    exp.Min: (MIN,),
    exp.Max: (MAX,),
    exp.Avg: (SUM, COUNT),
}
OVER_NUMBERS = (
    *(exp.Sum, exp.Avg, exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc),
    *(exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop),
)
AGGREGATE_NAMES = "sum, count, min, max, avg, median, quantile_cont, quantile_disc, stddev, variance"


@dataclass(frozen=True)
class Part:
    kind: str
    argument: exp.Expr | None = None
    """A value of each fact row."""
    function: exp.Expr | None = None
    """For WHOLE, the aggregate as it was written."""
    level: str | None = None
    """For DISTINCT, a level whose members are counted in place of an argument."""

    @property
    def column(self) -> str | None:
        """The argument, where it is just a column of the fact table."""
        return self.argument.name if isinstance(self.argument, exp.Column) else None

    @property
    def stored_as(self) -> str | None:
        """The column in which an aggregate table would hold it."""
        if self.kind == ROWS:
            return star.ROW_COUNT
        return star.part_column(self.kind, self.column) if self.column and self.kind != WHOLE else None


def split(aggregate: exp.Expr) -> tuple[Part, ...]:
    """One part, or for an average the two to divide."""
    argument = aggregate.this
    if isinstance(aggregate, exp.Count) and (argument is None or isinstance(argument, exp.Star)):
        return (Part(ROWS),)
    if isinstance(argument, exp.Distinct):
        values = [value for each in argument.expressions for value in tuple_values(each)]
        if isinstance(aggregate, exp.Count):
            return (Part(DISTINCT, _combined(values)),)
        return (Part(WHOLE, values[0], aggregate),)
    if kinds := _SIMPLE.get(type(aggregate)):
        return tuple(Part(kind, argument) for kind in kinds)
    return (Part(WHOLE, argument, aggregate),)


def tuple_values(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [node.unnest()]


def _combined(values: list[exp.Expr]) -> exp.Expr:
    """Several values as one, which is empty when all of them are."""
    if len(values) == 1:
        return values[0]
    filled = exp.or_(*(value.is_(exp.null()).not_() for value in values))
    return exp.case().when(filled, exp.Tuple(expressions=[value.copy() for value in values]))


def with_plain_percentiles(tree: exp.Expr) -> exp.Expr:
    """Rewrite `percentile_cont(0.9) WITHIN GROUP (ORDER BY x)` as `quantile_cont(x, 0.9)`."""

    def rewritten(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.WithinGroup) or not node.this.this.is_number:
            return node
        (ordered, *_), fraction = node.expression.expressions, node.this.this
        if ordered.args.get("desc"):
            fraction = exp.Literal.number(-fraction.to_py())
        rebuilt: exp.Expr = type(node.this)(this=ordered.this, expression=fraction)
        return rebuilt

    return tree.transform(rewritten) if tree.find(exp.WithinGroup) else tree
