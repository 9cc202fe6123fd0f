"""How well clusters separate, by the silhouette (Rousseeuw, 1987), and the choice of k by it."""

import numpy as np

from cubemine.mining.clustering.sample import Sample
from cubemine.mining.clustering.seeding import Labels, nearest, search, squared_distances
from cubemine.mining.features import Floats

EXACT_UP_TO = 2000
"""The silhouette compares every pair of points, so beyond this many it is estimated."""
MOST_CHOSEN = 10
_NEARLY_ALL = 0.98
"""Cutting off a few strays scores a near-perfect silhouette, but divides nothing."""


class Silhouettes:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample if len(sample.points) <= EXACT_UP_TO else sample.thinned(EXACT_UP_TO // 2)
        distances = squared_distances(self.sample, self.sample.points)
        self._distances = np.sqrt(np.abs(distances, out=distances), out=distances)

    def of(self, centres: Floats) -> tuple[float | None, list[float | None]]:
        """The mean silhouette of all points, and of each centre's. It takes two clusters to have one."""
        labels, weights = nearest(self.sample, centres), self.sample.weights
        if len(np.unique(labels)) < 2:
            return None, [None] * len(centres)
        widths = self._widths(labels, len(centres)) * weights
        sums, sizes = (np.bincount(labels, each, len(centres)) for each in (widths, weights))
        means = [float(total / size) if size else None for total, size in zip(sums, sizes, strict=True)]
        return float(sums.sum() / sizes.sum()), means

    def _widths(self, labels: Labels, k: int) -> Floats:
        sample, own = self.sample, (np.arange(len(labels)), labels)
        membership = np.zeros((len(labels), k))
        membership[own] = sample.weights
        totals, sizes = self._distances @ membership, membership.sum(axis=0)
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

    def by_k(self, seed: int) -> dict[int, float]:
        """The silhouette of the best clusters found for each k that makes a useful division."""
        scores, lopsided = {}, set()
        for k in range(2, MOST_CHOSEN + 1):
            centres = search(self.sample, k, seed)
            score, _ = self.of(centres)
            if len(centres) < k or score is None:
                break
            scores[k] = score
            sizes = np.bincount(nearest(self.sample, centres), self.sample.weights)
            if sizes.max() > _NEARLY_ALL * sizes.sum():
                lopsided.add(k)
        return {k: score for k, score in scores.items() if k not in lopsided} or scores
