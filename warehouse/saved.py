"""Keep a result as a table of the warehouse, `result_<name>`, for any DuckDB client to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cubemine.sql import quote
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.load import is_small
from cubemine.warehouse.model_file import check_names
from cubemine.warehouse.publish import publish, writer_lock
from cubemine.warehouse.status import stored_model

if TYPE_CHECKING:
    import pyarrow as pa


def save_table(warehouse: Warehouse, name: str, table: pa.Table) -> None:
    """Replace any earlier result of that name. The next load or undo marks it stale."""
    check_names([name], "result")
    with writer_lock(warehouse.path):
        with warehouse.snapshot() as snapshot:
            model = stored_model(snapshot.engine)
        with publish(
            warehouse, small=is_small(model, warehouse, table.nbytes, may_rebuild=False)
        ) as publication:
            engine = publication.engine
            create = f"CREATE OR REPLACE TABLE {quote(f'result_{name}')} AS SELECT * FROM result"
            engine.run("SET preserve_insertion_order = true")
            engine.run_on_stream(create, "result", table.schema, table.to_batches())
            engine.run("DELETE FROM meta.results WHERE lower(name) = lower($name)", name=name)
            engine.run("INSERT INTO meta.results VALUES ($name, $rows, false)", name=name, rows=len(table))
