"""Move through hierarchies: which levels a query has after drilling down or rolling up."""

from cubemine.cubes.levels import Level, Levels
from cubemine.sql.errors import QueryError


def child_of(levels: Levels, level: Level) -> Level | None:
    """The next finer level. Every hierarchy of a dimension ends in the main one's leaf."""
    child = levels.grouped_by(level) or next((each for each in levels.all if each.parent == level), None)
    leaf = levels.hierarchies_of(level.role)[0][-1]
    child = child or (leaf if level != leaf else None)
    return child if child and not levels.is_too_fine(child) else None


def stepped(levels: Levels, names: tuple[str, ...], dimension: str, step: int) -> tuple[str, ...]:
    """The grouping one level finer (1) or coarser (-1), in the hierarchy that it already uses."""
    grouped = [levels.find(name) for name in names]
    hierarchies = levels.hierarchies_of(dimension)
    hierarchy = next((each for each in hierarchies if set(each) & set(grouped)), hierarchies[0])
    current = next((level for level in reversed(hierarchy) if level in grouped), None)
    if current is None:
        if step < 0:
            raise QueryError(f"Dimension {dimension!r} is already rolled up fully.")
        return (*names, hierarchy[0].field)
    if step > 0:
        child = child_of(levels, current)
        if child is None or (child in grouped and child not in hierarchy):
            raise QueryError(
                f"Dimension {dimension!r} is already at its finest level, {(child or current).field}."
            )
        return _replaced(grouped, current, [child] if child.parent == current else [current, child])
    leaf = levels.hierarchies_of(current.role)[0][-1]
    beside = [each[-1] for each in levels.hierarchies_of(current.role)[1:] if each[-1] in grouped]
    if beside and leaf in grouped:
        return _replaced(grouped, leaf, [])
    return _replaced(grouped, current, [current.parent] if current.parent else [])


def opened(levels: Levels, names: tuple[str, ...], level: Level) -> tuple[tuple[str, ...], str]:
    """The grouping that shows the children of one of a level's members, and the children's level."""
    child = child_of(levels, level)
    if child is None:
        raise QueryError(f"{level.field} is the finest level of {level.role!r}. Drill through with `facts`.")
    grouped = [levels.find(name) for name in names]
    above = [each for each in grouped if each == level or each in level.ancestors]
    if not above:
        return _replaced([*grouped, level], level, [child]), child.field
    return _replaced([each for each in grouped if each not in above[1:]], above[0], [child]), child.field


def _replaced(grouped: list[Level], old: Level, new: list[Level]) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(each.field for level in grouped for each in (new if level == old else [level]))
    )
