"""How well clusters separate, by the silhouette (Rousseeuw, 1987), and the choice of k by it."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from cubemine.mining.clustering.points.labellers import Labeller
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import Labels, Space
from cubemine.mining.clustering.settings import MOST_CHOSEN
from cubemine.mining.features import Floats

EXACT_UP_TO = 2000
"""The silhouette compares every pair of points, so beyond this many it is estimated."""
_NEARLY_ALL, _MOST = 0.98, 0.9
_CLEAR = 0.5
_Setting = TypeVar("_Setting")


def is_lopsided(sizes: Floats) -> bool:
    """Cutting off a few strays scores a near-perfect silhouette, but divides nothing."""
    return bool(sizes.max() > _NEARLY_ALL * sizes.sum())


def _is_shattered(sizes: Floats, silhouette: float) -> bool:
    """Without clear groups, hundreds of near twins score better than any division that can be read."""
    return silhouette < _CLEAR and np.sort(sizes)[-MOST_CHOSEN:].sum() < _MOST * sizes.sum()


class Silhouettes:
    def __init__(self, space: Space, sample: Sample) -> None:
        self.sample = sample if len(sample.points) <= EXACT_UP_TO else sample.thinned(EXACT_UP_TO // 2)
        self.distances = space.distances(self.sample.points, self.sample.points)

    def of(self, labeller: Labeller) -> tuple[float | None, list[float | None]]:
        """The mean silhouette of all points, and of each cluster's. It takes two clusters to have one."""
        labels, weights, k = labeller.of(self.sample.points), self.sample.weights, labeller.k
        if len(np.unique(labels)) < 2:
            return None, [None] * k
        widths = self._widths(labels, k) * weights
        sums, sizes = (np.bincount(labels, each, k) for each in (widths, weights))
        means = [float(total / size) if size else None for total, size in zip(sums, sizes, strict=True)]
        return float(sums.sum() / sizes.sum()), means

    def _widths(self, labels: Labels, k: int) -> Floats:
        sample, own = self.sample, (np.arange(len(labels)), labels)
        membership = np.zeros((len(labels), k))
        membership[own] = sample.weights
        totals, sizes = self.distances @ membership, membership.sum(axis=0)
        fellows = sizes[labels] - sample.weights / sample.copies
        alone = fellows < 0.5
        within = totals[own] / np.where(alone, 1, fellows)
        means = np.divide(totals, sizes, out=np.full_like(totals, np.inf), where=sizes > 0)
        means[own] = np.inf
        between = means.min(axis=1)
        larger = np.maximum(within, between)
        widths = np.zeros(len(labels))
        np.divide(between - within, larger, out=widths, where=~alone & (larger > 0))
        return widths

    def weighed(self, choices: Mapping[_Setting, Labeller]) -> dict[_Setting, float]:
        """The silhouette of each choice that makes a useful division."""
        scores, useless = {}, set()
        for setting, labeller in choices.items():
            if (score := self.of(labeller)[0]) is not None:
                scores[setting] = score
                sizes = np.bincount(labeller.of(self.sample.points), self.sample.weights).astype(float)
                if is_lopsided(sizes) or _is_shattered(sizes, score):
                    useless.add(setting)
        return {setting: score for setting, score in scores.items() if setting not in useless} or scores
