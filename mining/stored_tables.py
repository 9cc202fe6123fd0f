"""Tables that DuckDB reads where they lie: those of a DuckDB file, and Parquet files."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from cubemine.sql import Engine, literal, quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.access import CATALOG, attach_to_read

__all__ = ["StoredTable"]

_DATABASE_ENDINGS = (".duckdb", ".db", ".ddb")


@dataclass(frozen=True)
class StoredTable:
    """A table or view of a DuckDB file, such as a warehouse. With only one there, `name` is optional."""

    path: str | os.PathLike[str]
    name: str | None = None

    def open(self, engine: Engine) -> str:
        """Make the table readable on `engine`, and return what to select from."""
        path = existing_file(self.path)
        if path.suffix.lower() == ".parquet":
            return f"read_parquet({exact_path(path)})"
        attach_to_read(engine, path)
        names = engine.column(
            "SELECT CASE table_schema WHEN 'main' THEN table_name ELSE table_schema || '.' || table_name END "
            "FROM information_schema.tables WHERE table_catalog = $catalog ORDER BY 1",
            catalog=CATALOG,
        )
        name = self.name or (names[0] if len(names) == 1 else None)
        if name is None or name not in names:
            raise QueryError(f"Name a table of {path.name} (--table). {suggest(name or '', names)}")
        return quote(CATALOG, *name.split(".", 1))


def is_stored(path: Path) -> bool:
    return path.suffix.lower() in (*_DATABASE_ENDINGS, ".parquet")


def existing_file(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser()
    if not path.is_file():
        raise QueryError(f"There is no file {path}.")
    return path


def exact_path(path: Path) -> str:
    """A path for DuckDB's readers, which would take some letters for a pattern."""
    return literal("".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path)))
