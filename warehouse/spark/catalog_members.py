"""A dimension's members, from a catalog's tables. Their codes last only as long as those stay the same."""

from dataclasses import replace

from cubemine.sql import quote, steps
from cubemine.sql.errors import LoadError
from cubemine.sql.spark.engine import SparkEngine
from cubemine.warehouse import star
from cubemine.warehouse.etl.definitions import stored_dimension
from cubemine.warehouse.etl.dimensions.members import Members, seen_column
from cubemine.warehouse.etl.dimensions.sourced import member_columns, placeholder_columns
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.spark.catalog_columns import first_repeated
from cubemine.warehouse.spark.catalog_facts import aliased, member_key
from cubemine.warehouse.star import NATURAL_KEY, VALID_FROM, VALID_TO, StoredDimension

_SQL = steps("catalog")


def rows_from_source(engine: SparkEngine, members: Members, scope: Scope, needed: list[str]) -> str:
    """A query for the dimension's rows. `needed` are queries for the natural keys that facts hold."""
    selected, unique = member_columns(members, scope)
    engine.keep("source_members", f"SELECT DISTINCT {selected} FROM {scope.cells([])}")
    label, is_dated = scope.source.label, bool(members.dimension.history)
    count, problem = engine.row(_SQL["first_problem"])
    if count:
        raise LoadError(f"{label} has {count:,} bad rows, such as: {problem}. Correct the table.")
    if found := first_repeated(engine, "source_members", [NATURAL_KEY, VALID_FROM], "true"):
        remedy = "give them different times" if is_dated else "set `history` if they are versions"
        raise LoadError(f"{label}: key {found} has two different rows. Keep one of them, or {remedy}.")
    latest = f"row_number() OVER (PARTITION BY {NATURAL_KEY} ORDER BY {VALID_FROM} DESC) = 1"
    for column, name in unique.items():
        if found := first_repeated(engine, f"(FROM source_members QUALIFY __kept AND {latest})", [name]):
            raise LoadError(f"{label} has {column} {found} twice, though it is checked to be unique.")
    rows = _SQL["with_placeholders"].fill(
        placeholder_columns=placeholder_columns(members),
        needed=" UNION ALL ".join(needed) or f"SELECT {NATURAL_KEY} FROM source_members WHERE false",
    )
    if is_dated:
        return str(_SQL["versions"].fill(rows=rows))
    return f"SELECT *, {NATURAL_KEY} AS __key, {VALID_FROM} AS __recency FROM ({rows})"


def rows_from_facts(members: Members, needed: list[str]) -> str:
    columns = [star.id_column(level.name) for level in members.levels]
    columns += [seen_column(level.name) for level in members.labelled]
    step = _SQL["named_by_facts"].fill(
        key=member_key(members),
        columns=", ".join(map(quote, columns)),
        rows=" UNION ALL BY NAME ".join(needed),
    )
    return str(step)


def define_members(engine: SparkEngine, members: Members, rows: str) -> StoredDimension:
    """Make the dimension's table and its levels' tables."""
    dimension = members.dimension
    derived = {}
    for path in dimension.paths:
        name, ids = path[-1].name, [quote(star.id_column(level.name)) for level in path]
        latest = _SQL["name"].fill(seen=quote(seen_column(name)), ids=", ".join(ids), id=ids[-1])
        derived[name] = str(latest) if path[-1].label else ids[-1]
        derived[star.code_column(name)] = (
            f"CAST(dense_rank() OVER (ORDER BY {', '.join(ids)}) - 1 AS INTEGER)"
        )
    own = ""
    if dimension.history:
        leaf = dimension.levels[-1].name
        current = f"CASE WHEN {VALID_TO} IS NULL THEN {quote(star.code_column(leaf))} END"
        by_key = {star.code_column(star.by_key(leaf)): f"max({current}) OVER (PARTITION BY {NATURAL_KEY})"}
        own = f"{NATURAL_KEY}, __since, {VALID_TO}, {aliased(by_key)},"
    step = _SQL["members"].fill(
        key=members.key,
        own=own,
        levels=_columns([level.name for level in members.levels]),
        derived=aliased(derived),
        rows=rows,
    )
    engine.keep(star.dimension_table(dimension.name), step)
    for path in dimension.paths:
        distinct = f"SELECT DISTINCT {_columns([level.name for level in path])} FROM {members.table}"
        engine.define(star.level_table(dimension.name, path[-1].name), distinct)
    names = [level.name for level in members.levels]
    counts = ", ".join(f"coalesce(max({quote(star.code_column(name))}) + 1, 0)" for name in names)
    sizes = dict(zip(names, engine.row(f"SELECT {counts} FROM {members.table}"), strict=True))
    return replace(stored_dimension(dimension, ""), sizes=sizes)


def _columns(levels: list[str]) -> str:
    return ", ".join(
        quote(each) for name in levels for each in (name, star.id_column(name), star.code_column(name))
    )
