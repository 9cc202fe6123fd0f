"""Build an estimator without running code: skops makes only its safe types and those listed here."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import skops.io
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.svm._base import BaseLibSVM
from sklearn.tree._tree import Tree
from skops.io.exceptions import UntrustedTypesFoundException

from cubemine.mining.prediction.learning.methods import outputs_of
from cubemine.mining.prediction.model.card import Card
from cubemine.sql.errors import QueryError

_TRUSTED = [
    "cubemine.mining.prediction.learning.estimators.Hinges",
    "cubemine.mining.prediction.learning.estimators.RuleList",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
]


def checked_estimator(content: bytes, card: Card, name: str) -> Any:
    try:
        estimator = skops.io.loads(content, trusted=_TRUSTED)
    except UntrustedTypesFoundException:
        raise QueryError(
            f"{name} holds kinds of object that no cubemine model has, so it was not loaded."
        ) from None
    _check(card, estimator)
    return estimator


def _check(card: Card, estimator: Any) -> None:
    """Compiled code follows a model's indexes without looking, so they are checked before a trial run."""
    width = len(card.features.varying)
    parts = list(_parts(estimator, set()))
    # A pipeline could hand a tree fewer columns than it was checked for.
    has_steps = any(hasattr(part, "steps") or getattr(part, "_preprocessor", None) for part in parts)
    compiled = [part for part in parts if isinstance(part, Tree | TreePredictor | BaseLibSVM)]
    if (compiled and has_steps) or not all(_is_sound(part, width) for part in compiled):
        raise ValueError("The estimator does not fit together.")
    outputs_of(estimator, np.zeros((1, width)), card.target)


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, dict):
        inner = list(value.values())
    elif isinstance(value, np.ndarray):
        inner = list(value.flat) if value.dtype == object else []
    else:
        inner = list(value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values())
    for each in inner:
        yield from _parts(each, seen)


def _is_sound(part: Any, width: int) -> bool:
    if isinstance(part, Tree):
        if not 0 < part.node_count <= part.capacity:
            return False
        return _is_tree(
            part.children_left != -1, part.children_left, part.children_right, part.feature, width
        )
    if isinstance(part, TreePredictor):
        nodes = part.nodes
        splits = nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"]
        return len(nodes) > 0 and not nodes["is_categorical"].any() and _is_tree(*splits, width)
    if hasattr(part, "support_"):
        classes, vectors = len(getattr(part, "classes_", "ab")), len(part.support_)
        shapes = part.support_vectors_.shape, part._dual_coef_.shape, part._intercept_.shape
        counts = part._n_support
        return (
            part.kernel == "rbf"
            and shapes == ((vectors, width), (classes - 1, vectors), (classes * (classes - 1) // 2,))
            and len(counts) == classes
            and bool(((counts >= 0) & (counts <= vectors)).all())
        )
    return True


def _is_tree(is_split: Any, left: Any, right: Any, feature: Any, width: int) -> bool:
    """Each node but the first has one parent, which comes before it. So every descent ends at a leaf."""
    places = np.arange(len(is_split))
    children = np.sort(np.concatenate([left[is_split], right[is_split]]))
    sound = (places < np.minimum(left, right)) & (feature >= 0) & (feature < width)
    return np.array_equal(children, places[1:]) and bool(sound[is_split].all())
