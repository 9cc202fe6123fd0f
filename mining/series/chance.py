"""How far out a score must be for chance to be an unlikely cause. SciPy would take a second to import."""

from statistics import NormalDist

import numpy as np

from cubemine.mining.series.arrays import Floats


def rare_normal_score(chance: float) -> float:
    """The score that a normal variable passes, one way or the other, with this chance."""
    return -NormalDist().inv_cdf(chance / 2)


def rare_score(chance: float, freedom: Floats) -> Floats:
    """The same for Student's t, by Wallace's approximation (1959)."""
    corrected = rare_normal_score(chance) * (8 * freedom + 3) / (8 * freedom + 1)
    return np.asarray(np.sqrt(freedom * np.expm1(corrected**2 / freedom)))
