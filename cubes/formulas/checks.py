"""What makes a formula wrong although it reads well: values of the wrong kind, and results out of range."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.sql.errors import EngineError, QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.star import StoredFact

NUMBER, DATE, TEXT, TRUTH = "a number", "a date", "text", "true or false"
Kind = str | None
"""None where it is not known, or could be several."""

MAY_BE_OUT_OF_RANGE = (exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.Pow)
ARITHMETIC = (
    *(exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Sign),
    *MAY_BE_OUT_OF_RANGE,
)
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_KINDS_OF_TYPES = {"DATE": DATE, "TIMESTAMP": DATE, "VARCHAR": TEXT, "TEXT": TEXT, "BOOLEAN": TRUTH}
_NUMBER_TYPE = re.compile(r"INT|DECIMAL|DOUBLE|FLOAT")
_NUMBER_OR_DATE = re.compile(r"[\d\s:.+T-]+")
_ENGINE_FAULT = re.compile(
    r"(Binder|Parser|Conversion|Out of Range|Invalid Input) Error: (.*?)(?:\. | - | \(| when casting|\.?$)",
    re.MULTILINE,
)
_IN_A_MINERS_STEP = re.compile(r"\(in step \w+\.\w+\)$")


class KindError(QueryError):
    """Its message reads on from the formula's text."""


def _kind_of_type(sql_type: str) -> Kind:
    named = (kind for start, kind in _KINDS_OF_TYPES.items() if sql_type.startswith(start))
    return next(named, NUMBER if _NUMBER_TYPE.search(sql_type) else None)


def kind_of_part(part: Part, fact: StoredFact) -> Kind:
    if part.argument is None:
        return NUMBER
    used = (column.name for column in part.argument.find_all(exp.Column))
    kind = checked_kind(part.argument, {name: _kind_of_type(fact.columns[name]) for name in used})
    if part.kind in (parts.MIN, parts.MAX):
        return kind
    # The sum of a condition counts the rows that meet it.
    if part.kind == parts.WHOLE or (part.kind == parts.SUM and kind != TRUTH):
        _refuse_unless_numbers([kind])
    return NUMBER


def checked_kind(node: exp.Expr, columns: Mapping[str, Kind]) -> Kind:
    """The kind of a formula's value, given those of the columns in it. Raises KindError if it has none."""
    match node:
        case exp.Column():
            return columns.get(node.name)
        case exp.Literal(is_string=True):
            return None if _NUMBER_OR_DATE.fullmatch(node.name) else TEXT
        case exp.Literal():
            return NUMBER
    kinds = [checked_kind(each, columns) for each in node.iter_expressions()]
    return _combined(node, kinds)


def _combined(node: exp.Expr, kinds: list[Kind]) -> Kind:
    match node:
        case exp.Paren() | exp.Nullif():
            return kinds[0]
        case exp.Cast():
            return _kind_of_type(node.to.this.name)
        case exp.Add() | exp.Sub() if DATE in kinds:
            return _date_moved(node, *kinds)
        case exp.If():
            return _one_kind(kinds[1:])
        case exp.Case():
            return _one_kind(kinds[bool(node.this) :])
        case exp.Coalesce() | exp.Greatest() | exp.Least():
            return _one_kind(kinds)
    if isinstance(node, (exp.Add, exp.Sub, *ARITHMETIC)):
        _refuse_unless_numbers(kinds)
        return None if None in kinds else NUMBER
    if isinstance(node, COMPARISONS):
        _one_kind(kinds)
    return TRUTH if isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.Boolean) else None


def _refuse_unless_numbers(kinds: Iterable[Kind]) -> None:
    for kind in (kind for kind in kinds if kind not in (NUMBER, None)):
        raise KindError(f"needs a number, and was given {kind}. Use a numeric measure.")


def _date_moved(node: exp.Expr, left: Kind, right: Kind) -> Kind:
    """One date less another is a length of time, which arithmetic can use."""
    if isinstance(node, exp.Sub) and right == DATE and left in (DATE, None):
        return None
    _refuse_unless_numbers([right if left == DATE or isinstance(node, exp.Sub) else left])
    return DATE


def _one_kind(kinds: list[Kind]) -> Kind:
    known = list(dict.fromkeys(filter(None, kinds)))
    if known[1:] and set(known) != {NUMBER, TRUTH}:
        raise KindError(f"mixes {known[0]} with {known[1]}. Give it values of one kind.")
    return NUMBER if known[1:] else next(iter(known), None)


def if_finite(value: exp.Expr) -> exp.Expr:
    """The root of a loss is empty. DuckDB's NaN would rank above every number."""
    infinity = trees.cast(trees.string("inf"), exp.DType.DOUBLE)
    return trees.case(exp.LT(this=exp.Abs(this=value.copy()), expression=infinity), value)


@contextmanager
def blaming_formulas() -> Iterator[None]:
    """Only a user's formula can make a compiled statement fail on its types or values."""
    try:
        yield
    except EngineError as error:
        if not (found := _ENGINE_FAULT.match(str(error))) or _IN_A_MINERS_STEP.search(str(error)):
            raise
        if "Overflow" in found[2]:
            problem = "its exact value has too many digits. Make a part inexact: cast(revenue as double)."
        elif found[1] in ("Binder", "Parser"):
            problem = "an operator or a function is given values that it does not take. Check each one."
        else:
            problem = f"{found[2]}. Check its casts and constants."
        raise QueryError(f"A formula cannot be worked out: {problem}") from error
