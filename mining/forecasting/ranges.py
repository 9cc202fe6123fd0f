"""The shape of a range. What stays above zero can double as easily as halve, so its range leans upwards."""

import numpy as np

from cubemine.mining.series.arrays import Flags, Floats, quotient

_RECENT_PERIODS = 60
_MOST_STRETCH = 50


def leans(history: Floats, signed: Flags) -> Flags:
    """A leaning range never reaches zero, so it does not suit a series that has lately been there."""
    return ~(signed | (history[-_RECENT_PERIODS:] <= 0).any(axis=0))


def ends(forecast: Floats, reach: Floats, leaning: Flags) -> tuple[Floats, Floats]:
    """They are twice `reach` apart. The forecast is their mean: the geometric one, where the range leans."""
    middle = np.where(leaning, np.hypot(forecast, reach), forecast)
    return middle - reach, middle + reach


def reach_needed(forecast: Floats, actual: Floats, leaning: Flags) -> Floats:
    """The reach at which `ends` would just take in `actual`."""
    stretch = np.minimum(quotient(actual + forecast, 2 * actual.clip(0), np.inf), _MOST_STRETCH)
    return np.abs(actual - forecast) * np.where(leaning & (forecast > 0), stretch, 1)
