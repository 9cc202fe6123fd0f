"""A seeded, weighted sample of scaled points, small enough to try many starts on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubemine.mining.clustering.points.spaces import Space, squared_norms
from cubemine.mining.features import Floats, Population
from cubemine.sql import literal, steps

_SQL = steps("clustering")


@dataclass(frozen=True)
class Sample:
    points: Floats
    copies: Floats
    """How many identical rows each point is."""
    shares: Floats
    """Each point's chance of being drawn, for each place in the sample."""
    draws: Floats
    places: float
    """The expected number of points. It is infinite when nothing was left out."""

    @property
    def is_complete(self) -> bool:
        return self.places == math.inf

    @cached_property
    def weights(self) -> Floats:
        """How many rows each point stands for."""
        return self.copies / np.minimum(1, self.shares * self.places)

    @cached_property
    def norms(self) -> Floats:
        """Squared."""
        return squared_norms(self.points)

    @cached_property
    def columns(self) -> Floats:
        """A row for each coordinate, and one of ones."""
        return np.vstack([self.points.T, np.ones(len(self.points))])

    def thinned(self, places: int) -> Sample:
        """The sample that would have been drawn with fewer places."""
        if len(self.points) <= places:
            return self
        kept = self.draws < self.shares * places
        return Sample(self.points[kept], self.copies[kept], self.shares[kept], self.draws[kept], places)


def draw_sample(population: Population, space: Space, places: int, seed: int) -> Sample:
    if population.size <= places:
        return _drawn(population, space, "counted_points", math.inf, seed)
    sample = _drawn(population, space, "single_points", places, seed)
    # Identical rows are all drawn or all missed. Where that shows, pay for counting them first.
    repeats = len(np.unique(sample.draws)) < 0.8 * len(sample.draws)
    if repeats or abs(sample.weights.sum() / population.size - 1) > 5 / math.sqrt(places):
        return _drawn(population, space, "counted_points", places, seed)
    return sample


def _drawn(population: Population, space: Space, step: str, places: float, seed: int) -> Sample:
    points = _SQL[step].fill(coordinates=", ".join(space.coordinates), points=space.points(population.rows))
    columns = population.engine.numpy(
        _SQL["sample"].fill(
            points=points, share=space.share_sql(), seed=literal(str(seed)), size=literal(float(places))
        )
    )
    order = np.argsort(columns["identity"])
    drawn = np.empty((len(space.coordinates), len(order)))
    for line, name in zip(drawn, space.coordinates, strict=True):
        line[:] = space.steadied(columns[name][order])
    copies, shares, draws = (columns[name][order].astype(float) for name in ("copies", "share", "draw"))
    # Shares are sums of floats too, and the weights that come from them can break ties.
    shares = shares.astype(np.float32).astype(float)
    return Sample(drawn.T, copies, shares, draws, places)
