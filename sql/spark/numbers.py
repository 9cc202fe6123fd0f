"""DuckDB's arithmetic on Spark."""

from sqlglot import exp

from cubemine.sql.errors import UnsupportedError
from cubemine.sql.spark.templates import Chooser, Rule, TypeOf, refusal, templated, written
from cubemine.sql.spark.types import FLOATS, WHOLE_NUMBERS, duckdb_name, spark_type

_NEVER_DATES = (exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow, exp.Anonymous)


def _cast(node: exp.Expr, type_of: TypeOf) -> Rule:
    target = duckdb_name(node.args["to"])
    if target.endswith("[]") and node.this.is_string:
        return templated(f"from_json({{0}}, '{spark_type(target)}')")
    cast, value = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST", "{0}"
    is_alike = target in ("BOOLEAN", "DATE", "TIMESTAMP", *FLOATS) or isinstance(node.this, exp.Null)
    source = target if is_alike else type_of(node.this)
    if target in WHOLE_NUMBERS and source not in (*WHOLE_NUMBERS, "BOOLEAN"):
        # DuckDB rounds where Spark cuts, and takes a float's halves to the even side.
        exact = f"{cast}({{0}} AS DECIMAL(38, 12))" if source == "VARCHAR" else "{0}"
        value = "rint({0})" if source in FLOATS else f"round({exact})"
    elif source in FLOATS and target.startswith("DECIMAL") and cast == "CAST":
        # Unlike its `round`, DuckDB's cast rounds the product, so 2.675 goes up.
        unit = f"1e{target.rstrip(')').partition(',')[2] or 0}"
        value = f"round({{0}} * {unit}) / {unit}"
    elif source in FLOATS and target == "VARCHAR":
        raise UnsupportedError("Spark spells floats its own way. Cast to a decimal before casting to text.")
    return templated(f"{cast}({value} AS {spark_type(target)})")


def _division(node: exp.Expr, type_of: TypeOf) -> Rule:
    """A quotient is a float, even of decimals, and is infinite where Spark would fail."""
    if isinstance(node, exp.IntDiv) and type_of(node) not in FLOATS:
        return templated("({0} DIV {1})")
    top, bottom = "CAST({0} AS DOUBLE)", "CAST({1} AS DOUBLE)"
    if isinstance(node.expression, exp.Nullif):
        return templated(f"({top} / {bottom})")
    return templated(_quotient(top, bottom))


def _quotient(top: str, bottom: str) -> str:
    return f"coalesce(try_divide({top}, {bottom}), {top} * double('inf') + {bottom})"


def _sum_or_difference(node: exp.Expr, type_of: TypeOf) -> Rule | None:
    """Spark gives the days between dates as an interval, and adds only 32-bit numbers of days."""
    if not _may_be_a_date(node.this) or type_of(node.this) != "DATE":
        return None
    right, sign = type_of(node.expression), "-" if isinstance(node, exp.Sub) else "+"
    if right == "DATE":
        return templated("datediff({0}, {1})")
    if right in WHOLE_NUMBERS:
        return templated(f"({{0}} {sign} CAST({{1}} AS INT))")
    return templated(f"(CAST({{0}} AS TIMESTAMP_NTZ) {sign} {{1}})")


def _may_be_a_date(node: exp.Expr) -> bool:
    """Asking DuckDB for a type takes a millisecond, and some statements add thousands of products."""
    while isinstance(node, exp.Add | exp.Sub | exp.Paren):
        node = node.this
    return not (node.is_number or isinstance(node, _NEVER_DATES))


def _rounding(node: exp.Expr, type_of: TypeOf) -> Rule | None:
    if type_of(node.this) not in FLOATS:
        return None
    if isinstance(node, exp.Round):
        return templated(_rounded_float("{1}" if node.args.get("decimals") else "0"))
    # Spark's floor and ceil give a 64-bit integer.
    return templated(f"IF(abs({{0}}) < 4e15, CAST({node.key}({{0}}) AS DOUBLE), {{0}})")


