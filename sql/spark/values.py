"""Give each operator and function the meaning on Spark that it has in DuckDB, or refuse it.

Spark has namesakes that quietly differ, so only what is listed here gets through.
"""

import re
from collections.abc import Callable

from sqlglot import ErrorLevel, exp

from cubemine.sql.errors import UnsupportedError
from cubemine.sql.spark.binding import Binder
from cubemine.sql.spark.types import FLOATS, WHOLE_NUMBERS, duckdb_name, spark_type

_ALIKE = (
    *(exp.And, exp.Or, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Exists),
    *(exp.Abs, exp.Sign, exp.Sqrt, exp.Exp, exp.Pow, exp.IsNan, exp.Year, exp.Month, exp.Day, exp.Quarter),
    *(exp.Count, exp.Sum, exp.Min, exp.Max, exp.LogicalOr, exp.LogicalAnd, exp.CountIf, exp.AnyValue),
    *(exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop, exp.BitwiseOrAgg),
    *(exp.Rank, exp.DenseRank, exp.RowNumber, exp.Lead, exp.Lag, exp.Array, exp.Explode, exp.ArrayContains),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Replace, exp.Contains, exp.StartsWith, exp.EndsWith, exp.Concat),
    *(
        exp.ConcatWs,
        exp.StrPosition,
        exp.MD5,
        exp.Hour,
        exp.Minute,
        exp.Second,
        exp.BitwiseXor,
        exp.Struct,
        exp.ArgMax,
    ),
)
_ACCENTED = "".join(map(chr, [*range(0xC0, 0x250), *range(0x370, 0x500), *range(0x1E00, 0x2000)]))
_TEMPLATES = {
    "bit_count": "CAST(bit_count({0}) AS INT)",
    "epoch_us": "unix_micros(CAST({0} AS TIMESTAMP))",
    "isfinite": "(abs({0}) < double('inf'))",
    "list_extract": "try_element_at({0}, CAST({1} AS INT))",
    "list_unique": "size(array_distinct(array_compact({0})))",
    "suffix": "endswith({0}, {1})",
    "to_seconds": "make_dt_interval(0, 0, 0, {0})",
}
_Rule = Callable[[exp.Expr], exp.Expr]
_SLOT = re.compile(r"\{(\d)\}")


def written(template: str, *arguments: exp.Expr) -> exp.Expr:
    """Spark's own SQL, with `{0}` and so on for the arguments."""
    texts = [
        f"({each.sql('spark', comments=False, unsupported_level=ErrorLevel.RAISE)})" for each in arguments
    ]
    return exp.Var(this=_SLOT.sub(lambda slot: texts[int(slot[1])], template))


def refuse(node: exp.Expr) -> UnsupportedError:
    name = node.name if isinstance(node, exp.Anonymous) else node.sql("duckdb").partition("(")[0]
    return UnsupportedError(f"{name.lower()[:80]} is not supported on Spark. Write the formula without it.")


