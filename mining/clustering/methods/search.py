"""The clustering methods. Each labels the population, and chooses its own k or threshold if none is given."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cubemine.mining.clustering import words
from cubemine.mining.clustering.methods import kohonen
from cubemine.mining.clustering.methods.bisecting import bisect
from cubemine.mining.clustering.methods.cast import cast
from cubemine.mining.clustering.methods.kmeans import converge, sample_centres
from cubemine.mining.clustering.methods.linkage import Hierarchy, agglomerate, cut, merges_of
from cubemine.mining.clustering.methods.pieces import Pieces, find_pieces
from cubemine.mining.clustering.methods.silhouette import Silhouettes, is_lopsided
from cubemine.mining.clustering.points.labellers import Labeller, Nearest, group_means
from cubemine.mining.clustering.points.partition import Partition, label
from cubemine.mining.clustering.points.sample import draw_sample
from cubemine.mining.clustering.points.spaces import Labels, Space
from cubemine.mining.clustering.settings import MOST_CHOSEN, Settings
from cubemine.mining.features import Floats, Population

MEMBERS_NAMED = 60
"""Up to this many members, a summary lists them and a dendrogram names them."""
_CELLS = 9
_DIVISIVE_STARTS = 6
_THRESHOLDS_TRIED = 10
_PAIRS_IN_REACH = 0.03, 0.7
"""The share of all pairs of members, at the tightest threshold that is tried and at the loosest."""


@dataclass
class Findings:
    """What a method learns besides the clusters."""

    notes: list[str] = field(default_factory=list)
    silhouette_by_k: dict[int, float] = field(default_factory=dict)
    threshold: float | None = None
    hierarchy: Hierarchy | None = None
    cells: Labels | None = None
    """Each cluster's row and column on a Kohonen map, from 0."""


