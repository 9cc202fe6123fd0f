"""What is likely to happen to a measure, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubemine.cubes.cube import Cube
from cubemine.cubes.levels import Level
from cubemine.cubes.results import Rows, TableResult
from cubemine.mining.answer import Answer
from cubemine.mining.forecasting.backtest import Score
from cubemine.mining.forecasting.carriers import Carrier, find_carriers
from cubemine.mining.forecasting.combination import EFFECTS
from cubemine.mining.forecasting.course import Course
from cubemine.mining.forecasting.outlook import Outlook
from cubemine.mining.forecasting.projection import Projection, no_rows
from cubemine.mining.forecasting.words import ForecastWords, members_trust
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.names import subject
from cubemine.mining.series.source import grouping_of, levels_asked
from cubemine.mining.series.timeline import LONGEST_HORIZON, find_timeline
from cubemine.mining.words import day_name
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    from cubemine.cubes.charts import Spec

_MOST_ROWS = 10_000_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Forecast(Answer):
    """Rows of the levels, `period`, `forecast`, `lower` and `upper`.

    `details` adds `level`, `trend`, `season` and `calendar`, which add up to it, `last_year` and `trust`.
    """

    carriers: tuple[Carrier, ...]
    backtest: Score | None
    """How the rows' method did in the past; None with too little history."""
    course: Course | None
    """The slice's total, past and to come; None for a slice without facts."""

    def chart(self) -> Spec:
        """The total's history, forecast and range."""
        if self.course is None:
            raise QueryError("The slice has no facts, so there is nothing to draw.")
        return self.course.chart(self.unit)

    def readable(self, limit: int | None) -> Rows:
        table = self.details.table.drop_columns(list(EFFECTS))
        unused = ["last_year"] if table["last_year"].null_count == len(table) else []
        unused += ["trust"] if table.column_names[0] == "period" else []
        rows = TableResult(table.drop_columns(unused), self.notes).fetch(limit)
        return self._formatted(rows, ("forecast", "lower", "upper", "last_year"))

    def _text_chart(self) -> str:
        return self.course.to_text() if self.course else ""

    def _svg_chart(self) -> str:
        return self.course.to_svg() if self.course else ""


def forecast(
    cube: Cube,
    measure: str,
    *,
    by: str | Sequence[str] = (),
    every: str | None = None,
    horizon: int = 1,
    interval: float = 0.8,
) -> Forecast:
    """Forecast the `horizon` periods that begin after the cube's last loaded date.

    `by` adds to the cube's own levels. `every` is a month, or the facts' own period if that is longer.
    `interval` is the share of outcomes that should fall between `lower` and `upper`.
    """
    _check(horizon, interval)
    with cube.open() as bound:
        formula = Formula(bound, measure)
        levels, grouping = grouping_of(bound, levels_asked(cube, by))
        timeline = find_timeline(bound, formula, every)
        outlook = Outlook(bound, formula, timeline, timeline.skipped + horizon)
        title = subject(formula.name, cube.filters, bound)
        if not (series := len(outlook.series[grouping])):
            return _nothing_to_forecast(title, levels)
        _check_size(series, horizon)
        total = Projection(outlook, [], (), interval)
        members = Projection(outlook, levels, grouping, interval) if levels else total
        baseline = timeline.year_before(timeline.next_row)
        baseline = timeline.next_row - 1 if baseline is None else baseline
        carriers = find_carriers(outlook, baseline)
        words = ForecastWords(total, title)
        reasons = " ".join(filter(None, [words.reasons(), words.carriers(carriers, baseline)]))
        paragraphs = [words.headline(), reasons, words.trust(), members_trust(members) if levels else ""]
        notes = []
        if bound.fact.last_day and timeline.last_day < bound.fact.last_day:
            notes.append(f"The slice ends on {day_name(timeline.last_day)}, so later facts are left out.")
        table, details = members.rows()
        return Forecast(
            table,
            tuple(notes),
            paragraphs=tuple(filter(None, paragraphs)),
            details=TableResult(details, tuple(notes)),
            unit=formula.unit,
            carriers=tuple(carriers),
            backtest=members.backtest.score(timeline.skipped),
            course=Course.of(total, title),
        )


def _nothing_to_forecast(title: str, levels: Sequence[Level]) -> Forecast:
    table, details = no_rows(levels)
    return Forecast(
        table,
        paragraphs=(f"{title}: the slice has no facts, so there is nothing to forecast from.",),
        details=TableResult(details),
        carriers=(),
        backtest=None,
        course=None,
    )


def _check(horizon: int, interval: float) -> None:
    if horizon not in range(1, LONGEST_HORIZON + 1) or isinstance(horizon, float):
        raise QueryError(f"The horizon is a number of periods from 1 to {LONGEST_HORIZON}, not {horizon!r}.")
    if not (isinstance(interval, int | float) and 0 < interval < 1):
        raise QueryError(f"The interval is a share between 0 and 1, such as 0.8, not {interval!r}.")


def _check_size(series: int, horizon: int) -> None:
    if series * horizon > _MOST_ROWS:
        raise QueryError(
            f"{series:,} series over {horizon} periods are more than {_MOST_ROWS:,} forecasts. "
            "Shorten the horizon, or take a slice."
        )
