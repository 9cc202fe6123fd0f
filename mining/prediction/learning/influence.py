"""How much each column matters, found by changing its values. `sources` has each feature's column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cubemine.mining.prediction.learning.evaluation import squared_errors
from cubemine.mining.prediction.learning.methods import outputs_of
from cubemine.mining.prediction.model.card import Points
from cubemine.mining.prediction.model.target import Array, Target

_STAND_INS = np.array([1, 3, 5]) / 6


def importances(
    estimator: Any, points: Array, actual: Array, target: Target, sources: Sequence[str]
) -> dict[str, float]:
    """How much the squared error grows when each column is shuffled."""
    own = squared_errors(outputs_of(estimator, points, target), actual).mean()
    growth = {}
    for source in dict.fromkeys(sources):
        # The rows are in random order, so taking each value from the row before shuffles them.
        shuffled = np.where(np.array(sources) == source, np.roll(points, 1, axis=0), points)
        growth[source] = float(squared_errors(outputs_of(estimator, shuffled, target), actual).mean() - own)
    return growth


def stand_ins(points: Array, sources: Sequence[str]) -> Points:
    """Rows in which every column is low, middling and high."""
    rows = np.empty((len(_STAND_INS), points.shape[1]))
    for source in set(sources):
        own = np.array(sources) == source
        ordered = np.lexsort(points[:, own].T)
        rows[:, own] = points[ordered[(_STAND_INS * len(points)).astype(int)]][:, own]
    return tuple(map(tuple, rows.tolist()))
