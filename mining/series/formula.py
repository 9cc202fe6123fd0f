"""A measure as a formula over parts, so that a ratio is forecast and explained through what it divides."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.formulas.parsing import parse
from cubemine.cubes.trees import DIALECT
from cubemine.mining.series.arrays import Floats, quotient
from cubemine.mining.words import Unit
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.model import Measure
from cubemine.warehouse.model.suffixes import read_suffix

_Evaluate = Callable[[Sequence[Any]], Any]
_ARITHMETIC: dict[type[exp.Expr], Callable[[Any, Any], Any]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: lambda top, bottom: quotient(top, bottom, np.nan),
}
_MAY_BE_A_LOSS = re.compile(r"profit|margin|earning|income|ebit|gain|loss|pnl|cash|balance", re.IGNORECASE)


class Kind(Enum):
    FLOW = auto()
    """A sum or a count: it adds up over members and over time."""
    BALANCE = auto()
    """A stock: it adds up over members only."""
    DISTINCT = auto()
    """A distinct count: zero without facts, but members and periods overlap."""
    STATISTIC = auto()
    """A minimum, a median and the like: it adds up over nothing, and has no value without facts."""


@dataclass(frozen=True)
class Part:
    name: str
    sql: str
    """As the cube is asked for it."""
    kind: Kind
    signed: bool | None
    """Whether it may fall below zero; None leaves that to each series' history."""

    @property
    def adds_up(self) -> bool:
        return self.kind in (Kind.FLOW, Kind.BALANCE)


