"""A model as bytes. Unpacking runs no code: skops builds only its own safe types and those listed here."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import skops.io
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.svm._base import BaseLibSVM
from sklearn.tree._tree import Tree
from skops.io.exceptions import UntrustedTypesFoundException

from cubemine.mining.prediction.learning.methods import outputs_of
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.scoring.in_sql import scored_in_sql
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


def _release() -> str:
    return ".".join(version("scikit-learn").split(".")[:2])


def pack(card: Card, estimator: Any) -> bytes:
    """The estimator is packed apart, so that the release can be checked before any of it is built."""
    inner = np.frombuffer(skops.io.dumps(estimator), dtype=np.uint8)
    head = json.dumps({"scikit-learn": _release(), "card": card.to_json()})
    return bytes(skops.io.dumps([head, inner], compression=ZIP_DEFLATED))


def unpack(content: bytes, name: str) -> tuple[Card, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            text, inner = skops.io.loads(content, trusted=[])
            head = json.loads(text)
            if head["scikit-learn"] != _release():
                raise QueryError(
                    f"{name} was trained with scikit-learn {head['scikit-learn']}, and this is {_release()}, "
                    "which might score rows differently. Train it again."
                )
            card, estimator = Card.from_json(head["card"]), skops.io.loads(inner.tobytes(), trusted=_TRUSTED)
            _check(card, estimator)
    except QueryError:
        raise
    except UntrustedTypesFoundException:
        raise QueryError(
            f"{name} holds kinds of object that no cubemine model has, so it was not loaded."
        ) from None
    except Exception as error:  # A damaged file can fail in any way.
        raise QueryError(f"{name} is not a cubemine model, or is damaged. Train it again.") from error
    return card, estimator


def _check(card: Card, estimator: Any) -> None:
    """Compiled code follows a model's indexes without looking, so they are checked before a trial run."""
    width = len(card.features.varying)
    parts = list(_parts(estimator, set()))
    # A pipeline could hand a tree fewer columns than it was checked for.
    has_steps = any(hasattr(part, "steps") or getattr(part, "_preprocessor", None) for part in parts)
    compiled = [part for part in parts if isinstance(part, Tree | TreePredictor | BaseLibSVM)]
    if (compiled and has_steps) or not all(_is_sound(part, width) for part in compiled):
        raise ValueError("The estimator does not fit together.")
    scored_in_sql(card, estimator, "rows", 1)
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
