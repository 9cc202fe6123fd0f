"""What it means for members to be alike. Each similarity lays them out as points, in SQL and in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from cubemine.mining.features import Feature, Features, Floats
from cubemine.sql import literal, steps

Labels = npt.NDArray[np.intp]

SAME_POINT = 1e-14
"""A squared distance below this share of the squared norms is rounding error."""
_SQL = steps("kmeans")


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


def _constant(value: float) -> str:
    # An exponent makes it a DOUBLE. Thousands of casts would slow the planner.
    return f"{value:.16e}"


def _named(prefix: str, values: list[str]) -> str:
    return ", ".join(f"{sql} AS {prefix}{at}" for at, sql in enumerate(values))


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
    def radius(self) -> float:
        """How far a typical point lies from the origin."""
        return math.sqrt(self.features.squares / self.features.size)

    def points(self, rows: str) -> str:
        """The rows with their coordinates."""
        if not self.axes:
            return rows
        scaled = [f"CAST({each.scaled} AS DOUBLE)" for each in self.axes]
        return f"({_SQL['points'].fill(coordinates=_named('z', scaled), rows=rows)})"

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
        *factors, constant = self._folded(weights, offset).tolist()
        terms = [f"{each.sql} * {_constant(by)}" for each, by in zip(self.inputs, factors, strict=True) if by]
        return " + ".join([*terms, _constant(constant)])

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
        scores = points @ -centres.T
        scores += squared_norms(centres) / 2
        return scores

    def scorer(self, centres: Floats) -> Callable[[Floats], Floats]:
        """From a row for each input and one of ones, to a row of scores for each centre."""
        return partial(np.matmul, self._folded(-centres, squared_norms(centres) / 2))

    def nearest(self, points: Floats, centres: Floats) -> Labels:
        return np.asarray(self.scores(points, centres).argmin(axis=1))

    def distances(self, points: Floats, others: Floats) -> Floats:
        """A row for each point."""
        squares = self._squared_distances(points, others)
        return np.sqrt(squares, out=squares)

    def _squared_distances(self, points: Floats, others: Floats) -> Floats:
        norms = squared_norms(points)[:, None]
        squares = Space.scores(self, points, others)
        squares *= 2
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


class _Similarity(Space):
    """A distance is 1 less the similarity. The last coordinate marks members that have nothing to compare."""

    @property
    def axes(self) -> list[Feature]:
        if self.scale:
            return self.features.varying
        return [each for each in self.features.all if each.missing < self.features.size]

    @property
    def coordinates(self) -> list[str]:
        return [f"z{at}" for at in range(len(self.axes) + 1)]

    @cached_property
    def inputs(self) -> list[Input]:
        return list(map(Input, self.coordinates))

    @property
    def radius(self) -> float:
        return 1.0

    def steadied(self, points: Floats) -> Floats:
        return np.round(points * 2**30) / 2**30

    def share_sql(self) -> str:
        return literal(1 / self.features.size)

    def reach(self, threshold: float) -> float:
        return 1 - threshold


class Shapes(_Similarity):
    """Pearson's correlation between members' profiles, whatever their size and level."""

    name, distance_name = "pearson", "1 - correlation"

    def points(self, rows: str) -> str:
        values = [
            each.scaled if self.scale else f"coalesce({each.value}, {literal(each.centre)})"
            for each in self.axes
        ]
        centred = [f"(p{at} - profile_level)" for at in range(len(values))]
        step = _SQL["shapes"].fill(
            rows=rows,
            profile=_named("p", values),
            total=" + ".join(f"p{at}" for at in range(len(values))),
            count=len(values),
            squares=" + ".join(f"{each} * {each}" for each in centred),
            coordinates=_named("z", [f"{each} * stretch" for each in centred]),
            last=self.coordinates[-1],
        )
        return f"({step})"

    def distances(self, points: Floats, others: Floats) -> Floats:
        squares = self._squared_distances(points, others)
        squares /= 2
        return squares

    def centres(self, means: Floats) -> Floats:
        return unit_vectors(means)

    def squares(self, sizes: Floats, means: Floats) -> float:
        return float(sizes.sum())

    def deviations(self, means: Floats) -> Floats:
        """Standard deviations of a member's own profile, from its own mean."""
        return means[:, :-1] * math.sqrt(len(self.axes))


class Sets(_Similarity):
    """Jaccard's share of items in common. Against a centre, which is no set, it is Tanimoto's coefficient."""

    name, distance_name = "jaccard", "1 - Jaccard similarity"

    def points(self, rows: str) -> str:
        held = [f"CAST(coalesce({each.value} > 0, false) AS DOUBLE)" for each in self.axes]
        *items, last = self.coordinates
        step = _SQL["sets"].fill(rows=rows, coordinates=_named("z", held), total=" + ".join(items), last=last)
        return f"({step})"

    def scores_sql(self, centres: Floats) -> list[str]:
        # The coefficient, common / (both sizes - common), rises with common / both sizes.
        return [
            f"({self._linear_sql(-centre, 0)}) / (set_size + {_constant(norm)})"
            for centre, norm in zip(centres, squared_norms(centres), strict=True)
        ]

    def gap_sql(self, centres: Floats) -> str:
        return "best + 0.5"

    def scores(self, points: Floats, centres: Floats) -> Floats:
        scores = points @ -centres.T
        scores /= squared_norms(points)[:, None] + squared_norms(centres)
        return scores

    def scorer(self, centres: Floats) -> Callable[[Floats], Floats]:
        return lambda inputs: self.scores(centres, inputs[:-1].T)

    def distances(self, points: Floats, others: Floats) -> Floats:
        scores = self.scores(points, others)
        scores += 1
        return np.subtract(2, np.reciprocal(scores, out=scores), out=scores).clip(0, out=scores)

    def centres(self, means: Floats) -> Floats:
        """As long as a typical member. Bare means would draw all to the cluster with the fullest sets."""
        return np.asarray(unit_vectors(means) * np.sqrt(means.sum(axis=1, keepdims=True)))

    def squares(self, sizes: Floats, means: Floats) -> float:
        return float(sizes @ means.sum(axis=1))

    def deviations(self, means: Floats) -> Floats:
        """The share of members that have each item."""
        return means[:, :-1]


SPACES = {space.name: space for space in (Space, Shapes, Sets)}
