"""Arrange groupings into a hierarchy, by their names and by which of them determine which."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cubemine.warehouse.propose.dimensions.groupings import Grouping, Ranks
from cubemine.warehouse.propose.tables.view import View

_NESTED_ENOUGH = 0.9
"""For columns whose names say that they nest: cities share names, and products move."""
_MOST_ATTRIBUTES = 8
FEW_MEMBERS = 200


@dataclass
class Hierarchy:
    name: str
    levels: list[Grouping]
    attributes: list[Grouping] = field(default_factory=list)


def nested(view: View, levels: list[Grouping], groupings: Sequence[Grouping], ranks: Ranks) -> list[Grouping]:
    """`levels`, with those groupings added that their names and the data place in the hierarchy."""
    leaves = len(levels)
    ranked = [(ranks[word], grouping) for grouping in groupings if (word := grouping.word_in(ranks))]
    fixed: dict[float, Grouping] = {}
    for rank, grouping in ranked:
        if rank == int(rank):
            fixed.setdefault(rank, grouping)
    levels = [fixed[rank] for rank in sorted(fixed)] + levels
    rank_of = {grouping: rank for rank, grouping in ranked}
    for rank, grouping in ranked:
        if rank == int(rank) or rank in [rank_of.get(level) for level in levels]:
            continue
        usual = sum(rank_of.get(level, 99) < rank for level in levels)
        places = sorted(range(len(levels) + 1 - leaves), key=lambda place: abs(place - usual))
        fits = {place: _fit(view, levels, place, grouping) for place in places}
        best = max(places, key=lambda place: round(fits[place], 2))
        if fits[best] >= _NESTED_ENOUGH:
            levels.insert(best, grouping)
    return levels


def _fit(view: View, levels: Sequence[Grouping], place: int, grouping: Grouping) -> float:
    """How well a grouping nests between its neighbours, if it is put at this place."""
    pairs = [(grouping, levels[place - 1])] if place else []
    pairs += [(levels[place], grouping)] if place < len(levels) else []
    strengths = []
    for child, parent in pairs:
        found = view.dependence(child.key, parent.key)
        # Where nearly all rows share one parent, any child seems to determine it.
        lucky = found.by_chance < 1 and found.strength < 1 and not found.is_evident(0.5)
        strengths.append(0 if lucky else found.strength)
    return min(strengths, default=1)


def extended(
    view: View, levels: list[Grouping], groupings: Sequence[Grouping], *, is_list: bool
) -> list[Grouping]:
    """`levels`, with the groupings added that the data alone shows to nest, finest first.

    In a list with one row per leaf, every column is determined by the leaf.
    """

    def determines(child: Grouping, parent: Grouping) -> bool:
        if parent.key.distinct >= child.key.distinct:
            return False
        return (is_list and child is levels[-1]) or view.dependence(child.key, parent.key).is_evident()

    levels = list(levels)
    for grouping in sorted(groupings, key=lambda each: -each.key.distinct):
        key = grouping.key
        if grouping in levels or key.kind != "text" or key.distinct < 2 or key.filled < 0.95 * key.table.rows:
            continue
        if set(map(str.lower, key.common)) <= {"true", "false", "yes", "no", "y", "n", "0", "1"}:
            continue
        for place, child in enumerate(levels):
            if determines(child, grouping) and (not place or determines(grouping, levels[place - 1])):
                levels.insert(place, grouping)
                break
    return levels


def attributes_among(groupings: Sequence[Grouping], levels: Sequence[Grouping]) -> list[Grouping]:
    few = [
        grouping
        for grouping in groupings
        if grouping not in levels
        and 1 < grouping.key.distinct <= FEW_MEMBERS
        and (grouping.label or not grouping.key.is_id)
        and not (
            grouping.key.distinct == grouping.key.table.rows > 10
            and grouping.key.table is levels[-1].key.table
        )
    ]
    return few[:_MOST_ATTRIBUTES]
