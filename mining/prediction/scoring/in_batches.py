"""Score rows in NumPy, an Arrow batch at a time, for the methods that have no formula in SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cubemine.mining.features import Population
from cubemine.mining.features.batches import in_parallel
from cubemine.mining.prediction.learning.methods import outputs_of
from cubemine.mining.prediction.learning.threads import alone
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.scoring import in_sql
from cubemine.mining.prediction.scoring.boosted import MaskedTrees

_PIECE_ROWS = 8192
_COLUMNS_TRIED = 8
_LARGEST = 1e30
"""Trees work in float32, and refuse what it cannot hold."""


def scored_in_batches(
    card: Card, estimator: Any, population: Population, *, with_effects: bool
) -> tuple[pa.Table, dict[int, str]]:
    """Each row's `code`, carried columns and outputs; and by variable, the columns that hold any effects."""
    names = [each.name for each in card.features.variables]
    tried = [names.index(name) for name in card.importances][:_COLUMNS_TRIED] if with_effects else []
    given = ["code", *population.carried.values(), *(population.values[at] for at in tried)]
    effects = {at: f"moved{at}" for at in tried}
    columns = [*given, *(f"p{at}" for at in range(card.target.outputs)), *effects.values()]
    outputs: Callable[[Array], Array] = partial(outputs_of, estimator, target=card.target)
    if card.method == "boosting" and MaskedTrees.suits(estimator):
        outputs = MaskedTrees(estimator, card.target).outputs

    def pieces() -> Iterator[pa.RecordBatch]:
        query = f"SELECT {', '.join(given)}, {in_sql.features_sql(card)} FROM {population.rows}"
        for batch in population.engine.stream(query):
            yield from (batch.slice(start, _PIECE_ROWS) for start in range(0, len(batch), _PIECE_ROWS))

    def scored(piece: pa.RecordBatch) -> pa.RecordBatch:
        found = _score(card, outputs, tried, piece.drop_columns(given))
        return pa.record_batch([*piece.columns[: len(given)], *found.T], names=columns)

    batches = in_parallel(population.engine, partial(alone, scored), pieces())
    return pa.Table.from_batches(list(batches)), effects


def _score(
    card: Card, outputs_for: Callable[[Array], Array], tried: list[int], piece: pa.RecordBatch
) -> Array:
    """The outputs; then for each tried variable, how much its value adds beside usual ones."""
    points = np.column_stack([column.to_numpy() for column in piece.columns])
    points.clip(-_LARGEST, _LARGEST, out=points)
    outputs = outputs_for(points)
    shown = np.arange(len(points)), in_sql.reported(card.target, outputs)
    positions = np.array([each.position for each in card.features.varying])
    effects = []
    for position in tried:
        altered = (np.where(positions == position, stand_in, points) for stand_in in card.stand_ins)
        others = [outputs_for(each)[shown] for each in altered]
        effects.append(np.mean(outputs[shown] - np.array(others), axis=0))
    return np.column_stack([outputs, *effects])
