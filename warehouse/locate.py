"""Find the warehouse that a path stands for."""

import os
from pathlib import Path

from cubemine.warehouse.access import Warehouse


def locate_warehouse(target: str | os.PathLike[str]) -> Warehouse:
    """`target` is a warehouse, a model file, or a folder that holds `cubemine.yaml`."""
    path = Path(target)
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        from cubemine.warehouse.model_file import read_model

        path = read_model(path).warehouse
    return Warehouse.at(path)
