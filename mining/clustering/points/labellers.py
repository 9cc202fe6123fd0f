"""Rules that give any point a cluster. Every method ends in one, so all can label rows that come later."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cubemine.mining.clustering.points.spaces import Labels, Space, squared_norms
from cubemine.mining.features import Floats
from cubemine.sql import Step, steps

_MOST_COMPARED = 10
"""Up to this many scores, comparing them in pairs is faster than finding the least and looking for it."""
_SQL = steps("clustering")


@dataclass(frozen=True)
class _Rule:
    space: Space
    centres: Floats
    clusters: Labels
    """The cluster, from 0, of each of the regions that the rule cuts the space into."""

    @property
    def k(self) -> int:
        return int(self.clusters.max()) + 1

    def merged(self, into: Labels) -> Self:
        """The rule that gives `into[cluster]`."""
        return replace(self, clusters=into[self.clusters])

    def to_dict(self) -> dict[str, Any]:
        return {name: value.tolist() for name, value in vars(self).items() if name != "space"}


@dataclass(frozen=True)
class Nearest(_Rule):
    """A point belongs with its nearest centre. The first wins a tie."""

    @classmethod
    def among(cls, space: Space, centres: Floats) -> Nearest:
        return cls(space, centres, np.arange(len(centres)))

    def of(self, points: Floats) -> Labels:
        return self.clusters[self.space.nearest(points, self.centres)]

    def query(self, rows: str) -> Step:
        """The rows with their `label`, from 1."""
        *others, last = self.clusters + 1
        if not others:
            return _SQL["labels"].fill(label=last, points=self.space.points(rows))

        def is_least(at: int) -> str:
            if len(others) >= _MOST_COMPARED:
                return f"s{at} = best"
            return " AND ".join(f"s{at} <= s{later}" for later in range(at + 1, len(others) + 1))

        choices = " ".join(f"WHEN {is_least(at)} THEN {label}" for at, label in enumerate(others))
        return _SQL["labels"].fill(label=f"CASE {choices} ELSE {last} END", points=f"({self.scores(rows)})")

    def scores(self, rows: str) -> Step:
        scores = self.space.scores_sql(self.centres)
        return _SQL["scores"].fill(
            points=self.space.points(rows),
            scores=", ".join(f"{score} AS s{at}" for at, score in enumerate(scores)),
            score_names=", ".join(f"s{at}" for at in range(len(scores))),
        )


@dataclass(frozen=True)
class Tree(_Rule):
    """Cuts in turn. Cut i takes from region `parents[i]` the points nearer the second of `centres[i]`.

    They become region i + 1. CASE evaluates only the branch that a row takes, so a row meets few cuts.
    """

    parents: Labels

    def of(self, points: Floats) -> Labels:
        """All points go down a level at a time. No sum depends on a point's place, so neither does a tie."""
        root, branches = self._branches()
        columns, norms = np.ascontiguousarray(points.T), squared_norms(points)
        pairs, pair_norms = np.ascontiguousarray(self.centres.T), np.square(self.centres).sum(axis=2).T
        places = np.full(len(points), root)
        rows = np.flatnonzero(places >= 0)
        while len(rows):
            cuts = places[rows]
            products = np.zeros((2, len(rows)))
            for column, pair in zip(columns, pairs, strict=True):
                products += pair.take(cuts, axis=1) * column[rows]
            first, second = self.space.scores_from(products, norms[rows], pair_norms.take(cuts, axis=1))
            places[rows] = reached = branches[cuts, (second < first).astype(np.intp)]
            rows = rows[reached >= 0]
        return np.asarray(self.clusters[~places])

    def _branches(self) -> tuple[int, Labels]:
        """Where all points go first, and where each cut's two sides go: to a cut, or to `~region`."""
        next_in = [~region for region in range(len(self.clusters))]
        branches = np.empty((len(self.parents), 2), np.intp)
        for cut, parent in reversed(list(enumerate(self.parents))):
            branches[cut] = next_in[parent], next_in[cut + 1]
            next_in[parent] = cut
        return next_in[0], branches

    def query(self, rows: str) -> Step:
        """The rows with their `label`, from 1."""
        branches = [str(cluster + 1) for cluster in self.clusters]
        for parent, pair in zip(self.parents[::-1], self.centres[::-1], strict=True):
            moved = branches.pop()
            if moved != branches[parent]:
                first, second = self.space.scores_sql(pair)
                branches[parent] = f"CASE WHEN {first} <= {second} THEN {branches[parent]} ELSE {moved} END"
        return _SQL["labels"].fill(label=branches[0], points=self.space.points(rows))

    def first_cuts(self, regions: int) -> Tree:
        cuts = min(regions - 1, len(self.parents))
        return Tree(self.space, self.centres[:cuts], np.arange(cuts + 1), self.parents[:cuts])


Labeller = Nearest | Tree


def labeller_from(space: Space, stored: dict[str, Any]) -> Labeller:
    centres, clusters = np.array(stored["centres"], float), np.array(stored["clusters"], np.intp)
    if "parents" in stored:
        return Tree(space, centres, clusters, np.array(stored["parents"], np.intp))
    return Nearest(space, centres, clusters)


def group_means(points: Floats, weights: Floats, labels: Labels, k: int) -> tuple[Floats, Floats]:
    """Each group's weight and mean. An empty group's mean is zero."""
    sizes = np.bincount(labels, weights, k).astype(float)
    sums = np.zeros((points.shape[1], k))
    for totals, column in zip(sums, points.T, strict=True):
        np.add.at(totals, labels, column * weights)
    return sizes, sums.T / np.where(sizes > 0, sizes, 1)[:, None]


def highest_first(means: Floats) -> Labels:
    """An order by the first feature, so that cluster numbers mean the same whatever the seed."""
    return np.lexsort(-means.T[::-1]) if means.size else np.arange(len(means))
