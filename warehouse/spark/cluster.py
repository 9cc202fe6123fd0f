"""A star whose rows are on a Spark cluster, read as a warehouse is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cubemine.sql import Engine, quote
from cubemine.sql.spark.engine import SparkEngine
from cubemine.sql.spark.session import Session
from cubemine.sql.spark.tables import ClusterTable, twin
from cubemine.warehouse.access import Snapshot, Warehouse
from cubemine.warehouse.spark.manifest import SOURCE_FILES
from cubemine.warehouse.star import Star


class ClusterStar:
    """One state of the star."""

    def __init__(self, session: Session, star: Star, model: str, tables: Mapping[str, ClusterTable]) -> None:
        self.session, self.star = session, star
        self.tables = {name.lower(): table for name, table in tables.items()}
        self.database = Engine.in_memory()
        self.database.run("CREATE SCHEMA meta")
        self.database.run("CREATE TABLE meta.warehouse AS SELECT $model AS model", model=model)
        for name, table in tables.items():
            self.database.run(twin(name if name == SOURCE_FILES else quote(name), table.columns))


class SparkWarehouse(Warehouse, ABC):
    def __init__(self, path: Path, spark: Any) -> None:
        super().__init__(path)
        self.spark = spark

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("A cube on Spark cannot be pickled, because its session cannot.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    @abstractmethod
    def _newest(self) -> ClusterStar: ...

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._lock:
            state = self._newest()
            local = state.database.cursor()
        with SparkEngine(local, state.session, state.tables) as engine:
            yield Snapshot(engine, state.star)
