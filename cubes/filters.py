"""Filters as users write them, and what they select once their members are looked up."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Protocol

from cubemine.cubes import spans
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.spans import Span, Spans
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import LAST_ORDINAL, Calendar, day_of
from cubemine.warehouse.star import Star, StoredFact, key_column

_RELATIVE = re.compile(r"last(?: +(\d{1,6}))?(?: +([a-z_ ]+?)s?)?")


@dataclass(frozen=True)
class Filter:
    """Facts in any of these members of one level, or in none of them."""

    level: str
    members: tuple[str, ...]
    excluded: bool = False
    keys_first: bool = False
    """Whether text that is one member's key and another's name means the first. Otherwise it is refused."""


@dataclass(frozen=True)
class MemberFilter:
    level: Level
    codes: tuple[int, ...]

    def admits(self, code: int) -> bool:
        return code in self.codes


@dataclass(frozen=True)
class ExclusionFilter:
    level: Level
    codes: tuple[int, ...]

    def admits(self, code: int) -> bool:
        return code not in self.codes


@dataclass(frozen=True)
class DayFilter:
    level: Level
    spans: tuple[tuple[date, date], ...]
    """First and last days, inclusive."""
    undated: bool = False
    """Whether facts that lack the date are kept too."""

    @property
    def days(self) -> Spans:
        return spans.merged((first.toordinal(), last.toordinal()) for first, last in self.spans)


CodeFilter = MemberFilter | ExclusionFilter
BoundFilter = CodeFilter | DayFilter


class MemberFinder(Protocol):
    def codes(self, level: Level, written: Filter, above: list[CodeFilter]) -> tuple[int, ...]: ...


def bind_filters(
    star: Star, fact: StoredFact, filters: Iterable[Filter], finder: MemberFinder
) -> list[BoundFilter]:
    levels = Levels.of(star, fact)
    found = [(_level_of(star.calendar, levels, fact, each), each) for each in filters]
    bound: list[BoundFilter] = []
    for level, written in sorted(found, key=lambda pair: len(pair[0].path)):
        kind = ExclusionFilter if written.excluded else MemberFilter
        if level.is_period:
            bound.append(_day_filter(star.calendar, fact, level, written))
        elif level.is_time:
            codes = {code for text in written.members for code in _cycle_codes(star.calendar, level, text)}
            bound.append(kind(level, tuple(sorted(codes))))
        else:
            bound.append(kind(level, finder.codes(level, written, filters_above(bound, level))))
    levels.refuse_too_fine(each.level for each in bound)
    return bound


def filters_above(filters: Iterable[BoundFilter], level: Level) -> list[CodeFilter]:
    """Those on the level's own path."""
    return [each for each in filters if not isinstance(each, DayFilter) and each.level in level.path]


def conformed(filters: Iterable[BoundFilter], levels: Levels) -> list[BoundFilter]:
    """The same filters on another fact."""
    return [replace(each, level=levels.counterpart(each.level)) for each in filters]


def days_kept(filters: Iterable[BoundFilter], role: str) -> Spans:
    """The days of one date role that all the filters keep."""
    kept = spans.ALWAYS
    for each in filters:
        if isinstance(each, DayFilter) and each.level.role == role:
            kept = spans.intersection(kept, each.days)
    return kept


def loaded_span(fact: StoredFact, role: str = TIME) -> Span | None:
    """The first and last days that a date of the fact holds."""
    if role != TIME:
        return fact.ranges.get(key_column(role))
    if fact.first_day and fact.last_day:
        return fact.first_day.toordinal(), fact.last_day.toordinal()
    return None


def _level_of(calendar: Calendar, levels: Levels, fact: StoredFact, written: Filter) -> Level:
    """On a date itself, as in `time=2024-Q1`, the members' spelling gives the level."""
    if levels.get(written.level) or fact.roles.get(written.level) != TIME:
        return levels.find(written.level)
    spelled = {_level_spelled(calendar, member) for member in written.members} or {"day"}
    if len(spelled) > 1:
        raise QueryError(
            f"The members of {written.level} mix {' and '.join(sorted(spelled))}. Use one level."
        )
    return levels.find(f"{written.level}.{spelled.pop()}")


def _level_spelled(calendar: Calendar, member: str) -> str:
    if (relative := _RELATIVE.fullmatch(member.strip().lower())) and relative[2]:
        return relative[2].replace(" ", "_")
    label = member.strip(".").partition("..")[0]
    return next((level for level in calendar.levels if calendar.recognise(level, label) is not None), "day")


def _day_filter(calendar: Calendar, fact: StoredFact, level: Level, written: Filter) -> DayFilter:
    undated = "" in written.members
    days = spans.merged(_span(calendar, fact, level, member) for member in written.members if member)
    if written.excluded:
        days, undated = spans.complement(days), not undated
    dates = tuple((day_of(first), day_of(last)) for first, last in days)
    return DayFilter(level, dates, undated and level.may_be_missing)


def _span(calendar: Calendar, fact: StoredFact, level: Level, member: str) -> Span:
    if relative := _RELATIVE.fullmatch(member.strip().lower()):
        count, unit = int(relative[1] or 1), (relative[2] or level.name).replace(" ", "_")
        if level.name not in (unit, f"fiscal_{unit}") or not count:
            raise QueryError(
                f"{member!r} does not fit {level.field}. Write, say, {level.role}=last 3 months."
            )
        loaded = loaded_span(fact, level.role)
        newest = calendar.number(level.name, day_of(loaded[1] if loaded else 1))
        return calendar.start(level.name, newest - count + 1), calendar.span(level.name, newest)[1]
    first, dots, last = member.partition("..")
    last = last if dots else first
    start = calendar.start(level.name, calendar.parse(level.name, first)) if first else 1
    end = calendar.span(level.name, calendar.parse(level.name, last))[1] if last else LAST_ORDINAL
    if start > end:
        raise QueryError(f"The range {member!r} runs backwards. Write {last}..{first}.")
    return start, end


def _cycle_codes(calendar: Calendar, level: Level, member: str) -> list[int]:
    """A range may wrap round, as Friday..Monday and 22..02 do."""
    labels = calendar.cycle_labels(level.name)
    codes = {text: code for code, label in enumerate(labels) for text in (label.lower(), label[:3].lower())}
    if level.name != "weekday":
        offset = level.name == "month_of_year"
        codes |= {f"{code + offset:0{width}}": code for code in range(len(labels)) for width in (1, 2)}
    first, dots, last = member.lower().partition("..")
    ends = (first or labels[0].lower(), last or labels[-1].lower()) if dots else (first, first)
    if not all(end.strip() in codes for end in ends):
        raise QueryError(f"There is no {level.field} {member!r}. Choose from: {', '.join(labels)}.")
    start, end = (codes[each.strip()] for each in ends)
    return [(start + step) % len(labels) for step in range((end - start) % len(labels) + 1)]
