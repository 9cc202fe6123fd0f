"""Turn codes back into members, and name the columns that hold each."""

from collections.abc import Sequence

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.levels import Level
from cubemine.warehouse import star
from cubemine.warehouse.periods import Calendar


def select_members(calendar: Calendar, level: Level, path: Sequence[Level] | None = None) -> exp.Select:
    """Each member's `code`, and `name_N` and `id_N` for the Nth level of its path.

    Given a `path` of ancestors, a period's id is its number, which sorts as time does.
    """
    columns: dict[str, exp.Expr] = {"code": trees.ref(star.code_column(level.name))}
    for depth, each in enumerate(path or level.path):
        time_key = star.code_column(each.name) if path else each.name
        key = time_key if level.is_time else star.id_column(each.name)
        columns |= {f"name_{depth}": trees.ref(each.name), f"id_{depth}": trees.ref(key)}
    if not level.is_time:
        return trees.select(columns, trees.table(star.level_table(level.dimension, level.name)))
    if level.name != "hour":
        return trees.select(columns, trees.table(star.dimension_table(level.dimension)), groups=len(columns))
    labels = calendar.cycle_labels(level.name)
    hours = {
        level.name: trees.unnest(exp.Array(expressions=list(map(trees.string, labels)))),
        star.code_column(level.name): trees.integers(range(len(labels))),
    }
    return trees.select(columns, trees.subquery(trees.select(hours), "hours"))


def code_name(level: Level) -> str:
    return f"{level.field}__code"


def coded(levels: Sequence[Level]) -> dict[str, Level]:
    return {code_name(level): level for level in levels}


def id_name(level: Level) -> str:
    return f"{level.field}__id"


def name_name(level: Level) -> str:
    return f"{level.field}__name"


def heading_columns(level: Level) -> tuple[str, str]:
    """The columns for the name and the id of a level that runs across."""
    return f"{level.field}__heading", f"{level.field}__heading_id"


def with_names(
    calendar: Calendar, step: str, grouped: Sequence[Level], shown: Sequence[Level]
) -> tuple[dict[str, exp.Expr], list[exp.Join]]:
    """Columns for the name and id of each shown level, and the joins that give them to a step's codes."""
    columns: dict[str, exp.Expr] = {}
    joins = []
    for level in sorted(grouped, key=lambda each: -len(each.ancestors)):
        path = [
            each for each in (*level.ancestors, level) if each in shown and name_name(each) not in columns
        ]
        if not path:
            continue
        alias = f"{level.field} members"
        same = exp.EQ(this=trees.column(step, code_name(level)), expression=trees.column(alias, "code"))
        members = trees.subquery(select_members(calendar, level, path), alias)
        joins.append(trees.join(members, same, "LEFT" if level.may_be_missing else ""))
        for depth, each in enumerate(path):
            name: exp.Expr = trees.column(alias, f"name_{depth}")
            columns[name_name(each)] = trees.coalesce(name, trees.string("")) if each.may_be_missing else name
            columns[id_name(each)] = trees.column(alias, f"id_{depth}")
    return columns, joins


def path_order(levels: Sequence[Level], *, descending: bool = False) -> list[exp.Ordered]:
    """Members sort by name and then key, and time by the calendar."""
    names = [name for level in levels for name in (name_name(level), id_name(level))[level.is_time :]]
    return [
        trees.ordered(trees.ref(name), descending=descending, empty_first=not descending) for name in names
    ]
