"""What methods that compare all pairs work on: the distinct points, or micro-clusters if those are many."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubemine.mining.clustering.methods.bisecting import bisect
from cubemine.mining.clustering.points.labellers import Labeller, Nearest, group_means, highest_first
from cubemine.mining.clustering.points.partition import label
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import Labels, Space
from cubemine.mining.features import Floats, Population
from cubemine.sql import steps

EXACT_UP_TO = 5000
"""Distinct points. Their distances take 200 MB."""
_MOST_MICRO_CLUSTERS, _FEWEST_MICRO_CLUSTERS = 1000, 250
_TERMS = 12_000
"""Micro-clusters times coordinates. Labelling a row takes a product for each."""
_SQL = steps("clustering")


@dataclass(frozen=True)
class Pieces:
    labeller: Labeller
    """It gives each point its piece."""
    sizes: Floats
    means: Floats
    sample: Sample | None = None
    """For micro-clusters, the points that their distances are taken on. Each has some."""

    def distances(self, linkage: str) -> Floats:
        """Between the nearest, the farthest or the average members of each two pieces."""
        space, sample = self.labeller.space, self.sample
        if sample is None:
            return space.distances(self.means, self.means)
        pieces = self.labeller.of(sample.points)
        order = np.argsort(pieces, kind="stable")
        points, starts = sample.points[order], np.searchsorted(pieces[order], np.arange(len(self.sizes)))
        distances = space.distances(points, points)
        if linkage == "average":
            shares = (sample.weights / np.bincount(pieces, sample.weights)[pieces])[order]
            distances *= shares
            distances *= shares[:, None]
        combine = {"single": np.minimum, "complete": np.maximum, "average": np.add}[linkage]
        return np.asarray(combine.reduceat(combine.reduceat(distances, starts, axis=1), starts))

    def numbered(self, groups: Labels) -> Labels:
        """The same groups of pieces as clusters from 0, highest first."""
        _, groups = np.unique(groups, return_inverse=True)
        _, means = group_means(self.means, self.sizes, groups, int(groups.max()) + 1)
        return np.argsort(highest_first(self.labeller.space.steadied(means)))[groups]

    def grouped(self, groups: Labels) -> Labeller:
        return self.labeller.merged(self.numbered(groups))

    def notes(self) -> list[str]:
        if self.sample is None:
            return []
        return [
            f"Approximate: with over {EXACT_UP_TO:,} distinct members, {len(self.sizes):,} micro-clusters "
            "were grouped in their place. Sizes and means are exact."
        ]


def find_pieces(population: Population, space: Space, sample: Sample, seed: int) -> Pieces:
    if len(np.unique(sample.points, axis=0)) <= EXACT_UP_TO:
        points, copies = (
            (sample.points, sample.copies) if sample.is_complete else _distinct(population, space)
        )
        points, same = np.unique(points, axis=0, return_inverse=True)
        if len(points) <= EXACT_UP_TO and copies.sum() == population.size:
            return Pieces(
                Nearest.among(space, points), np.bincount(same.ravel(), copies).astype(float), points
            )
    sample = sample.thinned(EXACT_UP_TO)
    count = min(max(_TERMS // len(space.coordinates), _FEWEST_MICRO_CLUSTERS), _MOST_MICRO_CLUSTERS)
    tree = bisect(space, sample, count, seed, starts=1)
    sizes, means = group_means(sample.points, sample.weights, tree.of(sample.points), tree.k)
    counted = label(population, tree)
    sizes[counted.clusters], means[counted.clusters] = counted.sizes, space.steadied(counted.scaled_means)
    # An early cut may shave a few members off their group, so in the end each goes by the nearest mean.
    centres = space.centres(means)
    kept = np.unique(space.nearest(sample.points, centres))
    labeller = Nearest.among(space, centres[kept])
    return Pieces(labeller, np.bincount(labeller.of(centres), sizes, len(kept)).clip(1), means[kept], sample)


def _distinct(population: Population, space: Space) -> tuple[Floats, Floats]:
    step = _SQL["distinct_points"].fill(
        coordinates=", ".join(space.coordinates), points=space.points(population.rows), limit=20 * EXACT_UP_TO
    )
    *columns, copies = population.engine.numpy(step).values()
    return space.steadied(np.array(columns).T), copies.astype(float)
