"""A table whose rows are on the cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cubemine.sql.errors import EngineError
from cubemine.sql.quoting import quote
from cubemine.sql.spark.session import Frame, Session, explaining


@dataclass
class ClusterTable:
    """Its columns, with their types in DuckDB, and how to get at its rows when they are first needed."""

    session: Session
    columns: dict[str, str]
    open: Callable[[], Frame]
    held: Frame | None = None

    @cached_property
    def view(self) -> str:
        name = f"cubemine_{os.urandom(8).hex()}"
        self.open().createTempView(name)
        return name

    def drop(self) -> None:
        with suppress(EngineError), explaining("drop"):
            if "view" in vars(self):
                self.session.spark.catalog.dropTempView(self.view)
            if self.held is not None:
                self.session.let_go(self.held)


def twin(table: str, columns: Mapping[str, str], kind: str = "") -> str:
    """A statement that makes an empty table."""
    typed = ", ".join(f"{quote(name)} {each}" for name, each in columns.items())
    return f"CREATE {kind} TABLE {table} ({typed})"