class Values:
    """Rules are chosen while DuckDB can still tell the types, and applied afterwards."""

    def __init__(self, tree: exp.Expr, binder: Binder) -> None:
        self._type_of = binder.type_of
        self._rules = [(node, rule) for node in tree.dfs() if (rule := self._rule(node))]

    def apply(self) -> None:
        for node, rule in reversed(self._rules):
            if (new := rule(node)) is not node:
                node.replace(new)

    def _rule(self, node: exp.Expr) -> _Rule | None:
        for kinds, choose in self._choosers:
            if isinstance(node, kinds):
                return choose(self, node)
        if isinstance(node, exp.Func) and not isinstance(node, _ALIKE):
            raise refuse(node)
        return None

    def _cast(self, node: exp.Expr) -> _Rule:
        target = duckdb_name(node.args["to"])
        form = (
            f"{'TRY_CAST' if isinstance(node, exp.TryCast) else 'CAST'}({{}} AS {spark_type(target)})".format
        )
        if target.endswith("[]") and node.this.is_string:
            return _as(f"from_json({{0}}, '{spark_type(target)}')")
        if target in ("BOOLEAN", "DATE", "TIMESTAMP", *FLOATS) or isinstance(node.this, exp.Null):
            return _as(form("{0}"))
        source = self._type_of(node.this)
        if target in WHOLE_NUMBERS and source not in (*WHOLE_NUMBERS, "BOOLEAN"):
            # DuckDB rounds where Spark cuts, and takes a float's halves to the even side.
            exact = (
                "TRY_CAST({0} AS DECIMAL(38, 12))"
                if isinstance(node, exp.TryCast)
                else "CAST({0} AS DECIMAL(38, 12))"
            )
            return _as(
                form("rint({0})" if source in FLOATS else f"round({exact if source == 'VARCHAR' else '{0}'})")
            )
        if target == "VARCHAR" and source in FLOATS:
            raise UnsupportedError(
                "Spark spells floats its own way. Cast to a decimal before casting to text."
            )
        return _as(form("{0}"))

    def _division(self, node: exp.Expr) -> _Rule:
        if isinstance(node, exp.IntDiv) and self._type_of(node) not in FLOATS:
            return _as("({0} DIV {1})")
        top, bottom = "CAST({0} AS DOUBLE)", "CAST({1} AS DOUBLE)"
        if isinstance(node.expression, exp.Nullif):
            return _as(f"({top} / {bottom})")
        return _as(f"coalesce(try_divide({top}, {bottom}), {top} * {bottom} + {top} * double('inf'))")

    def _sum_or_difference(self, node: exp.Expr) -> _Rule | None:
        """Spark gives days between dates as an interval, and adds only 32-bit numbers of days."""
        if not any(map(_may_be_a_date, node.iter_expressions())):
            return None
        left, right = map(self._type_of, (node.this, node.expression))
        sign = "-" if isinstance(node, exp.Sub) else "+"
        if left == right == "DATE":
            return _as("datediff({0}, {1})")
        if left == "DATE" and right in WHOLE_NUMBERS:
            return _as(f"({{0}} {sign} CAST({{1}} AS INT))")
        return _as(f"(CAST({{0}} AS TIMESTAMP_NTZ) {sign} {{1}})") if left == "DATE" else None

    def _rounding(self, node: exp.Expr) -> _Rule | None:
        if self._type_of(node.this) not in FLOATS:
            return None
        if not isinstance(node, exp.Round):
            # Spark's floor and ceil give a 64-bit integer.
            return _as(f"IF(abs({{0}}) < 4e15, CAST({node.key}({{0}}) AS DOUBLE), {{0}})")
        # Spark rounds a float's shortest spelling, so that 1.005 would go up.
        places = "{1}" if node.args.get("decimals") else "0"
        up, down = f"power(10, greatest({places}, 0))", f"power(10, greatest(-{places}, 0))"
        return _as(f"(round({{0}} * {up} / {down}) / {up} * {down})")

    def _percentile(self, node: exp.Expr) -> _Rule:
        fraction = node.expression.to_py() if node.expression and node.expression.is_number else None
        if fraction is None and not isinstance(node, exp.Median):
            raise refuse(node)
        if isinstance(node.this, exp.Distinct) or self._type_of(node.this).startswith(
            ("VARCHAR", "DATE", "TIME")
        ):
            raise refuse(node)
        share = 0.5 if fraction is None else float(fraction)
        kind = "disc" if isinstance(node, exp.PercentileDisc) else "cont"
        order = f"WITHIN GROUP (ORDER BY {{0}}{' DESC' if share < 0 else ''})"
        return _as(f"CAST(percentile_{kind}({abs(share)!r}D) {order} AS {spark_type(self._type_of(node))})")

    def _average(self, node: exp.Expr) -> _Rule:
        """Spark would keep only four more decimals than the values have."""
        if isinstance(node.parent, exp.Filter | exp.Window) or isinstance(node.this, exp.Distinct):
            return _over_doubles
        return _as("try_divide(CAST(sum({0}) AS DOUBLE), count({0}))")

    def _logarithm(self, node: exp.Expr) -> _Rule:
        call = "ln({0})" if isinstance(node, exp.Ln) else "log({0}, {1})" if node.expression else "log10({0})"
        value = "{1}" if node.expression else "{0}"
        return _as(f"IF({value} <= 0, raise_error('cannot take the logarithm of zero or less'), {call})")

    def _call(self, node: exp.Expr) -> _Rule | None:
        name, arguments = node.name.lower(), node.expressions
        if name == "bitstring_agg":
            return None
        if name == "bit_count" and arguments[0].name.lower() == "bitstring_agg":
            return lambda node: written("count(DISTINCT {0})", node.expressions[0].expressions[0])
        if name == "hash":
            # Spark's own has 32 bits. This one is unsigned, like DuckDB's, but its values are not the same.
            return lambda node: written(
                "(CAST({0} AS DECIMAL(19, 0)) + 9223372036854775808)",
                exp.Anonymous(this="xxhash64", expressions=node.expressions),
            )
        if name == "strip_accents":
            return _as(_without_accents())
        if name not in _TEMPLATES:
            raise refuse(node)
        return _as(_TEMPLATES[name])

    def _length(self, node: exp.Expr) -> _Rule:
        return _as("size({0})" if self._type_of(node.this).endswith("[]") else "length({0})")

    def _part_of_text(self, node: exp.Expr) -> None:
        """The two count alike from 1 upwards only."""
        if not all(each.is_int and each.to_py() > 0 for each in list(node.iter_expressions())[1:]):
            raise refuse(node)

    def _like(self, node: exp.Expr) -> _Rule | None:
        """To Spark, a backslash in a pattern is an escape."""
        if isinstance(node.parent, exp.Escape):
            return None
        operator = f"{'NOT ' if node.args.get('negate') else ''}{node.key.upper()}"
        return _as(rf"({{0}} {operator} replace({{1}}, '\\', '\\\\'))")

    def _replacing(self, node: exp.Expr) -> _Rule:
        """Spark replaces every match and DuckDB the first, so a pattern must be held to an end."""
        pattern, new = node.expression, node.args["replacement"]
        anchored = all(each.startswith("^") or each.endswith("$") for each in _alternatives(pattern.name))
        if not (pattern.is_string and new.is_string and anchored) or node.args.get("modifiers"):
            raise refuse(node)
        groups = re.sub(r"\\(\d)", r"$\1", new.name.replace("$", r"\$"))
        return lambda node: written(
            "regexp_replace({0}, {1}, {2})", node.this, pattern, exp.Literal.string(groups)
        )

    def _filtering(self, node: exp.Expr) -> None:
        """Spark counts the position that a second parameter would take from 0."""
        if node.expression.expressions[1:]:
            raise refuse(node)

    def _window(self, node: exp.Expr) -> _Rule | None:
        if isinstance(node.this, exp.RowNumber) and not node.args.get("order"):
            return lambda node: node.set("order", exp.Order(expressions=[exp.Null()])) or node
        return None

    def _unsupported(self, node: exp.Expr) -> None:
        raise refuse(node)

    _choosers: tuple[tuple[tuple[type[exp.Expr], ...], Callable[["Values", exp.Expr], _Rule | None]], ...] = (
        ((exp.Column, exp.Identifier, exp.Literal, *_ALIKE), lambda *_: None),
        ((exp.Cast,), _cast),
        ((exp.Div, exp.IntDiv), _division),
        ((exp.Add, exp.Sub), _sum_or_difference),
        ((exp.Round, exp.Floor, exp.Ceil), _rounding),
        ((exp.Median, exp.PercentileCont, exp.PercentileDisc), _percentile),
        ((exp.Avg,), _average),
        ((exp.Ln, exp.Log), _logarithm),
        ((exp.Anonymous,), _call),
        ((exp.Length,), _length),
        ((exp.Left, exp.Right, exp.Substring), _part_of_text),
        ((exp.Like, exp.ILike), _like),
        ((exp.RegexpReplace,), _replacing),
        ((exp.RegexpFullMatch,), lambda *_: _as(r"({0} RLIKE concat('\\A(?:', {1}, ')\\z'))")),
        ((exp.Window,), _window),
        ((exp.ArrayFilter,), _filtering),
        ((exp.Limit,), lambda _, node: None if node.expression.is_int else _no_limit),
        ((exp.ArrayAgg,), lambda _, node: _as_set if isinstance(node.this, exp.Distinct) else None),
        ((exp.GenerateSeries,), lambda *_: _as("IF({0} <= {1}, sequence({0}, {1}), NULL)")),
        # Only the nearest few are wanted, and their final order is settled elsewhere.
        ((exp.JarowinklerSimilarity,), lambda *_: _as("(-levenshtein({0}, {1}))")),
        ((exp.Tuple,), lambda *_: _struct),
        ((exp.Bracket, exp.TableSample, exp.SimilarTo, exp.Glob, exp.Collate), _unsupported),
    )


