"""Read `cubemine.yaml` into a Model, refusing what can be seen to be wrong without the data."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path, PurePath
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cubemine.sql.errors import ModelError, suggest
from cubemine.warehouse.model import (
    TIME,
    Allowance,
    Check,
    Dimension,
    Fact,
    Feed,
    Join,
    Level,
    Measure,
    Model,
    Role,
    model_error,
)
from cubemine.warehouse.periods import GRAINS, WEEKDAYS, Calendar
from cubemine.warehouse.settings import Fields, Setting, parse_settings
from cubemine.warehouse.source_settings import parse_source

MODEL_FILE = "cubemine.yaml"

_NAME = re.compile(r"[^\W_](?:(?!__)[\w \-%/()&])*(?<![_ ])")
_FEED_SETTINGS = ("join", "key", "columns", "mappings", "filter", "checks", "on_change", "ignore")
_FACT_SETTINGS = (
    *("source", "time", "dimensions", "basket", "customer", "quantity", "grain"),
    *("delete", "allow_bad_rows", "allow_overlap", "freshness"),
)


def read_model(path: Path) -> Model:
    if path.is_dir():
        path /= MODEL_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ModelError(f"There is no {path}. `cubemine init FILES...` writes one.") from None
    except UnicodeDecodeError:
        raise ModelError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from None
    return parse_model(text, path)


def parse_model(text: str, path: Path) -> Model:
    top = parse_settings(text, path.name).fields(
        required=["facts"], optional=["warehouse", "calendar", "dimensions", "publish", "mining"]
    )
    dimensions = {name: _dimension(name, entry) for name, entry in top.entries("dimensions").items()}
    check_names(dimensions, "dimension", reserved=[TIME])
    facts = {name: _fact(name, entry, dimensions) for name, entry in top.entries("facts").items()}
    check_names(facts, "fact")
    if not facts:
        raise top["facts"].error("`facts` needs at least one fact.")
    facts = {name: _with_customer_level(fact, dimensions) for name, fact in facts.items()}
    jobs: dict[str, str] = {name: command.text() for name, command in top.entries("mining").items()}
    check_names(jobs, "result")
    folder = path.absolute().parent
    return Model(
        text=text,
        folder=folder,
        warehouse=(folder / Path(top.text("warehouse") or "warehouse.duckdb").expanduser()).resolve(),
        facts=facts,
        dimensions=dimensions,
        calendar=_calendar(top["calendar"]) if "calendar" in top else Calendar(),
        always_copy=top.choice("publish", ["auto", "copy"]) == "copy",
        jobs=jobs,
    )


def check_names(names: Iterable[str], kind: str, reserved: Iterable[str] = ()) -> None:
    """Names become columns and tables, where case does not count and `__` marks our own."""
    taken = set(reserved)
    for name in names:
        if not _NAME.fullmatch(name):
            raise model_error(
                name,
                f"{name!r} cannot name a {kind}. Use letters, digits, spaces and single underscores.",
            )
        if name.lower() in taken:
            raise model_error(name, f"The name {name!r} is already in use. Give this {kind} another.")
        taken.add(name.lower())


def _calendar(setting: Setting) -> Calendar:
    given = setting.fields(optional=["week_start", "fiscal_year_start", "time_zone"])
    if zone := given.text("time_zone"):
        try:
            ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise model_error(zone, f"{zone!r} is no time zone. Name one like America/New_York.") from None
    return Calendar(
        week_start=WEEKDAYS.index(given.choice("week_start", WEEKDAYS) or "monday"),
        fiscal_year_start=int(given.choice("fiscal_year_start", [str(n) for n in range(1, 13)]) or 1),
        time_zone=zone,
    )


def _feed(name: str, given: Fields) -> Feed:
    joins = tuple(map(_join, given.items_of("join")))
    check_names([join.alias for join in joins], "join")
    source = parse_source(given.get("source"))
    return Feed(
        name=name,
        source=replace(source, ignore=source.ignore + given.texts("ignore")),
        joins=joins,
        key=given.texts("key"),
        columns={column: sql.text() for column, sql in given.entries("columns").items()},
        mappings={column: _mapping(entry) for column, entry in given.entries("mappings").items()},
        filter=given.text("filter"),
        checks=tuple(_check(column, entry) for column, entry in given.entries("checks").items()),
        on_change=given.choice("on_change", ["replace", "append"]),
    )


def _mapping(setting: Setting) -> dict[str, str]:
    return {old: "" if new.is_null else new.text() for old, new in setting.entries().items()}


def _join(setting: Setting) -> Join:
    given = setting.fields(required=["source", "match"], optional=["as"])
    source = parse_source(given["source"])
    if given["match"].is_mapping:
        match: dict[str, str] = {ours: theirs.text() for ours, theirs in given.entries("match").items()}
    else:
        match = {column: column for column in given.texts("match")}
    if not match:
        raise given["match"].error("`match` needs at least one pair of columns, as `ours: theirs`.")
    named_for = source.table or source.sheet or (PurePath(source.paths[0]).stem if source.paths else "")
    alias = given.text("as") or re.sub(r"[\W_]+", "_", named_for).strip("_")
    if not alias:
        raise setting.error("This join needs a name. Give it one with `as`.")
    return Join(source, alias, match)


def _check(column: str, setting: Setting) -> Check:
    given = setting.fields(optional=["not_null", "unique", "min", "max", "accepted"])
    accepted = given.texts("accepted") if "accepted" in given else None
    return Check(
        column, given.flag("not_null"), given.flag("unique"), given.text("min"), given.text("max"), accepted
    )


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


def _dimension(name: str, setting: Setting) -> Dimension:
    given = setting.fields(required=["levels"], optional=["attributes", "source", "history", *_FEED_SETTINGS])
    feed = _feed(f"dim_{name}", given) if "source" in given else None
    if feed and not feed.key:
        raise setting.error(f"Dimension {name!r} has a source, so it needs `key`: the column facts refer to.")
    for key in ("history", *_FEED_SETTINGS):
        if key in given and not feed:
            raise given[key].error(f"`{key}` needs a `source` in dimension {name!r}. Or set it on the fact.")
    entries = _named_settings(given["levels"])
    if not entries:
        raise given["levels"].error(f"Dimension {name!r} needs at least one level.")
    leaf = list(entries)[-1] if feed else None
    levels = tuple(_level(level, entry, keyed_leaf=level == leaf) for level, entry in entries.items())
    attributes = tuple(_level(*entry) for entry in _named_settings(given.get("attributes")).items())
    check_names([level.name for level in levels + attributes], "level")
    return Dimension(name, levels, attributes, feed, given.text("history"))


def _role(name: str, setting: Setting | None, dimensions: dict[str, Dimension]) -> Role:
    if setting and setting.is_mapping:
        given = setting.fields(required=["dimension", "column"])
        role = Role(name, given["dimension"].text(), given.texts("column"))
    else:
        role = Role(name, name, setting.texts() if setting and not setting.is_null else ())
    if role.dimension == TIME and len(role.columns) == 1:
        return role
    if role.dimension not in dimensions:
        raise model_error(
            role.dimension, f"There is no dimension {role.dimension!r}. {suggest(role.dimension, dimensions)}"
        )
    dimension = dimensions[role.dimension]
    if dimension.feed:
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


def _roles(setting: Setting | None, dimensions: dict[str, Dimension]) -> list[Role]:
    if setting is None:
        return []
    if setting.is_mapping:
        return [_role(name, entry, dimensions) for name, entry in setting.entries().items()]
    return [_role(name, None, dimensions) for name in setting.texts()]


def _measure(name: str, setting: Setting) -> Measure:
    if not setting.is_mapping:
        return Measure(name, setting.text())
    given = setting.fields(required=["sql"], optional=["over_time", "format"])
    return Measure(name, given["sql"].text(), given.choice("over_time", ["last"]), given.text("format"))


def _allowance(setting: Setting | None) -> Allowance:
    if setting is None:
        return Allowance()
    if re.fullmatch(r"[0-9]+", setting.text()):
        return Allowance(rows=int(setting.text()))
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) *%", setting.text()):
        return Allowance(share=Decimal(match[1]) / 100)
    raise setting.error(f"`allow_bad_rows` cannot be {setting.text()!r}. Give a count, or a share like 0.5%.")


def _fact(name: str, setting: Setting, dimensions: dict[str, Dimension]) -> Fact:
    given = setting.fields(required=["measures"], optional=[*_FACT_SETTINGS, *_FEED_SETTINGS])
    roles = _roles(given.get("dimensions"), dimensions)
    if time := given.text("time"):
        roles.insert(0, Role(TIME, TIME, (time,)))
    check_names([role.name for role in roles], "dimension")
    measures = tuple(_measure(*entry) for entry in given.entries("measures").items())
    check_names([measure.name for measure in measures], "measure")
    if not measures:
        raise given["measures"].error(f"Fact {name!r} needs at least one measure, such as `rows: count(*)`.")
    fact = Fact(
        name=name,
        feed=_feed(f"fact_{name}", given),
        measures=measures,
        roles=tuple(role for role in roles if role.dimension != TIME),
        dates=tuple(role for role in roles if role.dimension == TIME),
        basket=given.texts("basket"),
        customer=given.text("customer"),
        quantity=given.text("quantity"),
        grain=given.choice("grain", GRAINS) or "day",
        delete=given.text("delete"),
        allow_bad_rows=_allowance(given.get("allow_bad_rows")),
        allow_overlap=given.flag("allow_overlap"),
        freshness=given["freshness"].duration() if "freshness" in given else None,
    )
    _check_needs(fact, given, dimensions)
    return fact


def _check_needs(fact: Fact, given: Fields, dimensions: dict[str, Dimension]) -> None:
    """Refuse settings that mean nothing without another."""
    if fact.delete and not fact.feed.key:
        raise given["delete"].error("`delete` needs `key`, which tells what row to delete.")
    if fact.time:
        return
    if fact.freshness:
        raise given["freshness"].error("`freshness` needs `time`.")
    for measure in fact.measures:
        if measure.over_time:
            raise model_error(measure.name, f"`over_time` needs `time` in fact {fact.name!r}.")
    for role in fact.roles:
        if dimensions[role.dimension].history:
            raise model_error(role.name, f"{role.name!r} keeps history, so fact {fact.name!r} needs `time`.")


def _with_customer_level(fact: Fact, dimensions: dict[str, Dimension]) -> Fact:
    """Give a fact with `customer` a level of that name, adding its dimension to `dimensions`."""
    levels = [path[-1].name for role in fact.roles for path in dimensions[role.dimension].paths]
    if not fact.customer or "customer" in levels:
        return fact
    own_levels = (Level("customer", None),)
    taken = {name.lower() for name, dimension in dimensions.items() if dimension.levels != own_levels}
    taken |= {role.name.lower() for role in fact.roles + fact.dates}
    name = "customer"
    while name in taken:
        name += "_id"
    dimensions[name] = Dimension(name, own_levels)
    return replace(fact, roles=(*fact.roles, Role(name, name, (fact.customer,))))
