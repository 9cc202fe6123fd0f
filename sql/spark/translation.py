"""From DuckDB's SQL to Spark's."""

from collections.abc import Callable

import sqlglot
from sqlglot import exp

from cubemine.sql.errors import UnsupportedError
from cubemine.sql.spark.binding import Binder, step_read_by
from cubemine.sql.spark.clauses import spell_out, with_lateral_views
from cubemine.sql.spark.templates import spark_text
from cubemine.sql.spark.values import choose_rules


def translate(query: exp.Expr, binder: Binder, view_of: Callable[[exp.Table], str]) -> str:
    """`view_of` names the view on Spark that stands for a table."""
    root = exp.Subquery(this=query.copy())
    spell_out(root, binder)
    rules = choose_rules(root, binder.type_of)
    # sqlglot moves every WITH to the top, where two steps of one name would meet.
    names = {id(step): f"{step.alias} {number}" for number, step in enumerate(root.find_all(exp.CTE))}
    for table, step in [(table, step_read_by(table)) for table in root.find_all(exp.Table)]:
        source = exp.to_identifier(names[id(step)] if step else view_of(table))
        table.replace(
            exp.Table(this=source, alias=table.args.get("alias") or exp.TableAlias(this=table.this))
        )
    for step in root.find_all(exp.CTE):
        step.args["alias"].set("this", exp.to_identifier(names[id(step)]))
    with_lateral_views(root)
    for name in root.find_all(exp.Identifier):
        name.set("quoted", True)
    try:
        for node, rule in rules:
            node.replace(rule(node))
        return spark_text(root.this)
    except sqlglot.errors.UnsupportedError as error:
        raise UnsupportedError(f"This question cannot be put to Spark: {error}") from error
