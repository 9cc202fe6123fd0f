"""A self-organising map, trained in batches (Kohonen, 2013). Neighbouring cells hold similar members."""

import math

import numpy as np

from cubemine.mining.clustering.points.labellers import group_means
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import Labels, Space, squared_norms
from cubemine.mining.features import Floats

_EPOCHS = 40
_SETTLED_RADIUS = 0.45
"""In cells. By then the map has its order."""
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
    labels = space.euclidean.nearest(sample.points, centres)
    for radius in np.geomspace(max(grid.max() / 2, 1), _LAST_RADIUS, _EPOCHS):
        if radius < _SETTLED_RADIUS:
            labels = _without_empty_cells(space, sample, centres, labels, apart)
        sizes, means = group_means(sample.points, sample.weights, labels, len(grid))
        nearest_filled = apart[:, sizes > 0].min(axis=1, keepdims=True)
        pulls = np.exp((nearest_filled - apart).clip(max=0) / (2 * radius**2)) * sizes
        centres = space.steadied(space.centres(pulls @ means / pulls.sum(axis=1, keepdims=True)))
        labels = space.nearest(sample.points, centres)
    return centres


def _without_empty_cells(
    space: Space, sample: Sample, centres: Floats, labels: Labels, apart: Labels
) -> Labels:
    """A cell stranded between groups takes the point that its neighbours fit worst, and those like it.

    Otherwise it would stay empty while two clear groups share another.
    """
    empty = np.setdiff1d(np.arange(len(centres)), labels)
    errors = squared_norms(sample.points - centres[labels]) if len(empty) else np.empty(0)
    for cell in empty:
        beside = apart[cell, labels] == apart[cell, labels].min()
        worst = sample.points[np.where(beside, errors * sample.weights, -1).argmax()]
        gaps = squared_norms(sample.points - worst)
        labels, errors = np.where(gaps < errors, cell, labels), np.minimum(gaps, errors)
    return labels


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
