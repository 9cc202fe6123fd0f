"""Lay a parent-child hierarchy out as levels, one for each generation, so that it works like any other."""

from cubemine.sql import quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions.members import Members, seen_column
from cubemine.warehouse.model.dimension_settings import MOST_GENERATIONS

_SQL = steps("dimensions")


def add_generations(members: Members) -> Members:
    """Give each row of the temporary table `members` its ancestors. A short branch goes on empty."""
    engine, dimension = members.engine, members.dimension
    leaf = dimension.levels[-1]
    key = star.id_column(leaf.name)
    name = seen_column(leaf.name) if leaf.label else key
    engine.keep("lineages", _SQL["lineages"].fill(id=quote(key), name=quote(name), most=MOST_GENERATIONS))
    if stray := engine.column(_SQL["without_root"]):
        raise LoadError(
            f"In {dimension.name!r}, following {dimension.parent} from {', '.join(map(repr, stray))} "
            f"goes round in a circle, or up more than {MOST_GENERATIONS} generations. "
            "Leave the top member's parent empty."
        )
    layered = dimension.with_generations(engine.value("SELECT coalesce(max(len(ids)), 0) FROM lineages"))
    columns = "".join(
        f", coalesce(lineages.ids[{depth}], '') AS {quote(star.id_column(level.name))}"
        f", coalesce(lineages.names[{depth}], '') AS {quote(seen_column(level.name))}"
        for depth, level in enumerate(layered.levels[:-1], 1)
    )
    engine.keep("members", _SQL["with_lineages"].fill(columns=columns))
    return Members(engine, layered)
