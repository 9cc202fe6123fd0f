"""Let an answer remember its origin, so that it is saved where it came from, and as stale if it is."""

from collections.abc import Callable
from functools import wraps

from cubemine.cubes.cube import Cube
from cubemine.cubes.results import Result
from cubemine.warehouse.origin import Origin


def noting_origin(miner: Callable[..., object]) -> Callable[..., object]:
    @wraps(miner)
    def mine(*arguments: object, **options: object) -> object:
        cube = next((each for each in (*arguments, *options.values()) if isinstance(each, Cube)), None)
        # Taken first, so that a load during the work leaves the answer stale.
        origin = None if cube is None else Origin.now(cube.warehouse, cube.role)
        answer = miner(*arguments, **options)
        return answer.coming_from(origin) if isinstance(answer, Result) else answer

    # Pickle finds a function by its module and name.
    mine.__module__ = "cubemine.mining"
    return mine
