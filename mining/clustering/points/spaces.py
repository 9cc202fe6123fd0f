"""Members laid out as points, in SQL and in NumPy. Here they are alike by Euclidean distance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from cubemine.mining.features import Feature, Features, Floats
from cubemine.sql import literal, numbered, steps

Labels = npt.NDArray[np.intp]

SAME_POINT = 1e-14
"""A squared distance below this share of the squared norms is rounding error."""
_MANY_CENTRES = 40
_SQL = steps("clustering")


def squared_norms(points: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", points, points))


def unit_vectors(points: Floats) -> Floats:
    lengths = np.sqrt(squared_norms(points))[:, None]
    return np.asarray(points / np.where(lengths > 0, lengths, 1))


def least(scores: Floats) -> Labels:
    """For each column, the first row with its least score. NumPy's argmin does not vectorise this way."""
    ranks = np.arange(len(scores), 0, -1, dtype=np.min_scalar_type(len(scores)))[:, None]
    highest: Labels = ((scores == scores.min(axis=0)) * ranks).max(axis=0).astype(np.intp)
    return len(scores) - highest


def least_product(weights: Floats, columns: Floats) -> Labels:
    """`least(weights @ columns)`, by whichever way is faster for so many rows of weights."""
    if len(weights) < _MANY_CENTRES:
        return least(weights @ columns)
    return np.asarray((columns.T @ weights.T).argmin(axis=1))


def constant(value: float) -> str:
    # An exponent makes it a DOUBLE. Thousands of casts would slow the planner.
    return f"{value:.16e}"


@dataclass(frozen=True)
class Input:
    """A coordinate, as `(sql - origin) * factor`."""

    sql: str
    origin: float = 0.0
    factor: float = 1.0


@dataclass(frozen=True)
class Space:
    """Euclidean distance between scaled features."""

    name: ClassVar[str] = "euclidean"
    distance_name: ClassVar[str] = "distance"
    features: Features
    scale: bool

    @property
    def axes(self) -> list[Feature]:
        """The features that have a coordinate, in order."""
        return self.features.varying

    @property
    def coordinates(self) -> list[str]:
        return [f"z{at}" for at in range(len(self.axes))]

    @cached_property
    def inputs(self) -> list[Input]:
        """Where a coordinate is linear in a raw value, the scaling can be folded into other constants."""
        return [
            Input(each.value, each.centre, 1 / each.unit) if each.is_linear else Input(name)
            for name, each in zip(self.coordinates, self.axes, strict=True)
        ]

    @property
    def euclidean(self) -> Space:
        """For plain distances between the same points."""
        return Space(self.features, self.scale)

    @property
    def radius(self) -> float:
        """How far a typical point lies from the origin."""
        return math.sqrt(self.features.squares / self.features.size)

    def points(self, rows: str) -> str:
        """The rows with their coordinates."""
        if not self.axes:
            return rows
        scaled = [f"CAST({each.scaled} AS DOUBLE)" for each in self.axes]
        return f"({_SQL['points'].fill(coordinates=numbered('z', scaled), rows=rows)})"

    def steadied(self, points: Floats) -> Floats:
        """Rid of the last bits, in which sums of floats differ from run to run."""
        return self.features.steadied(points)

    def share_sql(self) -> str:
        """A point's chance of being drawn for one place in a sample."""
        even, per_square = 0.5 / self.features.size, 0.5 / self.features.squares
        return f"{literal(even)} + {literal(per_square)} * ({self._norm_sql()})"

    def _norm_sql(self) -> str:
        return " + ".join(f"{name} * {name}" for name in self.coordinates)

    def _folded(self, weights: Floats, offsets: Floats | float) -> Floats:
        """Linear functions of the coordinates as functions of the inputs, with the constant last."""
        weights = weights * [each.factor for each in self.inputs]
        constants = offsets - weights @ [each.origin for each in self.inputs]
        return np.concatenate([weights, constants[..., None]], axis=-1)

    def _linear_sql(self, weights: Floats, offset: float) -> str:
        *factors, last = self._folded(weights, offset).tolist()
        terms = [f"{each.sql} * {constant(by)}" for each, by in zip(self.inputs, factors, strict=True) if by]
        return " + ".join([*terms, constant(last)])

    def scores_sql(self, centres: Floats) -> list[str]:
        """Half the squared distance to each centre, less that to the first, is linear in the point."""
        halves = squared_norms(centres) / 2
        return list(map(self._linear_sql, centres[0] - centres, halves - halves[0]))

    def gap_sql(self, centres: Floats) -> str:
        """From the `best` score, a measure of how far the nearest centre is. It is 0 on a centre."""
        first = self._linear_sql(-centres[0], float(centres[0] @ centres[0]) / 2)
        return f"2 * (best + {first}) + {self._norm_sql()}"

    def scores(self, points: Floats, centres: Floats) -> Floats:
        """A row for each point, least at its nearest centre."""
        return self.scores_from(points @ centres.T, squared_norms(points)[:, None], squared_norms(centres))

    def scores_from(self, products: Floats, point_norms: Floats, centre_norms: Floats) -> Floats:
        """From the inner products, which it overwrites, and the squared norms."""
        return np.subtract(centre_norms / 2, products, out=products)

    def chooser(self, centres: Floats) -> Callable[[Floats], Labels]:
        """From a row for each input and one of ones, to each column's nearest centre."""
        return partial(least_product, self._folded(-centres, squared_norms(centres) / 2))

    def nearest(self, points: Floats, centres: Floats) -> Labels:
        return np.asarray(self.scores(points, centres).argmin(axis=1))

    def distances(self, points: Floats, others: Floats) -> Floats:
        """A row for each point."""
        squares = self._squared_distances(points, others)
        return np.sqrt(squares, out=squares)

    def _squared_distances(self, points: Floats, others: Floats) -> Floats:
        norms = squared_norms(points)[:, None]
        squares = points @ (-2 * others.T)
        squares += squared_norms(others)
        squares += norms
        squares[squares <= SAME_POINT * norms] = 0
        return squares

    def centres(self, means: Floats) -> Floats:
        """The points that best stand for clusters with these means."""
        return means

    def squares(self, sizes: Floats, means: Floats) -> float:
        """The sum of all points' squared norms, given clusters that hold them all."""
        return self.features.squares

    def reach(self, threshold: float) -> float:
        """A user's threshold as a distance, and a distance as a threshold."""
        return threshold

    def deviations(self, means: Floats) -> Floats:
        """What marks clusters out, on each axis: here, standard deviations from the mean of all."""
        return means * [each.unit / each.spread for each in self.axes]
