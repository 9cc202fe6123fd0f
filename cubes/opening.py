"""Open a warehouse's cubes, as everyone or as one of the model's roles."""

from collections.abc import Sequence

from cubemine.cubes.cube import Cube
from cubemine.cubes.formulas.parsing import owner_of
from cubemine.cubes.roles.restricting import newest_star
from cubemine.warehouse.access import Warehouse


def open_cube(
    warehouse: Warehouse, name: str | None = None, role: str | None = None, measures: Sequence[str] = ()
) -> Cube:
    """Without a name, the cube is the only one, or the one that has the first of `measures`."""
    star = newest_star(warehouse, role)
    return Cube(warehouse, star.fact(name or owner_of(star, measures)).name, star, role=role)


def open_cubes(warehouse: Warehouse, role: str | None = None) -> dict[str, Cube]:
    star = newest_star(warehouse, role)
    return {name: Cube(warehouse, name, star, role=role) for name in star.facts}
