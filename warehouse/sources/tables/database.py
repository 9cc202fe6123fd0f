"""Read from an operational database, named by a URL: SQLite, DuckDB or PostgreSQL."""

import os
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote

import pyarrow as pa

from cubemine.sql import Engine, quote
from cubemine.sql.errors import CubemineError, LoadError
from cubemine.warehouse.model import Source, model_error
from cubemine.warehouse.sources.arrow_text import typed_part
from cubemine.warehouse.sources.parts import Part

Fetch = Callable[[str], Part]
"""Runs a query. Use up one part's batches before running the next."""

_BATCH_ROWS = 50_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"://[^/@:]*:(.+)@|[?&]password=([^&]+)", re.IGNORECASE)
_SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY 1"
_TABLES = """
    SELECT table_name FROM information_schema.tables
    WHERE table_catalog = current_database() AND table_schema = current_schema() ORDER BY 1
"""


def selection(source: Source) -> str:
    """The source's rows, as something to select from."""
    if source.query:
        return f"(\n{source.query.strip().removesuffix(';')}\n) AS source_rows"
    return quote(*(source.table or "").split("."))


def row_checksum(url: str, columns: Iterable[str]) -> str:
    """The database's own SQL for a 32-bit number that changes with any of a row's cells."""
    names, scheme = list(map(quote, columns)), _expanded(url).partition("://")[0]
    if scheme == "sqlite":
        cells = " || ".join(f"(quote({name}) || ',')" for name in names)
        return f"crc32(CAST({cells} AS BLOB))"
    row = f"CAST(ROW({', '.join(names)}) AS TEXT)"
    return f"md5_number({row}) >> 96" if scheme == "duckdb" else f"hashtext({row})"


def first_column(part: Part) -> list[str]:
    return [text for batch in part.batches for text in batch[0].to_pylist()]


def table_names(url: str, folder: Path) -> list[str]:
    with connect(url, folder) as fetch:
        return first_column(fetch(_SQLITE_TABLES if _expanded(url).startswith("sqlite") else _TABLES))


@contextmanager
def read_table(source: Source, folder: Path, limit: int | None = None) -> Iterator[Part]:
    with connect(source.url or "", folder) as fetch:
        yield fetch(f"SELECT * FROM {selection(source)}" + (f" LIMIT {limit}" if limit is not None else ""))


@contextmanager
def connect(url: str, folder: Path) -> Iterator[Fetch]:
    """Open the database to read one consistent state of it. No error shows its password."""
    expanded = _expanded(url)
    scheme, _, rest = expanded.partition("://")
    opened: AbstractContextManager[Fetch]
    if scheme in ("postgres", "postgresql"):
        opened, failures = _postgres(expanded), _postgres_failures()
    elif scheme in ("sqlite", "duckdb"):
        path = folder / Path(unquote(rest.removeprefix("/"))).expanduser()
        if not path.is_file():
            raise model_error(url, f"There is no database at {path}. Write {scheme}:///relative/path.")
        opened, failures = _sqlite(path) if scheme == "sqlite" else _duckdb(path), sqlite3.Error
    else:
        raise model_error(url, f"{url!r} must start with sqlite:///, duckdb:/// or postgresql://.")
    try:
        with opened as fetch:
            yield fetch
    except (failures, CubemineError, OSError, pa.ArrowException) as error:
        message = str(error) if isinstance(error, LoadError) else f"Cannot read {url}: {error}"
        for secret in _secrets(expanded):
            message = message.replace(secret, "***")
        raise LoadError(message.strip()) from None


def _expanded(url: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise model_error(url, f"The environment variable {variable[1]} is not set, and {url} needs it.")
        text = os.environ[variable[1]]
        is_password = any(variable[0] in found.groups() for found in _PASSWORD.finditer(url))
        return percent_encoded(text, safe="") if is_password else text

    return _VARIABLE.sub(value, url)


def _secrets(url: str) -> list[str]:
    written = [text for found in _PASSWORD.finditer(url) for text in found.groups() if text]
    # A driver may cut a malformed URL at any of these signs, and quote a piece of it back.
    pieces = [piece for text in written for piece in re.split(r"[@/:?]", text) if len(piece) > 2]
    return sorted({*written, *map(unquote, written), *pieces}, key=len, reverse=True)


def _postgres_failures() -> type[Exception]:
    try:
        from adbc_driver_manager import Error
        from adbc_driver_postgresql import dbapi  # noqa: F401
    except ImportError:
        raise LoadError(
            "Reading PostgreSQL needs its driver. Install cubemine with its `postgres` extra."
        ) from None
    return Error


@contextmanager
def _postgres(url: str) -> Iterator[Fetch]:
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SET TIME ZONE 'UTC'")
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

        def fetch(query: str) -> Part:
            cursor.execute(query)
            return typed_part("", cursor.fetch_record_batch())

        yield fetch


@contextmanager
def _duckdb(path: Path) -> Iterator[Fetch]:
    with Engine.in_memory() as engine:
        engine.attach(path, "source", read_only=True)
        engine.run("USE source; SET TimeZone = 'UTC'")
        yield lambda query: typed_part("", engine.stream(query))


@contextmanager
def _sqlite(path: Path) -> Iterator[Fetch]:
    uri = f"{path.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
        connection.create_function("crc32", 1, zlib.crc32, deterministic=True)
        connection.execute("BEGIN")
        yield lambda query: _sqlite_part(connection, query)


def _sqlite_part(connection: sqlite3.Connection, query: str) -> Part:
    """Any SQLite cell may hold any type, so each is written as text before Arrow sees it."""
    sample = connection.execute(f"SELECT * FROM ({query}) LIMIT 1000")
    names = [column[0] for column in sample.description]
    numeric = {
        name for row in sample for name, cell in zip(names, row, strict=True) if isinstance(cell, float)
    }
    texts = [
        f"CASE typeof({name}) WHEN 'blob' THEN hex({name}) WHEN 'real' THEN printf('%.15g', {name}) "
        f"ELSE CAST({name} AS TEXT) END"
        for name in map(quote, names)
    ]
    cursor = connection.execute(f"SELECT {', '.join(texts)} FROM ({query})")
    schema = pa.schema([(name, pa.string()) for name in names])

    def batches() -> Iterator[pa.RecordBatch]:
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield pa.record_batch([list(cells) for cells in zip(*rows, strict=True)], schema=schema)

    return replace(typed_part("", pa.RecordBatchReader.from_batches(schema, batches())), typed=tuple(numeric))
