"""Give each operator and function the meaning on Spark that it has in DuckDB, or refuse it.

Spark has namesakes that quietly differ, so only the functions that are listed get through.
"""

import re
import unicodedata

from sqlglot import exp

from cubemine.sql.spark import numbers
from cubemine.sql.spark.templates import Chooser, Rule, TypeOf, always, refusal, templated, written

_ALIKE = (
    *(exp.And, exp.Or, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Exists),
    *(exp.Abs, exp.Sign, exp.Sqrt, exp.Exp, exp.Pow, exp.Asinh, exp.IsNan, exp.BitwiseXor),
    *(exp.Year, exp.Quarter, exp.Month, exp.Day, exp.Hour, exp.Minute, exp.Second),
    *(exp.Count, exp.Min, exp.Max, exp.LogicalOr, exp.LogicalAnd, exp.CountIf, exp.AnyValue),
    *(exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop, exp.BitwiseOrAgg, exp.ArgMax),
    *(exp.Rank, exp.DenseRank, exp.RowNumber, exp.Lead, exp.Lag),
    *(exp.Array, exp.Explode, exp.ArrayContains, exp.Struct),
    *(exp.Trim, exp.Replace, exp.Contains, exp.StartsWith, exp.EndsWith),
    *(exp.Concat, exp.ConcatWs, exp.StrPosition, exp.MD5),
)
_UNLIKE = (exp.Bracket, exp.TableSample, exp.SimilarTo, exp.Glob, exp.Collate, exp.AtTimeZone, exp.Interval)
_TEMPLATES = {
    "bit_count": "CAST(bit_count({0}) AS INT)",
    "epoch_us": "unix_micros(CAST({0} AS TIMESTAMP))",
    "isfinite": "(abs({0}) < double('inf'))",
    "list_extract": "try_element_at({0}, CAST({1} AS INT))",
    "list_position": "CAST(nullif(array_position({0}, {1}), 0) AS INT)",
    "list_unique": "size(array_distinct(array_compact({0})))",
    "suffix": "endswith({0}, {1})",
    "to_seconds": "make_dt_interval(0, 0, 0, {0})",
}
_ACCENTED = (range(0xC0, 0x250), range(0x370, 0x500), range(0x1E00, 0x2000))


def choose_rules(tree: exp.Expr, type_of: TypeOf) -> list[tuple[exp.Expr, Rule]]:
    """The nodes to replace, each after all those within it."""
    rules = []
    for node in tree.dfs():
        if chooser := _CHOOSERS.get(type(node)):
            rules += [(node, rule)] if (rule := chooser(node, type_of)) else []
        elif isinstance(node, _UNLIKE) or (isinstance(node, exp.Func) and not isinstance(node, _ALIKE)):
            raise refusal(node)
    return rules[::-1]


def _call(node: exp.Expr, _: TypeOf) -> Rule | None:
    """A function that sqlglot does not know."""
    name = node.name.lower()
    if name == "bitstring_agg":
        return None
    if name == "bit_count" and node.expressions[0].name.lower() == "bitstring_agg":
        return lambda node: written("count(DISTINCT {0})", node.expressions[0].expressions[0])
    if name == "hash":
        # Spark's own has 32 bits. This one is unsigned, like DuckDB's, but its values are not the same.
        unsigned = "(CAST({0} AS DECIMAL(19, 0)) + 9223372036854775808)"
        return lambda node: written(unsigned, exp.Anonymous(this="xxhash64", expressions=node.expressions))
    if name == "strip_accents":
        parted = {chr(code): unicodedata.normalize("NFD", chr(code)) for codes in _ACCENTED for code in codes}
        bare = {letter: parts[0] for letter, parts in parted.items() if parts[1:]}
        plain = f"translate({{0}}, '{''.join(bare)}', '{''.join(bare.values())}')"
        return templated(rf"regexp_replace({plain}, '\\p{{M}}', '')")
    if name not in _TEMPLATES:
        raise refusal(node)
    return templated(_TEMPLATES[name])


def _length(node: exp.Expr, type_of: TypeOf) -> Rule:
    return templated("size({0})" if type_of(node.this).endswith("[]") else "length({0})")