class Search:
    def __init__(self, population: Population, space: Space, settings: Settings) -> None:
        self._population, self._space, self._settings = population, space, settings
        places = max(20_000, 1000 * min(settings.k or 0, 50))
        self._sample = draw_sample(population, space, places, settings.seed)
        self._rounding = 1e-7 * space.radius
        self.silhouettes = Silhouettes(space, self._sample)
        self.found = Findings(threshold=settings.threshold)

    def run(self) -> Partition:
        methods: dict[str, Callable[[], Partition]] = {
            "kmeans": self._kmeans,
            "agglomerative": lambda: self._agglomerative(self._settings.linkage),
            "divisive": self._divisive,
            "kohonen": self._kohonen,
            "cast": self._cast,
            # Taken nearest first, members join just as under single linkage, whatever their order.
            "threshold": lambda: self._agglomerative("single"),
        }
        partition = methods[self._settings.method]()
        k, found = self._settings.k or 0, len(partition.sizes)
        if found < k and self.found.cells is None:
            self.found.notes.append(words.fewer(found, k, "no more could be told apart"))
        if found > 1 and is_lopsided(partition.sizes):
            self.found.notes.append(
                f"Only {np.sort(partition.sizes)[:-1].sum():,.0f} of the members fell outside the largest "
                "cluster. To divide it, try a larger k, another method, or a slice without them."
            )
        return partition

    def _k(self, rule: Callable[[int], Labeller]) -> int:
        """The k that was given, or else the one whose rule separates best."""
        if self._settings.k:
            return self._settings.k
        rules = {k: each for k in range(2, MOST_CHOSEN + 1) if (each := rule(k)).k == k}
        by_k = self.found.silhouette_by_k = self.silhouettes.weighed(rules)
        k = max(by_k, key=by_k.__getitem__, default=2)
        if len(by_k) > 1 and self._settings.method != "threshold":
            tried = f"{min(by_k)} to {max(by_k)}"
            self.found.notes.append(f"Chose k = {k}, the best separated of {tried}. Set k for more or fewer.")
        return k

    def _chose(self, reach: float) -> None:
        self.found.threshold = self._space.reach(reach)
        self.found.notes.append(
            f"Chose threshold = {self.found.threshold:.4g}, which separates best. Set it for other clusters."
        )

    def _labelled(self, labeller: Labeller) -> Partition:
        partition = label(self._population, labeller)
        if len(partition.clusters) < labeller.k:
            # Rounding left a cluster empty, and numbers must have no gaps.
            numbers = np.searchsorted(partition.clusters, np.arange(labeller.k))
            return label(self._population, labeller.merged(numbers.clip(max=len(partition.clusters) - 1)))
        return partition

    def _kmeans(self) -> Partition:
        space, seed = self._space, self._settings.seed
        k = self._k(lambda k: Nearest.among(space, sample_centres(space, self.silhouettes.sample, k, seed)))
        return converge(self._population, space, sample_centres(space, self._sample, k, seed), k)

    def _pieces(self) -> Pieces:
        pieces = find_pieces(self._population, self._space, self._sample, self._settings.seed)
        self.found.notes += pieces.notes()
        return pieces

    def _agglomerative(self, linkage: str) -> Partition:
        pieces = self._pieces()
        merges = agglomerate(pieces, linkage)
        heights = merges[:, 2]
        distinct = 1 + int((heights > 0).sum())
        if self._settings.threshold is None:
            k = min(self._k(lambda k: pieces.grouped(cut(merges, min(k, distinct)))), distinct)
            if self._settings.method == "threshold" and k > 1:
                self._chose(float(np.append(0, heights)[-k:][:2].mean()))
        else:
            k = 1 + int((heights > self._space.reach(self._settings.threshold) + self._rounding).sum())
        measure = "distance" if linkage == "ward" else self._space.distance_name
        return self._with_hierarchy(pieces, merges, k, f"{measure}, {linkage} linkage")

    def _divisive(self) -> Partition:
        space, sample, settings = self._space, self._sample, self._settings
        regions = max(settings.k or 0, MEMBERS_NAMED)
        tree = bisect(space, sample, regions, settings.seed, _DIVISIVE_STARTS)
        pieces = Pieces(tree, *group_means(sample.points, sample.weights, tree.of(sample.points), tree.k))
        if not sample.is_complete:
            self.found.notes.append(
                f"Approximate: the cuts were found on a sample of {len(sample.points):,} members. "
                "Sizes and means are exact."
            )
        k = min(self._k(tree.first_cuts), tree.k)
        merges = merges_of(tree, pieces.sizes, pieces.means)
        return self._with_hierarchy(pieces, merges, k, "root of the inertia below")

    def _with_hierarchy(self, pieces: Pieces, merges: Floats, k: int, height: str) -> Partition:
        population, groups = self._population, cut(merges, k)
        names = defaultdict(list)
        if population.member and population.size <= MEMBERS_NAMED:
            label(population, pieces.labeller)
            for row in population.labelled("cluster").to_pylist():
                names[row["cluster"] - 1].append(str(row[population.member]))
        clusters = pieces.numbered(groups)
        self.found.hierarchy = Hierarchy(merges, pieces.sizes, pieces.means, height, clusters, dict(names))
        return self._labelled(pieces.labeller.merged(clusters))

    def _kohonen(self) -> Partition:
        grid = kohonen.grid_of(self._settings.k or _CELLS)
        centres = kohonen.train(self._space, self._sample, grid)
        filled = np.unique(self._space.nearest(self._sample.points, centres))
        partition = self._labelled(Nearest.among(self._space, centres[filled]))
        self.found.cells = grid[filled]
        if len(filled) < len(grid):
            self.found.notes.append(words.fewer(len(filled), len(grid), "the other cells are empty"))
        return partition

    def _cast(self) -> Partition:
        pieces = self._pieces()
        distances = pieces.distances("average")

        def rule(reach: float) -> Labeller:
            return pieces.grouped(cast(distances, pieces.sizes, reach + self._rounding))

        if self._settings.threshold is not None:
            return self._labelled(rule(self._space.reach(self._settings.threshold)))
        tightest, loosest = np.quantile(self.silhouettes.distances, _PAIRS_IN_REACH)
        reaches = np.linspace(tightest, loosest, _THRESHOLDS_TRIED)
        rules = {reach: rule(reach) for reach in dict.fromkeys(float(f"{each:.3g}") for each in reaches)}
        scores = self.silhouettes.weighed(rules)
        best = max(rules, key=lambda reach: scores.get(reach, -math.inf))
        if scores:
            self._chose(best)
        return self._labelled(rules[best])
