"""Choose what Spark reads. All that can be refused without Spark is refused before it starts."""

from pathlib import Path
from typing import Any

from cubemine.sql.spark.session import start_spark
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.model import Model
from cubemine.warehouse.spark.cluster import SparkWarehouse
from cubemine.warehouse.spark.exported import ExportedWarehouse, local_manifest
from cubemine.warehouse.spark.manifest import default_folder


def open_on_spark(target: Model | Warehouse | str, spark: Any) -> SparkWarehouse:
    """A text names an export. A warehouse, or a model that loads one, stands for the export beside it."""

    def session() -> Any:
        return start_spark() if spark is True else spark

    if isinstance(target, str) and "://" in target:
        return ExportedWarehouse(target, session())
    if isinstance(target, Model) and target.in_catalog:
        from cubemine.warehouse.spark.catalog import CatalogWarehouse, refuse_unsupported

        refuse_unsupported(target)
        return CatalogWarehouse(target, session())
    if isinstance(target, str):
        source, folder = None, Path(target).expanduser().resolve()
    else:
        source = Warehouse.at(target.warehouse) if isinstance(target, Model) else target
        folder = default_folder(source.path)
    local_manifest(folder, source)
    return ExportedWarehouse(folder, session(), source)
