"""Try measures on the fact table during the load, so that no query is the first to find one wrong."""

from sqlglot import exp

from cubemine.sql import Engine, quote
from cubemine.sql.errors import EngineError
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.etl.rows.arithmetic import cannot_compute
from cubemine.warehouse.etl.rows.expressions import DIALECT
from cubemine.warehouse.model import Fact
from cubemine.warehouse.star import fact_table


def refuse_bad_formulas(engine: Engine, fact: Fact, layout: FactLayout) -> None:
    for measure in fact.measures:
        tree = expressions.parse(layout.measures[measure.name].sql)
        if isinstance(tree, exp.Sum | exp.Count):
            continue
        references = [
            node for node in tree.find_all(exp.Dot, exp.Column) if not node.find_ancestor(exp.AggFunc)
        ]
        for node in reversed(references):
            tree = expressions.swap(tree, node, node.this if isinstance(node, exp.Dot) else exp.null())
        try:
            engine.types(f"SELECT {tree.sql(DIALECT)} FROM {quote(fact_table(fact.name))}")
        except EngineError as error:
            # The types of other measures are not known here, so only an unknown function is then a fault.
            if not references or str(error).startswith("Catalog Error"):
                raise cannot_compute(measure.sql, error) from None