def _part_of_text(node: exp.Expr, _: TypeOf) -> None:
    """The two count alike from 1 upwards only."""
    if not all(each.is_int and each.to_py() > 0 for each in list(node.iter_expressions())[1:]):
        raise refusal(node)


def _like(node: exp.Expr, _: TypeOf) -> Rule | None:
    """To Spark, a backslash in a pattern is an escape."""
    if isinstance(node.parent, exp.Escape):
        return None
    operator = f"{'NOT ' if node.args.get('negate') else ''}{node.key.upper()}"
    return templated(rf"({{0}} {operator} replace({{1}}, '\\', '\\\\'))")


def _replacing(node: exp.Expr, _: TypeOf) -> Rule:
    """Spark replaces every match and DuckDB the first, so a pattern must be held to an end."""
    pattern, new = node.expression, node.args["replacement"]
    outline = pattern.name
    while (flatter := re.sub(r"\\.|\([^()]*\)", "_", outline)) != outline:
        outline = flatter
    is_held = all(each.startswith("^") or each.endswith("$") for each in outline.split("|"))
    if not (pattern.is_string and new.is_string and is_held) or node.args.get("modifiers"):
        raise refusal(node)
    groups = exp.Literal.string(re.sub(r"\\(\d)", r"$\1", new.name.replace("$", r"\$")))
    return lambda node: written("regexp_replace({0}, {1}, {2})", node.this, pattern, groups)


def _filtering(node: exp.Expr, _: TypeOf) -> None:
    """Spark counts the position that a second parameter would take from 0."""
    if node.expression.expressions[1:]:
        raise refusal(node)


def _listing(node: exp.Expr, _: TypeOf) -> Rule | None:
    """Spark's lists leave out nulls, which no step minds."""
    if not isinstance(node.this, exp.Distinct):
        return None
    return lambda node: exp.Anonymous(this="collect_set", expressions=node.this.expressions)


def _numbering(node: exp.Expr, _: TypeOf) -> Rule | None:
    """Spark numbers rows only in some order."""

    def in_any_order(window: exp.Expr) -> exp.Expr:
        window.set("order", exp.Order(expressions=[exp.Null()]))
        return window

    return in_any_order if isinstance(node.this, exp.RowNumber) and not node.args.get("order") else None


def _limit(node: exp.Expr, _: TypeOf) -> Rule | None:
    """Spark takes neither NULL nor more than 32 bits."""
    if node.expression.is_int and node.expression.to_py() < 2**31:
        return None
    return lambda _: exp.Limit(expression=exp.Var(this="ALL"))


def _tuple(node: exp.Expr, _: TypeOf) -> Rule | None:
    if node.find_ancestor(exp.Group):
        return None
    return lambda node: exp.Anonymous(this="struct", expressions=node.expressions)


_CHOOSERS: dict[type[exp.Expr], Chooser] = {
    **numbers.CHOOSERS,
    **dict.fromkeys((exp.Left, exp.Right, exp.Substring), _part_of_text),
    **dict.fromkeys((exp.Like, exp.ILike), _like),
    exp.Anonymous: _call,
    exp.ArrayAgg: _listing,
    exp.ArrayFilter: _filtering,
    exp.GenerateSeries: always("IF({0} <= {1}, sequence({0}, {1}), NULL)"),
    # Only the nearest few names are wanted, and their final order is settled elsewhere.
    exp.JarowinklerSimilarity: always("(-levenshtein({0}, {1}))"),
    exp.Length: _length,
    exp.Limit: _limit,
    # DuckDB maps each letter to one letter, whatever stands beside it.
    exp.Lower: always("lower(translate({0}, 'İΣ', 'iσ'))"),  # noqa: RUF001
    exp.Upper: always("upper(replace({0}, 'ß', 'ẞ'))"),
    exp.RegexpFullMatch: always(r"({0} RLIKE concat('\\A(?:', {1}, ')\\z'))"),
    exp.RegexpReplace: _replacing,
    exp.Tuple: _tuple,
    exp.Window: _numbering,
}
