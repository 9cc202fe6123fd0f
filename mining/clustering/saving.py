"""Keep a clustering as a level of the cube, and give the members that come later their clusters."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import Filter
from cubemine.mining.clustering.points.labellers import Labeller, labeller_from
from cubemine.mining.clustering.points.partition import label
from cubemine.mining.clustering.points.similarities import SPACES
from cubemine.mining.features import FACT_ROWS, Features, open_population
from cubemine.mining.features.cube.meanings import meanings
from cubemine.mining.features.variables import VISITS
from cubemine.sql import steps
from cubemine.sql.errors import CubemineError, QueryError
from cubemine.warehouse import saved
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.publish import writer_lock
from cubemine.warehouse.saved_levels import SavedLevel, read_saved_levels

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.mining.clustering.result import Source

_SQL = steps("saved_levels")


def save_as_level(
    source: Source, labeller: Labeller, descriptions: list[str], name: str, result: pa.Table
) -> None:
    cube, space, digits = source.cube, labeller.space, len(str(len(descriptions)))
    if name in (FACT_ROWS, *VISITS):
        raise QueryError(f"A level called {name!r} would hide what miners mean by that. Choose another name.")
    recipe: dict[str, object] = {
        "filters": [asdict(each) for each in cube.filters],
        "features": space.features.to_json(),
        "similarity": space.name,
        "scale": space.scale,
        "labeller": labeller.to_dict(),
    }
    # Members sort by name.
    groups = [f"{number:0{digits}}: {words}" for number, words in enumerate(descriptions, 1)]
    with writer_lock(cube.warehouse.path):
        if source.origin and source.origin.is_outdated_in(cube.warehouse):
            raise QueryError("The warehouse has changed since these clusters were made. Cluster again.")
        with cube.open() as bound:
            _refuse_circle(bound, space.features, name)
            recipe["meanings"] = meanings(bound, space.features.variables)
            level = SavedLevel(name, cube.fact, *_grouped(bound, source.member), groups, recipe)
        saved.save_level(cube.warehouse, level, _labelled(cube.warehouse, level), result)


def _refuse_circle(bound: BoundCube, features: Features, name: str) -> None:
    used = [each.level.name for each in bound.filters]
    used += [each.source if each.is_category else each.level for each in features.variables]
    if name.lower() in map(str.lower, used):
        raise QueryError(f"These clusters were made with the level {name!r}. Save them under another name.")


def _grouped(bound: BoundCube, member: str) -> tuple[str, str, list[str]]:
    """The role, the dimension and the levels whose ids tell members apart."""
    if member == FACT_ROWS and not bound.levels.get(member):
        return "", "", []
    level = bound.levels.find(member)
    if level.role in bound.fact.via or level.may_be_missing or (level.is_time and level.name == "hour"):
        raise QueryError(f"Clusters of {level.field} cannot become a level. Write them to a file (--output).")
    stored = bound.star.dimensions.get(level.dimension)
    is_keyed = stored and stored.is_keyed_leaf(level.name)
    return level.role, level.dimension, [each.name for each in ([level] if is_keyed else level.path)]


def _labelled(warehouse: Warehouse, level: SavedLevel) -> pa.Table:
    """Each member's ids and cluster, by its values now."""
    recipe = level.recipe
    features = Features.from_json(recipe["features"])
    space = SPACES[recipe["similarity"]](features, recipe["scale"])
    filters = tuple(Filter(**each | {"members": tuple(each["members"])}) for each in recipe["filters"])
    member = f"{level.role}.{level.keys[-1]}" if level.role else FACT_ROWS
    with warehouse.snapshot() as snapshot:
        bound = BoundCube(snapshot, level.fact, filters)
        now = meanings(bound, features.variables)
        if changed := [name for name, then in recipe["meanings"].items() if now.get(name) != then]:
            raise QueryError(f"The definition of {', '.join(changed)} has changed since it was saved.")
        with open_population(bound, member, features.variables) as population:
            label(population, labeller_from(space, recipe["labeller"]))
            if population.level is None:
                members, ids = population.rows, level.id_columns
            else:
                path = [each.name for each in population.level.path]
                members, ids = (
                    f"({bound.members(population.level)})",
                    [f"id_{path.index(each)}" for each in level.keys],
                )
            columns = ", ".join(f"members.{column} AS id_{at}" for at, column in enumerate(ids))
            return bound.engine.arrow(_SQL["labelled_ids"].fill(ids=columns, members=members))


def assign_new_members(warehouse: Warehouse) -> list[str]:
    """Bring up to date the saved levels that a load or an undo has passed, and say how it went."""
    notes = []
    with writer_lock(warehouse.path):
        with warehouse.snapshot() as snapshot:
            levels = read_saved_levels(snapshot.engine, only_stale=True)
        for level in levels:
            try:
                saved.assign_newcomers(warehouse, level, _labelled(warehouse, level))
                notes.append(f"The saved level {level.name!r} is up to date.")
            except CubemineError as error:
                notes.append(
                    f"New members have no {level.name} yet, because assigning them failed: {error} "
                    f"To renew the level, cluster again with --save {level.name}."
                )
    return notes
