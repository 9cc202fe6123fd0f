"""Look inside a cube: list and search members, and drill through to facts."""

import re
from dataclasses import replace

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level, finest, with_paths
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.cubes.results.result import ArrowRows
from cubemine.cubes.results.rows import row_count
from cubemine.sql import literal, quote, steps
from cubemine.sql.steps import Step
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("members")
_MOST_PYTHON_ROWS = 10_000
"""For more, Arrow repays the time that it takes to import."""


def list_members(
    bound: BoundCube, level: Level, search: str | None, limit: int | None, offset: int
) -> Result:
    """Each member's path, and its `key` if any key differs from its name."""
    if level.is_time or any(each.level not in level.path for each in bound.filters):
        codes = bound.cells({"code": level}, {})
    else:
        codes = bound.lookup.codes_under(level, bound.filters)
    depth = len(level.path) - 1
    texts = f"name_{depth}", f"id_{depth}"
    found = " OR ".join(
        f"contains(lower(strip_accents({text})), lower(strip_accents({literal(search or '')})))"
        for text in texts
    )
    members = bound.members(level)
    count = bound.engine.keep(
        "found_members",
        _SQL["found_members"].fill(members=members, codes=codes, found=found if search else "true"),
    )
    columns = {each.field: f"name_{place}" for place, each in enumerate(level.path)}
    if bound.engine.value(_SQL["has_own_keys"].fill(members=members, name=texts[0], key=texts[1])):
        columns[f"{level.field}.key"] = texts[1]
    by_path = ", ".join(f"name_{place}, id_{place}" for place in range(depth + 1))
    step = _SQL["listed_members"].fill(
        columns=", ".join(columns.values()),
        members=members,
        paging=_paging(limit, offset),
        order="code" if level.is_time else by_path,
    )
    return _held(bound, step, Rows(tuple(columns), [], count), min(count, limit or count))


def list_facts(bound: BoundCube, limit: int | None, offset: int, *, source: bool) -> Result:
    """The slice's rows in date order, each with the file and line that it came from."""
    if source:
        bound.refuse_if_limited("the sources' own cells")
        bound.engine.refuse_on_cluster("Drilling through to the sources' own cells")
    fact = bound.fact
    levels = [] if source else finest(level for level in bound.levels.all if not level.is_time)
    dates = [role for role, dimension in fact.roles.items() if dimension == TIME]
    moments = [column for role in dates for column in (star.key_column(role), star.second_column(role))]
    stored = [FILE, LINE, *moments, *([] if source else fact.columns)]
    codes = {f"{level.field}__code": level for level in levels}
    order = ", ".join(quote("fact", name) for name in [*(moments[:2] if fact.has_time else []), FILE, LINE])
    chosen = bound.facts({**{name: name for name in stored}, **codes})
    listed = bound.engine.keep(
        "chosen_facts", _SQL["chosen_facts"].fill(facts=chosen, order=order, paging=_paging(limit, offset))
    )
    counting = _SQL["fact_count"].fill(facts=bound.facts({FILE: FILE}))
    count = listed if limit is None and not offset else bound.engine.value(counting)
    columns, joins = _source_columns(bound) if source else _star_columns(bound, dates, levels)
    origin, origin_joins = origin_columns(bound, "fact")
    columns, joins = columns + origin, joins + origin_joins
    step = _SQL["fact_rows"].fill(
        columns=", ".join(sql for _, sql in columns), joins=" ".join(joins), order=order
    )
    # As a subquery, its columns all get names of their own.
    formats = tuple(map(_as_stored, bound.engine.types(f"SELECT * FROM ({step})").values()))
    names = _distinct([name for name, _ in columns])
    return _held(bound, step, Rows(names, [], count, formats=formats), listed, typed=limit is None)


def _paging(limit: int | None, offset: int) -> str:
    return f"LIMIT {'ALL' if limit is None else row_count(limit)} OFFSET {row_count(offset)}"


def _held(bound: BoundCube, step: Step, heading: Rows, size: int, *, typed: bool = False) -> Result:
    """Python values lose their columns' types, which a whole extract must keep however few its rows."""
    if typed or size > _MOST_PYTHON_ROWS:
        return ArrowRows.of(bound.engine.arrow(step), heading)
    return FetchedResult(replace(heading, values=bound.engine.rows(step)))


def _as_stored(kind: str) -> str | None:
    """A row's own number keeps every digit. A whole one may be an id, so it gets no separators."""
    if decimal := re.fullmatch(r"DECIMAL\(\d+,([1-9]\d*)\)", kind):
        return f"#,##0.{'0' * int(decimal[1])}"
    return "0" if re.fullmatch(r"\w*INT(EGER)?|DECIMAL\(\d+,0\)", kind) else None


def origin_columns(bound: BoundCube, alias: str) -> tuple[list[tuple[str, str]], list[str]]:
    """A fact's file and line, and the joins for them. A role is shown neither: they tell of other rows."""
    if bound.is_limited:
        return [], []
    file = "files.path || coalesce(' [' || nullif(files.part, '') || ']', '')"
    join = f"JOIN meta.files AS files ON files.file = {quote(alias, FILE)}"
    return [("file", file), ("line", quote(alias, LINE))], [join]


def _star_columns(
    bound: BoundCube, dates: list[str], levels: list[Level]
) -> tuple[list[tuple[str, str]], list[str]]:
    columns, joins = [], []
    for role in dates:
        day, second = (quote("fact", name) for name in (star.key_column(role), star.second_column(role)))
        has_hours = bound.engine.value(f"SELECT bool_or({second} > 0) FROM chosen_facts AS fact")
        columns.append((role, f"{day} + to_seconds({second})" if has_hours else day))
    for level in levels:
        alias = f"{level.field}__members"
        same = f"{quote(alias, 'code')} = {quote('fact', f'{level.field}__code')}"
        joins.append(f"JOIN ({bound.members(level)}) AS {quote(alias)} ON {same}")
        columns += [
            (each.field, quote(alias, f"name_{depth}")) for depth, each in enumerate(with_paths([level]))
        ]
    return columns + [(name, quote("fact", name)) for name in bound.fact.columns], joins


def _source_columns(bound: BoundCube) -> tuple[list[tuple[str, str]], list[str]]:
    from cubemine.warehouse.etl.stored.raw import keep_source_rows

    names = keep_source_rows(bound.engine, "source_rows", bound.fact.table, "chosen_facts")
    same = " AND ".join(f"{quote('source', name)} = {quote('fact', name)}" for name in (FILE, LINE))
    return [(name, quote("source", name)) for name in names], [f"JOIN source_rows AS source ON {same}"]


def _distinct(names: list[str]) -> tuple[str, ...]:
    """A column of the source may have the name of a level, or be called `file` or `line`."""
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return tuple(taken.values())
