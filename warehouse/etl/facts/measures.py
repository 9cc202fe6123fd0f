"""Split measures in two: values that are computed for each row at load, and aggregates over those."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from cubemine.sql.errors import suggest
from cubemine.warehouse.aggregates.parts import (
    AGGREGATE_NAMES,
    OVER_NUMBERS,
    tuple_values,
    with_plain_percentiles,
)
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.etl.rows.expressions import DIALECT, Use
from cubemine.warehouse.model import Fact, Measure, model_error
from cubemine.warehouse.model.suffixes import SUFFIXES, read_suffix


@dataclass(frozen=True)
class RowValue:
    """A column of the fact table."""

    tree: exp.Expr
    use: Use
    written: str
    """The model's text, for errors."""
    measure: str | None = None
    """The measure that would have a gap if this were empty."""


class FactLayout:
    """The columns that a fact's table needs, and its measures rewritten over them."""

    def __init__(self, fact: Fact, others: Mapping[str, Fact] | None = None) -> None:
        """`others` are the model's facts, whose measures a formula may use too."""
        self._others = others or {}
        self._computed = {name.lower(): sql for name, sql in fact.feed.columns.items()}
        self.values: dict[str, RowValue] = {}
        self.summed: dict[str, str] = {}
        """The summed columns, each with the name that a receipt gives its total."""
        self.key = tuple(self._column(name, Use.TEXT) for name in fact.feed.key)
        self.basket = tuple(self._column(name, Use.TEXT) for name in fact.basket)
        self.customer = fact.customer and self._column(fact.customer, Use.TEXT)
        self.quantity = fact.quantity and self._column(fact.quantity, Use.NUMBER)
        self.unique = tuple(
            self._column(check.column, Use.TEXT) for check in fact.feed.checks if check.unique
        )
        self._names = {measure.name.lower(): measure.name for measure in fact.measures}
        self._refers_to: dict[str, set[str]] = {}
        self.measures = {measure.name: self._rewritten(measure) for measure in fact.measures}
        for measure in fact.measures:
            self._refuse_cycle((measure.name,))

    @property
    def definition(self) -> list[tuple[str, str, str]]:
        return sorted((name, value.tree.sql(DIALECT), value.use.name) for name, value in self.values.items())

    @property
    def differences(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.values.items() if _subtracts(value.tree, self._computed))

    def _column(self, name: str, use: Use) -> str:
        return self._store(RowValue(exp.column(exp.to_identifier(name, quoted=True)), use, name), name)

    def _store(self, value: RowValue, name: str) -> str:
        for column in value.tree.find_all(exp.Column):
            for part in column.parts:
                part.set("quoted", True)
        for stored_name, stored in self.values.items():
            if (stored.tree, stored.use) == (value.tree, value.use):
                self.values[stored_name] = replace(stored, measure=stored.measure or value.measure)
                return stored_name
        if isinstance(value.tree, exp.Column):
            name = value.tree.name
        name = stem = "_".join(piece for piece in name.split("_") if piece) or "value"
        taken = {stored.lower() for stored in self.values} | {"rowid"}
        number = 1
        while name.lower() in taken:
            number += 1
            name = f"{stem}_{number}"
        self.values[name] = value
        return name

    def _rewritten(self, measure: Measure) -> Measure:
        tree = _parsed(measure.sql)
        self._refers_to[measure.name] = set()
        for dot in tree.find_all(exp.Dot):
            if not dot.find_ancestor(exp.AggFunc, exp.Filter):
                _check_suffixes(measure, [dot.name])
        for column in list(tree.find_all(exp.Column)):
            if not column.find_ancestor(exp.AggFunc, exp.Filter):
                tree = expressions.swap(tree, column, _dotted(self._referred(measure, column)))
        for aggregate in list(tree.find_all(exp.AggFunc)):
            if aggregate.find_ancestor(exp.AggFunc):
                raise model_error(
                    measure.sql, f"{measure.sql!r} has one aggregate inside another. Use only one."
                )
            if aggregate.expressions or aggregate.args.get("count"):
                raise model_error(measure.sql, f"In {measure.sql!r}, give each aggregate only one value.")
        for aggregate in list(tree.find_all(exp.AggFunc)):
            whole = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
            where = whole.expression.this if isinstance(whole, exp.Filter) else None
            tree = expressions.swap(tree, whole, self._over_stored(measure, aggregate.copy(), where))
        if not tree.find(exp.AggFunc, exp.Column):
            raise model_error(measure.sql, f"Measure {measure.name!r} needs an aggregate, as in sum(Sales).")
        if isinstance(tree, exp.Sum) and isinstance(tree.this, exp.Column) and not measure.over_time:
            self.summed[tree.this.name] = measure.name
        return replace(measure, sql=tree.sql(DIALECT))

    def _referred(self, measure: Measure, column: exp.Column) -> list[str]:
        """The words of a reference to a measure, with the measure's name as the model spells it."""
        name, *rest = (part.name for part in column.parts)
        if rest and name in self._owners(rest[0]):
            _check_suffixes(measure, rest[1:])
            return [name, *rest]
        if name.lower() in self._names:
            self._refers_to[measure.name].add(self._names[name.lower()])
            _check_suffixes(measure, rest)
            return [self._names[name.lower()], *rest]
        owners = self._owners(name)
        if not owners:
            raise model_error(
                measure.sql,
                f"Outside an aggregate, {name!r} must be another measure. For a column, write "
                f"sum({column.sql(DIALECT)}). {suggest(name, self._names.values())}",
            )
        if owners[1:]:
            options = " or ".join(f"{owner}.{name}" for owner in owners)
            raise model_error(measure.sql, f"Measure {name!r} is ambiguous. Write {options}.")
        _check_suffixes(measure, rest)
        return [owners[0], name, *rest]

    def _owners(self, name: str) -> list[str]:
        """The facts that have a measure of this name."""
        return [
            owner
            for owner, fact in self._others.items()
            if any(each.name.lower() == name.lower() for each in fact.measures)
        ]

    def _over_stored(self, measure: Measure, aggregate: exp.Expr, where: exp.Expr | None) -> exp.Expr:
        def stored(tree: exp.Expr, use: Use) -> exp.Column:
            if where:
                tree = exp.Case(ifs=[exp.If(this=where.copy(), true=tree.copy())])
            value = RowValue(tree.copy(), use, measure.sql, measure.name if use is not Use.TEXT else None)
            return exp.column(self._store(value, measure.name), quoted=True)

        argument = aggregate.this
        if isinstance(aggregate, exp.Count | exp.CountIf) and not isinstance(argument, exp.Distinct):
            counted = _counted(aggregate)
            if counted is None and where is None:
                return exp.Count(this=exp.Star())
            one = exp.Literal.number(1)
            mark = exp.Case(ifs=[exp.If(this=counted, true=one)]) if counted else one
            return exp.Count(this=stored(mark, Use.NUMBER))
        use = _argument_use(measure, aggregate)
        if isinstance(argument, exp.Distinct):
            parts = [part for each in argument.expressions for part in tuple_values(each)]
            columns = [stored(part, use) for part in parts]
            argument.set("expressions", [exp.Tuple(expressions=columns) if len(columns) > 1 else columns[0]])
        else:
            aggregate.set("this", stored(argument, use))
            if isinstance(aggregate, exp.Sum):
                self.summed.setdefault(aggregate.this.name, aggregate.this.name)
        return aggregate

    def _refuse_cycle(self, chain: tuple[str, ...]) -> None:
        for name in self._refers_to[chain[-1]]:
            if name in chain:
                circle = " -> ".join((*chain[chain.index(name) :], name))
                raise model_error(
                    name,
                    f"Measure {name!r} is defined by itself ({circle}). For a column, write sum({name}).",
                )
            self._refuse_cycle((*chain, name))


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


