"""The model's settings for dimensions, and for the roles in which facts use them."""

from dataclasses import replace

from cubemine.sql.errors import suggest
from cubemine.warehouse.model import TIME, Dimension, Level, Role, model_error
from cubemine.warehouse.model.feed_settings import FEED_SETTINGS, parse_feed
from cubemine.warehouse.model.settings import Setting, check_names

MOST_GENERATIONS = 30


def _level(name: str, setting: Setting, *, keyed_leaf: bool = False) -> Level:
    if setting.is_mapping:
        given = setting.fields(required=["key"], optional=["name"])
        return Level(name, given["key"].text(), given.text("name"))
    column = name if setting.is_null else setting.text()
    return Level(name, None, column) if keyed_leaf else Level(name, column)


def _named_settings(setting: Setting | None) -> dict[str, Setting]:
    """A mapping, or a list of columns that keep their own names."""
    if setting is None:
        return {}
    return setting.entries() if setting.is_mapping else {item.text(): item for item in setting.items()}


def parse_dimension(name: str, setting: Setting) -> Dimension:
    given = setting.fields(
        required=["levels"],
        optional=["attributes", "hierarchies", "source", "history", "parent", *FEED_SETTINGS],
    )
    feed = parse_feed(f"dim_{name}", given) if "source" in given else None
    if feed and not feed.key:
        raise setting.error(f"Dimension {name!r} has a source, so it needs `key`: the column facts refer to.")
    for key in ("history", "parent", *FEED_SETTINGS):
        if key in given and not feed:
            raise given[key].error(f"`{key}` needs a `source` in dimension {name!r}. Or set it on the fact.")
    entries = _named_settings(given["levels"])
    if not entries:
        raise given["levels"].error(f"Dimension {name!r} needs at least one level.")
    leaf = list(entries)[-1] if feed else None
    levels = tuple(_level(level, entry, keyed_leaf=level == leaf) for level, entry in entries.items())
    attributes = tuple(_level(*entry) for entry in _named_settings(given.get("attributes")).items())
    hierarchies = {
        title: _hierarchy(entry, levels[-1]) for title, entry in given.entries("hierarchies").items()
    }
    check_names(hierarchies, "hierarchy", reserved=[name.lower()])
    dimension = Dimension(
        name, levels, attributes, feed, given.text("history"), hierarchies, given.text("parent")
    )
    if feed and dimension.parent and (levels[1:] or feed.key[1:] or dimension.history):
        raise given["parent"].error(
            "`parent` needs one level, a key of one column and no `history`. "
            "Put other levels under `hierarchies`."
        )
    widest = dimension.with_generations(MOST_GENERATIONS) if dimension.parent else dimension
    check_names([path[-1].name for path in widest.paths], "level")
    return dimension


def _hierarchy(setting: Setting, leaf: Level) -> tuple[Level, ...]:
    """Every hierarchy ends in the dimension's leaf, whether or not it says so."""
    entries = list(_named_settings(setting).items())
    if entries and entries[-1][0] == leaf.name:
        entries.pop()
    if not entries:
        raise setting.error(f"A hierarchy needs a level of its own above {leaf.name!r}.")
    return tuple(_level(*entry) for entry in entries)


def _role(name: str, setting: Setting | None, dimensions: dict[str, Dimension]) -> Role:
    if setting and setting.is_mapping:
        given = setting.fields(optional=["dimension", "column", "level"])
        role = Role(name, given.text("dimension") or name, given.texts("column"), given.text("level"))
    else:
        role = Role(name, name, setting.texts() if setting and not setting.is_null else ())
    if role.dimension == TIME:
        if len(role.columns) != 1 or role.level:
            raise model_error(name, f"{name!r} is a date, so it needs one `column` and nothing else.")
        return role
    if role.dimension not in dimensions:
        others = (
            suggest(role.dimension, dimensions) if dimensions else "Add it to the top-level `dimensions`."
        )
        raise model_error(role.dimension, f"There is no dimension {role.dimension!r}. {others}")
    dimension = dimensions[role.dimension]
    if role.level:
        _check_level(role, dimension)
    elif dimension.feed:
        role = replace(role, columns=role.columns or dimension.feed.key)
        if len(role.columns) != len(dimension.feed.key):
            key = ", ".join(dimension.feed.key)
            raise model_error(name, f"{name!r} needs one column for each part of its key ({key}).")
    elif role.columns and (len(dimension.paths) > 1 or len(role.columns) > 1 or dimension.levels[0].label):
        raise model_error(
            name,
            f"Dimension {role.dimension!r} has no source, so its levels name the fact's columns. "
            f"Write `{name}: null`, or give the dimension a source and a key.",
        )
    return role


def _check_level(role: Role, dimension: Dimension) -> None:
    assert role.level
    names = [level.name for level in dimension.levels]
    if role.level not in names:
        raise model_error(
            role.level, f"{dimension.name!r} has no level {role.level!r}. {suggest(role.level, names)}"
        )
    if dimension.feed:
        raise model_error(
            role.level,
            f"`level` is for a dimension without a source. {dimension.name!r} is reached by its key.",
        )
    path = names[: names.index(role.level) + 1]
    if role.columns and len(role.columns) != len(path):
        raise model_error(role.name, f"{role.name!r} needs one column for each of: {', '.join(path)}.")


def parse_roles(setting: Setting | None, dimensions: dict[str, Dimension]) -> list[Role]:
    if setting is None:
        return []
    if setting.is_mapping:
        return [_role(name, entry, dimensions) for name, entry in setting.entries().items()]
    return [_role(name, None, dimensions) for name in setting.texts()]
