"""Keep a result as a table of the warehouse, `result_<name>`, and perhaps as a level of its cubes too."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cubemine.sql import Engine, quote, steps
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import saved_levels
from cubemine.warehouse.access import Warehouse, read_star
from cubemine.warehouse.load import is_small
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.model.file import MODEL_FILE
from cubemine.warehouse.model.settings import check_names
from cubemine.warehouse.origin import Origin
from cubemine.warehouse.publish import publish, writer_lock
from cubemine.warehouse.saved_levels import SavedLevel, read_saved_levels, without_saved_levels
from cubemine.warehouse.status import stored_model

if TYPE_CHECKING:
    import pyarrow as pa

_SQL = steps("saved_levels")


@contextmanager
def writing(warehouse: Warehouse, new_bytes: int) -> Iterator[Engine]:
    """One transaction that adds about so many bytes."""
    with writer_lock(warehouse.path):
        with warehouse.snapshot() as snapshot:
            model = stored_model(snapshot.engine)
        small = is_small(model, warehouse, new_bytes, may_rebuild=False)
        with publish(warehouse, small=small) as publication:
            yield publication.engine


def save_table(warehouse: Warehouse, name: str, table: pa.Table, origin: Origin | None = None) -> None:
    """Replace any earlier result of that name. It is stale after any load or undo since its `origin`."""
    check_names([name], "result")
    with writer_lock(warehouse.path):
        stale = origin is not None and origin.is_outdated_in(warehouse)
        with writing(warehouse, table.nbytes) as engine:
            if _level_called(engine, name):
                raise QueryError(
                    f"{name!r} is a saved level, and result_{name} holds its members. "
                    f"Choose another name, or first remove it with `cubemine forget {name}`."
                )
            _write_result(engine, name, table, stale=stale)


def _write_result(engine: Engine, name: str, table: pa.Table, *, stale: bool = False) -> None:
    _drop_result(engine, name)
    create = f"CREATE TABLE {quote(f'result_{name}')} AS SELECT * FROM result"
    engine.run("SET preserve_insertion_order = true")
    engine.run_on_stream(create, "result", table.schema, table.to_batches())
    engine.run(
        "INSERT INTO meta.results VALUES ($name, $rows, $stale)", name=name, rows=len(table), stale=stale
    )


def save_level(warehouse: Warehouse, level: SavedLevel, labelled: pa.Table, result: pa.Table) -> None:
    """Save a result, and a level of its name. `labelled` has each member's `id_N` and its group's `code`."""
    check_names([level.name], "result")
    with writing(warehouse, labelled.nbytes + result.nbytes) as engine:
        if obstacle := level.obstacle(without_saved_levels(read_star(engine, warehouse.path))):
            raise QueryError(f"{level.name!r} cannot be saved as a level: {obstacle}. Choose another name.")
        _write_result(engine, level.name, result)
        engine.run(_SQL["create"])
        _drop_level(engine, level)
        engine.run(
            "INSERT INTO meta.levels VALUES ($name, $json, false)", name=level.name, json=level.to_json()
        )
        # Fact rows never change, so they are labelled afresh each time.
        create = f"CREATE TABLE {level.assigned} AS SELECT *, {bool(level.role)} AS is_original FROM labelled"
        engine.run_on_stream(create, "labelled", labelled.schema, labelled.to_batches())
        saved_levels.create_tables(engine, level)
        _save_star(engine, warehouse)


def assign_newcomers(warehouse: Warehouse, level: SavedLevel, labelled: pa.Table) -> None:
    """Give each member that the level did not have when it was saved its group in `labelled`."""
    add = _SQL["add_newcomers"].fill(assigned=level.assigned, ids=", ".join(labelled.column_names[:-1]))
    with writing(warehouse, labelled.nbytes) as engine:
        engine.run(f"DELETE FROM {level.assigned} WHERE NOT is_original")
        engine.run_on_stream(add, "labelled", labelled.schema, labelled.to_batches())
        engine.run("UPDATE meta.levels SET stale = false WHERE name = $name", name=level.name)
        saved_levels.drop_tables(engine, level.name)
        saved_levels.create_tables(engine, level)


def forget(name: str, warehouse: str | os.PathLike[str] = MODEL_FILE) -> str:
    """Remove what was saved under a name: a result, with its level if it has one, or a trained model.

    A model whose predictions were saved under its own name outlasts them. Returns what was done, in words.
    """
    located = locate_warehouse(warehouse)
    with located.snapshot() as snapshot:
        is_job = name.lower() in map(str.lower, stored_model(snapshot.engine).jobs)
    with writing(located, 0) as engine:
        results, models = _names(engine, "results"), _names(engine, "models")
        is_model = name.lower() in map(str.lower, models)
        if name.lower() in map(str.lower, results):
            _drop_result(engine, name)
            if level := _level_called(engine, name):
                _drop_level(engine, level)
                _save_star(engine, located)
            removed = f"Removed result_{name}{' and its level' if level else ''}."
            if is_job:
                removed += " The next load makes it again, unless its job leaves the model's `mining`."
            return f"{removed} The model {name} stays until it is forgotten in turn." if is_model else removed
        if not is_model:
            raise QueryError(f"Nothing is saved as {name!r}. {suggest(name, results + models)}")
        engine.run("DELETE FROM meta.models WHERE lower(name) = lower($name)", name=name)
        return f"Removed the model {name}."


def _names(engine: Engine, table: str) -> list[str]:
    if not engine.value(_SQL["has_table"], table=table):
        return []
    return engine.column(f"SELECT name FROM meta.{table} ORDER BY name")


def _level_called(engine: Engine, name: str) -> SavedLevel | None:
    """The names of tables ignore case, so these do too."""
    return next((level for level in read_saved_levels(engine) if level.name.lower() == name.lower()), None)


def _drop_result(engine: Engine, name: str) -> None:
    engine.run(f"DROP TABLE IF EXISTS {quote(f'result_{name}')}")
    engine.run("DELETE FROM meta.results WHERE lower(name) = lower($name)", name=name)


def _drop_level(engine: Engine, level: SavedLevel) -> None:
    engine.run("DELETE FROM meta.levels WHERE lower(name) = lower($name)", name=level.name)
    engine.run(f"DROP TABLE IF EXISTS {level.assigned}")
    saved_levels.drop_tables(engine, level.name)


def _save_star(engine: Engine, warehouse: Warehouse) -> None:
    derived = without_saved_levels(read_star(engine, warehouse.path))
    star = saved_levels.with_saved_levels(derived, read_saved_levels(engine))
    engine.run("UPDATE meta.warehouse SET star = $star", star=star.to_json())
