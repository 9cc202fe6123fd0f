"""The one forecasting method: a weighted mean of simple ones, or a demand rate for intermittent series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cubemine.mining.forecasting import smoothing
from cubemine.mining.series.arrays import Flags, Floats, lengths, quotient, recent_mean, zeroed
from cubemine.mining.series.season import seasonal_indices, spread_over

LEVEL, TREND, SEASON, CALENDAR = range(4)
CYCLES_FOR_SEASON = 1.5
EFFECTS = ("level", "trend", "season", "calendar")

_SERIES_AT_ONCE = 768
"""Few enough for a method's state to stay in the processor's cache."""
_MEMORY = 520
"""In periods. Only days go back further, and their older years have given the season already."""
_INTERMITTENT_SHARE = 0.3
_WILDEST_LOG_CHANGE = 1.2
_SMOOTHING_WEIGHTS = (0.175, 0.235, 0.3, 0.29)
"""Theta, Theta on logs, damped trend and Holt-Winters on logs."""
_LAST_CYCLE_ODDS = 0.4
_DOUBT_OF_TREND = 0.4
_ONLY_CYCLE_WEIGHT = 0.55


@dataclass(frozen=True)
class Fit:
    effects: Floats
    """Level, trend, season and calendar, each by step and series. They add up to the forecast."""
    spread: Floats
    """The error to expect, by step and series, as a standard deviation that a backtest has yet to correct."""

    @property
    def forecast(self) -> Floats:
        total: Floats = self.effects.sum(axis=0)
        return total


class _Found(NamedTuple):
    effects: Floats
    gain: Floats
    doubt: Floats
    """A standard deviation to add to that of the series' own errors."""


_Method = Callable[[Floats, Floats, Floats, Floats], _Found]
"""Takes the scaled history, the same without its season, the indices ahead and the borrowed ones."""


def is_intermittent(history: Floats) -> Flags:
    """Whether many recent periods are empty, in no seasonal pattern that is known."""
    weights = 0.97 ** np.arange(len(history), dtype=np.float32)[::-1]
    return quotient(weights @ (history == 0), weights @ ~np.isnan(history)) >= _INTERMITTENT_SHARE


def season_of(history: Floats, cycle: int, borrowed: Floats) -> Floats:
    """Each series' seasonal indices, as ratios to its level."""
    scaled, _, shift = _positive(history)
    indices = seasonal_indices(scaled, cycle, _on_scale(borrowed, shift))
    return np.maximum(1 + (indices - 1) * quotient(1, np.maximum(1 - shift, 0)), 0)


def _on_scale(indices: Floats, shift: Floats) -> Floats:
    return np.maximum(1 + (indices - 1) * np.maximum(1 - shift, 0), 0.02).astype(np.float32)


def fit(history: Floats, horizon: int, borrowed: Floats) -> Fit:
    """Forecast every series. `borrowed` gives the seasonal indices to expect of each, for one cycle.

    >>> nines, no_season = np.full((3, 1), 9.0), np.ones((12, 1))
    >>> fit(nines, 2, no_season).forecast.tolist()
    [[9.0], [9.0]]
    """
    history, count = history[-_MEMORY:], history.shape[1]
    whole = Fit(np.zeros((len(EFFECTS), horizon, count)), np.zeros((horizon, count)))
    known, sparse = lengths(history), is_intermittent(history)
    for method, suited in ((_combined, ~sparse & (known > 0)), (_intermittent, sparse)):
        by_length = np.flatnonzero(suited)[np.argsort(known[suited], kind="stable")]
        for start in range(0, len(by_length), _SERIES_AT_ONCE):
            chosen = by_length[start : start + _SERIES_AT_ONCE]
            values = np.take(history[-known[chosen[-1]] :], chosen, axis=1)
            part = _fit_some(method, values, horizon, borrowed[:, chosen])
            whole.effects[:, :, chosen], whole.spread[:, chosen] = part.effects, part.spread
    return whole


def _positive(history: Floats) -> tuple[Floats, Floats, Floats]:
    """Each series as `history / unit + shift`: above zero, and 1 on average.

    Ratios and logs suit most sales. Shifting a series with zeros, losses or wild swings makes the same
    methods nearly additive.
    """
    size = recent_mean(np.abs(history))
    lowest = np.fmin.reduce(history, axis=0)
    logs = np.log(np.where(history > 0, history, np.nan).astype(np.float32))
    wild = recent_mean(np.diff(logs, axis=0) ** 2) > _WILDEST_LOG_CHANGE**2
    lift = np.where((lowest <= 0) | wild, size - 3 * np.minimum(lowest, 0), 0) + (size == 0)
    unit = recent_mean(history) + lift
    return ((history + lift) / unit).astype(np.float32), unit, lift / unit


def _fit_some(method: _Method, history: Floats, horizon: int, borrowed: Floats) -> Fit:
    scaled, unit, shift = _positive(history)
    indices = seasonal_indices(scaled, len(borrowed), _on_scale(borrowed, shift))
    adjusted = scaled / spread_over(indices, -len(history), 0)
    ahead = spread_over(indices, 0, horizon)
    effects, gain, doubt = method(scaled, adjusted, ahead, borrowed)
    spread = np.hypot(_spread(adjusted, gain, effects, proportional=shift == 0) * ahead, doubt)
    whole = np.zeros((len(EFFECTS), *ahead.shape))
    whole[:CALENDAR] = effects * unit
    whole[LEVEL] -= shift * unit
    # Single precision would leave a constant series a hair off its value.
    constant = np.isclose(np.fmin.reduce(history, axis=0), np.fmax.reduce(history, axis=0), 1e-12, 0)
    constant &= (lengths(history) > 2) | (borrowed == 1).all(axis=0)
    whole[:, :, constant] = 0
    whole[LEVEL][:, constant] = history[-1, constant]
    return Fit(whole, spread * unit * ~constant)


