"""What the model means by each variable. Fitted features hold only for as long as that stays the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.formulas.expansion import Term
from cubemine.cubes.formulas.parsing import measure_of
from cubemine.mining.features.cube import slices
from cubemine.mining.features.variables import Variable
from cubemine.sql import quote
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.saved_levels import read_saved_levels
from cubemine.warehouse.status import stored_model


def meanings(bound: BoundCube, variables: Iterable[Variable]) -> dict[str, str]:
    """Each measure and level that they read, spelt out down to the sources' columns."""
    model, found = _Definitions(bound), {}
    for kind, source, level in dict.fromkeys((each.kind, each.source, each.level) for each in variables):
        if level:
            found[level] = model.level(level)
        if kind == "category":
            found[source] = model.level(source)
        elif kind in ("bought", "visits"):
            found[source or "bought"] = model.purchase()
        else:
            found[source] = model.measure(source)
    return found


class _Definitions:
    def __init__(self, bound: BoundCube) -> None:
        self._bound = bound
        self._model = stored_model(bound.engine)

    def level(self, name: str) -> str:
        level = self._bound.levels.find(name)
        if level.is_time:
            return level.name
        if level.role in self._bound.fact.via:
            return next(
                str(each.groups) for each in read_saved_levels(self._bound.engine) if each.name == name
            )
        chains = self._model.dimensions[level.dimension].chains
        columns = {each.name: (each.key, each.label) for chain in chains for each in chain}
        return str([columns.get(each.name) for each in level.path])

    def purchase(self) -> str:
        fact = self._model.facts[self._bound.fact.name]
        quantity = fact.quantity and _spelt_out(exp.column(fact.quantity), fact.feed.columns).sql()
        return f"{quantity} by {fact.grain}"

    def measure(self, name: str) -> str:
        is_column = name in self._bound.fact.columns and not measure_of(self._bound.fact, name)
        tree, terms = slices.expanded(self._bound, f"max({quote(name)})" if is_column else name)
        formula = exp.Paren(this=tree)
        for column in list(formula.find_all(exp.Column)):
            # A sum is cast to its column's scale, which any load may widen.
            whole = column.parent if isinstance(column.parent, exp.Cast) else column
            whole.replace(exp.var(self._term(terms[column.name])))
        return formula.unnest().sql()

    def _term(self, term: Term) -> str:
        fact, part = self._model.facts[term.fact], term.part
        values = FactLayout(fact, self._model.facts).values

        def from_source(node: exp.Expr) -> exp.Expr:
            is_stored = isinstance(node, exp.Column) and node.name in values
            return _spelt_out(values[node.name].tree, fact.feed.columns) if is_stored else node

        read = part.function or part.argument
        argument = read.transform(from_source).sql() if read else part.level
        steps = [vars(step) for step in term.steps]
        return f"{part.kind}({argument}) of {fact.name} in {term.scope} {steps}"


def _spelt_out(tree: exp.Expr, computed: Mapping[str, str]) -> exp.Expr:
    """With the model's `columns` put in. One may take the name of a source's column that it reads."""

    def put_in(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        name = expressions.column_name(node).lower()
        others = {key.lower(): sql for key, sql in computed.items()}
        if (sql := others.pop(name, None)) is None:
            return exp.column(name, quoted=True)
        return exp.Paren(this=_spelt_out(expressions.parse(sql), others))

    return tree.transform(put_in)
