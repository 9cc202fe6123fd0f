"""The levels that a fact can be grouped and filtered by, and the names they go by."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import CYCLES, GRAINS, unit_of
from cubemine.warehouse.star import Star, StoredFact, by_key

_CYCLE_GRAINS = {"weekday": "day", "hour": "day", "month_of_year": "month"}


@dataclass(frozen=True)
class Level:
    role: str
    dimension: str
    name: str
    field: str
    """Its name in queries and results: `city`, or `market.city` where the name recurs."""
    parent: Level | None = None
    is_attribute: bool = False

    def __hash__(self) -> int:
        return hash(self.field)

    @property
    def is_time(self) -> bool:
        return self.dimension == TIME

    @property
    def is_period(self) -> bool:
        """A weekday or an hour belongs to time, but is no period."""
        return self.is_time and self.name not in CYCLES

    @property
    def may_be_missing(self) -> bool:
        """Whether a fact can lack its code: a second date, such as the ship date, may be empty."""
        return self.is_time and self.role != TIME

    @cached_property
    def ancestors(self) -> tuple[Level, ...]:
        return (*self.parent.ancestors, self.parent) if self.parent else ()

    @property
    def path(self) -> tuple[Level, ...]:
        """The levels that it takes to name a member. A period's label needs no ancestors."""
        return (self,) if self.is_time else (*self.ancestors, self)


def with_paths(levels: Iterable[Level]) -> list[Level]:
    """The levels that name the rows of a result."""
    return list(dict.fromkeys(each for level in levels for each in level.path))


def finest(levels: Iterable[Level]) -> list[Level]:
    """Leave out the levels that another settles."""
    distinct = list(dict.fromkeys(levels))
    settled = {ancestor for level in distinct for ancestor in level.ancestors}
    return [level for level in distinct if level not in settled]


