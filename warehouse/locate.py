"""Find the warehouse that a path stands for."""

import os
from pathlib import Path
from typing import Any

from cubemine.sql.errors import UnsupportedError
from cubemine.warehouse.access import Warehouse

MANIFEST = "cubemine.json"
"""What makes a folder an export."""


def locate_warehouse(target: str | os.PathLike[str], spark: Any = None) -> Warehouse:
    """`target` is a warehouse, a model file, or a folder that holds `cubemine.yaml`.

    With `spark`, a session or True to start one, it may also be an export's folder or URL.
    """
    path, model = Path(target).expanduser(), None
    is_export = "://" in str(target) or os.path.isfile(path / MANIFEST)  # noqa: PTH113
    if not is_export and (path.is_dir() or path.suffix.lower() in (".yaml", ".yml")):
        from cubemine.warehouse.model.file import read_model

        model = read_model(path)
    if spark:
        from cubemine.warehouse.spark.opening import open_on_spark

        return open_on_spark(model or (os.fspath(target) if is_export else Warehouse.at(path)), spark)
    if is_export or (model and model.in_catalog):
        what = "is an export" if is_export else "is a model of tables in Spark's catalog"
        raise UnsupportedError(
            f"{target} {what}, so only Spark can read it: use --engine spark, or spark= in Python. "
            "That serves queries, itemsets, rules, cluster, forecast and why."
        )
    return Warehouse.at(model.warehouse if model else path)
