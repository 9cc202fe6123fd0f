"""Forecasts of one slice at any grouping, which add up however they are asked for.

The total hears from each hierarchy's levels, as far down as they are small and busy enough. Every grouping is
then fitted to the groupings one level above it, and a slice is read off the forecasts of the slice around it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import MemberFilter
from cubemine.cubes.levels import Level
from cubemine.mining.forecasting.combination import LEVEL, Fit, is_intermittent
from cubemine.mining.forecasting.panel import Panel
from cubemine.mining.forecasting.reconcile import Estimate, Margin, fitted_to, pooled
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Flags, Floats, lengths, quotient, recent_mean, zeroed
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.source import Grouping, SeriesSource, rolled_up
from cubemine.mining.series.timeline import Timeline

_MOST_MEMBERS_HEARD = 5000
_MOST_VALUES_HEARD = 600_000
_MOST_HIERARCHIES_HEARD = 4
"""Each sums the same facts, so more add time and little else."""
_BUSY_SHARE = 0.8
_CORRELATION = 0.7
_CHURN_SHARE = 0.03
_MANY_GONE, _TURNOVER_SHARE = 20, 0.05
_SILENT_PERIODS = 3


class Outlook:
    """Where a method takes `part`, that is a position in the formula's parts."""

    def __init__(self, bound: BoundCube, formula: Formula, timeline: Timeline, steps: int) -> None:
        self.bound, self.formula, self.timeline, self.steps = bound, formula, timeline, steps
        self.series = SeriesSource(bound, formula, timeline)
        self.is_small: Callable[[Level], bool] = cache(self._is_small)
        self.panel: Callable[[Grouping, int], Panel] = cache(self._panel)
        self.base: Callable[[Grouping, int], Fit] = cache(self._base)
        self.coherent: Callable[[Grouping, int], Fit] = cache(self._coherent)
        self._informed: Callable[[Grouping, int], Estimate] = cache(self._inform)
        narrowing = [
            each for each in bound.filters if isinstance(each, MemberFilter) and not each.level.is_time
        ]
        self._narrowest = max(narrowing, key=lambda each: bound.levels.all.index(each.level), default=None)

    def _is_small(self, level: Level) -> bool:
        members = facts.member_count(self.bound, level)
        return members <= _MOST_MEMBERS_HEARD and members * self.timeline.length <= _MOST_VALUES_HEARD

    @cached_property
    def _wider(self) -> Outlook:
        """The outlook without the narrowest filter."""
        others = [each for each in self.bound.filters if each is not self._narrowest]
        return Outlook(self.bound.refiltered(others), self.formula, self.timeline, self.steps)

    def _chosen(self, chosen: MemberFilter) -> Flags:
        return np.isin(self._wider.series[chosen.level,].codes[chosen.level], chosen.codes)

    def _panel(self, grouping: Grouping, part: int) -> Panel:
        series = self.series[grouping]
        settings = self.formula.parts[part], self.timeline, series.values[part]
        if grouping:
            above = rolled_up(grouping, len(grouping) - 1)
            return Panel(*settings, self.panel(above, part), series.positions_in(self.series[above]))
        if self._narrowest is None:
            return Panel(*settings)
        if len(self._narrowest.codes) == 1 and self.is_small(self._narrowest.level):
            siblings = self._wider.panel((self._narrowest.level,), part)
            assert siblings.parents is not None
            return Panel(*settings, siblings.parent, siblings.parents[self._chosen(self._narrowest)])
        return Panel(*settings, self._wider.panel((), part), np.zeros(1, int))

    def _base(self, grouping: Grouping, part: int) -> Fit:
        return self.panel(grouping, part).forecast(self.steps)

    def _coherent(self, grouping: Grouping, part: int) -> Fit:
        if not self.formula.parts[part].adds_up:
            return self.base(grouping, part)
        forecast = self._fitted(grouping, part) if grouping else self._total(part)
        base = self.base(grouping, part)
        effects = base.effects.copy()
        effects[LEVEL] += forecast - base.forecast
        return Fit(effects, base.spread)

    def _total(self, part: int) -> Floats:
        if self._narrowest and self.is_small(self._narrowest.level):
            among = self._wider.coherent((self._narrowest.level,), part).forecast
            return np.asarray(among[:, self._chosen(self._narrowest)].sum(axis=1, keepdims=True))
        return self._informed((), part).mean

    def _fitted(self, grouping: Grouping, part: int) -> Floats:
        series = self.series[grouping]
        margins = []
        for position in range(len(grouping)):
            above = rolled_up(grouping, position)
            totals = self.coherent(above, part).forecast
            margins.append(Margin(series.positions_in(self.series[above]), totals))
        return fitted_to(self._informed(grouping, part), margins, self.panel(grouping, part).signed)

    def _inform(self, grouping: Grouping, part: int) -> Estimate:
        """A grouping's own forecasts, pooled with those of the levels below it."""
        heard = [self._heard_from(level, grouping, part) for level in self._levels_below(grouping)]
        base, panel = self.base(grouping, part), self.panel(grouping, part)
        size = recent_mean(np.abs(panel.values))
        # A newcomer is unknown to its parent's history, and would otherwise be squeezed out to fit it.
        variance = base.spread**2 * ~panel.newcomers + (1e-6 * size) ** 2 + 1e-30
        return pooled(Estimate(base.forecast, variance), [each for each in heard if each])

    def _levels_below(self, grouping: Grouping) -> list[Level]:
        below = []
        for hierarchy in facts.main_hierarchies(self.bound) if len(grouping) < 2 else []:
            if not grouping or grouping[0] in hierarchy:
                small = [level for level in hierarchy if self.is_small(level)]
                depth = len(grouping[0].path) if grouping else 0
                if small[depth:]:
                    # One scan at the finest level serves all those above it.
                    self.series[small[-1],]
                    below.append(small[depth])
            if len(below) == _MOST_HIERARCHIES_HEARD:
                break
        return below

    def _heard_from(self, level: Level, grouping: Grouping, part: int) -> tuple[Estimate, Flags] | None:
        """The sums of the children's forecasts, and which to heed. Sparse children miss trend and season."""
        parents = self.series[grouping]
        groups = self.series[level,].positions_in(parents)
        history = self.panel((level,), part).history
        size = recent_mean(np.abs(history), 0.9)

        def share(chosen: Flags, size: Floats) -> Floats:
            return quotient(
                np.bincount(groups, size * chosen, len(parents)), np.bincount(groups, size, len(parents))
            )

        silent = ~zeroed(history[-_SILENT_PERIODS:]).any(axis=0) & (lengths(history) > 0)
        # Where many members come and go, as products do, today's are a poor guide to next month's total.
        turns_over = (np.bincount(groups, silent, len(parents)) >= _MANY_GONE) & (
            share(silent, np.ones_like(size)) > _TURNOVER_SHARE
        )
        heard = (share(~is_intermittent(history), size) > _BUSY_SHARE) & ~turns_over
        if not heard.any():
            return None
        # A parent sees what its children share, unless its history is mostly a story of their arrivals.
        # Where members also leave, arrivals are ordinary.
        founders = share(lengths(history) == lengths(self.panel(grouping, part).history)[groups], size)
        gone = share(silent, zeroed(np.abs(history)).sum(axis=0))
        settled = np.where(gone > _CHURN_SHARE, 1, np.maximum(founders**8, 0.01))
        summed = self._informed((level,), part).summed(groups, len(parents), _CORRELATION * settled)
        return Estimate(summed.mean, summed.variance * settled), heard
