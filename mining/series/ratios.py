"""A ratio's change, shared out among members."""

import numpy as np

from cubemine.mining.series.arrays import Floats, quotient, zeroed


def mix_and_rate(totals: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Each member's effects on a ratio. Both arguments are by side, then top and bottom.

    A member on one side only has no rate of its own to compare, so all of its effect is mix.
    """
    shares = quotient(members[:, 1], totals[:, 1, None])
    tops = quotient(members[:, 0], totals[:, 1, None])
    rates = quotient(members[:, 0], members[:, 1], np.nan)
    effect = tops[1] - tops[0] - quotient(totals[:, 0], totals[:, 1]).mean() * (shares[1] - shares[0])
    rate = zeroed((rates[1] - rates[0]) * shares.mean(axis=0))
    return effect - rate, rate
