"""A grouping's forecasts with their ranges, in the order of the members' names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubemine.cubes.levels import Level, with_paths
from cubemine.mining.forecasting.backtest import run_backtest
from cubemine.mining.forecasting.combination import EFFECTS, is_intermittent
from cubemine.mining.forecasting.measure_panel import MeasurePanel
from cubemine.mining.forecasting.outlook import Outlook
from cubemine.mining.forecasting.ranges import ends, leans
from cubemine.mining.series.arrays import Floats, Ints, lengths, quotient, zeroed
from cubemine.mining.series.arrow import arrow_array, arrow_texts
from cubemine.mining.series.names import Members, member_columns
from cubemine.mining.series.source import Grouping

if TYPE_CHECKING:
    import pyarrow as pa

TRUST = ("good", "fair", "low: erratic", "low: intermittent", "low: short history", "none: always zero")
GOOD, FAIR, ERRATIC, INTERMITTENT, SHORT, ALWAYS_ZERO = range(len(TRUST))
_FIGURES = ("forecast", "lower", "upper")
_REASONS = (*EFFECTS, "last_year")
_WIDEST_GOOD, _WIDEST_FAIR = 0.12, 0.35
_FEWEST_PERIODS = 6


class Projection:
    """Its arrays are by period to come and by series, in the order of `panel.series`."""

    def __init__(
        self, outlook: Outlook, levels: Sequence[Level], grouping: Grouping, interval: float
    ) -> None:
        self.panel = panel = MeasurePanel(outlook, grouping)
        self.timeline = timeline = outlook.timeline
        self.interval = interval
        codes = panel.series.codes
        self._members = [Members(outlook.bound, level, codes[level]) for level in levels]
        ranks = [members.ranks(codes[members.level]) for members in self._members]
        self.order: Ints = np.lexsort(ranks[::-1]) if ranks else np.zeros(1, int)
        self.backtest = run_backtest(panel, outlook.steps, self.order)
        self.sparse = is_intermittent(panel.actual)
        ahead = slice(timeline.skipped, None)
        self.effects = panel.forecast.effects[:, ahead]
        floor = np.where(panel.signed, -np.inf, 0)
        self.forecast: Floats = np.maximum(self.effects.sum(axis=0), floor)
        reach = (panel.forecast.spread * self.backtest.reach(interval, self.sparse))[ahead]
        self._typical_miss = (panel.forecast.spread * self.backtest.reach(0.6, self.sparse))[timeline.skipped]
        lower, self.upper = ends(self.forecast, reach, leans(panel.actual, panel.signed))
        self.lower: Floats = np.maximum(lower, floor)

    @cached_property
    def trust(self) -> Ints:
        """Each series' position in TRUST."""
        history = self.panel.actual
        miss = quotient(self._typical_miss, np.abs(self.forecast[0]), np.inf)
        miss[self._typical_miss == 0] = 0
        verdicts = {
            ALWAYS_ZERO: ~zeroed(self.panel.values).any(axis=0),
            SHORT: lengths(history) < _FEWEST_PERIODS,
            INTERMITTENT: self.sparse,
            GOOD: (miss <= _WIDEST_GOOD) & (lengths(history) > self.timeline.cycle),
            FAIR: miss <= _WIDEST_FAIR,
        }
        return np.select(list(verdicts.values()), list(verdicts), ERRATIC)

    def rows(self) -> tuple[pa.Table, pa.Table]:
        """A row for each series and period: the forecasts, and the same with what lies behind them."""
        import pyarrow as pa

        timeline, horizon = self.timeline, len(self.forecast)
        series, steps = np.repeat(self.order, horizon), np.tile(np.arange(horizon), len(self.order))
        rows = range(timeline.next_row, timeline.next_row + horizon)
        last_year = np.stack([self.panel.value(timeline.year_before(row)) for row in rows])
        numbers = (self.forecast, self.lower, self.upper, *self.effects, last_year)
        columns = {"period": arrow_texts(list(map(timeline.label, rows)), steps)}
        for name, values in zip(_FIGURES + _REASONS, numbers, strict=True):
            columns[name] = arrow_array(values[steps, series])
        columns["trust"] = arrow_texts(TRUST, self.trust[series])
        members = member_columns(self._members, self.panel.series.codes, series, taken=columns)
        details = pa.table(members | columns)
        return details.select([*members, "period", *_FIGURES]), details


def no_rows(levels: Sequence[Level]) -> tuple[pa.Table, pa.Table]:
    """What `Projection.rows` would give of no series."""
    import pyarrow as pa

    texts = dict.fromkeys([*(level.field for level in with_paths(levels)), "period"], pa.string())
    figures = dict.fromkeys(_FIGURES + _REASONS, pa.float64())
    details = pa.schema(texts | figures | {"trust": pa.string()}).empty_table()
    return details.select([*texts, *_FIGURES]), details
