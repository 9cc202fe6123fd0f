"""Score all of a boosted model's trees at once, with bit masks (QuickScorer; Lucchese and others 2015).

A tree's leaves are the bits of a mask, from left to right. Each split at which a row would go right clears
the leaves on its left, and the row ends in the first leaf that remains. All that one feature clears depends
only on how many of its thresholds the value exceeds, so it can be looked up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from cubemine.mining.prediction.model.target import Array, Target

_LEAVES = 32
_ALL = 2**_LEAVES - 1
_MOST_FEATURES = 150
"""A lookup for each of more than these takes longer than walking down the trees."""
_CELLS = 2**16
"""Rows times trees. So many masks stay in the processor's cache."""


class MaskedTrees:
    @staticmethod
    def suits(estimator: Any) -> bool:
        trees = [tree.nodes for stage in estimator._predictors for tree in stage]
        used = np.unique(np.concatenate([nodes["feature_idx"] for nodes in trees]))
        return len(used) <= _MOST_FEATURES and all(len(nodes) < 2 * _LEAVES for nodes in trees)

    def __init__(self, estimator: Any, target: Target) -> None:
        trees = [tree.nodes for stage in estimator._predictors for tree in stage]
        self._target, self._classes = target, getattr(estimator, "classes_", None)
        self._start = np.ravel(estimator._baseline_prediction)
        self._values = np.zeros((len(trees), _LEAVES))
        splits = defaultdict(list)
        for tree, nodes in enumerate(trees):
            self._values[tree, : (len(nodes) + 1) // 2] = nodes["value"][_leaves(nodes, 0)]
            for feature, threshold, mask in _splits(nodes, 0, 0):
                splits[feature].append((threshold, tree, mask))
        self._lookups = {feature: _lookup(own, len(trees)) for feature, own in splits.items()}

    def outputs(self, points: Array) -> Array:
        """As `outputs_of` gives them."""
        scores = self._scores(points)
        if self._target.is_number:
            return scores
        outputs = np.zeros((len(points), self._target.outputs))
        is_binary = scores.shape[1] == 1
        outputs[:, self._classes] = expit(scores * [-1, 1]) if is_binary else softmax(scores, axis=1)
        return outputs

    def _scores(self, points: Array) -> Array:
        trees, width = len(self._values), len(self._start)
        exceeded = [
            (masks, np.searchsorted(thresholds, points[:, feature]))
            for feature, (thresholds, masks) in self._lookups.items()
        ]
        # Each stage has a tree for each score.
        adds_to = np.tile(np.eye(width), (trees // width, 1))
        before_first_leaf = np.arange(trees) * _LEAVES - 1
        scores, step = np.empty((len(points), width)), max(1, _CELLS // trees)
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            left = np.full((len(scores[rows]), trees), _ALL, np.uint32)
            for masks, counts in exceeded:
                left &= masks.take(counts[rows], axis=0)
            # This sets the bits up to and including the lowest one.
            leaves = np.bitwise_count(left ^ (left - 1)) + before_first_leaf
            scores[rows] = self._values.take(leaves) @ adds_to
        return np.asarray(scores + self._start)


def _leaves(nodes: Array, at: int) -> list[int]:
    node = nodes[at]
    return [at] if node["is_leaf"] else _leaves(nodes, node["left"]) + _leaves(nodes, node["right"])


def _splits(nodes: Array, at: int, first_leaf: int) -> Iterator[tuple[int, float, int]]:
    """Each one's feature and threshold, and the leaves that remain for a row that goes right."""
    node = nodes[at]
    if not node["is_leaf"]:
        on_left = len(_leaves(nodes, node["left"]))
        yield node["feature_idx"], node["num_threshold"], _ALL - ((2**on_left - 1) << first_leaf)
        yield from _splits(nodes, node["left"], first_leaf)
        yield from _splits(nodes, node["right"], first_leaf + on_left)


def _lookup(splits: list[tuple[float, int, int]], trees: int) -> tuple[Array, Array]:
    """A feature's thresholds in order, and each tree's mask for a value above none, one, two... of them."""
    thresholds = np.unique([threshold for threshold, _, _ in splits])
    masks = np.full((len(thresholds) + 1, trees), _ALL, np.uint32)
    for threshold, tree, mask in splits:
        masks[np.searchsorted(thresholds, threshold) + 1, tree] &= mask
    return thresholds, np.bitwise_and.accumulate(masks)
