"""What each period of a series should have been, going by the periods around it and by its season.

A period never votes on its own expectation, and medians keep one outlier from making others.
"""

from dataclasses import dataclass

import numpy as np

from cubemine.mining.series.arrays import Flags, Floats, lengths, median, quotient, recent_mean, zeroed
from cubemine.mining.series.season import by_cycle, spread_over

_SERIES_AT_ONCE = 512
_FEWEST_PERIODS = 6
_SPARSE_SHARE = 0.08
_LEAST_NOISE = 0.01
_LEAST_NOISE_OF_SIZES = 0.5
_AGREEMENT = 0.4
_YEAR_LAGS = {7: (364, 365, 366), 52: (52, 53)}


@dataclass(frozen=True)
class Departures:
    expected: Floats
    scores: Floats
    """In standard errors; NaN where a period cannot be judged."""
    freedom: Floats
    """How many periods each series' noise is as good as learnt from."""
    sparse: Flags


def departures(history: Floats, cycle: int, exposure: Floats) -> Departures:
    expected, scores = np.full((2, *history.shape), np.nan)
    count = lengths(history)
    sparse = _is_sparse(history, cycle)
    if sparse.any():
        scores[:, sparse], expected[:, sparse] = _sizes(history[:, sparse]), recent_mean(history[:, sparse])
        count[sparse] = lengths(scores[:, sparse])
    ages = np.cumsum(~np.isnan(history), axis=0)
    # A ratio with many gaps rests on a fact or two at a time.
    steady = np.flatnonzero(~sparse & (count >= _FEWEST_PERIODS) & (count >= 0.7 * (ages > 0).sum(axis=0)))
    for start in range(0, len(steady), _SERIES_AT_ONCE):
        chosen = steady[start : start + _SERIES_AT_ONCE]
        expected[:, chosen], scores[:, chosen] = _judged(np.take(history, chosen, axis=1), cycle, exposure)
    # A member's first period is seldom a whole one.
    scores[(ages == 1) & np.isnan(history[0])] = np.nan
    scores[:, count < _FEWEST_PERIODS] = np.nan
    return Departures(expected, scores, np.maximum(0.6 * count, 3), sparse)


def _judged(history: Floats, cycle: int, exposure: Floats) -> tuple[Floats, Floats]:
    lowest, size = np.fmin.reduce(history, axis=0), zeroed(median(np.abs(history)))
    size = np.where(size > 0, size, recent_mean(np.abs(history)) + 1e-12)
    # Lifted, a series with losses is judged by differences rather than by ratios.
    lift = 0.2 * size - 5 * np.minimum(zeroed(lowest), 0)
    per_period, raw = np.log(history / exposure + lift), np.log(history + lift)
    follows = median(np.abs(np.diff(per_period, 2, axis=0))) <= 1.2 * median(np.abs(np.diff(raw, 2, axis=0)))
    logs = np.where(follows, per_period, raw)
    fitted, others = _fitted(logs, cycle)
    expected = (np.exp(fitted) - lift) * np.where(follows, exposure, 1)
    expected = np.where(lowest >= 0, np.maximum(expected, 0), expected)
    ratios = (history + lift) / (expected + lift)
    # Sales are skewed, so logs suit a rise, and the power that makes counts symmetric suits a fall.
    errors = np.where(ratios > 1, np.log(ratios), 1.5 * (ratios ** (2 / 3) - 1))
    # Quiet periods stray further, in proportion, than busy ones.
    errors /= np.sqrt(np.maximum(median(expected + lift) / (expected + lift), 1))
    scores = errors / np.maximum(
        _noise(np.where(history == 0, np.nan, errors)), _LEAST_NOISE * size / (size + lift)
    )
    for other in others:
        explained = (logs - other) * np.sign(logs - fitted) < _AGREEMENT * np.abs(logs - fitted)
        scores = np.where(explained, scores.clip(-3, 3), scores)
    return expected, scores


def _shifted(values: Floats, lags: range | tuple[int, ...]) -> Floats:
    reach = max(map(abs, lags))
    padded = np.pad(values, ((reach, reach), (0, 0)), constant_values=np.nan)
    return np.stack([padded[reach - lag : reach - lag + len(values)] for lag in lags])


