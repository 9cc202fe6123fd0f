"""Keep models in a warehouse or in files, and predict with one by its name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from cubemine.cubes.cube import Cube
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.cubes.results.files import replacing
from cubemine.mining.prediction.model.packing import Packed
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.preparing.examples import SQL
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.stored_tables import existing_file
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.model.settings import check_names

ENDING = ".skops"
Place = str | os.PathLike[str]
_MODEL_FILE = "cubemine.yaml"


def names_model_file(name: Place) -> bool:
    return Path(name).suffix.lower() == ENDING


def predict(
    model: Predictor | Place, data: object, member: str | None = None, **settings: Any
) -> Predictions:
    """`Predictor.predict`, for a model that may be given by its file, or by its name in the warehouse."""
    if not isinstance(model, Predictor):
        if isinstance(data, Cube) and not names_model_file(model):
            data.refuse_if_limited("saved models")
        model = load_model(model, data.warehouse.path if isinstance(data, Cube) else _MODEL_FILE)
    return model.predict(data, member, **settings)


def load_model(name: Place, warehouse: Place = _MODEL_FILE) -> Predictor:
    """A model from a .skops file, or by its name from a warehouse."""
    if names_model_file(name):
        path = existing_file(name)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise QueryError(f"Cannot read {path}: {error.strerror}.") from None
    else:
        with locate_warehouse(warehouse).snapshot() as snapshot:
            found = _stored_name(snapshot.engine, str(name))
            content = snapshot.engine.value("SELECT content FROM meta.models WHERE name = $name", name=found)
    packed = Packed(content, str(name))
    return Predictor(packed.card(), packed, is_from_file=names_model_file(name))


def saved_models(warehouse: Place = _MODEL_FILE) -> Result:
    with locate_warehouse(warehouse).snapshot() as snapshot:
        rows = _listed(snapshot.engine)
    notes = () if rows else ("No model is saved yet. `cubemine train ... --save NAME` makes one.",)
    return FetchedResult(Rows(("name", "target", "method", "trained"), rows, len(rows), notes))


def write_model(model: Predictor, path: Path) -> None:
    if not names_model_file(path):
        raise QueryError(f"A model's file ends in {ENDING}. To keep it in a warehouse, use `cubemine.save`.")
    with replacing(path) as file:
        file.write(model.packed())


def store_model(model: Predictor, warehouse: Warehouse, name: str) -> None:
    """Replace any model of that name. Loads and undo leave models alone."""
    from cubemine.warehouse.saved import writing

    check_names([name], "model")
    card, content = model.card, model.packed()
    with writing(warehouse, len(content)) as engine:
        engine.run(SQL["create_models"])
        engine.run("DELETE FROM meta.models WHERE lower(name) = lower($name)", name=name)
        facts = {"target": card.target.name, "method": card.method, "trained": card.trained}
        add = "INSERT INTO meta.models VALUES ($name, $target, $method, $trained, $content)"
        engine.run(add, name=name, content=content, **facts)


def _listed(engine: Engine) -> list[tuple[Any, ...]]:
    if not engine.value(SQL["has_models"]):
        return []
    return engine.rows("SELECT name, target, method, trained FROM meta.models ORDER BY name")


def _stored_name(engine: Engine, name: str) -> str:
    names = {str(row[0]).lower(): str(row[0]) for row in _listed(engine)}
    if name.lower() not in names:
        raise QueryError(f"The warehouse has no model {name!r}. {suggest(name, names.values())}")
    return names[name.lower()]