def _combined(scaled: Floats, adjusted: Floats, ahead: Floats, borrowed: Floats) -> _Found:
    cycle = len(borrowed)
    smoothed, gain = _smoothed(adjusted, ahead, cycle)
    young = lengths(scaled) < CYCLES_FOR_SEASON * cycle
    weight = np.where(
        young, _only_cycle_weight(scaled, borrowed), _last_cycle_weight(scaled, adjusted, ahead, cycle)
    )
    pull = weight * (_past_cycles(scaled, len(ahead), cycle) - smoothed)
    return _Found(smoothed + pull, gain, 0.6 * pull.sum(axis=0) * young)


def _intermittent(scaled: Floats, adjusted: Floats, ahead: Floats, borrowed: Floats) -> _Found:
    rate = smoothing.demand_rate(adjusted, len(ahead))
    return _Found(_effects(rate.level, rate.level + rate.trend, ahead), rate.gain, np.zeros_like(ahead))


def _effects(level: Floats, path: Floats, indices: Floats) -> Floats:
    return np.stack([np.broadcast_to(level, path.shape), path - level, path * (indices - 1)])


def _smoothed(adjusted: Floats, ahead: Floats, cycle: int) -> tuple[Floats, Floats]:
    horizon, logs = len(ahead), np.log(adjusted)
    log_drift = smoothing.drifts(logs, cycle)
    plain = smoothing.theta(adjusted, smoothing.drifts(adjusted, cycle), horizon)
    logged = smoothing.theta(logs, log_drift, horizon)
    damped = smoothing.damped_trend(adjusted, horizon)
    moving, moved = smoothing.moving_season(logs, log_drift, horizon, cycle)
    methods = [
        _effects(plain.level, plain.level + plain.trend, ahead),
        _effects(np.exp(logged.level), np.exp(logged.level + logged.trend), ahead),
        _effects(damped.level, damped.level + damped.trend, ahead),
        _effects(
            np.exp(moving.level),
            np.exp(moving.level + moving.trend),
            ahead * np.exp(spread_over(moved, 0, horizon)),
        ),
    ]
    effects = sum(weight * method for weight, method in zip(_SMOOTHING_WEIGHTS, methods, strict=True))
    return np.asarray(effects), plain.gain


def _past_cycles(history: Floats, horizon: int, cycle: int) -> Floats:
    past, season = smoothing.past_cycles(history, horizon, cycle)
    return np.stack(
        [np.broadcast_to(past.level, past.trend.shape), past.trend, spread_over(season, 0, horizon)]
    )


def _last_cycle_weight(scaled: Floats, adjusted: Floats, ahead: Floats, cycle: int) -> Floats:
    """More for steps far ahead, and where last cycle's figure has been about as near as last period's."""
    step_error = recent_mean(np.abs(np.diff(np.log(adjusted), axis=0)), 0.97)
    cycle_error = recent_mean(np.abs(np.log(scaled[cycle:] / scaled[:-cycle])), 0.97)
    distance = np.minimum(np.arange(1, len(ahead) + 1) / cycle, 1)[:, None]
    odds = _LAST_CYCLE_ODDS * np.minimum(quotient(step_error, cycle_error, 1.0), 1.2) * np.sqrt(distance)
    return np.asarray(odds / (1 + odds))


def _only_cycle_weight(scaled: Floats, borrowed: Floats) -> Floats:
    """One cycle cannot tell season from growth, so hedge, unless it is a straight line or a clean step."""
    last = zeroed(scaled[-len(borrowed) :])
    if len(last) < max(len(borrowed), 2):
        return np.zeros(scaled.shape[1])
    changes = np.diff(last, axis=0)
    roughness = np.median(np.abs(changes - np.median(changes, axis=0)), axis=0)
    unexplained = np.minimum(quotient(roughness, 0.3 * last.std(axis=0)), 1) ** 2
    alone = (borrowed == 1).all(axis=0)
    return np.asarray(_ONLY_CYCLE_WEIGHT * unexplained * alone * (lengths(scaled) >= len(borrowed)))


def _spread(adjusted: Floats, gain: Floats, effects: Floats, proportional: Flags) -> Floats:
    """Recent one-step errors, widened at each step as smoothing implies, and by doubt of the trend."""
    errors = np.full_like(adjusted, np.nan)
    level = adjusted[0]
    for values, error in zip(adjusted[1:], errors[1:], strict=True):
        np.subtract(values, level, out=error)
        level = np.where(np.isnan(level), values, level + gain * error)
    # Errors grow with the level of a series, though less than in proportion.
    errors /= np.where(proportional, np.sqrt(np.abs(zeroed(adjusted - errors / 2)) + 1e-9), 1)
    size = np.where(proportional, np.sqrt(np.abs(effects[LEVEL] + effects[TREND])), 1)
    steps = np.arange(effects.shape[1])[:, None]
    noise = np.sqrt(recent_mean(errors**2, 0.95) * (1 + steps * (0.01 + gain**2))) * size
    return np.asarray(np.hypot(noise, _DOUBT_OF_TREND * effects[TREND]))
