"""What the miners accept as data: a cube, a plain table, or baskets in a list or a file."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cubemine.cubes.cube import Cube
from cubemine.mining.baskets.lines.base import Lines
from cubemine.mining.baskets.lines.cube import CubeLines
from cubemine.mining.baskets.lines.table import VIEW, TableLines, Transactions
from cubemine.mining.baskets.scratch import Progress, Scratch
from cubemine.mining.stored_tables import StoredTable, exact_path, existing_file, is_stored
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Data: TypeAlias = (
    "Cube | Transactions | pd.DataFrame | pa.Table | str | os.PathLike[str] | Iterable[Iterable[object]]"
)

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons"}


@contextmanager
def open_lines(data: Data, progress: Progress | None) -> Iterator[Lines]:
    if isinstance(data, Cube):
        with data.open() as bound:
            yield CubeLines(Scratch(bound.engine, progress), bound)
        return
    given = data if isinstance(data, Transactions) else Transactions(data)
    notes: list[str] = []
    with Engine.in_memory() as engine:
        source = given.source
        if isinstance(source, str | os.PathLike):
            source = _open_file(engine, existing_file(source), given, notes)
        with _viewing(engine, source):
            lines = TableLines(Scratch(engine, progress), given)
            lines.notes += notes
            yield lines


@contextmanager
def _viewing(engine: Engine, source: Any) -> Iterator[None]:
    """`source` is a query, a table or some baskets."""
    if isinstance(source, str):
        engine.run(f"CREATE TEMP VIEW {VIEW} AS {source}")
        yield
        return
    import pandas as pd
    import pyarrow as pa

    if not isinstance(source, pd.DataFrame):
        # A stream can be read only once.
        source = pa.table(source) if hasattr(source, "__arrow_c_stream__") else _lines_of(source)
    elif not len(source.columns):
        raise QueryError("The table has no columns.")
    with engine.viewing(VIEW, source):
        yield


def _open_file(engine: Engine, path: Path, given: Transactions, notes: list[str]) -> str | list[list[str]]:
    """A query for a table's rows, or else the baskets on the file's lines."""
    if given.table or is_stored(path):
        return f"FROM {StoredTable(path, given.table).open(engine)}"
    if not (given.basket or given.customer):
        baskets, separators = _read_baskets(path)
        if not (baskets and {"basket", "customer"} & set(baskets[0]) and given.item in baskets[0]):
            notes.append(f"{path.name} was read as one basket a line, with {separators} between items.")
            return baskets
    engine.keep("file_lines", f"FROM read_csv({exact_path(path)}, header = true, all_varchar = true)")
    return "FROM file_lines"


def _read_baskets(path: Path) -> tuple[list[list[str]], str]:
    from cubemine.warehouse.sources.streams import Stream, text_blocks

    stream = Stream(str(path), lambda: path.open("rb"), path.stat().st_size)
    text = b"".join(block for block, _ in text_blocks(stream, None)).decode(errors="replace")
    separator = next((each for each in _SEPARATORS if each in text), "," if path.suffix == ".csv" else None)
    if separator is None:
        return [line.split() for line in text.splitlines()], "spaces"
    try:
        rows = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
        return [[item.strip() for item in row] for row in rows], _SEPARATORS[separator]
    except csv.Error as error:
        raise QueryError(f"Cannot read line {rows.line_num} of {path}: {error}. Check its quotes.") from None


def _lines_of(baskets: object) -> pa.Table:
    import pyarrow as pa

    def members(several: object) -> Iterable[object]:
        if not isinstance(several, Iterable) or isinstance(several, str | bytes | dict):
            raise QueryError(
                f"Cannot take baskets from a {type(several).__name__}. "
                "Give a cube, a table, a file, or a list with a list of items for each basket."
            )
        return several

    lists = [[str(item) for item in members(basket) if item is not None] for basket in members(baskets)]
    items = pa.array(lists, pa.large_list(pa.large_string()))
    return pa.table({"basket": items.value_parent_indices(), "item": items.flatten()})
