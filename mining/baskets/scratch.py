"""Working tables for one piece of mining."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cubemine.sql import Engine, Step, literal

Progress = Callable[[str, int], None]
"""Called with what is going on, and how many more rows are done."""

ARRAY_SLOTS = 2**21

# DuckDB gives each row group to one thread, so with its usual size most working tables would use only one.
_ROW_GROUP = 4096


@dataclass(frozen=True)
class Scratch:
    engine: Engine
    progress: Progress | None = None

    def keep(self, table: str, query: Step | str) -> int:
        """Hold a query's rows, and return how many there are."""
        name = query.name if isinstance(query, Step) else table
        return int(self.engine.value(Step(name, f"CREATE OR REPLACE TABLE {table} AS\n{query}")))

    def append(self, table: str, query: Step) -> int:
        return int(self.engine.value(Step(query.name, f"INSERT INTO {table}\n{query}")))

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


@contextmanager
def scratch_space(engine: Engine, progress: Progress | None) -> Iterator[Scratch]:
    """New tables go to a database of their own, in memory, which spills to disk when it must."""
    name = f"mining_{os.urandom(8).hex()}"
    home = engine.value("SELECT current_database()")
    engine.run(f"ATTACH ':memory:' AS {name} (ROW_GROUP_SIZE {_ROW_GROUP})")
    try:
        engine.run(f"SET search_path = {literal(f'{name}.main,{home}.main')}")
        yield Scratch(engine, progress)
    finally:
        engine.run(f"USE {home}; DETACH {name}")
