"""The model's settings that facts and dimensions share: joins and cleaning."""

import re
from dataclasses import replace
from pathlib import PurePath

from cubemine.warehouse.model import Check, Feed, Join
from cubemine.warehouse.model.settings import Fields, Setting, check_names
from cubemine.warehouse.model.source_settings import parse_source

FEED_SETTINGS = ("join", "key", "columns", "mappings", "filter", "checks", "on_change", "ignore")


def parse_feed(name: str, given: Fields) -> Feed:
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
    table = source.table or (source.catalog or "").rpartition(".")[2]
    named_for = table or source.sheet or (PurePath(source.paths[0]).stem if source.paths else "")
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
