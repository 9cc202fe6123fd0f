"""Divisive clustering by bisecting k-means (Steinbach, Karypis and Kumar, 2000), on a weighted sample."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

import numpy as np

from cubemine.mining.clustering.methods.kmeans import settled
from cubemine.mining.clustering.methods.seeding import drawn
from cubemine.mining.clustering.points.labellers import Tree, group_means
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import SAME_POINT, Labels, Space, squared_norms
from cubemine.mining.features import Floats


@dataclass(frozen=True, order=True)
class _Cut:
    change: float
    """In the inertia, so below zero."""
    region: int
    centres: Floats = field(compare=False)
    sides: tuple[Labels, Labels] = field(compare=False)


def bisect(space: Space, sample: Sample, regions: int, seed: int, starts: int) -> Tree:
    """Make the cut that lowers the inertia most, until there are so many regions or nothing left to cut."""
    rng = np.random.default_rng(seed)
    offers: list[_Cut] = []
    made: list[_Cut] = []
    fresh = {0: np.arange(len(sample.points))}
    while len(made) + 1 < regions:
        for region, inside in fresh.items():
            tried = (_cut(space, sample, region, inside, rng) for _ in range(starts))
            if cut := min(filter(None, tried), default=None):
                heapq.heappush(offers, cut)
        if not offers:
            break
        cut = heapq.heappop(offers)
        made.append(cut)
        fresh = dict(zip((cut.region, len(made)), cut.sides, strict=True))
    centres = np.array([cut.centres for cut in made]).reshape(len(made), 2, sample.points.shape[1])
    return Tree(space, centres, np.arange(len(made) + 1), np.array([cut.region for cut in made], np.intp))


def _cut(space: Space, sample: Sample, region: int, inside: Labels, rng: np.random.Generator) -> _Cut | None:
    points, weights = sample.points[inside], sample.weights[inside]
    first = points[drawn(weights, 1, rng)]
    errors = squared_norms(points - first)
    if errors.max() <= 100 * SAME_POINT * sample.norms[inside].max():
        return None
    pair = np.vstack([first, points[drawn(errors * weights, 1, rng)]])
    centres = space.steadied(settled(space, points, weights, pair))
    sides = space.nearest(points, centres)
    sizes, means = group_means(points, weights, sides, 2)
    if not sizes.all():
        return None
    gain = sizes.prod() / sizes.sum() * np.square(means[0] - means[1]).sum()
    return _Cut(-float(gain), region, centres, (inside[sides == 0], inside[sides == 1]))
