"""Ask DuckDB what the parts of a statement mean. It holds an empty table for each of the cluster's."""

from collections import Counter
from collections.abc import Callable, Sequence

from sqlglot import exp

from cubemine.sql.errors import EngineError

Columns = list[tuple[str, str]]
"""Names, which may recur, with their types."""


def steps_in_scope(node: exp.Expr) -> list[exp.CTE]:
    """The common table expressions that a node can read, outermost first."""
    found: list[exp.CTE] = []
    while parent := node.parent:
        if isinstance(parent, exp.With):
            found[:0] = parent.expressions[: node.index]
        elif node.arg_key != "with_" and parent.args.get("with_"):
            found[:0] = parent.args["with_"].expressions
        node = parent
    return found


def step_read_by(table: exp.Table) -> exp.CTE | None:
    if table.db:
        return None
    return next(
        (each for each in steps_in_scope(table)[::-1] if each.alias.lower() == table.name.lower()), None
    )


def with_steps(query: exp.Expr, place: exp.Expr) -> exp.Expr:
    """A copy of a query that can stand alone, and means what it would mean at `place`."""
    whole = query.copy()
    groups: list[list[exp.CTE]] = []
    for step in steps_in_scope(place):
        if groups and groups[-1][0].parent is step.parent:
            groups[-1].append(step)
        else:
            groups.append([step])
    for group in reversed(groups):
        whole = exp.Select(
            expressions=[exp.Star()],
            from_=exp.From(this=exp.Subquery(this=whole)),
            with_=exp.With(expressions=[step.copy() for step in group]),
        )
    return whole


def shared_steps(tree: exp.Expr) -> list[exp.CTE]:
    """Steps that group rows and are read twice. Spark would scan twice, and sums of floats could differ."""
    reads = Counter(id(step) for table in tree.find_all(exp.Table) if (step := step_read_by(table)))

    def groups(step: exp.CTE) -> bool:
        earlier = filter(None, map(step_read_by, step.find_all(exp.Table)))
        return bool(step.find(exp.Group)) or any(map(groups, earlier))

    steps = [step for clause in list(tree.find_all(exp.With))[::-1] for step in clause.expressions]
    return [step for step in steps if reads[id(step)] > 1 and groups(step)]


def is_from_outside(table: exp.Table, query: exp.Expr) -> bool:
    step = step_read_by(table)
    return step is not None and not any(step is each for each in query.find_all(exp.CTE))


class Binder:
    def __init__(self, describe: Callable[[str], Columns]) -> None:
        self._describe = describe

    def columns(self, query: exp.Expr, place: exp.Expr | None = None) -> Columns:
        return self._describe(with_steps(query, place or query).sql("duckdb", copy=False))

    def over_sources(self, select: exp.Select, values: Sequence[exp.Expr]) -> Columns:
        """The columns that some values would give over a SELECT's tables."""
        parts = {key: select.args.get(key) for key in ("from_", "joins", "with_")}
        shell = exp.Select(expressions=[value.copy() for value in values])
        for key, part in parts.items():
            shell.set(key, [each.copy() for each in part] if isinstance(part, list) else part and part.copy())
        return self.columns(shell, select)

    def type_of(self, value: exp.Expr) -> str:
        select = value.find_ancestor(exp.Select)
        assert select
        try:
            return self.over_sources(select, [value])[0][1]
        except EngineError:
            # It may use a column that the SELECT itself names, or its grouping.
            longer = select.copy()
            longer.append("expressions", value.copy())
            return self.columns(longer, select)[-1][1]
