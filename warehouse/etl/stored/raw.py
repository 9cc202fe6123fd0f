"""Every source row as text, kept inside the warehouse as small Parquet files, called chunks.

Writing these costs a fifth of what a table of text does, in half the space. SQL reads a chunk from a copy
in a scratch folder, where a load's own chunks already are.
"""

from __future__ import annotations

import glob
import itertools
import math
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cubemine.sql import Engine, listed, literal, quote, steps
from cubemine.sql.engine import ROW_GROUP
from cubemine.warehouse.publish.side_files import explaining_disk_errors
from cubemine.warehouse.star import FILE, LINE

if TYPE_CHECKING:
    import pyarrow as pa

PROBLEM = "__problem"
"""Why a line could not be read as a row."""
SINCE = "__since"
"""The load as of which a row joins other sources, where that is not its file's own."""
OWN_COLUMNS = {FILE: "INTEGER", LINE: "BIGINT", PROBLEM: "TEXT", SINCE: "INTEGER"}

_SQL = steps("ledger")
_CHUNK_BYTES = 48 * 2**20
"""Before compression. A chunk of narrow rows ends sooner, at one row group."""
_SHELF_BYTES = 4 * 2**20
"""DuckDB rewrites a table of so few rows whole at each change, so chunks are spread over many: shelves."""
_DICTIONARY_BYTES = 2**15
"""A column with more distinct text than this is quicker to write plainly."""
_FEW_BATCHES = 50
_MOST_WRITERS = 3


def header_table(input_name: str) -> str:
    """A table without rows that has every column of an input."""
    return "raw." + quote(f"{input_name}__header")


def stored_columns(engine: Engine, input_name: str) -> list[str]:
    return [name for name in engine.types(header_table(input_name)) if name not in OWN_COLUMNS]


def among(files: Iterable[int], column: str = FILE) -> str:
    """A condition for the rows of these files. The range lets DuckDB skip all other row groups."""
    numbers = sorted(files)
    if not numbers:
        return "false"
    within = f"{column} BETWEEN {numbers[0]} AND {numbers[-1]}"
    if not (gaps := sorted(set(range(numbers[0], numbers[-1])).difference(numbers))):
        return within
    # Long lists are slow to parse.
    test = f"NOT IN {listed(gaps)}" if len(gaps) < len(numbers) else f"IN {listed(numbers)}"
    return f"({within} AND {column} {test})"


@dataclass(frozen=True)
class _Chunk:
    """A row of `meta.chunks`: part of a large file, or all of several small ones with one header."""

    chunk: int
    first_file: int
    last_file: int
    first_line: int
    last_line: int
    size: int
    shelf: int = 0

    @property
    def files(self) -> range:
        return range(self.first_file, self.last_file + 1)

    @property
    def most_rows(self) -> int:
        return min(len(self.files) * (self.last_line - self.first_line + 1), ROW_GROUP)

    @property
    def table(self) -> str:
        return quote("raw", f"shelf_{self.shelf}")


