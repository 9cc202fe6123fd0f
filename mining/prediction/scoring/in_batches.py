"""Score rows with scikit-learn, an Arrow batch at a time, for the methods that have no formula in SQL."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cubemine.mining.features import Population
from cubemine.mining.prediction.learning.choosing import in_parallel
from cubemine.mining.prediction.learning.methods import outputs_of
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.scoring import in_sql
from cubemine.sql import Engine

_PIECE_ROWS = 8192
_COLUMNS_TRIED = 8
_LARGEST = 1e30
"""Trees work in float32, and refuse what it cannot hold."""


def scored_in_batches(card: Card, estimator: Any, population: Population, reasons: int) -> pa.Table:
    """Each row's `code`, carried columns, outputs and any reasons, as `in_sql.scored_in_sql` gives them."""
    names = [each.name for each in card.features.variables]
    tried = [names.index(name) for name in card.importances][:_COLUMNS_TRIED] if reasons else []
    kept = ["code", *population.carried.values()]
    given = [*kept, *(population.values[at] for at in tried)]
    outputs = [f"p{at}" for at in range(card.target.outputs)]
    effects = {at: f"moved{at}" for at in tried}
    stream = population.engine.stream(
        f"SELECT {', '.join(given)}, {in_sql.features_sql(card)} FROM {population.rows}"
    )
    tables = []
    with Engine.in_memory() as scribe:
        for batch in stream:
            pieces = list(_pieces(batch.drop_columns(given)))
            found = np.concatenate(in_parallel(partial(_score, card, estimator, tried), pieces))
            table = pa.table(
                [*batch.columns[: len(given)], *found.T], names=[*given, *outputs, *effects.values()]
            )
            if reasons:
                with scribe.viewing("batch", table):
                    query = in_sql.with_reasons(card, "batch", effects, reasons)
                    table = scribe.arrow(f"SELECT {', '.join([*kept, *outputs])}, reasons FROM ({query})")
            tables.append(table)
    return pa.concat_tables(tables)


def _pieces(features: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (features.slice(start, _PIECE_ROWS) for start in range(0, len(features), _PIECE_ROWS))


def _score(card: Card, estimator: Any, tried: list[int], piece: pa.RecordBatch) -> Array:
    """The outputs; then for each tried variable, how much its value adds beside usual ones."""
    points = np.column_stack([column.to_numpy() for column in piece.columns])
    points.clip(-_LARGEST, _LARGEST, out=points)
    outputs = outputs_of(estimator, points, card.target)
    shown = np.arange(len(points)), in_sql.reported(card.target, outputs)
    positions = np.array([each.position for each in card.features.varying])
    effects = []
    for position in tried:
        altered = (np.where(positions == position, stand_in, points) for stand_in in card.stand_ins)
        others = [outputs_of(estimator, each, card.target)[shown] for each in altered]
        effects.append(np.mean(outputs[shown] - np.array(others), axis=0))
    return np.column_stack([outputs, *effects])
