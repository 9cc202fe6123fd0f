"""Hold rows that are not in a file, so that they too can be known by content before they are loaded."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import pyarrow as pa

from cubemine.sql import Engine
from cubemine.warehouse.model import fingerprint
from cubemine.warehouse.sources.parts import Part, Version

_BYTES_PER_CELL = 10
_numbers = count()


def cell(position: int) -> str:
    return f"cell_{position}"


class Spool:
    def __init__(self, engine: Engine, part: Part, stretch: str = "''") -> None:
        """`stretch` is SQL over `cell(n)` that says which group of rows each belongs to."""
        self._engine = engine
        self._part = part
        self._table = f"spool_{next(_numbers)}"
        self._cells = [cell(position) for position in range(len(part.columns))]
        schema = pa.schema([*((name, pa.string()) for name in self._cells), ("line", pa.int64())])
        batches = (pa.RecordBatch.from_arrays(arrays[:-1], schema=schema) for arrays in part.batches)
        rows = f"SELECT *, {stretch} AS stretch FROM source_rows ORDER BY stretch"
        engine.run_on_stream(f"CREATE TEMP TABLE {self._table} AS {rows}", "source_rows", schema, batches)
        # A sum does not depend on the order in which a database returns its rows.
        digest = f"sum(md5_number(to_json([{', '.join(self._cells)}])) >> 64)"
        found = engine.rows(f"SELECT stretch, count(*), {digest} FROM {self._table} GROUP BY 1")
        self.stretches: dict[str, tuple[int, int]] = {
            stretch: (rows, total) for stretch, rows, total in found
        }

    def version(
        self, path: str, stretch: str = "", checksum: str = "", *, adds_rows: bool = False
    ) -> Version:
        """`checksum` is the source's own, by which a later load can tell that the rows are the same."""
        rows, total = self.stretches.get(stretch, (0, 0))
        digest = f"{stretch}:{rows}:{checksum}:{fingerprint(self._part.columns, total)}"
        return Version(
            path, digest, rows * len(self._cells) * _BYTES_PER_CELL, partial(self._read, stretch), adds_rows
        )

    def _read(self, stretch: str) -> Iterator[Part]:
        query = (
            f"SELECT {', '.join(self._cells)}, line, NULL::TEXT FROM {self._table} WHERE stretch = $stretch"
        )
        batches = (batch.columns for batch in self._engine.stream(query, stretch=stretch))
        yield Part("", self._part.columns, batches, self._part.typed)


class Census(NamedTuple):
    """What a source says of a stretch without sending its rows."""

    rows: int = 0
    checksum: str = ""


def stretch_of(digest: str) -> tuple[str, Census]:
    """The stretch that a version is of, and what the source had in it."""
    stretch, rows, checksum, _ = digest.split(":")
    return stretch, Census(int(rows), checksum)