class RawRows:
    """Files are given by their numbers. `places` is a table of the (__file, __line) of some rows."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self._engine = engine
        self._folder = folder
        self._chunks = [_Chunk(*row) for row in engine.rows("FROM meta.chunks ORDER BY chunk")]
        self._numbers = itertools.count(self._chunks[-1].chunk + 1 if self._chunks else 1)
        self._at_hand: set[int] = set()

    def of_files(self, input_name: str, files: Collection[int]) -> str:
        """A subquery for the rows of these files, with all the input's columns."""
        return self.portions(input_name, files, None)[0]

    def portions(self, input_name: str, files: Collection[int], most_rows: int | None) -> list[str]:
        """As `of_files`, in one or more subqueries of about equal size."""
        chunks = self._holding(files)
        count = math.ceil(sum(chunk.most_rows for chunk in chunks) / most_rows) if most_rows and chunks else 1
        cuts = [len(chunks) * number // count for number in range(count + 1)]
        return [
            f"(FROM {self._rows(input_name, chunks[start:stop])} WHERE {among(files)})"
            for start, stop in itertools.pairwise(cuts)
        ]

    def around(self, input_name: str, places: str) -> str:
        """A subquery for these rows and their neighbours."""
        return self._rows(input_name, self._at(places))

    def add(self, batches: Iterable[pa.RecordBatch]) -> None:
        """Store batches of one schema. Other threads compress some while the next are being read."""
        writers = min(self._engine.value("SELECT current_setting('threads')"), _MOST_WRITERS)
        pending: deque[Future[tuple[_Chunk, bytes]]] = deque()
        with ThreadPoolExecutor(writers) as pool:
            for rows in _gathered(batches):
                pending.append(pool.submit(self._written, next(self._numbers), rows))
                if len(pending) > writers:
                    self._shelve(*pending.popleft().result())
            for each in pending:
                self._shelve(*each.result())

    def drop_files(self, files: Collection[int]) -> None:
        gone = set(files)
        self._discard([chunk for chunk in self._chunks if gone.issuperset(chunk.files)])
        self._rewrite(self._holding(files), lambda rows: f"FROM {rows} WHERE NOT {among(files)}")

    def drop_rows(self, places: str) -> None:
        self._rewrite(self._at(places), lambda rows: f"FROM {rows} ANTI JOIN {places} USING ({FILE}, {LINE})")

    def drop_column(self, input_name: str, files: Collection[int], column: str) -> None:
        self._engine.run(f"ALTER TABLE {header_table(input_name)} DROP COLUMN {quote(column)}")
        others = f"COLUMNS(lambda name: name <> {literal(column)})"
        self._rewrite(self._holding(files), lambda rows: f"SELECT {others} FROM {rows}")

    def set_since(self, places: str) -> None:
        """`places` has the new value in its column `since`."""
        self._rewrite(self._at(places), lambda rows: str(_SQL["with_since"].fill(rows=rows, places=places)))

    def _holding(self, files: Collection[int]) -> list[_Chunk]:
        wanted = set(files)
        return [chunk for chunk in self._chunks if not wanted.isdisjoint(chunk.files)]

    def _at(self, places: str) -> list[_Chunk]:
        numbers = set(self._engine.column(_SQL["chunks_at"].fill(places=places)))
        return [chunk for chunk in self._chunks if chunk.chunk in numbers]

    def _path(self, chunk: int) -> Path:
        return self._folder / f"{chunk}.parquet"

    def _rows(self, input_name: str, chunks: list[_Chunk]) -> str:
        stored = f" UNION ALL BY NAME FROM {self._read(chunks)}" if chunks else ""
        return f"(FROM {header_table(input_name)} WHERE false{stored})"

    def _read(self, chunks: list[_Chunk]) -> str:
        missing = [chunk for chunk in chunks if chunk.chunk not in self._at_hand]
        for table in {chunk.table for chunk in missing}:
            numbers = listed(chunk.chunk for chunk in missing if chunk.table == table)
            for number, content in self._engine.rows(f"FROM {table} WHERE chunk IN {numbers}"):
                self._put_at_hand(number, content)
        paths = ", ".join(literal(glob.escape(str(self._path(chunk.chunk)))) for chunk in chunks)
        return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"

    def _written(self, number: int, rows: pa.Table) -> tuple[_Chunk, bytes]:
        import pyarrow.compute as pc

        content = _as_parquet(rows)
        self._put_at_hand(number, content)
        files, lines = (pc.min_max(rows[name]).as_py() for name in (FILE, LINE))
        return _Chunk(number, files["min"], files["max"], lines["min"], lines["max"], len(content)), content

    def _put_at_hand(self, number: int, content: bytes) -> None:
        with explaining_disk_errors(self._folder):
            self._path(number).write_bytes(content)
        self._at_hand.add(number)

    def _shelve(self, chunk: _Chunk, content: bytes) -> None:
        newest = self._chunks[-1].shelf if self._chunks else 0
        held = sum(each.size for each in self._chunks if each.shelf == newest)
        chunk = replace(chunk, shelf=newest if 0 < held < _SHELF_BYTES else chunk.chunk)
        step = _SQL["shelve"].fill(shelf=chunk.table, chunk=chunk.chunk, record=listed(astuple(chunk)))
        self._engine.run(step, content=content)
        self._chunks.append(chunk)

    def _rewrite(self, chunks: list[_Chunk], query: Callable[[str], str]) -> None:
        """Replace each chunk with what a query makes of its rows."""
        for chunk in chunks:
            rows = self._engine.arrow(f"FROM ({query(self._read([chunk]))}) ORDER BY {FILE}, {LINE}")
            if len(rows):
                self._shelve(*self._written(next(self._numbers), rows))
        self._discard(chunks)

    def _discard(self, chunks: list[_Chunk]) -> None:
        """Deleted rows would stay in the file, so their shelves are made anew."""
        if not chunks:
            return
        gone = {chunk.chunk for chunk in chunks}
        self._chunks = [chunk for chunk in self._chunks if chunk.chunk not in gone]
        self._engine.run(f"DELETE FROM meta.chunks WHERE chunk IN {listed(gone)}")
        in_use = {chunk.table for chunk in self._chunks}
        for table in {chunk.table for chunk in chunks}:
            kept = f"CREATE OR REPLACE TABLE {table} AS FROM {table} WHERE chunk NOT IN {listed(gone)}"
            self._engine.run(kept if table in in_use else f"DROP TABLE {table}")


def keep_source_rows(engine: Engine, table: str, input_name: str, places: str) -> list[str]:
    """For readers: hold some source rows in a temporary table, and return the source's columns."""
    with tempfile.TemporaryDirectory(prefix="cubemine-") as folder:
        rows = RawRows(engine, Path(folder)).around(input_name, places)
        engine.keep(table, f"FROM {rows} SEMI JOIN {places} USING ({FILE}, {LINE})")
    return stored_columns(engine, input_name)


def _as_parquet(rows: pa.Table) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet

    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(
        rows.combine_chunks() if rows[FILE].num_chunks > _FEW_BATCHES else rows,
        sink,
        compression="zstd",
        compression_level=1,
        use_dictionary=[name for name in rows.column_names if name != LINE],
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        column_encoding={LINE: "DELTA_BINARY_PACKED"},
        write_statistics=[FILE, PROBLEM],
        store_schema=False,
    )
    content: bytes = sink.getvalue().to_pybytes()
    return content


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    import pyarrow as pa

    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        rest, row_bytes = batch, batch.get_total_buffer_size() // max(len(batch), 1)
        while len(rest):
            piece, rest = rest[: ROW_GROUP - rows], rest[ROW_GROUP - rows :]
            held.append(piece)
            rows, size = rows + len(piece), size + len(piece) * row_bytes
            if rows == ROW_GROUP or size >= _CHUNK_BYTES:
                yield pa.Table.from_batches(held)
                held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
