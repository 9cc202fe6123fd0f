"""Look at one hierarchy alone, to tell which of its levels deserve a place in the search."""

import math

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.noise import FEW_CELLS, Noise
from cubemine.mining.explaining.pairs import Pairs
from cubemine.mining.explaining.signals import readers
from cubemine.mining.series.formula import Formula


def suspicions(formula: Formula, pairs: Pairs, finest: Level) -> dict[Level, float]:
    """For each level down to `finest`, its best member's squared score over what chance would give."""
    found = dict.fromkeys(finest.path, 0.0)
    if not pairs.rows.any(axis=1).all():
        return found
    everything = np.ones(len(pairs), bool)
    for read in readers(formula, pairs):
        noise = Noise(read(formula, pairs), np.zeros(len(pairs), int))
        # A few members cannot show their own noise, so it is taken to be that of independent rows.
        scale = noise.relative_variance if len(pairs) < FEW_CELLS else 1
        for level in finest.path:
            scores = noise.peer_scores(pairs.peers((level,)), everything) * scale
            found[level] = max(found[level], scores.max(initial=0) / (2 * math.log(len(scores) + 1) or 1))
    return found
