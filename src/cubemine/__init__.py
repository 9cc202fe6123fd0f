"""From sales exports to a star schema, a cube, and what is likely next."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubemine.cubes.cube import Cube as Cube
    from cubemine.sql.errors import CubemineError as CubemineError
    from cubemine.sql.errors import LoadError as LoadError
    from cubemine.sql.errors import ModelError as ModelError
    from cubemine.sql.errors import QueryError as QueryError
    from cubemine.sql.errors import WarehouseError as WarehouseError
    from cubemine.warehouse.load import load as load
    from cubemine.warehouse.undo import undo as undo

# Each is imported on first use, so that a command pays only for what it needs.
_MODULE_OF = {
    "Cube": "cubes.cube",
    "CubemineError": "sql.errors",
    "LoadError": "sql.errors",
    "ModelError": "sql.errors",
    "QueryError": "sql.errors",
    "WarehouseError": "sql.errors",
    "init": "warehouse.propose",
    "load": "warehouse.load",
    "status": "warehouse.status",
    "undo": "warehouse.undo",
}


def __getattr__(name: str) -> Any:
    if name == "mining":
        return import_module("cubemine.mining")
    if name in _MODULE_OF:
        return getattr(import_module(f"cubemine.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'cubemine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_MODULE_OF, "cube", "mining"]


def cube(warehouse: str | os.PathLike[str] = "cubemine.yaml", name: str | None = None) -> Cube:
    """Open a fact of a warehouse, given by its own path or its model's. With one fact, `name` is optional."""
    from cubemine.cubes.cube import Cube
    from cubemine.warehouse.access import Warehouse
    from cubemine.warehouse.locate import locate_warehouse

    opened = Warehouse.at(locate_warehouse(Path(warehouse)))
    with opened.snapshot() as snapshot:
        return Cube(opened, snapshot.star.fact(name).name, snapshot.star)
