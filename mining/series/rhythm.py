"""The data's own rhythm: how often facts come, on which weekdays, and how much of a period they cover."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cubemine.mining.series.arrays import Floats, Ints, quotient
from cubemine.warehouse.periods import GRAINS, Calendar

_DAYS_FOR_WEEKDAYS = 728
_PERIODS_COMPARED = 24
_LEAST_SHARE = 0.001


@dataclass(frozen=True)
class Activity:
    """The ticks that have facts, in order, and the trade in each. A tick is a day, or some other period."""

    ticks: Ints
    trade: Floats

    def mirrored(self) -> "Activity":
        """With time running backwards, so that what holds for an end can be asked of a start."""
        return Activity(-self.ticks[::-1], self.trade[::-1])

    def up_to(self, tick: int) -> "Activity":
        return Activity(self.ticks[self.ticks <= tick], self.trade[self.ticks <= tick])


def weekday(ordinals: Ints) -> Ints:
    """Monday is 0."""
    return (ordinals - 1) % 7


def native_grain(calendar: Calendar, declared: str, days: Ints) -> str:
    """The period that a date stands for, as a month does in monthly rows dated the 1st."""
    for grain in GRAINS[: GRAINS.index(declared) : -1]:
        if len(days) <= 1 + (days[-1] - days[0]) // 5 and _stands_for(calendar, grain, days):
            return grain
    return declared


def _stands_for(calendar: Calendar, grain: str, days: Ints) -> bool:
    dates = list(map(date.fromordinal, days.tolist()))
    numbers = [calendar.number(grain, day) for day in dates]
    steps = np.diff(numbers)
    if grain == "week":
        return len(days) > 2 and len(set(weekday(days))) == 1 and bool(np.median(steps) == 1)
    on_edge = all(
        day in (calendar.first_day(grain, number), calendar.last_day(grain, number))
        for day, number in zip(dates, numbers, strict=True)
    )
    if grain == "month":
        return bool((steps > 0).all() and (on_edge or (len(days) > 1 and np.median(np.diff(days)) >= 20)))
    return on_edge and len(days) > 1 and steps.min() == 1


def weekday_weights(days: Activity) -> Floats:
    """Shrunk towards equal weights among the open days, as far as chance could explain the differences."""
    recent = days.ticks > days.ticks.max(initial=0) - _DAYS_FOR_WEEKDAYS
    ticks = days.ticks[recent]
    if not len(ticks) or ticks[-1] - ticks[0] < 14:
        return np.ones(7)
    daily = np.bincount(ticks - ticks[0], days.trade[recent])
    which = weekday(np.arange(ticks[0], ticks[-1] + 1))
    counts, busy = np.bincount(which), np.bincount(weekday(ticks), minlength=7)
    # A weekday is closed if it never trades, unless the facts are too few to tell.
    is_open = (busy > 0) | (busy.max() < 0.6 * counts.min() and busy.sum() < 30)
    means = np.bincount(which, daily) / counts
    usual = means[is_open].mean()
    chance = ((daily - means[which])[is_open[which]] ** 2).mean() / counts.min()
    trust = np.clip(1 - quotient(chance, means[is_open].var(), 1.0), 0, 1)
    weights = is_open * (usual + trust * (means - usual))
    return quotient(weights, weights.mean(), 1.0)


def share_loaded(activity: Activity, starts: Ints, latest: int, weights: Floats, stride: int) -> float:
    """How much of the last period's trade falls on or before the tick `latest`.

    `starts` holds each period's first tick, and then the tick after them all. `weights` gives the usual
    trade of each tick in between. Periods `stride` apart are alike in how their trade is spread.
    """
    usual = np.concatenate([[0], np.cumsum(weights)])

    def expected(start: Ints, stop: Ints) -> Floats:
        return np.asarray(usual[stop - starts[0]] - usual[start - starts[0]])

    to_come = np.flatnonzero(weights[latest + 1 - starts[0] :])
    if not len(to_come):
        return 1.0
    share = quotient(expected(starts[-2], np.array(latest + 1)), expected(starts[-2], starts[-1]))
    earlier = np.arange(len(starts) - 2 - stride, -1, -stride)[:_PERIODS_COMPARED]
    first, stop = starts[earlier], starts[earlier + 1]
    point = np.minimum(first + latest + 1 + to_come[0] - starts[-2], stop)
    at_first, at_point, at_stop = (np.searchsorted(activity.ticks, each) for each in (first, point, stop))
    # Whole too if most earlier periods were silent from the same point on, as in a shop closed on the 31st.
    comparable = (point < stop) & (at_stop > at_first)
    if comparable.any() and (at_point == at_stop)[comparable].mean() > 0.5:
        return 1.0
    traded = np.concatenate([[0], np.cumsum(activity.trade)])
    found = quotient(traded[at_point] - traded[at_first], traded[at_stop] - traded[at_first], np.nan)
    gaps = (found - quotient(expected(first, point), expected(first, stop)))[
        first >= activity.ticks.min(initial=latest) - (stop - first) // 20
    ]
    return float(np.clip(share + _steady_mean(gaps[~np.isnan(gaps)]), _LEAST_SHARE, 1 - _LEAST_SHARE))


def _steady_mean(values: Floats) -> float:
    """The mean, or less of it where the values disagree. It finds a rush at each month's end."""
    if len(values) < 2:
        return 0.0
    mean = values.mean()
    return float(mean * quotient(mean**2, mean**2 + 4 * values.var(ddof=1) / len(values)))
