"""Find the warehouse that a path stands for."""

from pathlib import Path


def locate_warehouse(target: Path) -> Path:
    """`target` is a warehouse, a model file, or a folder that holds `cubemine.yaml`."""
    if target.is_dir() or target.suffix.lower() in (".yaml", ".yml"):
        from cubemine.warehouse.model_file import read_model

        return read_model(target).warehouse
    return target
