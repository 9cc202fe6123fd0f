"""Linear and additive models as plain numbers, to print and to turn into SQL."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cubemine.mining.prediction.model.target import Target

_LINEAR = ("logistic", "linear", "discriminant", "additive")
_MOST_WEIGHTS = 3000
"""Beyond this, planning the statement takes longer than scoring in batches."""


@dataclass(frozen=True)
class Weights:
    matrix: tuple[tuple[float, ...], ...]
    """For each score, a weight for each feature and then for each hinge."""
    intercepts: tuple[float, ...]
    hinges: tuple[tuple[int, float, float], ...]
    """Each one's feature, knot and mean."""


def weights_of(method: str, estimator: Any, target: Target) -> Weights | None:
    """None for another kind of model, or for one too large for SQL."""
    if method not in _LINEAR:
        return None
    hinges: tuple[tuple[int, float, float], ...] = ()
    if method == "additive":
        bends, estimator = estimator[0], estimator[-1]
        hinges = tuple(
            zip(bends.features_.tolist(), bends.knots_.tolist(), bends.means_.tolist(), strict=True)
        )
    matrix, intercepts = np.atleast_2d(estimator.coef_), np.atleast_1d(estimator.intercept_)
    if matrix.size > _MOST_WEIGHTS:
        return None
    if len(matrix) > 1:
        # Only differences between classes' scores count. Centred, a term's effect on one class has a meaning.
        matrix = matrix - matrix.mean(axis=0)
    elif target.positive == 0:
        matrix, intercepts = -matrix, -intercepts
    return Weights(tuple(map(tuple, matrix.tolist())), tuple(intercepts.tolist()), hinges)
