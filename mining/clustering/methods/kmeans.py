"""k-means: centres from a sample, then Lloyd's algorithm over every row. One round is usually enough."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cubemine.mining.clustering.methods.seeding import search
from cubemine.mining.clustering.points.labellers import Nearest, group_means, highest_first
from cubemine.mining.clustering.points.partition import Partition, label
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import SAME_POINT, Space, squared_norms, unit_vectors
from cubemine.mining.features import Floats, Population
from cubemine.sql import steps

TOLERANCE = 0.0015
"""Stop when moving the centres to their clusters' means would lower the inertia by less than this share."""
_MOST_ROUNDS = 50
_SQL = steps("clustering")


def sample_centres(space: Space, sample: Sample, k: int, seed: int) -> Floats:
    """At most `k` centres: fewer if there are not that many distinct points."""
    if type(space) is Space:
        return search(sample, k, seed)
    # Both similarities go by direction far more than by length.
    directions = replace(sample, points=unit_vectors(sample.points))
    starts = search(directions, k, seed)
    labels = space.euclidean.nearest(directions.points, starts)
    sizes, means = group_means(sample.points, sample.weights, labels, len(starts))
    return settled(space, sample.points, sample.weights, space.centres(means[sizes > 0]))


def settled(space: Space, points: Floats, weights: Floats, centres: Floats) -> Floats:
    """Lloyd's algorithm under any similarity. A centre that loses all its points goes."""
    labels = None
    for _ in range(_MOST_ROUNDS):
        before, labels = labels, space.nearest(points, centres)
        if before is not None and np.array_equal(before, labels):
            break
        sizes, means = group_means(points, weights, labels, len(centres))
        centres = space.centres(means[sizes > 0])
    return centres


def converge(population: Population, space: Space, centres: Floats, k: int) -> Partition:
    """Label the population, starting from `centres`. They are topped up to `k` while distinct points last."""
    rounds = 0
    while True:
        rounds += 1
        if rounds < _MOST_ROUNDS:
            centres = _topped_up(population, space, centres, k)
        k, used = len(centres), space.steadied(centres)
        used = used[highest_first(used)]
        partition = label(population, Nearest.among(space, used))
        centres = space.centres(partition.scaled_means)
        gain = partition.sizes @ squared_norms(centres - used[partition.clusters])
        is_settled = gain <= TOLERANCE * partition.inertia + SAME_POINT * partition.squares
        if len(centres) == k and (is_settled or rounds >= _MOST_ROUNDS):
            return partition


def _topped_up(population: Population, space: Space, centres: Floats, k: int) -> Floats:
    """Add the farthest point as a centre until there are `k`: a sample can miss rare values."""
    while len(centres) < k:
        statement = _SQL["farthest_point"].fill(
            scores=Nearest.among(space, centres).scores(population.rows),
            gap=space.gap_sql(centres),
            coordinates=", ".join(space.coordinates),
        )
        gap, *point = population.engine.row(statement)
        if gap <= SAME_POINT * (np.square(point).sum() + centres[0] @ centres[0] + space.radius**2):
            break
        centres = np.vstack([centres, space.steadied(np.array(point))])
    return centres
