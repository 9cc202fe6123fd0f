"""Keep a formula's arithmetic to numbers: refuse dates and text, and leave what is out of range empty."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.sql.errors import EngineError, QueryError

MAY_BE_OUT_OF_RANGE = (exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.Pow)
ARITHMETIC = (
    *(exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Sign),
    *MAY_BE_OUT_OF_RANGE,
)
_FORMULA_FAULT = re.compile(
    r"(?:Binder|Parser|Conversion|Out of Range|Invalid Input) Error: "
    r"(.*?)(?:\. | - | \(in step| when casting|\.?$)",
    re.MULTILINE,
)
_IN_A_MINERS_STEP = re.compile(r"\(in step \w+\.\w+\)$")
_NOT_NUMBERS = {"DATE": "a date", "TIMESTAMP": "a date", "VARCHAR": "text"}


@contextmanager
def blaming_formulas() -> Iterator[None]:
    """Only a user's formula can make a compiled statement fail on its types or values."""
    try:
        yield
    except EngineError as error:
        if not (found := _FORMULA_FAULT.match(str(error))) or _IN_A_MINERS_STEP.search(str(error)):
            raise
        raise QueryError(
            f"A formula cannot be worked out: {found[1]}. Check that it joins numbers with numbers, "
            "and dates with dates."
        ) from error


def if_finite(value: exp.Expr) -> exp.Expr:
    """The root of a loss is empty. DuckDB's NaN would rank above every number."""
    infinity = trees.cast(trees.string("inf"), exp.DType.DOUBLE)
    return trees.case(exp.LT(this=exp.Abs(this=value.copy()), expression=infinity), value)


def refuse_unless_numbers(
    values: Iterable[exp.Expr], types: Mapping[str, str], asked: str | exp.Expr
) -> None:
    """`types` has the SQL types of the columns in the values, where they are known."""
    for kind in filter(None, (_kind(value, types) for value in values)):
        written = asked if isinstance(asked, str) else asked.sql(trees.DIALECT, normalize_functions="lower")
        raise QueryError(f"{written} needs a number, and was given {kind}. Use a numeric measure.")


def _kind(value: exp.Expr, types: Mapping[str, str]) -> str | None:
    """What a value is, if it is known not to be a number."""
    if isinstance(value, exp.Paren | exp.Coalesce | exp.Greatest | exp.Least | exp.Nullif):
        return _kind(value.this, types)
    if isinstance(value, exp.Add | exp.Sub):
        # One date less another is a length of time, which arithmetic can use.
        left, right = _kind(value.this, types), _kind(value.expression, types)
        return None if left == right else left or right
    if isinstance(value, exp.Case):
        return _kind(value.args["ifs"][0].args["true"], types)
    stored = types.get(value.name, "") if isinstance(value, exp.Column) else ""
    return next((word for start, word in _NOT_NUMBERS.items() if stored.startswith(start)), None)
