"""Trees and rule lists as plain conditions, to print and to turn into SQL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cubemine.mining.prediction.model.target import Array


@dataclass(frozen=True)
class Condition:
    feature: int
    above: bool
    threshold: float
    effect: tuple[float, ...] = ()
    """How far it moves each output, on the way down the tree."""

    def holds(self, points: Array) -> Array:
        return np.asarray((points[:, self.feature] > self.threshold) == self.above)


@dataclass(frozen=True)
class Leaf:
    conditions: tuple[Condition, ...]
    outputs: tuple[float, ...]
    rows: int

    @classmethod
    def from_plain(cls, conditions: Iterable[Sequence[Any]], outputs: Iterable[float], rows: int) -> Leaf:
        """The reverse of `dataclasses.astuple`."""
        return cls(tuple(Condition(*each) for each in conditions), tuple(map(float, outputs)), int(rows))

    def holds(self, points: Array) -> Array:
        met = np.ones(len(points), dtype=bool)
        for condition in self.conditions:
            met &= condition.holds(points)
        return met


def double_threshold(threshold: float) -> float:
    """The largest double that goes left: scikit-learn's trees round a value to float32 before comparing.

    >>> edge = double_threshold(0.1)
    >>> float(np.float32(edge)) <= 0.1 < float(np.float32(np.nextafter(edge, 1)))
    True
    """
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    halfway = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return halfway if np.float32(halfway) == below else float(np.nextafter(halfway, -np.inf))


def leaves_of(method: str, estimator: Any) -> tuple[Leaf, ...]:
    """Empty for a model that is neither a tree nor a list of rules."""
    if method == "rules":
        return tuple(estimator.leaves)
    return tuple(tree_leaves(estimator.tree_)) if method in ("tree", "baseline") else ()


def tree_leaves(tree: Any) -> list[Leaf]:
    """The leaves of a fitted `tree_`, from left to right."""
    values = tree.value.reshape(tree.node_count, -1)

    def below(node: int, path: tuple[Condition, ...]) -> Iterator[Leaf]:
        if tree.children_left[node] < 0:
            yield Leaf(path, tuple(values[node].tolist()), int(tree.n_node_samples[node]))
            return
        feature, threshold = int(tree.feature[node]), double_threshold(float(tree.threshold[node]))
        for above, child in enumerate((tree.children_left[node], tree.children_right[node])):
            effect = tuple((values[child] - values[node]).tolist())
            yield from below(child, (*path, Condition(feature, bool(above), threshold, effect)))

    return list(below(0, ()))
