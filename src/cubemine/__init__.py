"""From sales exports to a star schema, a cube, and what is likely next."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubemine.cubes.cube import Cube as Cube
    from cubemine.cubes.results import Result
    from cubemine.loading import load as load
    from cubemine.loading import undo as undo
    from cubemine.sql.errors import CubemineError as CubemineError
    from cubemine.sql.errors import LoadError as LoadError
    from cubemine.sql.errors import ModelError as ModelError
    from cubemine.sql.errors import QueryError as QueryError
    from cubemine.sql.errors import RoleError as RoleError
    from cubemine.sql.errors import WarehouseError as WarehouseError
    from cubemine.warehouse.propose import init as init
    from cubemine.warehouse.saved import forget as forget
    from cubemine.warehouse.spark.exporting import export as export
    from cubemine.warehouse.status import status as status

# Each is imported on first use, so that a command pays only for what it needs.
_MODULE_OF = {
    "Cube": "cubes.cube",
    "CubemineError": "sql.errors",
    "LoadError": "sql.errors",
    "ModelError": "sql.errors",
    "QueryError": "sql.errors",
    "RoleError": "sql.errors",
    "WarehouseError": "sql.errors",
    "export": "warehouse.spark.exporting",
    "forget": "warehouse.saved",
    "init": "warehouse.propose",
    "load": "loading",
    "status": "warehouse.status",
    "undo": "loading",
}


def __getattr__(name: str) -> Any:
    if name in ("demo", "mining"):
        return import_module(f"cubemine.{name}")
    if name in _MODULE_OF:
        return getattr(import_module(f"cubemine.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'cubemine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_MODULE_OF, "cube", "demo", "mining", "save"]


def cube(
    warehouse: str | os.PathLike[str] = "cubemine.yaml",
    name: str | None = None,
    *,
    role: str | None = None,
    spark: Any = None,
) -> Cube:
    """Open a fact of a warehouse, given by its own path or its model's. With one fact, `name` is optional.

    With `role`, the cube shows only what that one of the model's `roles` may see.
    With `spark`, a SparkSession, it runs there: on an export, or on a model of tables in Spark's catalog.
    """
    from cubemine.cubes.opening import open_cube
    from cubemine.warehouse.locate import locate_warehouse

    return open_cube(locate_warehouse(warehouse, spark), name, role)


def save(result: Result, name: str, warehouse: str | os.PathLike[str] | None = None) -> None:
    """Keep a cube view or a mining result in a warehouse, as the table `result_<name>`.

    By default that is the warehouse that it came from, or else the one of `cubemine.yaml`.
    """
    from cubemine.cubes.cube import Cube
    from cubemine.cubes.roles.restricting import newest_star
    from cubemine.warehouse.locate import locate_warehouse
    from cubemine.warehouse.origin import Origin

    # A view has not run yet, and a pivot holds one.
    view = getattr(result, "cube", result)
    origin = Origin.now(view.warehouse) if isinstance(view, Cube) else result.origin
    if origin and origin.role is not None:
        newest_star(origin.warehouse, origin.role).refuse_if_limited("saving")
    if warehouse is None and origin:
        return result.save_in(origin.warehouse, name)
    return result.save_in(locate_warehouse(warehouse or "cubemine.yaml"), name)
