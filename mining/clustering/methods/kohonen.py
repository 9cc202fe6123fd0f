"""A self-organising map, trained in batches (Kohonen, 2013). Neighbouring cells hold similar members."""

import math

import numpy as np

from cubemine.mining.clustering.points.labellers import group_means
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import Labels, Space
from cubemine.mining.features import Floats

_EPOCHS = 40
_LAST_RADIUS = 0.3
"""In cells. At the end, a cell's neighbours pull on it with 0.4% of their weight."""


def grid_of(cells: int) -> Labels:
    """The row and column of each cell, in the squarest grid that has so many."""
    rows = max(rows for rows in range(1, math.isqrt(cells) + 1) if cells % rows == 0)
    return np.array(np.divmod(np.arange(cells), cells // rows)).T


def train(space: Space, sample: Sample, grid: Labels) -> Floats:
    """Each cell's centre."""
    centres = _spread_out(sample, grid)
    apart = np.square(grid[:, None] - grid).sum(axis=2)
    # No similarity can compare the first centres, which are not points of the space.
    labels = Space.scores(space, sample.points, centres).argmin(axis=1)
    for radius in np.geomspace(max(grid.max() / 2, 1), _LAST_RADIUS, _EPOCHS):
        sizes, means = group_means(sample.points, sample.weights, labels, len(grid))
        nearest_filled = apart[:, sizes > 0].min(axis=1, keepdims=True)
        pulls = np.exp((nearest_filled - apart).clip(max=0) / (2 * radius**2)) * sizes
        centres = space.steadied(space.centres(pulls @ means / pulls.sum(axis=1, keepdims=True)))
        labels = space.nearest(sample.points, centres)
    return centres


def _spread_out(sample: Sample, grid: Labels) -> Floats:
    """The grid laid on the two principal axes, which orders the map from the start and needs no seed."""
    mean = np.average(sample.points, axis=0, weights=sample.weights)
    covariance = np.cov(sample.points.T, aweights=sample.weights, ddof=0).reshape(len(mean), len(mean))
    variances, axes = np.linalg.eigh(covariance)
    centres = np.tile(mean, (len(grid), 1))
    for places, variance, axis in zip(grid.T[::-1], variances[::-1], axes.T[::-1], strict=False):
        if places.any():
            step = axis * math.sqrt(abs(variance)) * (1 if axis[0] >= 0 else -1)
            centres += np.outer(1 - 2 * places / places.max(), step)
    return centres
