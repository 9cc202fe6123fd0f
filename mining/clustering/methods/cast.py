"""CAST, the cluster affinity search technique (Ben-Dor, Shamir and Yakhini, 1999)."""

import numpy as np
import numpy.typing as npt

from cubemine.mining.clustering.points.spaces import Labels
from cubemine.mining.features import Floats


def cast(distances: Floats, sizes: Floats, reach: float) -> Labels:
    """Grow one cluster at a time, until it holds just the free pieces within reach of it on average."""
    labels = np.full(len(sizes), -1)
    neighbours = np.array([sizes[row <= reach].sum() for row in distances])
    while (free := labels < 0).any():
        inside = _grown(distances, sizes, reach, free, int(np.where(free, neighbours, -1).argmax()))
        labels[inside] = labels.max() + 1
    return labels


def _grown(distances: Floats, sizes: Floats, reach: float, free: npt.NDArray[np.bool_], first: int) -> Labels:
    inside = np.zeros(len(sizes), bool)
    # A piece's affinity is the sum, over the cluster's members, of how far within reach they are.
    affinities = np.zeros(len(sizes))
    moved = first
    # Each move raises the cluster's own total affinity, so the bound is only against rounding.
    for _ in range(10 * len(sizes)):
        inside[moved] = not inside[moved]
        margins = reach - distances[moved]
        # A micro-cluster cannot be split, however wide it is.
        margins[moved] = max(margins[moved], 0)
        affinities += margins * (sizes[moved] if inside[moved] else -sizes[moved])
        outside = np.where(free & ~inside, affinities, -np.inf)
        held = np.where(inside, affinities, np.inf)
        if outside.max() >= 0:
            moved = int(outside.argmax())
        elif held.min() < 0 and inside.sum() > 1:
            moved = int(held.argmin())
        else:
            break
    return np.flatnonzero(inside)
