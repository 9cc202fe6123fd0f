"""A measure's series, put together from those of its parts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cubemine.mining.forecasting.combination import Fit
from cubemine.mining.forecasting.outlook import Outlook
from cubemine.mining.forecasting.panel import Panel, View
from cubemine.mining.series.arrays import Flags, Floats, zeroed
from cubemine.mining.series.formula import Kind, Part
from cubemine.mining.series.source import Grouping


class MeasurePanel:
    def __init__(self, outlook: Outlook, grouping: Grouping) -> None:
        self._outlook, self._grouping = outlook, grouping
        self.formula, self.timeline = outlook.formula, outlook.timeline
        self.series = outlook.series[grouping]
        self._parts = range(len(self.formula.parts))
        self.values = self.formula(self.series.values)
        """By period and series, the unfinished period included."""
        self.actual = self.values[: self.timeline.length]

    @cached_property
    def _direct(self) -> Panel:
        """The measure as one series. A ratio's own history says best how far it strays."""
        if self.formula.is_plain:
            return self._outlook.panel(self._grouping, 0)
        return Panel(Part(self.formula.name, "", Kind.STATISTIC, None), self.timeline, self.values)

    @cached_property
    def signed(self) -> Flags:
        parts = [self._outlook.panel(self._grouping, part).signed for part in self._parts]
        signed: Flags = np.any([self._direct.signed, *parts], axis=0)
        return signed

    @property
    def borrows_season(self) -> bool:
        return self._direct.borrows_season()

    @cached_property
    def parts(self) -> list[Fit]:
        return [self._outlook.coherent(self._grouping, part) for part in self._parts]

    @cached_property
    def forecast(self) -> Fit:
        if self.formula.is_plain:
            fit = self.parts[0]
            return replace(fit, effects=np.where(np.isnan(self.values).all(axis=0), np.nan, fit.effects))
        return self._combined(self.parts, self._direct.forecast(self._outlook.steps))

    def forecasts(self, views: Sequence[View], steps: int) -> list[Fit]:
        """What would have been forecast in each view, each series on its own."""
        direct = self._direct.forecasts(views, steps)
        if self.formula.is_plain:
            return direct
        parts = [self._outlook.panel(self._grouping, part).forecasts(views, steps) for part in self._parts]
        return [self._combined(fits, own) for own, *fits in zip(direct, *parts, strict=True)]

    def _combined(self, parts: Sequence[Fit], direct: Fit) -> Fit:
        """Put the parts' effects through the formula one after another, so that they still add up."""
        stages = self.formula([np.cumsum(fit.effects, axis=0) for fit in parts])
        # A stage may divide by zero where the last does not.
        stages = np.where(np.isnan(stages) | np.isnan(stages[-1]), stages[-1], stages)
        unseen = np.isnan(direct.spread) | ~direct.effects.any(axis=0)
        return Fit(np.diff(stages, axis=0, prepend=0), np.where(unseen, np.abs(stages[-1]), direct.spread))

    def part_values(self, row: int) -> Floats:
        """The parts in one period. The unfinished one is completed with the forecast for the rest of it."""
        loaded = self.series.values[:, row]
        if row < self.timeline.length:
            return loaded
        whole = []
        for part, so_far, fit in zip(self.formula.parts, loaded, self.parts, strict=True):
            expected = fit.forecast[0]
            if part.kind is Kind.FLOW:
                whole.append(zeroed(so_far) + expected * (1 - self.timeline.elapsed))
            elif part.kind is Kind.DISTINCT:
                whole.append(np.fmax(so_far, expected))
            else:
                whole.append(np.where(np.isnan(so_far), expected, so_far))
        return np.stack(whole)

    def value(self, row: int | None) -> Floats:
        """The measure in one period, completed; NaN for None."""
        return np.full(len(self.series), np.nan) if row is None else self.formula(self.part_values(row))
