"""What the miners accept as data: a cube, a plain table, or baskets in a list or a file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from cubemine.cubes.cube import Cube
from cubemine.mining.baskets.lines.base import Lines
from cubemine.mining.baskets.lines.cube import CubeLines
from cubemine.mining.baskets.lines.table import VIEW, TableLines, Transactions
from cubemine.mining.baskets.scratch import Progress, Scratch
from cubemine.mining.stored_tables import StoredTable, existing_file, is_stored
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Data: TypeAlias = (
    "Cube | Transactions | pd.DataFrame | pa.Table | str | os.PathLike[str] | Iterable[Iterable[object]]"
)


@contextmanager
def open_lines(data: Data, progress: Progress | None, revenue: str | None = None) -> Iterator[Lines]:
    """`revenue` names a column that a file must give as numbers."""
    if isinstance(data, Cube):
        with data.open() as bound:
            yield CubeLines(Scratch(bound.engine, progress), bound)
        return
    given = data if isinstance(data, Transactions) else Transactions(data)
    with Engine.in_memory() as engine:
        scratch = Scratch(engine, progress)
        if not isinstance(given.source, str | os.PathLike):
            with engine.viewing(VIEW, _as_table(given.source)):
                yield TableLines(scratch, given)
        elif is_stored(path := existing_file(given.source)) or given.table:
            engine.run(f"CREATE TEMP VIEW {VIEW} AS FROM {StoredTable(path, given.table).open(engine)}")
            yield TableLines(scratch, given)
        else:
            from cubemine.mining.baskets.lines.files import read_lines

            file = read_lines(path, given, revenue)
            with engine.viewing(VIEW, file.rows):
                lines = TableLines(scratch, given, file.problems)
                lines.notes += file.notes
                yield lines


def _as_table(source: Any) -> pd.DataFrame | pa.Table:
    import pandas as pd
    import pyarrow as pa

    if not isinstance(source, pd.DataFrame):
        # A stream can be read only once.
        return pa.table(source) if hasattr(source, "__arrow_c_stream__") else _lines_of(source)
    if not len(source.columns):
        raise QueryError("The table has no columns.")
    return source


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
