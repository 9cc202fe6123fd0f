"""Read an export on Spark. Each operation keeps to the files that the manifest named when it began."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any

from cubemine.sql.errors import EngineError, WarehouseError
from cubemine.sql.spark.session import Frame, Session, explaining
from cubemine.sql.spark.tables import ClusterTable
from cubemine.sql.spark.types import spark_schema
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.spark.cluster import ClusterStar, SparkWarehouse
from cubemine.warehouse.spark.manifest import MANIFEST, VERSIONS, Manifest, state_of
from cubemine.warehouse.star import Star


class ExportedWarehouse(SparkWarehouse):
    def __init__(self, folder: Path | str, spark: Any, source: Warehouse | None = None) -> None:
        """`folder` is a path here, or a URL for Spark. If it stands in for `source`, the two must match."""
        super().__init__(Path(folder), spark)
        self._folder, self._source = folder, source
        address = folder.rstrip("/") if isinstance(folder, str) else f"file:{folder.as_posix()}"
        # Spark takes every path for a pattern.
        self._address = re.sub(r"([\\{}\[\]*?])", r"\\\1", address)
        self._session = Session(spark)
        self._known: tuple[Manifest, ClusterStar] | None = None

    def _newest(self) -> ClusterStar:
        if isinstance(self._folder, Path):
            manifest = local_manifest(self._folder, self._source)
        else:
            manifest = self._remote_manifest()
        if not (self._known and self._known[0] == manifest):
            tables = {
                name: ClusterTable(self._session, columns, partial(self._read, manifest, name))
                for name, columns in manifest.columns.items()
            }
            star = Star.from_json(manifest.star)
            self._known = manifest, ClusterStar(self._session, star, manifest.model, tables)
        return self._known[1]

    def _remote_manifest(self) -> Manifest:
        try:
            with explaining("statement"):
                file = self._session.spark.read.format("binaryFile").load(f"{self._address}/{MANIFEST}")
                return Manifest.from_json(bytes(file.first().content), self._folder)
        except EngineError as error:
            raise WarehouseError(
                f"There is no export that Spark can read at {self._folder}. {error}"
            ) from error

    def _read(self, manifest: Manifest, table: str) -> Frame:
        paths = [f"{self._address}/{VERSIONS}/{version}" for version in manifest.files[table].values()]
        reader = self._session.spark.read.schema(spark_schema(manifest.columns[table]))
        return reader.option("datetimeRebaseMode", "CORRECTED").parquet(*paths)


def local_manifest(folder: Path, source: Warehouse | None) -> Manifest:
    manifest = Manifest.in_folder(folder)
    if manifest is None:
        raise WarehouseError(
            f"There is no export in {folder}. Run `cubemine export`, or name its folder with --warehouse."
        )
    if source:
        with source.snapshot() as snapshot:
            if state_of(snapshot.engine) != manifest.state:
                raise WarehouseError(f"{source.path.name} has changed since {folder}. Run `cubemine export`.")
    return manifest
