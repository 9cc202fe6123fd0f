"""Forecast the recent past as if it were still to come, to size the ranges and judge the method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubemine.mining.forecasting.combination import is_intermittent
from cubemine.mining.forecasting.measure_panel import MeasurePanel
from cubemine.mining.forecasting.panel import View
from cubemine.mining.forecasting.ranges import leans, reach_needed
from cubemine.mining.series.arrays import Flags, Floats, Ints, lengths, quotient
from cubemine.mining.series.chance import rare_normal_score

_MOST_TRIALS = 1200
_ORIGINS = 24
_SHORTEST_HISTORY = 3
_LEAST_HISTORY = 0.5
_TRIALS_OF_THEORY = 10
"""The normal curve counts for as much as this many trials."""


@dataclass(frozen=True)
class Score:
    """Mean absolute errors as a share of the mean absolute value, over the steps that were asked for."""

    periods: int
    error: float
    naive_error: float
    seasonal: bool
    """Whether the naive forecast repeats the last cycle, rather than the last period."""


@dataclass(frozen=True)
class Backtest:
    """Each array has a row for each step and a column for each trial; NaN where the outcome is not known."""

    actual: Floats
    forecast: Floats
    spread: Floats
    naive: Floats
    origins: Ints
    sparse: Flags
    leaning: Flags
    seasonal: Flags

    def reach(self, share: float, sparse: Flags) -> Floats:
        """How many spreads either way hold `share` of the outcomes, by step and series."""
        return np.where(sparse, self._reach(share, self.sparse), self._reach(share, ~self.sparse))

    def _reach(self, share: float, trials: Flags) -> Floats:
        misses = quotient(reach_needed(self.forecast, self.actual, self.leaning), self.spread, np.nan)[
            :, trials
        ]
        known = ~np.isnan(misses)
        steps = np.arange(1.0, len(misses) + 1)[:, None]
        theory = rare_normal_score(1 - share) * 1.1
        count = int(known.any(axis=0).sum())
        if not count:
            return np.full_like(steps, theory)
        growth = steps ** _growth(misses, known)
        found = np.quantile((misses / growth)[known], min(1.0, share * (1 + 1 / count)))
        reach: Floats = (count * found * growth + _TRIALS_OF_THEORY * theory) / (count + _TRIALS_OF_THEORY)
        return reach

    def score(self, first_step: int) -> Score | None:
        known = ~np.isnan(self.actual + self.forecast + self.naive)
        known[:first_step] = False
        # Against last year's figure wherever there was one, since that is the harder test.
        seasonal = len(set(self.origins[known.any(axis=0) & self.seasonal])) >= 3
        known &= self.seasonal | (not seasonal)
        size = np.abs(self.actual[known]).sum()
        periods = len(np.unique((self.origins + np.arange(len(known))[:, None])[known]))
        if periods < 3 or not size:
            return None
        ours, naive = (np.abs(self.actual - each)[known].sum() / size for each in (self.forecast, self.naive))
        return Score(periods, float(ours), float(naive), seasonal)


def _growth(misses: Floats, known: Flags) -> float:
    """The power of the step by which misses outgrow the spread, held near zero by a lack of trials."""
    counts = known.sum(axis=1)
    tried = np.flatnonzero(counts)
    typical = np.array([np.quantile(misses[step, known[step]], 0.75) for step in tried])
    steps, weights = np.log(tried + 1), counts[tried] / np.sqrt(len(tried))
    steps -= np.average(steps, weights=weights)
    slope = (weights * steps * np.log(typical + 0.05)).sum() / ((weights * steps**2).sum() + 30)
    return float(np.clip(slope, -0.2, 0.5))


def run_backtest(panel: MeasurePanel, steps: int, order: Ints) -> Backtest:
    """`order` lists the series by name, so that the sample does not hang on their codes."""
    views = _views(panel.actual, steps, order)
    nothing = np.zeros((steps, 0))
    if not views:
        flags = np.zeros(0, bool)
        return Backtest(nothing, nothing, nothing, nothing, np.zeros(0, int), flags, flags, flags)
    fits = panel.forecasts(views, steps)
    cycle, outcomes = panel.timeline.cycle, np.pad(panel.actual, ((0, steps), (0, 0)), constant_values=np.nan)
    known = [panel.actual[: view.rows, view.columns] for view in views]
    return Backtest(
        np.hstack([outcomes[view.rows : view.rows + steps, view.columns] for view in views]),
        np.hstack([fit.forecast for fit in fits]),
        np.hstack([fit.spread for fit in fits]),
        np.hstack([_naive(history, steps, cycle) for history in known]),
        np.concatenate([np.full(len(view.columns), view.rows) for view in views]),
        np.concatenate([is_intermittent(history) for history in known]),
        np.concatenate(
            [leans(history, panel.signed[view.columns]) for history, view in zip(known, views, strict=True)]
        ),
        np.concatenate([lengths(history) >= cycle for history in known]),
    )


def _views(history: Floats, steps: int, order: Ints) -> Sequence[View]:
    """Recent origins, each with its own share of the series where there are too many to try them all."""
    furthest = min(len(history) - _SHORTEST_HISTORY, max(_ORIGINS, steps + steps // 2), len(history) * 2 // 3)
    origins = len(history) - np.unique(np.linspace(1, furthest, _ORIGINS).round().astype(int))
    each = _MOST_TRIALS // len(origins)
    known = lengths(history)[order]
    random, views = np.random.default_rng(0), []
    for rows in origins.tolist() if furthest > 0 else []:
        # A forecast from a sliver of its history says little of one from all of it.
        old_enough = order[
            known - (len(history) - rows) >= np.maximum(_LEAST_HISTORY * known, _SHORTEST_HISTORY)
        ]
        if len(old_enough):
            views.append(View(rows, random.choice(old_enough, min(each, len(old_enough)), replace=False)))
    return views


def _naive(history: Floats, steps: int, cycle: int) -> Floats:
    repeated = history[(np.arange(steps) % cycle - cycle).clip(-len(history))]
    return np.asarray(np.where(lengths(history) >= cycle, repeated, history[-1]))