def _noise(errors: Floats) -> Floats:
    """The root mean square of the errors that are not far out."""
    sizes = np.sort(np.abs(errors), axis=0)
    yardstick = (
        np.take_along_axis(sizes, (0.8 * (lengths(errors) - 1)).astype(int).clip(0)[None], axis=0) / 1.28
    )
    return np.sqrt(recent_mean(np.where(sizes <= 4 * yardstick, sizes, np.nan) ** 2))


def _fitted(logs: Floats, cycle: int) -> tuple[Floats, list[Floats]]:
    """The expectation, and other fair expectations, any of which excuses a period that is close to it."""
    lag = cycle if len(logs) >= 1.5 * cycle else 1
    trend = zeroed(median(logs[lag:] - logs[:-lag])) / lag * np.arange(len(logs))[:, None]
    flat, reach = logs - trend, 10 if cycle == 7 else 4
    around = (*range(-reach, 0), *range(1, reach + 1))
    level = median(_shifted(flat, range(-cycle // 2, cycle // 2 + 1))) if cycle <= 12 else median(flat)
    for _ in range(2):
        season = _season(flat - level, cycle)
        level = median(_shifted(flat - season, around))
    fitted = trend + level + season
    # Before a lasting step, the periods after it drag the expectation away.
    others: list[Floats] = [trend + median(_shifted(flat - season, range(1, 4))) + season]
    # With two cycles, an outlier and its counterpart disagree equally; it is the one that leaves the level.
    others.append(np.where(lengths(logs) < 3 * cycle, trend + median(_shifted(flat, around)), np.nan))
    if lags := _YEAR_LAGS.get(cycle):
        # A holiday comes every year.
        others += list(fitted + _shifted(logs - fitted, (*lags, *(-each for each in lags))))
    return fitted, others


def _season(departures: Floats, cycle: int) -> Floats:
    """For each period, the mean of the same period in other cycles, as far as that has proved to repeat."""
    if cycle == 1:
        return np.zeros_like(departures)
    cycles = by_cycle(departures, cycle)
    middle = median(cycles)
    limit = 3 * _noise((cycles[1:] - cycles[:-1]).reshape(-1, cycles.shape[2])) if len(cycles) > 1 else 0
    # Of just two values that disagree, the median is half an outlier. The one nearer the level is the season.
    lowest, highest = np.fmin.reduce(cycles), np.fmax.reduce(cycles)
    torn = (lengths(cycles) == 2) & (highest - lowest > limit * 2**0.5)
    middle = np.where(torn, np.where(np.abs(lowest) < np.abs(highest), lowest, highest), middle)
    tamed = middle + np.clip(cycles - middle, -limit / 2**0.5, limit / 2**0.5)
    known = ~np.isnan(tamed)
    others = quotient(zeroed(tamed).sum(axis=0) - zeroed(tamed), known.sum(axis=0) - known) * known
    trust = quotient((zeroed(tamed) * others).sum(axis=(0, 1)), (others**2).sum(axis=(0, 1))).clip(0, 1)
    return np.asarray((trust * others).reshape(-1, cycles.shape[2])[-len(departures) :])


def _is_sparse(history: Floats, cycle: int) -> Flags:
    """Whether a series is often empty, other than on closed weekdays or in a spell or two."""
    empty, count = history == 0, lengths(history)
    if cycle == 7:
        weeks = by_cycle(history, cycle)
        closed = (weeks == 0).sum(axis=0) >= 0.95 * lengths(weeks)
        empty &= ~spread_over(closed & (closed.sum(axis=0) <= 3), -len(history), 0).astype(bool)
    spells = (empty[1:] & ~empty[:-1]).sum(axis=0)
    share = quotient(empty.sum(axis=0), count)
    return np.asarray(
        (share >= 0.5) | ((share >= _SPARSE_SHARE) & (spells >= 3)) | ((share >= 0.25) & (spells == 2))
    )


def _sizes(history: Floats) -> Floats:
    """An intermittent series' sales against its other sales. An empty or a small period is no surprise."""
    logs = np.log(np.abs(np.where(history == 0, np.nan, history)))
    errors = logs - median(logs)
    noise = np.sqrt(recent_mean(errors**2))
    usual = median(noise[lengths(logs) >= _FEWEST_PERIODS])
    scores = errors / np.fmax(np.fmax(noise, usual), _LEAST_NOISE_OF_SIZES)
    return np.asarray(np.sign(history) * np.where(errors > 0, scores, np.minimum(-scores, 1)))