class Levels:
    def __init__(self, star: Star, fact: StoredFact) -> None:
        self._fact = fact
        self._dimensions = star.dimensions
        chains = [(role, *chain) for role in fact.roles for chain in _chains(star, fact, role)]
        # A model's own `weekday` or `hour` goes before the calendar's. Its own `year` makes that ambiguous.
        names = [(role, name.casefold()) for role, _, chain in chains for name in chain]
        uses = Counter(name for role, name in names if role != TIME or name not in CYCLES)
        uses.update(name for role, name in names if fact.roles[role] == TIME != role and name in CYCLES)
        own = {name for role, name in names if fact.roles[role] != TIME}
        self.hierarchies: list[tuple[Level, ...]] = []
        self._titles: list[str | None] = []
        for role, title, chain in chains:
            levels: list[Level] = []
            for name in chain:
                is_short = name not in own if role == TIME else uses[name.casefold()] == 1
                field = name if is_short else f"{role}.{name}"
                parent = levels[-1] if levels else None
                levels.append(Level(role, fact.roles[role], name, field, parent, title is None))
            self.hierarchies.append(tuple(levels))
            self._titles.append(title)
        self.all = [level for hierarchy in self.hierarchies for level in hierarchy]
        self._named = {f"{level.role}.{level.name}": level for level in self.all}
        self._named |= {level.field: level for level in self.all}
        spellings = Counter(name.casefold() for name in self._named)
        self._folded = {
            name.casefold(): each for name, each in self._named.items() if spellings[name.casefold()] == 1
        }

    @classmethod
    def of(cls, star: Star, fact: StoredFact) -> Levels:
        key = (cls, fact.name)
        levels: Levels = star.memo.get(key) or star.memo.setdefault(key, cls(star, fact))
        return levels

    def get(self, name: str) -> Level | None:
        """`market__city` is `market.city`, as a keyword. Case matters only where it tells two apart."""
        name = name.replace("__", ".")
        return self._named.get(name) or self._folded.get(name.casefold())

    def find(self, name: str) -> Level:
        if level := self.get(name):
            return level
        if found := [level.field for level in self.all if level.name.casefold() == name.casefold()]:
            raise QueryError(f"Level {name!r} is ambiguous. Write {' or '.join(found)}.")
        raise QueryError(f"Cube {self._fact.name!r} has no level {name!r}. {self._hint(name)}")

    def _hint(self, name: str) -> str:
        if known := [level.field for level in self.all if level.role == name]:
            return f"It is a dimension, with the levels {', '.join(known)}."
        if name in self._fact.measures:
            return "It is a measure. To keep rows by its value, use `having`."
        if all(self.get(each.strip()) for each in name.split(",")):
            return "Give each level on its own."
        own_first = sorted(self.all, key=lambda level: level.is_time)
        return suggest(name, [level.field for level in own_first], most=40)

    def title_of(self, hierarchy: tuple[Level, ...]) -> str | None:
        """What `drill_down` calls it: the role's name for its main hierarchy. An attribute has no title."""
        return self._titles[self.hierarchies.index(hierarchy)]

    def hierarchies_of(self, name: str) -> list[tuple[Level, ...]]:
        """A dimension's hierarchies, the main one first; or one hierarchy, by its own name."""
        titled = [(title, each) for title, each in zip(self._titles, self.hierarchies, strict=True) if title]
        found = [each for _, each in titled if each[0].role == name]
        found = found or [each for title, each in titled if name == f"{each[0].role}.{title}"]
        found = found or [each for title, each in titled if name == title][:1]
        if not found:
            known = [title for title, _ in titled]
            raise QueryError(f"Cube {self._fact.name!r} has no dimension {name!r}. {suggest(name, known)}")
        return found

    def counterpart(self, level: Level) -> Level:
        """This fact's use of a level of another fact, for drilling across."""
        same = [each for each in self.all if (each.dimension, each.name) == (level.dimension, level.name)]
        in_role = [each for each in same if each.role == level.role]
        if in_role or (len(same) == 1 and not level.is_time):
            return (in_role or same)[0]
        problem = (
            f"uses {level.dimension!r} in several roles" if same[1:] else f"has no level {level.field!r}"
        )
        raise QueryError(
            f"Cube {self._fact.name!r} {problem}, so its measures cannot be grouped or filtered by "
            f"{level.field}. Use levels that the cubes share, or ask in two queries."
        )

    def by_key(self, level: Level) -> Level:
        """The level with one code for each key, where history gives a member a code for each of its paths."""
        stored = self._dimensions.get(level.dimension)
        if not (stored and stored.has_history and stored.is_keyed_leaf(level.name)):
            return level
        return Level(level.role, level.dimension, by_key(level.name), by_key(level.field))

    def grouped_by(self, level: Level) -> Level | None:
        """For a saved level, the level whose members it groups."""
        role = self._fact.via.get(level.role)
        return self._named.get(f"{role}.{self._dimensions[level.dimension].groups}") if role else None

    def is_too_fine(self, level: Level) -> bool:
        """Whether the fact's dates cannot tell the level's members apart."""
        return level.role == TIME and self.is_finer_than_grain(_CYCLE_GRAINS.get(level.name, level.name))

    def is_finer_than_grain(self, period: str) -> bool:
        return GRAINS.index(unit_of(period)) < GRAINS.index(self._fact.grain)

    def refuse_too_fine(self, levels: Iterable[Level]) -> None:
        for level in filter(self.is_too_fine, levels):
            raise QueryError(
                f"Cube {self._fact.name!r} is kept by {self._fact.grain}, so it cannot be grouped or "
                f"filtered by {level.field}. Use {self._fact.grain} or a coarser level."
            )


def _chains(star: Star, fact: StoredFact, role: str) -> Iterator[tuple[str | None, tuple[str, ...]]]:
    """Each hierarchy with its title, then each attribute alone."""
    if fact.roles[role] == TIME:
        yield from zip((role, "week", "fiscal"), star.calendar.hierarchies, strict=True)
        yield from ((None, (cycle,)) for cycle in CYCLES)
        return
    titles = itertools.chain([role], star.dimensions[fact.roles[role]].hierarchies, itertools.repeat(None))
    yield from zip(titles, star.chains_of(fact, role), strict=False)