def _parsed(sql: str) -> exp.Expr:
    # Alone, sqlglot does not count `... WITHIN GROUP (...)` as an expression.
    tree = expressions.parse(f"({sql})").this if "within group" in sql.lower() else expressions.parse(sql)
    return with_plain_percentiles(tree)


def _dotted(words: list[str]) -> exp.Expr:
    first, *rest = (exp.to_identifier(word, quoted=True) for word in words)
    if not rest:
        return exp.Column(this=first)
    column = exp.Column(this=rest[0], table=first)
    return exp.Dot.build([column, *rest[1:]]) if rest[1:] else column


def _counted(count: exp.Expr) -> exp.Expr | None:
    """The condition for a row to be counted, or None for every row."""
    argument: exp.Expr | None = count.this
    if isinstance(count, exp.CountIf):
        return argument
    if argument is None or isinstance(argument, exp.Star | exp.Literal):
        return None
    return exp.Not(this=exp.Is(this=exp.Paren(this=argument), expression=exp.Null()))


def _check_suffixes(measure: Measure, words: list[str]) -> None:
    for word in words:
        if not read_suffix(word):
            raise model_error(measure.sql, f"There is no suffix .{word}. {suggest(word, SUFFIXES)}")


def _argument_use(measure: Measure, aggregate: exp.Expr) -> Use:
    if isinstance(aggregate, exp.Count):
        return Use.TEXT
    if isinstance(aggregate, exp.Min | exp.Max):
        return Use.ANY
    if isinstance(aggregate, OVER_NUMBERS):
        return Use.NUMBER
    raise model_error(
        measure.sql,
        f"{aggregate.sql(DIALECT)} is not an aggregate that a cube can use. Choose from: {AGGREGATE_NAMES}.",
    )
