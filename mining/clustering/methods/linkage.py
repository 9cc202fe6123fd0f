"""Hierarchies, as SciPy's linkage matrices: by joining the two nearest groups, or from a tree of cuts."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cubemine.mining.clustering.methods.pieces import Pieces
from cubemine.mining.clustering.points.labellers import Tree
from cubemine.mining.clustering.points.spaces import Labels
from cubemine.mining.features import Floats


@dataclass(frozen=True)
class Hierarchy:
    merges: Floats
    """SciPy's linkage matrix over the leaves, which are distinct members or groups of members."""
    sizes: Floats
    means: Floats
    """Of each leaf's coordinates."""
    height: str
    """What a merge's height measures."""
    clusters: Labels
    """Of each leaf, from 0."""
    names: dict[int, list[str]] = field(default_factory=dict)
    """Each leaf's members, where they are few."""


def agglomerate(pieces: Pieces, linkage: str) -> Floats:
    """SciPy's linkage matrix, in which a piece counts once for each of its members."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    sizes = pieces.sizes
    if len(sizes) == 1:
        return np.empty((0, 4))
    if linkage == "ward":
        distances = pieces.labeller.space.euclidean.distances(pieces.means, pieces.means)
    else:
        distances = pieces.distances(linkage)
    if linkage in ("single", "complete") or (sizes == 1).all():
        return np.asarray(hierarchy.linkage(squareform(distances, checks=False), linkage))
    return _weighted_linkage(distances, sizes.copy(), is_ward=linkage == "ward")


def _weighted_linkage(distances: Floats, sizes: Floats, *, is_ward: bool) -> Floats:
    """SciPy takes no weights, so this is its nearest-neighbour chain (Müllner, 2011) with them."""
    count = len(sizes)
    if is_ward:
        for row, size in zip(distances, sizes, strict=True):
            row *= row * (2 * size * sizes / (size + sizes))
    # Rounding leaves the two halves a little apart, and a chain could then go round for ever.
    np.maximum(distances, distances.T, out=distances)
    np.fill_diagonal(distances, np.inf)
    joined: list[tuple[float, int, int]] = []
    chain: list[int] = []
    while len(joined) < count - 1:
        # A merged group takes the lower place, so place 0 is never given up.
        chain = chain or [0]
        row = distances[chain[-1]]
        nearest = int(row.argmin())
        if len(chain) == 1 or row[nearest] < row[chain[-2]]:
            chain.append(nearest)
            continue
        kept, gone = sorted((chain.pop(), chain.pop()))
        height, total = distances[kept, gone], sizes[kept] + sizes[gone]
        if is_ward:
            merged = (sizes[kept] + sizes) * distances[kept] + (sizes[gone] + sizes) * distances[gone]
            merged = (merged - sizes * height) / (total + sizes)
        else:
            merged = (sizes[kept] * distances[kept] + sizes[gone] * distances[gone]) / total
        distances[kept] = distances[:, kept] = np.maximum(merged, height)
        distances[gone] = distances[:, gone] = np.inf
        sizes[kept] = total
        joined.append((np.sqrt(height) if is_ward else height, kept, gone))
    return _as_matrix(sorted(joined, key=lambda merge: merge[0]))


def merges_of(tree: Tree, sizes: Floats, means: Floats) -> Floats:
    """A tree's cuts undone, last first. A height is the root of the inertia below."""
    sizes, means, inertias = sizes.copy(), means.copy(), np.zeros(len(sizes))
    joined = []
    for moved in range(len(sizes) - 1, 0, -1):
        kept = tree.parents[moved - 1]
        total = sizes[kept] + sizes[moved]
        gap = means[moved] - means[kept]
        inertias[kept] += inertias[moved] + sizes[kept] * sizes[moved] / total * (gap @ gap)
        means[kept] += gap * sizes[moved] / total
        sizes[kept] = total
        joined.append((np.sqrt(inertias[kept]), kept, moved))
    return _as_matrix(joined)


def _as_matrix(joined: list[tuple[float, int, int]]) -> Floats:
    """SciPy's linkage matrix, from each merge's height, the place that it keeps and the one that it frees."""
    count = len(joined) + 1
    nodes, leaves = list(range(count)), [1] * count
    merges = []
    for at, (height, kept, gone) in enumerate(joined):
        leaves[kept] += leaves[gone]
        merges.append((*sorted((nodes[kept], nodes[gone])), height, leaves[kept]))
        nodes[kept] = count + at
    return np.array(merges, float).reshape(-1, 4)


def cut(merges: Floats, groups: int) -> Labels:
    """The node that each leaf is under, once so many groups are left."""
    leaves = len(merges) + 1
    tops = np.arange(2 * leaves - 1)
    for at in reversed(range(leaves - groups)):
        tops[merges[at, :2].astype(int)] = tops[leaves + at]
    return tops[:leaves]
