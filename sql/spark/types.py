"""DuckDB's types as Spark's."""

from sqlglot import exp

from cubemine.sql.errors import UnsupportedError

WHOLE_NUMBERS = {
    **{name: name for name in ("TINYINT", "SMALLINT", "BIGINT")},
    "INTEGER": "INT",
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INT",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20, 0)",
    "HUGEINT": "DECIMAL(38, 0)",
}
FLOATS = ("DOUBLE", "FLOAT")
_TYPES = {
    **WHOLE_NUMBERS,
    **{name: name for name in ("BOOLEAN", "DATE", *FLOATS)},
    "VARCHAR": "STRING",
    "TIMESTAMP": "TIMESTAMP_NTZ",
    '"NULL"': "INT",
}
_FROM_SQLGLOT = {"INT": "INTEGER", "TEXT": "VARCHAR", "REAL": "FLOAT", "INT128": "HUGEINT"}


def spark_type(kind: str) -> str:
    if kind.endswith("[]"):
        return f"ARRAY<{spark_type(kind[:-2])}>"
    if kind.startswith("DECIMAL("):
        return kind
    if kind not in _TYPES:
        raise UnsupportedError(f"Values of type {kind} are not supported on Spark.")
    return _TYPES[kind]


def duckdb_name(kind: exp.Expr) -> str:
    """A parsed type, as DuckDB's DESCRIBE spells it."""
    name, bracket, rest = kind.sql("duckdb").replace(", ", ",").partition("[")
    return _FROM_SQLGLOT.get(name, name) + bracket + rest


def spark_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_schema(columns: dict[str, str]) -> str:
    return ", ".join(f"{spark_name(name)} {spark_type(kind)}" for name, kind in columns.items())
