"""Write a draft as the model file that a person would have written."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import yaml

from cubemine.warehouse.model import Source
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import Grouping
from cubemine.warehouse.propose.drafting import DimensionDraft, Draft, FactDraft
from cubemine.warehouse.propose.tables.view import View, unused_name
from cubemine.warehouse.sources.parts import folded

Value = str | None | Sequence["Value"] | Mapping[str, "Value"]

_SETTINGS = ("url", "table", "sheet", "encoding", "delimiter", "date_format", "decimal")
_REMARK_COLUMN = 44
_OPENING = """\
# Proposed by `cubemine init`. Check the guesses, change what you like, and run `cubemine load`.
# Paths are relative to this file."""


def model_text(draft: Draft, warehouse: str) -> str:
    lines = [_OPENING, _entry(0, "warehouse", warehouse)]
    if draft.dimensions:
        lines += ["", _remarked("dimensions:", "levels go from coarse to fine, as `name: column`")]
        lines += [line for dimension in draft.dimensions for line in _dimension(dimension)]
    lines += ["", "facts:"]
    lines += [line for fact in draft.facts for line in _fact(fact)]
    return "\n".join(lines) + "\n"


@cache
def _scalar(text: str, *, in_flow: bool) -> str:
    """Text as plain as YAML lets it be."""
    try:
        written = f"{{{text}: [{text}]}}" if in_flow else f"key: {text}"
        is_plain = yaml.safe_load(written) == ({text: [text]} if in_flow else {"key": text})
    except (yaml.YAMLError, ValueError, TypeError):
        is_plain = False
    if is_plain and text.isprintable():
        return text
    if not text.isprintable():
        return json.dumps(text, ensure_ascii=max(text) <= "\uffff")
    return "'" + text.replace("'", "''") + "'"


def _flow(value: Value, *, in_flow: bool = True) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return _scalar(value, in_flow=in_flow)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    return "[" + ", ".join(map(_flow, value)) + "]"


def _remarked(line: str, remark: str) -> str:
    return f"{line:<{_REMARK_COLUMN}}  # {' '.join(remark.split())}" if remark else line


def _entry(depth: int, key: str, value: Value, remark: str = "") -> str:
    return _remarked(f"{'  ' * depth}{_flow(key)}: {_flow(value, in_flow=False)}", remark)


def _block(key: str, entries: Mapping[str, Value]) -> Iterator[str]:
    if entries:
        yield f"    {key}:"
        yield from (_entry(3, name, value) for name, value in entries.items())


def _one_or_all(texts: Sequence[str]) -> Value:
    return texts[0] if len(texts) == 1 else texts


def _source(source: Source) -> Value:
    settings = {name: value for name in _SETTINGS if (value := getattr(source, name))}
    paths = _one_or_all(source.paths)
    return settings if source.url else {"path": paths, **settings} if settings else paths


def _feed(view: View) -> Iterator[str]:
    yield _entry(2, "source", _source(view.table.source))
    if view.joins:
        yield "    join:"
    for link in view.joins:
        yield f"      - source: {_flow(_source(link.target.source), in_flow=False)}"
        yield _entry(4, "as", view.aliases[link.target])
        yield _entry(4, "match", {view.column(link.ours): link.key.name})


def _computed_name(view: View, wanted: str) -> str:
    taken = {folded(each.name) for each in view.fields}
    return next(
        name for count in range(len(taken) + 1) if folded(name := "our_" * count + wanted) not in taken
    )


def _dimension(draft: DimensionDraft) -> Iterator[str]:
    view = draft.view

    def level(grouping: Grouping) -> Value:
        if grouping.key is draft.key:
            return (
                _computed_name(view, "full_name")
                if draft.full_name
                else view.column(grouping.label or grouping.key)
            )
        if grouping.label:
            return {"key": view.column(grouping.key), "name": view.column(grouping.label)}
        return view.column(grouping.key)

    yield f"  {_flow(draft.name)}:"
    if draft.key:
        yield from _feed(view)
        yield _entry(2, "key", view.column(draft.key))
    if draft.full_name:
        joined = f"concat_ws(' ', {', '.join(map(view.sql, draft.full_name))})"
        yield from _block("columns", {_computed_name(view, "full_name"): joined})
    levels = {draft.names[grouping]: level(grouping) for grouping in draft.hierarchy.levels}
    yield from _block("levels", levels) if len(levels) > 1 else [_entry(2, "levels", levels)]
    yield from _block(
        "attributes", {draft.names[grouping]: level(grouping) for grouping in draft.hierarchy.attributes}
    )


def _roles(fact: FactDraft) -> Value:
    if not any(column for _, column in fact.roles):
        return [draft.name for draft, _ in fact.roles]
    roles: dict[str, Value] = {}
    for draft, column in fact.roles:
        name = fact.view.column(column) if column else None
        if draft.name in roles and column:
            taken = {each.name for each, _ in fact.roles} | set(roles)
            role = unused_name(["_".join(column.subject), vocabulary.snake(column.name)], taken)
            roles[role] = {"dimension": draft.name, "column": name}
        else:
            roles[draft.name] = name
    return roles


def _fact(fact: FactDraft) -> Iterator[str]:
    view, time, measures = fact.view, fact.time, fact.measures
    yield f"  {_flow(view.name)}:"
    yield from _feed(view)
    marked = {
        view.column(each): dict.fromkeys(each.missing_marks) for each in fact.columns if each.missing_marks
    }
    yield from _block("mappings", marked)
    if time and time.sql:
        yield from _block("columns", {_computed_name(view, "period"): time.sql})
    if time:
        yield _entry(2, "time", _computed_name(view, "period") if time.sql else view.column(time.fields[0]))
    if time and time.grain != "day":
        yield _entry(2, "grain", time.grain, "finer queries are refused")
    if fact.roles:
        yield _entry(2, "dimensions", _roles(fact))
    if fact.basket:
        remark = "no order number, so one customer's visit" if len(fact.basket) > 1 else ""
        yield _entry(2, "basket", _one_or_all([view.column(each) for each in fact.basket]), remark)
    if fact.customer:
        yield _entry(2, "customer", view.column(fact.customer))
    if fact.basket and measures.quantity:
        yield _entry(2, "quantity", view.column(measures.quantity), "returns leave their baskets")
    yield "    measures:"
    for each in measures.found:
        value: Value = {"sql": each.sql, **each.settings} if each.settings else each.sql
        yield _entry(3, each.name, value, each.remark)
