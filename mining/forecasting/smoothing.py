"""Exponential smoothing of many series at once.

Nothing is optimised. Every point of a small grid of settings runs over every series, and the results are
averaged by how well they fitted (Kolassa 2011, "Combining exponential smoothing forecasts using Akaike
weights"). Each method returns the level at the end of the history and the trend's part of each step ahead.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cubemine.mining.series.arrays import Floats, Ints, ages, lengths, quotient, recent_mean, zeroed
from cubemine.mining.series.season import by_cycle

_GAINS = (0.02, 0.06, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
_SLOW_GAINS = (0.0, 0.05, 0.1, 0.2, 0.4)
_CYCLE_GAINS = (0.3, 0.5, 0.75, 1.0)
_DAMPED_GRID = tuple(product((0.05, 0.15, 0.3, 0.5, 0.75, 1.0), (0.0, 0.05, 0.15, 0.4), (0.85, 0.97)))
_SEASONAL_GRID = tuple(product((0.05, 0.15, 0.35, 0.6, 0.9), (0.0, 0.1, 0.3)))
_DOUBT_OF_DRIFT = 8
_SMALLEST_ERROR = 1e-12


@dataclass(frozen=True)
class Smoothed:
    level: Floats
    trend: Floats
    gain: Floats
    """The share of a surprise that stays in the level."""


def _columns(grid: tuple[tuple[float, ...], ...] | tuple[float, ...]) -> Floats:
    """Each setting of a grid as a column, to broadcast against a row of series."""
    return np.array(grid, np.float32).reshape(len(grid), -1).T[:, :, None]


def _weights(squared_errors: Floats, count: Ints) -> Floats:
    misfit = np.log(squared_errors + _SMALLEST_ERROR)
    likelihood = np.exp(count.astype(np.float32) / 2 * (misfit.min(axis=0) - misfit))
    return quotient(likelihood, likelihood.sum(axis=0)).astype(np.float32)


def _started(history: Floats, periods: int) -> Floats:
    """The history with a starting level in place of NaN, so that a series makes no error until it starts."""
    rows = len(history) - lengths(history) + np.arange(periods)[:, None]
    start = np.take_along_axis(history, rows.clip(max=len(history) - 1), axis=0).mean(axis=0)
    return np.concatenate([start[None], np.where(np.isnan(history), start, history)])


def drifts(history: Floats, cycle: int) -> Floats:
    """The slope to carry forward: half the least-squares one, or nearly all where it has been steady."""
    count = lengths(history).astype(np.float32)
    times = np.arange(-len(history), 0, dtype=np.float32)[:, None] + (count + 1) / 2
    centred = zeroed(history - zeroed(history).sum(axis=0) / count)
    spread = count * (count**2 - 1) / 12
    slope = quotient((times * centred).sum(axis=0), spread)
    # A few points can line up by chance.
    explained = slope**2 * spread
    noise = quotient(np.maximum((centred**2).sum(axis=0) - explained, 0), count - 2)
    slope *= quotient(explained, explained + noise) * (count > 2)
    steadiness = np.where(count >= 2 * cycle, _steadiness(history, cycle), _steadiness(history, 1))
    return (slope * (0.5 + 0.45 * steadiness)).astype(np.float32)


def _steadiness(history: Floats, lag: int) -> Floats:
    """Near 1 where the changes over `lag` periods agree, and near 0 where their mean may be chance."""
    changes = history[lag:] - history[:-lag]
    mean = recent_mean(changes)
    signal = mean**2 * lengths(changes) / lag
    return quotient(signal, signal + _DOUBT_OF_DRIFT * recent_mean((changes - mean) ** 2))


def _smoothed_level(history: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Simple smoothing that begins as a running mean, so it needs no starting level."""
    least_gains = 1 / np.maximum(ages(history), 1).astype(np.float32)
    started = _started(history, 1)
    level = np.repeat(started[:1], len(gains), axis=0)
    squares, error = np.zeros_like(level), np.empty_like(level)
    for values, least in zip(started[1:], least_gains, strict=True):
        np.subtract(values, level, out=error)
        squares += error * error
        level += np.maximum(gains, least) * error
    weights = _weights(squares, lengths(history))
    return (weights * level).sum(axis=0), (weights * gains).sum(axis=0)


