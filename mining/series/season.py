"""Seasonal indices: ratios to a centred average, with old years discounted and noise shrunk away.

Row `p` of a table of indices belongs to the period `p + 1` steps after the history ends.
"""

import numpy as np

from cubemine.mining.series.arrays import Floats, quotient, zeroed

_STEADY_DISCOUNT = 0.97
_DRIFT_DISCOUNT = 0.7
_WEEKLY_DISCOUNT = 0.95
_DAYS_IN_WEEK = 7
_SHRINKAGE = 1.2
_LOWEST_INDEX = 0.02


def spread_over(indices: Floats, start: int, stop: int) -> Floats:
    """The indices of a run of periods, where 0 is the first after the history."""
    return indices[np.arange(start, stop) % len(indices)]


def seasonal_indices(history: Floats, cycle: int, expected: Floats) -> Floats:
    """Indices for positive series. Where the evidence is weak they stay near `expected`."""
    if cycle == 1 or len(history) <= cycle:
        return expected
    ratios = by_cycle(history / _centred_average(history, cycle), cycle)
    known = ~np.isnan(ratios)
    discount = _WEEKLY_DISCOUNT if cycle == _DAYS_IN_WEEK else _yearly_discount(ratios)
    weights = known * (discount ** np.arange(len(ratios))[::-1, None, None]).astype(history.dtype)
    departures = zeroed(ratios - expected)
    total = weights.sum(axis=0)
    mean = quotient((weights * departures).sum(axis=0), total)
    # One over the number of equally weighted years that would give as steady a mean.
    looseness = quotient((weights**2).sum(axis=0), total**2, 1.0)
    freedom = (total * (1 - looseness)).sum(axis=0)
    noise = quotient((weights * (departures - mean) ** 2).sum(axis=(0, 1)), freedom)
    # Few repeats can agree by chance, so the noise is taken as larger than it looks.
    repeats = known.sum(axis=(0, 1)) - cycle
    caution = _SHRINKAGE * (1 + 4 / np.maximum(repeats, 1))
    chance = caution * noise * looseness.mean(axis=0)
    trust = np.clip(1 - quotient(chance, (mean**2).mean(axis=0), 1.0), 0, 1) * (repeats >= cycle / 2)
    indices: Floats = np.maximum(expected + trust.astype(history.dtype) * mean, _LOWEST_INDEX)
    return quotient(indices, indices.mean(axis=0))


def _yearly_discount(ratios: Floats) -> Floats:
    """Forget faster where one year's departure from the usual season carries into the next."""
    years = np.count_nonzero(~np.isnan(ratios), axis=0)
    departures = zeroed(ratios - quotient(zeroed(ratios).sum(axis=0), years))
    carried = quotient((departures[1:] * departures[:-1]).sum(axis=(0, 1)), (departures**2).sum(axis=(0, 1)))
    # Departures from a mean of n years correlate at about -1/n by themselves.
    drifting: Floats = np.clip(carried + 1 / years.mean(axis=0).clip(1), 0, 0.6)
    return _STEADY_DISCOUNT - _DRIFT_DISCOUNT * drifting


def _centred_average(history: Floats, cycle: int) -> Floats:
    """The average over one cycle around each period; near the ends, the nearest such average."""
    half = cycle // 2
    sums = np.zeros((len(history) + 1, history.shape[1]))
    np.cumsum(zeroed(history), axis=0, out=sums[1:])
    windows = (sums[cycle:] - sums[:-cycle]) / cycle
    windows[np.isnan(history[: len(windows)])] = np.nan
    centred = windows if cycle % 2 else (windows[1:] + windows[:-1]) / 2
    first = np.isnan(centred).sum(axis=0).clip(max=len(centred) - 1)
    rows = np.clip(np.arange(len(history))[:, None] - half, first, len(centred) - 1)
    return np.take_along_axis(centred, rows, axis=0).astype(history.dtype)


def by_cycle(values: Floats, cycle: int) -> Floats:
    """The values by cycle, position and series, so that the last cycle is a whole one."""
    padding = np.full((-len(values) % cycle, values.shape[1]), np.nan, values.dtype)
    return np.concatenate([padding, values]).reshape(-1, cycle, values.shape[1])
