"""The SQL that users write in a model: parse it, and work out how each column in it must be read."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from enum import Enum

import sqlglot
from sqlglot import exp

from cubemine.warehouse.model import model_error

DIALECT = "duckdb"


class Use(Enum):
    """What an expression needs of a column, whose cells are stored as text."""

    TEXT = "text"
    WORD = "text, where empty is a value like any other"
    MATCHED = "a word to compare with another column, where 2.50 is 2.5"
    NUMBER = "a number"
    DATE = "a date"
    NUMBER_OR_DATE = "a number or a date"
    FLAG = "true or false"
    ANY = "whatever it holds"


_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_FIGURES = re.compile(r"[-+]?[\d.,/ -]*\d|.*\b(19|20)\d\d\b.*")
"""Text that is likely meant as a number or a date."""
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPARISONS = (*_EQUALITIES, *_ORDERINGS, exp.Nullif)
_MATCHES = (exp.Like, exp.ILike, exp.SimilarTo, exp.RegexpLike, exp.StartsWith, exp.EndsWith, exp.Contains)
_NUMERIC = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Pow)
_ALL_TEXT = (exp.DPipe, exp.Concat, exp.ConcatWs, exp.Replace, exp.Tuple)
_FIRST_TEXT = (
    *(exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Left, exp.Right, exp.Substring, exp.SplitPart, exp.Pad),
    *(exp.RegexpExtract, exp.RegexpReplace, exp.StrPosition, exp.StrToTime, exp.Split, exp.MD5),
)
_PASS_THROUGH = (exp.Paren, exp.Coalesce, exp.Greatest, exp.Least)
_CLOCKS = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp)
_CLOCK_CALLS = {
    ("now", 0),
    ("get_current_timestamp", 0),
    ("transaction_timestamp", 0),
    ("age", 1),
    ("ago", 1),
}
"""By name and number of arguments, those that sqlglot does not know."""
_ARITHMETIC = (*_NUMERIC, exp.Add, exp.Sub, exp.Paren, exp.Cast)


def parse(sql: str) -> exp.Expr:
    try:
        statements = sqlglot.parse(sql, dialect=DIALECT)
    except sqlglot.errors.SqlglotError:
        statements = []
    tree = statements[0] if len(statements) == 1 else None
    if tree and tree.find(exp.Window):
        raise model_error(
            sql, f"{sql!r} cannot hold a window function. Use a suffix, such as .share or .ytd."
        )
    if (
        not isinstance(tree, exp.Condition | exp.Tuple | exp.Filter)
        or tree.find(exp.Query)
        or _in_brackets(tree)
    ):
        raise model_error(
            sql, f'{sql!r} is not one SQL expression. A name with spaces needs double quotes: "Order ID".'
        )
    return tree


def _in_brackets(tree: exp.Expr) -> bool:
    """Other tools quote a name as [Sales], which here would be a list."""
    return any([type(each) for each in node.expressions] == [exp.Column] for node in tree.find_all(exp.Array))


def refuse_quoted_bounds(tree: exp.Expr, written: str) -> None:
    """Compared as text, '10' is less than '9', and '01/02/2024' than '12/31/2023'."""
    for comparison in tree.find_all(*_ORDERINGS):
        sides = [side.unnest() for side in comparison.iter_expressions()]
        bounds = [side.name for side in sides if side.is_string and not _ISO_DATE.fullmatch(side.name)]
        if any(isinstance(side, exp.Column) for side in sides) and any(map(_FIGURES.fullmatch, bounds)):
            raise model_error(
                written,
                f"{written!r} would compare text, letter by letter. Write a number without quotes, and a "
                "date as '2024-03-01'. If text is meant, cast the column: Code::text.",
            )


def refuse_clock(tree: exp.Expr, written: str) -> None:
    """Each row would keep what the clock said when that row loaded."""
    calls = {(call.name.lower(), len(call.expressions)) for call in tree.find_all(exp.Anonymous)}
    if calls & _CLOCK_CALLS or tree.find(*_CLOCKS):
        raise model_error(
            written,
            f"{written!r} depends on the clock, but a row is computed only once, when it loads. "
            "Write a fixed date, or choose recent dates in the query.",
        )


def column_name(column: exp.Column) -> str:
    return ".".join(part.name for part in column.parts)


def fallbacks(column: exp.Column) -> list[str]:
    """The columns that stand in for this one within a COALESCE."""
    siblings = column.parent.iter_expressions() if isinstance(column.parent, exp.Coalesce) else []
    return [column_name(each) for each in siblings if isinstance(each, exp.Column)]


def uses(node: exp.Expr, use: Use) -> Iterator[tuple[exp.Column, Use]]:
    """Each column under `node`, which is itself needed as `use`."""
    if isinstance(node, exp.Column):
        yield node, use
        return
    for child in list(node.iter_expressions()):
        yield from uses(child, _child_use(node, child, use))


def _child_use(node: exp.Expr, child: exp.Expr, use: Use) -> Use:
    if isinstance(node, exp.Case | exp.If):
        return _branch_use(node, child, use)
    if isinstance(node, _PASS_THROUGH) or (isinstance(node, exp.Nullif) and use is Use.NUMBER):
        constants = [each for each in node.iter_expressions() if _is_constant(each)]
        return _compared_use(constants, Use.TEXT) if constants and use in (Use.ANY, Use.TEXT) else use
    if isinstance(node, _COMPARISONS):
        sides = list(node.iter_expressions())
        if isinstance(node, _EQUALITIES) and all(isinstance(side, exp.Column) for side in sides):
            return Use.MATCHED
        return _compared_use(sides, Use.WORD if isinstance(node, _EQUALITIES) else Use.TEXT)
    if isinstance(node, exp.Cast):
        return _cast_use(node.to)
    if isinstance(node, _FIRST_TEXT):
        return (Use.WORD if use is Use.WORD else Use.TEXT) if child is node.this else Use.NUMBER
    fixed: list[tuple[tuple[type[exp.Expr], ...], Use]] = [
        ((exp.And, exp.Or, exp.Not), Use.FLAG),
        ((exp.Add, exp.Sub), Use.NUMBER_OR_DATE),
        (_NUMERIC, Use.NUMBER),
        (_MATCHES, Use.WORD),
        (_ALL_TEXT, Use.TEXT),
        ((exp.Is,), Use.FLAG if isinstance(node.args.get("expression"), exp.Boolean) else Use.TEXT),
    ]
    return next((needed for kinds, needed in fixed if isinstance(node, kinds)), Use.ANY)


def _branch_use(node: exp.Expr, child: exp.Expr, use: Use) -> Use:
    if child is not node.this:
        return use
    case = node if isinstance(node, exp.Case) else node.parent
    if isinstance(case, exp.Case) and case.this:
        return _compared_use([branch.this for branch in case.args["ifs"]], Use.WORD)
    return Use.FLAG


def _is_constant(node: exp.Expr) -> bool:
    return not node.find(exp.Column)


def _compared_use(sides: Sequence[exp.Expr], for_text: Use) -> Use:
    for side in sides:
        if side.is_number:
            return Use.NUMBER
        if isinstance(side, exp.Boolean):
            return Use.FLAG
        if side.is_string and not _ISO_DATE.fullmatch(side.name):
            return for_text
    return Use.ANY


def _cast_use(target: exp.DataType) -> Use:
    if target.is_type(*exp.DataType.NUMERIC_TYPES):
        return Use.NUMBER
    return Use.DATE if target.is_type(*exp.DataType.TEMPORAL_TYPES) else Use.TEXT


def operands(node: exp.Expr) -> list[exp.Expr]:
    """The terms that arithmetic joins. If any of them is empty, so is the result."""
    if isinstance(node, _ARITHMETIC):
        return [term for child in node.iter_expressions() for term in operands(child)]
    return [] if _is_constant(node) else [node]


def with_safe_division(tree: exp.Expr) -> exp.Expr:
    """Dividing by zero gives empty, and dividing by 100 stays exact."""
    for division in list(tree.find_all(exp.Div, exp.IntDiv, exp.Mod))[::-1]:
        divisor = division.expression
        inverse = _exact_inverse(divisor) if isinstance(division, exp.Div) else None
        if inverse is None:
            division.set("expression", exp.Nullif(this=divisor, expression=exp.Literal.number(0)))
        else:
            product = exp.Mul(this=division.this, expression=exp.Literal.number(f"{inverse:f}"))
            tree = swap(tree, division, product)
    return tree


def _exact_inverse(divisor: exp.Expr) -> Decimal | None:
    if not (isinstance(divisor, exp.Literal) and divisor.is_int and int(divisor.name)):
        return None
    return 1 / Decimal(divisor.name) if 10**6 % int(divisor.name) == 0 else None


def swap(tree: exp.Expr, old: exp.Expr, new: exp.Expr) -> exp.Expr:
    """The tree with one node replaced, which may be its root."""
    if old is tree:
        return new
    old.replace(new)
    return tree


def inlined(tree: exp.Expr, definition: Callable[[str], exp.Expr | None]) -> exp.Expr:
    """The tree with each column that has a definition replaced by it."""
    for column in list(tree.find_all(exp.Column)):
        if (defined := definition(column_name(column))) is not None:
            tree = swap(tree, column, defined if isinstance(defined, exp.Column) else exp.Paren(this=defined))
    return tree
