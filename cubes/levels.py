"""The levels that a fact can be grouped and filtered by, and the names they go by."""

from collections import Counter
from dataclasses import dataclass

from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import HIERARCHIES
from cubemine.warehouse.star import Star, StoredFact


@dataclass(frozen=True)
class Level:
    role: str
    dimension: str
    name: str
    field: str
    """Its name in queries and results: `city`, or `market.city` where the name recurs."""
    parent: "Level | None" = None
    is_attribute: bool = False

    @property
    def is_time(self) -> bool:
        return self.dimension == TIME

    @property
    def path(self) -> tuple["Level", ...]:
        """The levels that it takes to name a member. A period's label needs no ancestors."""
        return (*self.parent.path, self) if self.parent and not self.is_time else (self,)


class Levels:
    def __init__(self, star: Star, fact: StoredFact) -> None:
        self._fact = fact
        chains = [
            (role, dimension, chain, is_attribute)
            for role, dimension in fact.roles.items()
            for chain, is_attribute in _chains(star, dimension)
        ]
        uses = Counter(name for _, _, chain, _ in chains for name in chain)
        self.hierarchies: list[tuple[Level, ...]] = []
        for role, dimension, chain, is_attribute in chains:
            levels: list[Level] = []
            for name in chain:
                field = name if uses[name] == 1 or role == TIME else f"{role}.{name}"
                levels.append(
                    Level(role, dimension, name, field, levels[-1] if levels else None, is_attribute)
                )
            self.hierarchies.append(tuple(levels))
        self.all = [level for hierarchy in self.hierarchies for level in hierarchy]

    def find(self, name: str) -> Level:
        found = [level for level in self.all if name in (level.field, f"{level.role}.{level.name}")]
        found = found or [level for level in self.all if level.name == name]
        if len(found) > 1:
            raise QueryError(
                f"Level {name!r} is ambiguous. Write {' or '.join(each.field for each in found)}."
            )
        if not found:
            known = [level.field for level in self.all]
            raise QueryError(f"Cube {self._fact.name!r} has no level {name!r}. {suggest(name, known)}")
        return found[0]

    def hierarchies_of(self, role: str) -> list[tuple[Level, ...]]:
        """A dimension's hierarchies, the main one first."""
        found = [each for each in self.hierarchies if each[0].role == role and not each[0].is_attribute]
        if not found:
            raise QueryError(
                f"Cube {self._fact.name!r} has no dimension {role!r}. {suggest(role, self._fact.roles)}"
            )
        return found


def _chains(star: Star, dimension: str) -> list[tuple[tuple[str, ...], bool]]:
    if dimension == TIME:
        return [(hierarchy, False) for hierarchy in HIERARCHIES]
    stored = star.dimensions[dimension]
    return [(stored.levels, False), *(((attribute,), True) for attribute in stored.attributes)]