def _as(template: str) -> _Rule:
    """The template, over a node's arguments."""

    def rule(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Anonymous):
            return written(template, *node.expressions)
        named = (node.args.get(key) for key in ("this", "expression", "decimals", "start", "end"))
        return written(template, *(each for each in named if isinstance(each, exp.Expr)))

    return rule


def _over_doubles(node: exp.Expr) -> exp.Expr:
    for value in list(node.this.expressions) if isinstance(node.this, exp.Distinct) else [node.this]:
        value.replace(written("CAST({0} AS DOUBLE)", value))
    return node


def _no_limit(node: exp.Expr) -> exp.Expr:
    return exp.Limit(expression=exp.Var(this="ALL")) if isinstance(node.expression, exp.Null) else node


def _as_set(node: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this="collect_set", expressions=node.this.expressions)


def _struct(node: exp.Expr) -> exp.Expr:
    return (
        node if node.find_ancestor(exp.Group) else exp.Anonymous(this="struct", expressions=node.expressions)
    )


def _may_be_a_date(node: exp.Expr) -> bool:
    """Asking DuckDB for a type takes a millisecond, and some statements add thousands of products."""
    if isinstance(node, exp.Add | exp.Sub):
        return _may_be_a_date(node.expression) or (
            not node.expression.find(exp.Mul) and _may_be_a_date(node.this)
        )
    return not (
        node.is_number or isinstance(node, exp.Mul | exp.Div | exp.IntDiv | exp.Mod | exp.Pow | exp.Anonymous)
    )


def _alternatives(pattern: str) -> list[str]:
    while (flatter := re.sub(r"\\.|\([^()]*\)", "_", pattern)) != pattern:
        pattern = flatter
    return pattern.split("|")


def _without_accents() -> str:
    import unicodedata

    pairs = {each: bare[0] for each in _ACCENTED if len(bare := unicodedata.normalize("NFD", each)) > 1}
    return (
        rf"regexp_replace(translate({{0}}, '{''.join(pairs)}', '{''.join(pairs.values())}'), '\\p{{M}}', '')"
    )
