"""Filters as users write them, and what they select once their members are looked up."""

from dataclasses import dataclass
from datetime import date

from cubemine.cubes.levels import Level, Levels
from cubemine.sql import listed, quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.access import Snapshot

_MEMBERS_LISTED = 10


@dataclass(frozen=True)
class Filter:
    """Facts in any of these members of one level."""

    level: str
    members: tuple[str, ...]


@dataclass(frozen=True)
class MemberFilter:
    level: Level
    codes: tuple[int, ...]


@dataclass(frozen=True)
class DayFilter:
    level: Level
    spans: tuple[tuple[date, date], ...]
    """First and last days, inclusive."""


BoundFilter = MemberFilter | DayFilter


def bind_filters(snapshot: Snapshot, levels: Levels, filters: tuple[Filter, ...]) -> list[BoundFilter]:
    found = sorted(
        ((levels.find(each.level), each.members) for each in filters), key=lambda pair: len(pair[0].path)
    )
    bound: list[BoundFilter] = []
    for level, members in found:
        if level.is_time:
            bound.append(DayFilter(level, tuple(_span(snapshot, level, member) for member in members)))
        else:
            above = [each for each in bound if isinstance(each, MemberFilter) and each.level in level.path]
            bound.append(MemberFilter(level, _codes(snapshot, level, members, above)))
    return bound


def _span(snapshot: Snapshot, level: Level, member: str) -> tuple[date, date]:
    calendar, name = snapshot.star.calendar, level.name
    first, dots, last = member.partition("..")
    if not dots:
        last = first
    return (
        calendar.first_day(name, calendar.parse(name, first)) if first or not dots else date.min,
        calendar.last_day(name, calendar.parse(name, last)) if last else date.max,
    )


def _codes(
    snapshot: Snapshot, level: Level, members: tuple[str, ...], above: list[MemberFilter]
) -> tuple[int, ...]:
    table, name, key = (
        quote(star.dimension_table(level.dimension)),
        quote(level.name),
        quote(star.id_column(level.name)),
    )
    within = " AND ".join(
        f"{quote(star.code_column(each.level.name))} IN {listed(each.codes)}" for each in above
    )
    rows = snapshot.engine.rows(
        f"SELECT DISTINCT {quote(star.code_column(level.name))}, {key}, {within or 'true'}, "
        f"{', '.join(quote(each.name) for each in level.path)} FROM {table} "
        f"WHERE {name} IN {listed(members)} OR {key} IN {listed(members)} ORDER BY ALL"
    )
    stored = snapshot.star.dimensions[level.dimension]
    by_key_alone = stored.keyed_leaf and level.name == stored.levels[-1]
    codes = []
    for member in members:
        matches = [row for row in rows if row[1] == member] or [row for row in rows if row[-1] == member]
        if not matches and member:
            known = snapshot.engine.column(f"SELECT DISTINCT {name} FROM {table} ORDER BY 1")
            raise QueryError(f"There is no {level.field} {member!r}. {suggest(member, known)}")
        matches = [row for row in matches if row[2]]
        if member and len({row[1] if by_key_alone else row[0] for row in matches}) > 1:
            paths = "; ".join(f"{' > '.join(row[3:])} ({row[1]})" for row in matches[:_MEMBERS_LISTED])
            raise QueryError(
                f"{len(matches)} members of {level.field} are called {member!r}: {paths}. "
                "Also filter on a level above it, or give its key."
            )
        codes += [row[0] for row in matches]
    return tuple(codes)
