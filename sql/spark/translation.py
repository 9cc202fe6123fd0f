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
    for table in list(root.find_all(exp.Table)):
        if not step_read_by(table):
            alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
            table.replace(exp.Table(this=exp.to_identifier(view_of(table)), alias=alias))
    with_lateral_views(root)
    for name in root.find_all(exp.Identifier):
        name.set("quoted", True)
    try:
        for node, rule in rules:
            node.replace(rule(node))
        return spark_text(root.this)
    except sqlglot.errors.UnsupportedError as error:
        raise UnsupportedError(f"This question cannot be put to Spark: {error}") from error
