"""Which of a fact table's columns are differences, such as `Sales - Cost`, and so may fall below zero."""

from collections.abc import Mapping

from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.warehouse.etl import expressions
from cubemine.warehouse.etl.measures import FactLayout
from cubemine.warehouse.status import stored_model


def differences(bound: BoundCube) -> set[str]:
    """The load works them out row by row, so only the model's text still shows the subtraction."""
    model = stored_model(bound.engine)
    fact = model.facts[bound.fact.name]
    computed = {name.lower(): sql for name, sql in fact.feed.columns.items()}
    values = FactLayout(fact, model.facts).values
    return {name for name, value in values.items() if _subtracts(value.tree, computed)}


def _subtracts(node: exp.Expr, computed: Mapping[str, str]) -> bool:
    """`computed` holds the model's `columns`, by name."""
    if isinstance(node, exp.Sub):
        # A factor such as 1 - Discount is a share that is left, and never a loss.
        return node.this.find(exp.Column) is not None
    if isinstance(node, exp.Column):
        others = dict(computed)
        sql = others.pop(expressions.column_name(node).lower(), None)
        return sql is not None and _subtracts(expressions.parse(sql), others)
    if isinstance(node, exp.Predicate | exp.Abs | exp.Greatest):
        return False
    return any(_subtracts(each, computed) for each in node.iter_expressions())