def theta(history: Floats, drift: Floats, horizon: int) -> Smoothed:
    """Simple smoothing with drift (Assimakopoulos and Nikolopoulos 2000)."""
    times = np.arange(1 - len(history), horizon + 1, dtype=np.float32)[:, None]
    level, gain = _smoothed_level(history - drift * times[:-horizon], _columns(_GAINS)[0])
    return Smoothed(level, drift * times[-horizon:], gain)


def demand_rate(history: Floats, horizon: int) -> Smoothed:
    """Slow smoothing over empty and busy periods alike. Unlike Croston's, the rate decays when sales stop."""
    level, gain = _smoothed_level(history, _columns(_SLOW_GAINS)[0])
    return Smoothed(level, np.zeros((horizon, len(level)), np.float32), gain)


def damped_trend(history: Floats, horizon: int) -> Smoothed:
    """Holt's method with a trend that fades (Gardner and McKenzie 1985)."""
    gains, trend_shares, damping = _columns(_DAMPED_GRID)
    started = _started(history, 3)
    level = np.repeat(started[:1], len(gains), axis=0)
    slope, squares, error = np.zeros_like(level), np.zeros_like(level), np.empty_like(level)
    for values in started[1:]:
        slope *= damping
        level += slope
        np.subtract(values, level, out=error)
        squares += error * error
        error *= gains
        level += error
        error *= trend_shares
        slope += error
    weights = _weights(squares, lengths(history))
    reach = np.cumsum(damping.T ** np.arange(1, horizon + 1, dtype=np.float32)[:, None], axis=0)
    return Smoothed((weights * level).sum(axis=0), reach @ (weights * slope), (weights * gains).sum(axis=0))


def moving_season(history: Floats, drift: Floats, horizon: int, cycle: int) -> tuple[Smoothed, Floats]:
    """Holt-Winters with drift, on seasonally adjusted data. Also returns how the season has moved."""
    gains, season_shares = _columns(_SEASONAL_GRID)
    season_gains = season_shares * (1 - gains)
    times = np.arange(1 - len(history), horizon + 1, dtype=np.float32)[:, None]
    started = _started(history - drift * times[:-horizon], 3)
    level = np.repeat(started[:1], len(gains), axis=0)
    squares, error = np.zeros_like(level), np.empty_like(level)
    seasons = np.zeros((cycle, *level.shape), np.float32)
    for time, values in enumerate(started[1:], -len(history)):
        season = seasons[time % cycle]
        np.subtract(values, level, out=error)
        error -= season
        squares += error * error
        level += gains * error
        season += season_gains * error
    weights = _weights(squares, lengths(history))
    moved = (weights * seasons).sum(axis=1)
    smoothed = Smoothed(
        (weights * level).sum(axis=0) + moved.mean(axis=0),
        drift * times[-horizon:],
        (weights * gains).sum(axis=0),
    )
    return smoothed, moved - moved.mean(axis=0)


def past_cycles(history: Floats, horizon: int, cycle: int) -> tuple[Smoothed, Floats]:
    """Each month smoothed with the same month of earlier years, plus half the yearly drift, and its season.

    With a gain of 1 this is the seasonal naive forecast.
    """
    changes = history[cycle:] - history[:-cycle]
    evidence = np.minimum(2 * lengths(changes) / cycle, 1)
    drift = (recent_mean(changes) / 2 / cycle * evidence).astype(np.float32)
    cycles = by_cycle(history + drift * np.arange(len(history), dtype=np.float32)[::-1, None], cycle)
    gains = _columns(_CYCLE_GAINS)[0]
    levels = np.zeros((len(gains), *cycles.shape[1:]), np.float32)
    squares = np.zeros_like(levels[:, 0])
    for values, age in zip(cycles, np.cumsum(~np.isnan(cycles), axis=0, dtype=np.float32), strict=True):
        error = zeroed(values - levels)
        squares += (error * error * (age > 1)).sum(axis=1)
        levels += np.maximum(gains[:, None], 1 / np.maximum(age, 1)) * error
    weights = _weights(squares, lengths(changes))
    last = (weights[:, None] * levels).sum(axis=0)
    level, trend = last.mean(axis=0), drift * np.arange(1, horizon + 1, dtype=np.float32)[:, None]
    return Smoothed(level, trend, (weights * gains).sum(axis=0)), last - level
