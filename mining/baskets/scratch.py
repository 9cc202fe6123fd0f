"""Working tables for one piece of mining, and ways to get the most from DuckDB on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from cubemine.sql import Engine, Step

Progress = Callable[[str, int], None]
"""Called with what is going on, and how many more rows are done."""

ARRAY_SLOTS = 2**21

_STRIPE = 2048
_MOST_BRANCHES = 8
_ROWS_FOR_ONE_THREAD = 4000
_ROWS_FOR_ALL_THREADS = 600_000


def lookup(query: Step | str) -> str:
    """A query's rows, disguised as one row so that a join hashes them and streams its other side.

    DuckDB hashes the side that it thinks smaller, and takes no account of how far `unnest` multiplies rows.
    """
    return f"(SELECT unnest(list(found), max_depth := 2) FROM ({query}) AS found)"


@dataclass(frozen=True)
class Scratch:
    """Its tables are the connection's temporary ones, which spill to disk when they must."""

    engine: Engine
    progress: Progress | None = None
    _rows: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.engine.run("SET SESSION preserve_insertion_order = false")

    def keep(self, table: str, query: Step | str) -> int:
        """Hold a query's rows, and return how many there are."""
        self._rows[table] = self.engine.keep(table, query)
        return self._rows[table]

    def gather(self, table: str, query: Step | str) -> int:
        """As `keep`, for rows that come from the facts but grow only with the answer."""
        self._rows[table] = self.engine.gather(table, query)
        return self._rows[table]

    def append(self, table: str, query: Step) -> int:
        added = int(self.engine.value(Step(query.name, f"INSERT INTO {table}\n{query}")))
        self._rows[table] += added
        return added

    def spread(self, table: str, columns: str = "*", where: str = "true", *, heavy: bool = False) -> str:
        """A table to be read by all threads. Each takes 122,880 rows at a time, or one branch of a union.

        That is not worth planning for a small table, unless its rows lead to `heavy` work.
        """
        rows = f"SELECT {columns} FROM {table} WHERE {where}"
        small = self._rows[table] <= _ROWS_FOR_ONE_THREAD
        if (small and not heavy) or self._rows[table] >= _ROWS_FOR_ALL_THREADS:
            return f"({rows})"
        part = f"rowid // {1 if small else _STRIPE} % {self._threads}"
        return f"({' UNION ALL '.join(f'{rows} AND {part} = {n}' for n in range(self._threads))})"

    @cached_property
    def _threads(self) -> int:
        return min(int(self.engine.value("SELECT current_setting('threads')")), _MOST_BRANCHES)

    @contextmanager
    def grouping_in_arrays(self) -> Iterator[None]:
        """Group on a small whole number by indexing an array, which is several times faster than hashing.

        DuckDB does so only where it knows the number's range, which `% constant` tells it.
        """
        self.engine.run(f"SET SESSION perfect_ht_threshold = {ARRAY_SLOTS.bit_length()}")
        yield
        self.engine.run("RESET SESSION perfect_ht_threshold")

    def report(self, doing: str, rows: int = 0) -> None:
        if self.progress:
            self.progress(doing, rows)
