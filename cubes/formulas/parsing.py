"""The text of a formula: what it may hold, and what its names refer to."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import sqlglot
from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.formulas.checks import ARITHMETIC, COMPARISONS
from cubemine.cubes.levels import Levels
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model import Measure
from cubemine.warehouse.star import Star, StoredFact

_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CAST_TYPES = {
    *(exp.DType.TINYINT, exp.DType.SMALLINT, exp.DType.INT, exp.DType.BIGINT, exp.DType.INT128),
    *(exp.DType.DECIMAL, exp.DType.FLOAT, exp.DType.DOUBLE, exp.DType.BOOLEAN),
    *(exp.DType.TEXT, exp.DType.VARCHAR, exp.DType.DATE, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ),
}
CHOICES = (exp.Case, exp.If, exp.Coalesce, exp.Greatest, exp.Least)
_TYPED_NODES = (
    *(
        exp.Column,
        exp.Identifier,
        exp.Dot,
        exp.Star,
        exp.Paren,
        exp.Tuple,
        exp.Literal,
        exp.Null,
        exp.Boolean,
    ),
    *(exp.Add, exp.Sub, exp.Is, exp.And, exp.Or, exp.Not, exp.Nullif),
    *(exp.Cast, exp.DataType, exp.DataTypeParam),
    *(exp.Count, exp.Min, exp.Max, exp.Distinct, exp.Filter, exp.Where),
    *ARITHMETIC,
    *COMPARISONS,
    *CHOICES,
    *parts.OVER_NUMBERS,
)


@lru_cache(maxsize=1024)
def parse(text: str) -> exp.Expr | None:
    """The tree is shared, so copy before changing it."""
    try:
        statements = sqlglot.parse(text, dialect=trees.DIALECT)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return parts.with_plain_percentiles(statements[0]) if len(statements) == 1 and statements[0] else None


def named_formulas(texts: Sequence[str]) -> dict[str, str]:
    """The name and formula of each `FORMULA as NAME`. Any other text is its own name."""
    named: dict[str, str] = {}
    for text in texts:
        name, tree = text, parse(text) if " as " in text.lower() else None
        if isinstance(tree, exp.Alias):
            name, text = tree.alias, tree.this.sql(trees.DIALECT)
        if name.lower() in map(str.lower, named):
            raise QueryError(f"{name!r} would name two columns. Rename one with `as NAME`.")
        named[name] = text
    return named


def plain_measures(fact: StoredFact) -> list[str]:
    """The measures that fit any query, because they use no suffix and no other cube."""

    def is_plain(name: str) -> bool:
        tree = parse(fact.measures[name].sql)
        assert tree
        used = [each for each in tree.find_all(exp.Column) if not each.find_ancestor(exp.AggFunc)]
        return not tree.find(exp.Dot) and all(not each.table and is_plain(each.name) for each in used)

    return list(filter(is_plain, fact.measures)) or list(fact.measures)


def is_condition(text: str) -> bool:
    tree = parse(text)
    return tree is not None and isinstance(tree.unnest(), exp.Predicate | exp.Connector | exp.Not)


def owner_of(star: Star, texts: Sequence[str]) -> str | None:
    """The one fact that has the first measure named in these formulas, if there is just one."""
    for text in texts[:1]:
        tree = parse(text)
        names = [
            text.split(".")[0],
            *(each.parts[0].name for each in (tree.find_all(exp.Column, bfs=False) if tree else ())),
        ]
        for name in names:
            owners = [fact.name for fact in star.facts.values() if measure_of(fact, name)]
            if owners or name in star.facts:
                return owners[0] if len(owners) == 1 else name if name in star.facts else None
    return None


def measure_of(fact: StoredFact, name: str) -> Measure | None:
    return next((each for each in fact.measures.values() if each.name.lower() == name.lower()), None)


def no_such_measure(star: Star, fact: StoredFact, name: str) -> QueryError:
    if Levels.of(star, fact).get(name):
        hint = f"It is a level: group or filter by it, or ask for count(distinct {name})."
    elif fact.columns.get(name, "VARCHAR") != "VARCHAR":
        hint = f"It is a column: put it in an aggregate, as in max({quote(name)})."
    else:
        hint = suggest(name, fact.measures)
    return QueryError(f"Cube {fact.name!r} has no measure {name!r}. {hint}")


def no_formula(fact: StoredFact, text: str) -> QueryError:
    if all(measure_of(fact, each.strip()) for each in text.split(",")):
        hint = "Give each measure on its own."
    elif text.lower().endswith((" asc", " desc")):
        hint = "To descend, write KEY:desc, or -KEY in Python."
    else:
        hint = suggest(text, fact.measures)
    return QueryError(
        f"{text!r} is neither a measure nor a formula such as `(revenue - cost) / units`. {hint}"
    )


def is_formula(tree: exp.Expr) -> bool:
    """A typed formula is arithmetic, so it can reach no table, file or setting."""
    return all(isinstance(node, _TYPED_NODES) and _is_well_formed(node) for node in tree.walk())


def _is_well_formed(node: exp.Expr) -> bool:
    """sqlglot reads much that DuckDB would refuse, or would take for columns that were never checked."""
    if isinstance(node, exp.Star):
        return isinstance(node.parent, exp.Count) and not any(node.args.values())
    if isinstance(node, exp.Distinct):
        return bool(node.expressions) and isinstance(node.parent, exp.AggFunc)
    if isinstance(node, exp.Literal):
        return node.is_string or bool(_NUMBER.fullmatch(node.name))
    if isinstance(node, exp.DataType):
        return node.this in _CAST_TYPES
    if isinstance(node, exp.Quantile | exp.PercentileCont | exp.PercentileDisc):
        fraction = node.args.get("quantile") or node.expression
        return bool(
            node.this
            and fraction
            and fraction.is_number
            and _NUMBER.fullmatch(fraction.name)
            and abs(fraction.to_py()) <= 1
        )
    if isinstance(node, exp.AggFunc):
        arguments = list(node.iter_expressions())
        return arguments == [node.this] or (not arguments and isinstance(node, exp.Count))
    return True


def parts_of(node: exp.Expr, star: Star, fact: StoredFact) -> tuple[Part, ...]:
    """Inside an aggregate, a name is a column of the fact table; or, to count members, a level."""
    aggregate = node.this if isinstance(node, exp.Filter) else node
    if sum(1 for _ in node.find_all(exp.AggFunc)) != 1:
        raise QueryError(f"{node.sql(trees.DIALECT)} has one aggregate inside another. Use only one.")
    found = parts.split(aggregate)
    first = found[0]
    if first.kind == parts.DISTINCT and node is aggregate and isinstance(first.argument, exp.Column):
        written = ".".join(each.name for each in first.argument.parts)
        level = Levels.of(star, fact).get(written)
        if level and first.argument.name not in fact.columns:
            return (Part(parts.DISTINCT, level=level.field),)
    if isinstance(node, exp.Filter):
        found = tuple(_filtered(part, node.expression.this) for part in found)
    return tuple(
        replace(part, argument=part.argument and _over_columns(part.argument, fact)) for part in found
    )


def _filtered(part: Part, condition: exp.Expr) -> Part:
    argument = trees.case(condition.copy(), part.argument.copy() if part.argument else trees.number(1))
    return replace(part, kind=parts.COUNT if part.kind == parts.ROWS else part.kind, argument=argument)


def _over_columns(argument: exp.Expr, fact: StoredFact) -> exp.Expr:
    stored = {name.lower(): name for name in fact.columns}

    def checked(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            node.set("expression", trees.unless_zero(node.expression))
        if not isinstance(node, exp.Column):
            return node
        if node.name.lower() not in stored:
            raise QueryError(
                f"Cube {fact.name!r} keeps no column {node.name!r}. {suggest(node.name, fact.columns)} "
                "For another source column, add a measure to the model."
            )
        return trees.ref(stored[node.name.lower()])

    return checked(argument) if isinstance(argument, exp.Column) else argument.transform(checked)
