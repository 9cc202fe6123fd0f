"""One part's series, with what forecasting them takes: their calendar, their parents and their floor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cubemine.mining.forecasting import combination
from cubemine.mining.forecasting.combination import CALENDAR, LEVEL, SEASON, TREND, Fit
from cubemine.mining.series.arrays import (
    Flags,
    Floats,
    Ints,
    carried_forward,
    lengths,
    quotient,
    recent_mean,
    zeroed,
)
from cubemine.mining.series.formula import Kind, Part
from cubemine.mining.series.season import spread_over
from cubemine.mining.series.timeline import LONGEST_HORIZON, Timeline
from cubemine.warehouse.periods import unit_of

_BLOCKS_A_YEAR = 26
_PERIODS_IN_BLOCK = {"day": 14, "week": 2}
_VALUES_AT_ONCE = 400_000
_LOSS_SHARE = 0.1
_DOUBT_OF_PARENT = 0.4
"""How far a member's seasonal swing usually is from its parent's, as a share of it."""


@dataclass(frozen=True)
class View:
    """Some series as they were known after `rows` periods."""

    rows: int
    columns: Ints


@dataclass(frozen=True, eq=False)
class Panel:
    part: Part
    timeline: Timeline
    values: Floats
    parent: Panel | None = None
    parents: Ints | None = None
    """The column of `parent` that each series belongs to."""
    _seasons: dict[int, Floats] = field(default_factory=dict)

    @cached_property
    def history(self) -> Floats:
        """The whole periods."""
        whole = self.values[: self.timeline.length]
        return carried_forward(whole) if self.part.kind is Kind.STATISTIC else whole

    @cached_property
    def signed(self) -> Flags:
        """The series that may go below zero. A few returns do not make units a measure that can."""
        if self.part.signed:
            return np.ones(self.values.shape[1], bool)
        losses = -np.fmin(self.values, 0).sum(axis=0)
        signed: Flags = losses > _LOSS_SHARE * np.fmax(self.values, 0).sum(axis=0)
        return signed

    @cached_property
    def newcomers(self) -> Flags:
        """The series with no whole period."""
        return np.asarray(lengths(self.history) == 0)

    def forecast(self, steps: int) -> Fit:
        rows = self.timeline.length
        columns = np.arange(self.values.shape[1])
        batches = np.array_split(columns, self.values.size // _VALUES_AT_ONCE + 1)
        fits = [self.forecasts([View(rows, batch)], steps)[0] for batch in batches]
        fit = Fit(np.dstack([each.effects for each in fits]), np.hstack([each.spread for each in fits]))
        if self.timeline.skipped and self.newcomers.any():
            pace = self.values[-1, self.newcomers]
            if self.part.kind is Kind.FLOW:
                pace = pace / self.timeline.elapsed / self._exposure[rows]
                fit.effects[CALENDAR][:, self.newcomers] = pace * (self._exposure[rows : rows + steps] - 1)
            fit.effects[LEVEL][:, self.newcomers] = pace
            fit.spread[:, self.newcomers] = np.abs(pace) / 2
        return fit

    def forecasts(self, views: Sequence[View], steps: int) -> list[Fit]:
        """What would have been forecast in each view. All are fitted in one go."""
        longest = max(view.rows for view in views)
        histories, seasons, calendars, borrowed = [], [], [], []
        for view in views:
            history, season, calendar = self._adjusted(view, steps)
            borrowed.append(self._borrowed(view, history))
            seasons.append(season)
            calendars.append(calendar)
            histories.append(np.pad(history, ((longest - view.rows, 0), (0, 0)), constant_values=np.nan))
        fit = combination.fit(np.hstack(histories), steps, np.hstack(borrowed))
        # Gaps that were filled look calm, and a few periods cannot show how far a series strays.
        filled = np.concatenate([lengths(history) for history in histories])
        known = np.concatenate([lengths(self.values[: view.rows, view.columns]) for view in views])
        ignorance = 0.6 * np.maximum(1 - known / 5, 0) ** 2 * fit.effects[LEVEL]
        fit.spread[:] = np.hypot(fit.spread * np.sqrt(quotient(filled, known)), ignorance)
        floored = ~self.signed[np.concatenate([view.columns for view in views])]
        fit.effects[TREND] -= np.minimum(fit.forecast, 0) * floored
        if self.timeline.every == "day":
            # The cycle that days are fitted with is the week.
            fit.effects[[SEASON, CALENDAR]] = fit.effects[[CALENDAR, SEASON]]
        for kind, factors in ((SEASON, np.hstack(seasons)), (CALENDAR, np.hstack(calendars))):
            fit.effects[kind] += fit.forecast * (factors - 1)
            fit.spread[:] *= factors
        ends = np.cumsum([len(view.columns) for view in views])[:-1]
        return list(map(Fit, np.split(fit.effects, ends, axis=2), np.split(fit.spread, ends, axis=1)))

    @cached_property
    def _exposure(self) -> Floats:
        rows = self.timeline.next_row + LONGEST_HORIZON
        by_days = self.part.kind in (Kind.FLOW, Kind.DISTINCT)
        return (self.timeline.exposure(rows) if by_days else np.ones(rows))[:, None]

    def _adjusted(self, view: View, steps: int) -> tuple[Floats, Floats, Floats]:
        """The history without what the method cannot see, and the season and calendar to put back after.

        Days and weeks are too noisy to show the year's season one by one, so it is taken from longer blocks.
        Longer periods differ in their trading days, though some series take no notice of that.
        """
        history = np.take(self.history[: view.rows], view.columns, axis=1)
        neutral = np.ones((steps, len(view.columns)))
        if block := _PERIODS_IN_BLOCK.get(unit_of(self.timeline.every)):
            season = _yearly_season(history, block, steps)
            return history / season[: view.rows], season[view.rows :], neutral
        exposure = self._exposure[: view.rows + steps]
        if (exposure == 1).all():
            return history, neutral, neutral
        adjusted = history / exposure[: view.rows]
        rough, raw = (recent_mean(np.diff(each, 2, axis=0) ** 2) for each in (adjusted, history))
        follows = rough <= 1.3 * raw
        return np.where(follows, adjusted, history), neutral, np.where(follows, exposure[view.rows :], 1)

    def season(self, rows: int) -> Floats:
        """Every series' seasonal indices, as they were known after `rows` periods."""
        if rows not in self._seasons:
            view = View(rows, np.arange(self.values.shape[1]))
            history, _, _ = self._adjusted(view, 0)
            self._seasons[rows] = combination.season_of(
                history, self.timeline.cycle, self._borrowed(view, history)
            )
        return self._seasons[rows]

    def borrows_season(self) -> bool:
        view = View(self.timeline.length, np.arange(self.values.shape[1]))
        return bool(np.ptp(self._borrowed(view, self._adjusted(view, 0)[0])) > 0.1)

    def _borrowed(self, view: View, history: Floats) -> Floats:
        """The parent's season, less so far as a series' own changes show that it does not share it."""
        cycle = self.timeline.cycle
        if self.parent is None or self.parents is None or view.rows <= cycle:
            return np.ones((cycle, len(view.columns)))
        swing = self.parent.season(view.rows)[:, self.parents[view.columns]] - 1
        recent = history[-3 * cycle :]
        own = np.diff(quotient(recent, recent_mean(np.abs(recent))), axis=0)
        theirs = np.where(np.isnan(own), np.nan, np.diff(spread_over(swing, -len(recent), 0), axis=0))
        count = np.count_nonzero(~np.isnan(own), axis=0)
        own, theirs = zeroed(own - recent_mean(own)), zeroed(theirs - recent_mean(theirs))
        # Differencing doubles the noise in each change and ties it to the next.
        prior = quotient((own**2).sum(axis=0), count - 1) * 1.5 / _DOUBT_OF_PARENT**2
        share = quotient((own * theirs).sum(axis=0) + prior, (theirs**2).sum(axis=0) + prior, 1.0)
        borrowed: Floats = 1 + share.clip(0, 1) * swing
        return borrowed


def _yearly_season(history: Floats, block: int, steps: int) -> Floats:
    """An index for each period, past and to come, drawn smoothly through those of its blocks."""
    blocks, count = len(history) // block, history.shape[1]
    if blocks < combination.CYCLES_FOR_SEASON * _BLOCKS_A_YEAR:
        return np.ones((len(history) + steps, count))
    means = history[-blocks * block :].reshape(blocks, block, count).mean(axis=1)
    indices = combination.season_of(means, _BLOCKS_A_YEAR, np.ones((_BLOCKS_A_YEAR, count))).clip(0.2)
    before, past = np.divmod((np.arange(-len(history), steps)[:, None] + 0.5) / block - 0.5, 1)
    left, right = (indices[(before[:, 0].astype(int) + step) % _BLOCKS_A_YEAR] for step in (0, 1))
    return np.asarray(left + past * (right - left))
