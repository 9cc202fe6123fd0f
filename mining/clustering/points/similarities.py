"""Spaces in which members are alike by the shape of their profiles, or by what they have."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from cubemine.mining.clustering.points.spaces import (
    Input,
    Labels,
    Space,
    constant,
    squared_norms,
    unit_vectors,
)
from cubemine.mining.features import Feature, Floats
from cubemine.sql import literal, numbered, steps

_SQL = steps("clustering")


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
            profile=numbered("p", values),
            total=" + ".join(f"p{at}" for at in range(len(values))),
            count=len(values),
            squares=" + ".join(f"{each} * {each}" for each in centred),
            coordinates=numbered("z", [f"{each} * stretch" for each in centred]),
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
        step = _SQL["sets"].fill(
            rows=rows, coordinates=numbered("z", held), total=" + ".join(items), last=last
        )
        return f"({step})"

    def scores_sql(self, centres: Floats) -> list[str]:
        # The coefficient, common / (both sizes - common), rises with common / both sizes.
        return [
            f"({self._linear_sql(-centre, 0)}) / (set_size + {constant(norm)})"
            for centre, norm in zip(centres, squared_norms(centres), strict=True)
        ]

    def gap_sql(self, centres: Floats) -> str:
        return "best + 0.5"

    def scores_from(self, products: Floats, point_norms: Floats, centre_norms: Floats) -> Floats:
        return np.divide(products, -point_norms - centre_norms, out=products)

    def chooser(self, centres: Floats) -> Callable[[Floats], Labels]:
        return lambda inputs: self.nearest(inputs[:-1].T, centres)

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
