"""One side of an outline: a tree of members, of which only the open branches are listed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cubemine.cubes.drilling import child_of
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.pivots.cells import Key

Path = tuple[str, ...]
"""A heading by its members' keys, and its periods' labels. It outlasts loads, as codes may not."""


@dataclass(frozen=True)
class Axis:
    levels: Sequence[str] = ()
    opened: frozenset[Path] = frozenset()
    page: int = 50
    """How many members to list under each heading."""
    longer: Mapping[Path, int] = field(default_factory=dict)
    """Headings under which to list more than that. The empty path is the top of the axis."""

    def chain(self, known: Levels) -> list[Level]:
        """The level at each depth: those asked for, and then on down the last one's hierarchy."""
        chain: list[Level] = []
        for level in map(known.find, self.levels):
            if not _is_settled(level, chain):
                chain.append(level)
        while chain and (child := child_of(known, chain[-1])) and not _is_settled(child, chain):
            chain.append(child)
        return chain


def _is_settled(level: Level, above: list[Level]) -> bool:
    return any(level == each or level in each.ancestors for each in above)


@dataclass
class Heading:
    levels: Sequence[Level] = ()
    """The levels that name it, ancestors included. The grand total has none."""
    key: Key = ()
    codes: Mapping[Level, int | None] = field(default_factory=dict)
    """Its own code, after those of the headings that it lies under."""
    can_open: bool = False
    children: list[Heading] = field(default_factory=list)
    has_more: bool = False
    """Whether it has children beyond those listed."""

    @property
    def depth(self) -> int:
        return len(self.codes)

    @property
    def path(self) -> Path:
        members = zip(self.levels, self.key, strict=True)
        return tuple(name if level.is_time or key is None else str(key) for level, (name, key) in members)

    @property
    def is_other(self) -> bool:
        """A missing date has no id either, but neither has it a name."""
        return bool(self.key and self.key[-1][1] is None and self.key[-1][0])

    def top_down(self) -> Iterator[Heading]:
        yield self
        for child in self.children:
            yield from child.top_down()

    def bottom_up(self) -> Iterator[Heading]:
        for child in self.children:
            yield from child.bottom_up()
        yield self

    def generations(self) -> Iterator[list[Heading]]:
        """Itself, then its children, then theirs."""
        headings = [self]
        while headings:
            yield headings
            headings = [child for each in headings for child in each.children]
