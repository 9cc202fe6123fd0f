"""Rules that put a piece of Spark's own SQL in place of a node."""

import re
from collections.abc import Callable

from sqlglot import ErrorLevel, exp

from cubemine.sql.errors import UnsupportedError

Rule = Callable[[exp.Expr], exp.Expr]
TypeOf = Callable[[exp.Expr], str]
Chooser = Callable[[exp.Expr, TypeOf], Rule | None]
"""Picks the rule for a node, while DuckDB can still tell types. None leaves the node to sqlglot."""

_SLOT = re.compile(r"\{(\d)\}")
_LONGEST = 2_000_000


def spark_text(node: exp.Expr) -> str:
    return node.sql("spark", comments=False, unsupported_level=ErrorLevel.RAISE)


def written(template: str, *arguments: exp.Expr) -> exp.Expr:
    """`{0}` and so on stand for the arguments."""
    texts = [f"({spark_text(each)})" for each in arguments]
    text = _SLOT.sub(lambda slot: texts[int(slot[1])], template)
    if len(text) > _LONGEST:
        # A template may repeat its argument, so nesting multiplies the length.
        raise UnsupportedError("A formula is nested too deeply for Spark. Write it more simply.")
    return exp.Var(this=text)


def templated(template: str) -> Rule:
    """The template, over a node's own arguments."""

    def rule(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Anonymous):
            return written(template, *node.expressions)
        named = (node.args.get(key) for key in ("this", "expression", "decimals", "start", "end"))
        return written(template, *(each for each in named if isinstance(each, exp.Expr)))

    return rule


def always(template: str) -> Chooser:
    return lambda *_: templated(template)


def refusal(node: exp.Expr) -> UnsupportedError:
    name = node.name if isinstance(node, exp.Anonymous) else node.sql("duckdb").partition("(")[0]
    return UnsupportedError(f"{name.lower()[:80]} is not supported on Spark. Write the formula without it.")