class Formula:
    """Call it with a value, or an array, for each of its `parts`."""

    def __init__(self, bound: BoundCube, measure: str) -> None:
        """`measure` is a measure's name, or arithmetic over measures."""
        self._fact, self._cubes = bound.fact, bound.star.facts
        self._measures = {name.lower(): each for name, each in bound.fact.measures.items()}
        if measure.lower() not in self._measures:
            self._measures[measure.lower()] = self._typed(measure)
        asked = self._measures[measure.lower()]
        self.name, self.unit = asked.name, Unit.of(asked.format)
        self.parts: list[Part] = []
        self._evaluate = self._compiled(exp.column(self.name, quoted=True), self.name)
        (kind,) = bound.engine.types(bound.cells({}, {"value": measure})).values()
        if not any(number in kind for number in ("INT", "DECIMAL", "DOUBLE", "FLOAT")):
            raise QueryError(f"{measure} is a {kind.lower()}, not a number. Choose another measure.")
        if not self.parts:
            raise QueryError(f"{measure} is a constant. Choose a measure.")
        self.ratio, self.scale = self._as_ratio()
        """The positions of top and bottom, if the measure is `scale` times their ratio, plus a constant."""

    def _as_ratio(self) -> tuple[tuple[int, int] | None, float]:
        probes = np.array([[2.0, 3.0, 7.0, 11.0], [5.0, 13.0, 3.0, 17.0]])
        for top, bottom in ((0, 1), (1, 0)) if len(self.parts) == 2 else ():
            slopes = np.diff(self(probes)) / np.diff(probes[top] / probes[bottom])
            if np.allclose(slopes, slopes[0], rtol=1e-9, atol=0):
                return (top, bottom), float(slopes[0].round(9))
        return None, 1.0

    def __call__(self, values: Sequence[Any] | Floats) -> Floats:
        return np.asarray(self._evaluate(list(values)), float)

    @property
    def is_plain(self) -> bool:
        """Whether the measure is its one part."""
        return len(self.parts) == 1 and bool(self(np.array([3.0])) == 3)

    @property
    def adds_up(self) -> bool:
        return self.is_plain and self.parts[0].adds_up

    @property
    def parts_add_up(self) -> bool:
        return all(part.adds_up for part in self.parts)

    def over_rows(self, part: Part, closing: exp.Expr) -> exp.Expr:
        """A part as aggregates of the fact's columns. A balance counts only rows where `closing` holds."""

        def expanded(node: exp.Expr, is_balance: bool) -> exp.Expr:
            if isinstance(node, exp.Column):
                inner = is_balance or self._is_balance(node)
                return exp.paren(self._definition(node).transform(expanded, inner))
            if not isinstance(node, exp.AggFunc):
                return node
            aggregate = node.copy()
            distinct = isinstance(aggregate.this, exp.Distinct)
            for argument in list(aggregate.this.expressions if distinct else [aggregate.this]) * is_balance:
                value = exp.Literal.number(1) if isinstance(argument, exp.Star) else argument.copy()
                argument.replace(exp.Case().when(closing.copy(), value))
            return aggregate

        return sqlglot.parse_one(part.sql, dialect=DIALECT).transform(expanded, False)

    @property
    def counts_per_period(self) -> bool:
        """Whether it is an amount that a longer period has more of."""
        return self.is_plain and self.parts[0].kind in (Kind.FLOW, Kind.DISTINCT)

    @property
    def has_balance(self) -> bool:
        return any(self.over_rows(part, exp.Placeholder()).find(exp.Placeholder) for part in self.parts)

    @property
    def is_balance(self) -> bool:
        return self.is_plain and self.parts[0].kind is Kind.BALANCE

    def _typed(self, text: str) -> Measure:
        tree = parse(text)
        if tree is None or (isinstance(tree, exp.Column) and not tree.table):
            raise self._unknown(text)
        if tree.find(exp.AggFunc):
            raise QueryError(f"{text!r} is not arithmetic over measures. Add it to the model as a measure.")
        return Measure(text, text)

    def _measure(self, reference: exp.Expr) -> Measure:
        if isinstance(reference, exp.Dot) or reference.args.get("table"):
            raise self._not_its_own(_described(reference))
        if reference.name.lower() not in self._measures:
            raise self._unknown(reference.name)
        return self._measures[reference.name.lower()]

    def _definition(self, reference: exp.Expr) -> exp.Expr:
        tree = sqlglot.parse_one(self._measure(reference).sql, dialect=DIALECT)
        for node in tree.find_all(exp.Dot, exp.Column):
            if isinstance(node, exp.Dot) or not node.find_ancestor(exp.AggFunc):
                self._measure(node)
        return tree

    def _unknown(self, name: str) -> QueryError:
        fact = self._fact
        return QueryError(f"Cube {fact.name!r} has no measure {name!r}. {suggest(name, fact.measures)}")

    def _not_its_own(self, dotted: str) -> QueryError:
        first, suffix, *_ = dotted.split(".")
        if first.lower() in self._measures and read_suffix(suffix):
            return QueryError(
                f"{dotted} is derived from {first} by a suffix, so it has no facts of its own to go on. "
                f"Ask about {first} itself; the answer compares it with other periods."
            )
        if first in self._cubes and first != self._fact.name:
            return QueryError(f"{dotted} belongs to another cube. Ask that one about it (--cube {first}).")
        return self._unknown(dotted)

    def _is_balance(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and bool(self._measure(node).over_time)

    def _compiled(self, node: exp.Expr, name: str | None) -> _Evaluate:
        """`name` is the measure that `node` is the whole of, if any."""
        if self._is_balance(node):
            kind = Kind.BALANCE if self._linear(self._definition(node)) else Kind.STATISTIC
            return self._part(node, node.name, kind)
        if isinstance(node, exp.Column):
            return self._compiled(self._definition(node), node.name)
        if node.is_number:
            constant = float(node.to_py())
            return lambda _: constant
        if linear := self._linear(node):
            return self._part(linear, name or _described(node), Kind.FLOW)
        if isinstance(node, exp.Neg):
            negated = self._compiled(node.this, None)
            return lambda values: -negated(values)
        if isinstance(node, exp.Avg) and not isinstance(node.this, exp.Distinct):
            ratio = exp.Div(this=exp.Sum(this=node.this.copy()), expression=exp.Count(this=node.this.copy()))
            return self._compiled(ratio, None)
        if isinstance(node, exp.Paren | exp.Cast | exp.Nullif | exp.Round) or _zero_if_empty(node):
            return self._compiled(node.this, name)
        if type(node) in _ARITHMETIC:
            left, right = self._compiled(node.this, None), self._compiled(node.expression, None)
            return lambda values: _ARITHMETIC[type(node)](left(values), right(values))
        kind = Kind.DISTINCT if isinstance(node, exp.Count) else Kind.STATISTIC
        return self._part(node, name or _described(node), kind)

    def _linear(self, node: exp.Expr) -> exp.Expr | None:
        """The expression over aggregates alone, if it adds up as a sum does."""
        if isinstance(node, exp.Column):
            inner = None if self._is_balance(node) else self._linear(self._definition(node))
            return inner and exp.paren(inner)
        if isinstance(node, exp.Sum | exp.Count):
            return None if isinstance(node.this, exp.Distinct) else node.copy()
        if isinstance(node, exp.Paren | exp.Cast) or _zero_if_empty(node):
            inner = self._linear(node.this)
            return inner and exp.paren(inner)
        if isinstance(node, exp.Neg):
            inner = self._linear(node.this)
            return inner and exp.Neg(this=exp.paren(inner))
        return self._linear_pair(node) if type(node) in _ARITHMETIC else None

    def _linear_pair(self, node: exp.Expr) -> exp.Expr | None:
        left, right = self._linear(node.this), self._linear(node.expression)
        if isinstance(node, exp.Add | exp.Sub):
            # A cell with returns and no sales must count, though its sum of sales is null.
            left, right = (each and exp.func("coalesce", each, 0) for each in (left, right))
        elif node.expression.is_number:
            right = node.expression.copy()
        elif node.this.is_number and isinstance(node, exp.Mul):
            left = node.this.copy()
        else:
            return None
        return left and right and type(node)(this=left, expression=right)

    def _subtracts(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Count):
            return False
        if isinstance(node, exp.AggFunc):
            return any(column.name in self._fact.differences for column in node.find_all(exp.Column))
        if isinstance(node, exp.Column):
            return self._subtracts(self._definition(node))
        return isinstance(node, exp.Sub | exp.Neg) or any(map(self._subtracts, node.iter_expressions()))

    def _part(self, tree: exp.Expr, name: str, kind: Kind) -> _Evaluate:
        signed = kind is not Kind.DISTINCT and (self._subtracts(tree) or _MAY_BE_A_LOSS.search(name))
        part = Part(name, tree.sql(DIALECT), kind, True if signed else None)
        known = [each.sql for each in self.parts]
        if part.sql not in known:
            self.parts.append(part)
        return operator.itemgetter([*known, part.sql].index(part.sql))


def _zero_if_empty(node: exp.Expr) -> bool:
    return isinstance(node, exp.Coalesce) and [each.sql() for each in node.expressions] == ["0"]


def _described(node: exp.Expr) -> str:
    return node.sql(DIALECT, normalize_functions="lower").replace('"', "")
