"""The one door to DuckDB. Set the `cubemine.sql` logger to DEBUG to watch every statement."""

from __future__ import annotations

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import duckdb

from cubemine.sql.errors import CubemineError, EngineError, FileBusyError, WarehouseError
from cubemine.sql.limits import within_limit
from cubemine.sql.quoting import literal, quote
from cubemine.sql.steps import Step

if TYPE_CHECKING:
    import numpy.typing as npt
    import pyarrow as pa

Statement = str | Step
_Fetched = TypeVar("_Fetched")

# Older clients, such as BI tools' drivers, cannot open DuckDB 2.0's own format.
_STORAGE_VERSION = "v1.5.0"
_SETTINGS_FROM_ENVIRONMENT = {"memory_limit": "CUBEMINE_MEMORY_LIMIT", "threads": "CUBEMINE_THREADS"}
ROW_GROUP = 122_880
"""The rows that DuckDB stores, skips and hands to a thread together."""
_trace = logging.getLogger("cubemine.sql")


class Engine:
    """One connection, with temporary tables of its own. Use it from one thread at a time."""

    on_cluster = False

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    @classmethod
    def in_memory(cls, spill_folder: Path | None = None) -> Self:
        """A new, empty database. Work that outgrows memory goes to `spill_folder`."""
        spill_folder = spill_folder or Path(tempfile.gettempdir(), f"cubemine-{os.urandom(8).hex()}")
        config: dict[str, Any] = {
            "temp_directory": str(spill_folder),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        for setting, variable in _SETTINGS_FROM_ENVIRONMENT.items():
            if value := os.environ.get(variable):
                config[setting] = value
        try:
            connection = duckdb.connect(config=config)
        except duckdb.Error as error:
            variables = " and ".join(_SETTINGS_FROM_ENVIRONMENT.values())
            raise EngineError(f"DuckDB did not start: {error}. Check {variables}.") from error
        return cls(connection)._quiet()

    def cursor(self) -> Engine:
        """Another connection to the same databases."""
        return Engine(self._connection.cursor())._quiet()

    def _quiet(self) -> Self:
        # In a notebook or a REPL, DuckDB draws its own progress bar on stdout.
        self._connection.execute("SET enable_progress_bar = false")
        return self

    def attach(self, path: Path, name: str, *, read_only: bool, logged: bool = True) -> None:
        """Unless `logged`, commits reach the file only at a checkpoint."""
        options = "READ_ONLY" if read_only else f"STORAGE_VERSION {literal(_STORAGE_VERSION)}"
        if not logged:
            options += ", RECOVERY_MODE no_wal_writes"
        try:
            self.run(f"ATTACH {literal(str(path))} AS {quote(name)} (TYPE duckdb, {options})")
        except EngineError as error:
            cause = str(error.__cause__)
            held_here = isinstance(error.__cause__, duckdb.ResourceInUseException)
            if held_here or "Could not set lock" in cause or "already open in" in cause:
                raise FileBusyError(cause) from error
            raise WarehouseError(f"Cannot open {path}: {cause}") from error

    def run(self, statement: Statement, /, **values: object) -> None:
        self.rows(statement, **values)

    def rows(self, statement: Statement, /, **values: object) -> list[tuple[Any, ...]]:
        return self._fetch(statement, values, lambda result: result.fetchall())

    def row(self, statement: Statement, /, **values: object) -> tuple[Any, ...]:
        (row,) = self.rows(statement, **values)
        return row

    def value(self, statement: Statement, /, **values: object) -> Any:
        return self.row(statement, **values)[0]

    def column(self, statement: Statement, /, **values: object) -> list[Any]:
        return [row[0] for row in self.rows(statement, **values)]

    def arrow(self, statement: Statement, /, **values: object) -> pa.Table:
        with self._running(statement):
            return self._connection.sql(str(statement), params=values or None).to_arrow_table()

    def numpy(self, statement: Statement, /, **values: object) -> dict[str, npt.NDArray[Any]]:
        arrays: Any = self._fetch(statement, values, lambda result: result.fetchnumpy())
        return dict(arrays)

    def stream(self, statement: Statement, /, **values: object) -> pa.RecordBatchReader:
        """Rows that come as they are read. Run nothing else on this engine until they are used up."""
        with self._running(statement):
            return self._connection.sql(str(statement), params=values or None).to_arrow_reader(ROW_GROUP)

    def types(self, query: Statement) -> dict[str, str]:
        """The columns that a query would give, with their SQL types, without running it."""
        return {row[0]: row[1] for row in self.rows(f"DESCRIBE {query}")}

    def keep(self, table: str, query: Statement, /, **values: object) -> int:
        """Hold a query's rows in a temporary table, and return how many there are."""
        name = query.name if isinstance(query, Step) else table
        create = Step(name, f"CREATE OR REPLACE TEMP TABLE {quote(table)} AS\n{query}")
        return int(self.value(create, **values))

    def gather(self, table: str, query: Statement, /, **values: object) -> int:
        """As `keep`, for rows that grow with the answer and not with the facts. A cluster sends them here."""
        return self.keep(table, query, **values)

    def refuse_on_cluster(self, work: str) -> None:
        """Call this first in work that only DuckDB can do, such as "Sequence mining"."""

    @contextmanager
    def viewing(self, name: str, data: object) -> Iterator[None]:
        """Let statements read an Arrow table, an Arrow stream or a DataFrame as `name`."""
        self._connection.register(name, data)
        yield
        # After a failure the transaction is void, and the view goes with it.
        self._connection.unregister(name)

    def run_on_stream(
        self, statement: Statement, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
    ) -> None:
        """Run a statement that reads `batches` as `name`, passing on any error in making them."""
        import pyarrow as pa

        failures: list[BaseException] = []

        def watched() -> Iterator[pa.RecordBatch]:
            try:
                yield from batches
            except (Exception, KeyboardInterrupt) as failure:
                failures.append(failure)
                raise

        try:
            with self.viewing(name, pa.RecordBatchReader.from_batches(schema, watched())):
                self.run(statement)
        except EngineError:
            if failures:
                raise failures[0] from None
            raise

    def interrupt(self) -> None:
        """Stop the running statement, from another thread."""
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fetch(
        self,
        statement: Statement,
        values: dict[str, object],
        fetch: Callable[[duckdb.DuckDBPyConnection], _Fetched],
    ) -> _Fetched:
        # Results stream, so an error may come as late as the fetch.
        with self._running(statement):
            return fetch(self._connection.execute(str(statement), values or None))

    @contextmanager
    def _running(self, statement: Statement) -> Iterator[None]:
        name = statement.name if isinstance(statement, Step) else "statement"
        started = time.perf_counter()
        try:
            with within_limit(self.interrupt):
                yield
        except duckdb.Error as error:
            raise _explained(error, name) from error
        except RuntimeError as error:
            # This is how DuckDB reports Ctrl-C. Its other threads go on until they are told to stop.
            if str(error) == "Query interrupted":
                self.interrupt()
                raise KeyboardInterrupt from None
            raise
        finally:
            elapsed = 1000 * (time.perf_counter() - started)
            _trace.debug("-- %s, %.1f ms\n%s;", name, elapsed, statement)


def _explained(error: duckdb.Error, step: str) -> CubemineError:
    cause = str(error).split("\n\n")[0].strip()
    if isinstance(error, duckdb.OutOfMemoryException):
        return EngineError(f"{cause}\nRaise CUBEMINE_MEMORY_LIMIT, or free space on the disk.")
    return EngineError(cause if step == "statement" else f"{cause} (in step {step})")
