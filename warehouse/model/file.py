"""Read `cubemine.yaml` into a Model, refusing what can be seen to be wrong without the data."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cubemine.sql.errors import ModelError
from cubemine.warehouse.model import (
    TIME,
    Allowance,
    Dimension,
    Fact,
    Level,
    Measure,
    Model,
    Role,
    model_error,
)
from cubemine.warehouse.model.dimension_settings import parse_dimension, parse_roles
from cubemine.warehouse.model.feed_settings import FEED_SETTINGS, parse_feed
from cubemine.warehouse.model.number_formats import EXAMPLES, NumberFormat
from cubemine.warehouse.model.permit_settings import parse_permit
from cubemine.warehouse.model.settings import Fields, Setting, check_names, parse_settings
from cubemine.warehouse.periods import GRAINS, WEEK_PATTERNS, WEEKDAYS, Calendar

MODEL_FILE = "cubemine.yaml"

_FACT_SETTINGS = (
    *("source", "time", "dimensions", "basket", "customer", "quantity", "grain"),
    *("delete", "allow_bad_rows", "allow_overlap", "freshness", "aggregates"),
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
        required=["facts"],
        optional=["warehouse", "calendar", "dimensions", "publish", "mining", "aggregates", "roles"],
    )
    dimensions = {name: parse_dimension(name, entry) for name, entry in top.entries("dimensions").items()}
    check_names(dimensions, "dimension", reserved=[TIME])
    facts = {name: _fact(name, entry, dimensions) for name, entry in top.entries("facts").items()}
    check_names(facts, "fact")
    if not facts:
        raise top["facts"].error("`facts` needs at least one fact.")
    facts = {name: _with_customer_level(fact, dimensions) for name, fact in facts.items()}
    if "aggregates" in top and not top["aggregates"].flag():
        facts = {name: replace(fact, aggregates=None) for name, fact in facts.items()}
    jobs: dict[str, str] = {name: command.text() for name, command in top.entries("mining").items()}
    check_names(jobs, "result")
    permits = {name: parse_permit(name, entry) for name, entry in top.entries("roles").items()}
    check_names(permits, "role")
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
        permits=permits,
    )


def _calendar(setting: Setting) -> Calendar:
    given = setting.fields(
        optional=["week_start", "fiscal_year_start", "time_zone", "fiscal_weeks", "fiscal_year_end"]
    )
    if "fiscal_year_end" in given and "fiscal_weeks" not in given:
        raise given["fiscal_year_end"].error("`fiscal_year_end` needs `fiscal_weeks`, such as 4-4-5.")
    if zone := given.text("time_zone"):
        try:
            ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise model_error(zone, f"{zone!r} is no time zone. Name one like America/New_York.") from None
    return Calendar(
        week_start=WEEKDAYS.index(given.choice("week_start", WEEKDAYS) or "monday"),
        fiscal_year_start=int(given.choice("fiscal_year_start", [str(n) for n in range(1, 13)]) or 1),
        time_zone=zone,
        fiscal_weeks=given.choice("fiscal_weeks", WEEK_PATTERNS),
        fiscal_year_end=given.choice("fiscal_year_end", ["nearest", "last"]) or "nearest",
    )


def _measure(name: str, setting: Setting) -> Measure:
    if not setting.is_mapping:
        return Measure(name, setting.text())
    given = setting.fields(required=["sql"], optional=["over_time", "format"])
    if (pattern := given.text("format")) and not NumberFormat.parse(pattern):
        raise model_error(pattern, f"{pattern!r} is not a format. Write one such as {EXAMPLES}.")
    return Measure(name, given["sql"].text(), given.choice("over_time", ["last"]), pattern)


def _aggregates(setting: Setting | None) -> tuple[tuple[str, ...], ...] | None:
    if setting is None or not setting.is_list:
        return () if setting is None or setting.flag() else None
    if not all(item.is_list for item in setting.items()):
        raise setting.error("`aggregates` needs a list of levels for each table, as in [[month, category]].")
    return tuple(item.texts() for item in setting.items())


def _allowance(setting: Setting | None) -> Allowance:
    if setting is None:
        return Allowance()
    if re.fullmatch(r"[0-9]+", setting.text()):
        return Allowance(rows=int(setting.text()))
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) *%", setting.text()):
        return Allowance(share=Decimal(match[1]) / 100)
    raise setting.error(f"`allow_bad_rows` cannot be {setting.text()!r}. Give a count, or a share like 0.5%.")


def _fact(name: str, setting: Setting, dimensions: dict[str, Dimension]) -> Fact:
    given = setting.fields(required=["measures"], optional=[*_FACT_SETTINGS, *FEED_SETTINGS])
    roles = parse_roles(given.get("dimensions"), dimensions)
    if time := given.text("time"):
        roles.insert(0, Role(TIME, TIME, (time,)))
    check_names([role.name for role in roles], "dimension")
    measures = tuple(_measure(*entry) for entry in given.entries("measures").items())
    check_names([measure.name for measure in measures], "measure")
    if not measures:
        raise given["measures"].error(f"Fact {name!r} needs at least one measure, such as `rows: count(*)`.")
    fact = Fact(
        name=name,
        feed=parse_feed(f"fact_{name}", given),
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
        aggregates=_aggregates(given.get("aggregates")),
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