def _rounded_float(places: str) -> str:
    """DuckDB rounds a float's exact value, so 2.675, which is a little less, goes down. Spark's would go up.

    Where scaling lands on a half, what the product lost decides (Dekker, 1971).
    """
    up, down = f"power(10, greatest({places}, 0))", f"power(10, greatest(-{places}, 0))"
    scaled, high = f"(__x * {up} / {down})", "CAST(CAST(__x AS FLOAT) AS DOUBLE)"
    lost = f"(({high} * {up} - {scaled} * {down}) + (__x - {high}) * {up})"
    falls_short = f"abs({scaled} % 1) = 0.5 AND sign({lost}) = -sign(__x)"
    whole = f"IF({falls_short}, {scaled} - sign(__x) / 2, round({scaled}))"
    rounded = f"IF(abs({scaled}) < 4e15, {whole} / {up} * {down}, __x)"
    return f"transform(array(CAST({{0}} AS DOUBLE)), __x -> {rounded})[0]"


def _percentile(node: exp.Expr, type_of: TypeOf) -> Rule:
    if not (isinstance(node, exp.Median) or node.expression.is_number) or isinstance(node.this, exp.Distinct):
        raise refusal(node)
    if type_of(node.this) in ("VARCHAR", "DATE", "TIMESTAMP"):
        raise refusal(node)
    share = 0.5 if isinstance(node, exp.Median) else float(node.expression.to_py())
    call = f"percentile_{'disc' if isinstance(node, exp.PercentileDisc) else 'cont'}({abs(share)!r}D)"
    order = f"WITHIN GROUP (ORDER BY {{0}}{' DESC' if share < 0 else ''})"
    return templated(f"CAST({call} {order} AS {spark_type(type_of(node))})")


def _average(node: exp.Expr, _: TypeOf) -> Rule:
    """Spark would keep only four more decimals than the values have."""
    if isinstance(node.parent, exp.Filter | exp.Window) or isinstance(node.this, exp.Distinct):
        return _over_floats
    return templated("try_divide(CAST(sum({0}) AS DOUBLE), count({0}))")


def _over_floats(node: exp.Expr) -> exp.Expr:
    for value in list(node.this.expressions) if isinstance(node.this, exp.Distinct) else [node.this]:
        value.replace(written("CAST({0} AS DOUBLE)", value))
    return node


def _logarithm(node: exp.Expr, _: TypeOf) -> Rule:
    """Spark's `log` is the natural one, and is empty where DuckDB's is infinite or not a number."""

    def logarithm(value: str) -> str:
        call = f"{'ln' if isinstance(node, exp.Ln) else 'log10'}({value})"
        return f"CASE sign({value}) WHEN 0 THEN double('-inf') WHEN -1 THEN double('nan') ELSE {call} END"

    if node.expression:
        return templated(_quotient(logarithm("{1}"), logarithm("{0}")))
    return templated(logarithm("{0}"))


def _total(node: exp.Expr, type_of: TypeOf) -> Rule | None:
    """Spark does not add up truths."""
    if isinstance(node.this, exp.Distinct) or not (
        node.find(exp.Predicate) and type_of(node.this) == "BOOLEAN"
    ):
        return None
    return lambda node: exp.Sum(this=written("CAST({0} AS INT)", node.this))


CHOOSERS: dict[type[exp.Expr], Chooser] = {
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys((exp.Div, exp.IntDiv), _division),
    **dict.fromkeys((exp.Add, exp.Sub), _sum_or_difference),
    **dict.fromkeys((exp.Round, exp.Floor, exp.Ceil), _rounding),
    **dict.fromkeys((exp.Median, exp.PercentileCont, exp.PercentileDisc), _percentile),
    **dict.fromkeys((exp.Ln, exp.Log), _logarithm),
    exp.Avg: _average,
    exp.Sum: _total,
}
