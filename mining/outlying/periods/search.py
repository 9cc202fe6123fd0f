"""The cells that departed from expectation, across the hierarchies, with the largest first."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.charts.marks import Spec, bars
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import Rows
from cubemine.mining.answer import Answer, SegmentRows, segment_table
from cubemine.mining.explaining.explanations import Explanation, why
from cubemine.mining.forecasting.combination import CYCLES_FOR_SEASON
from cubemine.mining.outlying.periods.alarms import Alarm, Watch, default_groupings, distinct
from cubemine.mining.series import facts
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.names import segment_name, segment_names, subject
from cubemine.mining.series.source import SeriesSource, grouping_of, levels_asked
from cubemine.mining.series.timeline import Timeline, find_timeline
from cubemine.mining.words import Unit, counted, decimals, listing
from cubemine.sql.errors import QueryError

_FIELDS = {"period": "VARCHAR"} | dict.fromkeys(("actual", "expected", "impact", "score"), "DOUBLE")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PeriodOutliers(Answer, SegmentRows):
    """Rows of `segment`, `period`, `actual`, `expected`, `impact` and `score`, in standard errors.

    `details` adds `baseline`, the period to compare with, and `why`, the command that does so.
    """

    cube: Cube
    """The slice, over all of time."""
    measure: str

    def why(self, row: int = 0) -> Explanation:
        """Explain one of the rows, against its baseline."""
        if row not in range(len(self)):
            raise QueryError(f"There is no outlier {row!r}: there are {len(self)}, numbered from 0.")
        segment, period, *_, baseline, _ = self.details.fetch(row + 1).values[row]
        return why(self.cube.slice(**segment), self.measure, baseline, period)

    def chart(self) -> Spec:
        """Each outlier's impact."""
        rows, figure = self.fetch().values, self.unit.figure
        labels = [f"{period} {segment_name(segment) or 'total'}" for segment, period, *_ in rows]
        tips = [
            f"{label}: {figure(actual)}, where {figure(expected)} was expected"
            for label, (_, _, actual, expected, *_) in zip(labels, rows, strict=True)
        ]
        return bars(
            f"Outliers of {self.measure}",
            labels,
            [impact for *_, impact, _ in rows],
            value_title="actual less expected",
            style=self.readable(None).formats[-2],
            tips=tips,
        )

    def readable(self, limit: int | None) -> Rows:
        rows = self._formatted(self.fetch(limit), ("actual", "expected", "impact"))
        values = [(segment or "total", *rest) for segment, *rest in rows.values]
        return replace(rows, values=values, formats=(*rows.formats[:-1], "0.0"))


def period_outliers(
    cube: Cube, measure: str, by: str | Sequence[str], every: str | None, top: int, false_alarms: float
) -> PeriodOutliers:
    """Find the periods in which the total, or some members, departed from their own trend and season.

    Without `by`, every level is searched. A slice of time picks the periods to judge; all are learnt from.
    `false_alarms` is the chance of any row at all where nothing unusual happened.
    """
    with cube.open() as bound:
        bound.engine.refuse_on_cluster("Finding outliers")
        formula = Formula(bound, measure)
        timeless = replace(cube, filters=facts.member_filters(bound, cube.filters))
        timeline = find_timeline(facts.rebound(bound, timeless.filters), formula, every)
        watch, notes = _watched(bound, formula, timeline, levels_asked(cube, by), false_alarms)
        found = distinct(watch.alarms)
        rows = _rows(bound, timeless, formula, timeline, found, top)
        details = segment_table(bound.engine, rows, _FIELDS | {"baseline": "VARCHAR", "why": "VARCHAR"})
        opening = (
            f"{subject(formula.name, cube.filters, bound)}: {_tally(len(found), len(rows), watch, timeline)}"
        )
        return PeriodOutliers(
            details.select(["segment", *_FIELDS]),
            tuple(notes),
            paragraphs=(opening, *_largest(rows, formula.unit, timeline)),
            details=SegmentRows(details, tuple(notes)),
            unit=formula.unit,
            cube=timeless,
            measure=measure,
        )


def _watched(
    bound: BoundCube, formula: Formula, timeline: Timeline, by: Sequence[str], false_alarms: float
) -> tuple[Watch, list[str]]:
    source = SeriesSource(bound, formula, timeline)
    groupings, too_large = (
        ([grouping_of(bound, by)[1]], []) if by else default_groupings(bound, timeline.length)
    )
    # Fetched from the finest, so that the coarser can be added up from them.
    series = {grouping: source[grouping] for grouping in reversed(groupings)}
    starts = timeline.starts(timeline.length)
    asked = facts.within_periods(bound, np.arange(starts[0], starts[-1]))
    whole = timeline.coverage[: timeline.length] == 1
    watched = whole & np.logical_or.reduceat(asked, starts[:-1] - starts[0]) if timeline.length else whole
    watch = Watch(formula, timeline, watched, false_alarms / len(groupings))
    for grouping in groupings if timeline.length else []:
        watch.test(grouping, series[grouping])
    notes = []
    if timeline.elapsed < 1:
        notes.append(f"{timeline.name(timeline.next_row - 1)} is unfinished, so it is not judged.")
    if watch.cells and timeline.length < CYCLES_FOR_SEASON * timeline.cycle:
        notes.append("The history is too short to show a season, so seasonal peaks may count as outliers.")
    if too_large:
        notes.append(
            f"Too large to search unasked: {listing([each.field for each in too_large])}. Name one with --by."
        )
    return watch, notes


def _rows(
    bound: BoundCube, cube: Cube, formula: Formula, timeline: Timeline, alarms: Sequence[Alarm], top: int
) -> list[dict[str, Any]]:
    odd_rows = {alarm.row for alarm in alarms if not alarm.grouping}
    least = sorted(abs(alarm.impact) for alarm in alarms)[-top:][0] if alarms else 0
    rows: list[dict[str, Any]] = []
    for alarm in alarms:
        if abs(alarm.impact) >= least:
            segment = segment_names(bound, [(level, alarm.codes[level]) for level in alarm.grouping])
            unusual = odd_rows | {each.row for each in alarms if each.codes == alarm.codes}
            period, baseline = (
                timeline.label(alarm.row),
                timeline.label(_baseline(timeline, alarm.row, unusual)),
            )
            figures = {field: getattr(alarm, field) for field in _FIELDS if field != "period"}
            command = _command(cube.slice(**segment), formula.name, baseline, period)
            rows.append(
                {"segment": segment, "period": period, "baseline": baseline, "why": command, "row": alarm.row}
                | figures
            )
    return sorted(
        rows, key=lambda row: (-round(abs(row["impact"]), 9), row["period"], list(row["segment"].items()))
    )[:top]


def _baseline(timeline: Timeline, row: int, unusual: set[int]) -> int:
    """The nearest ordinary period of the same kind: a year before, or for days a week before."""
    cycle = 1 if timeline.cycle > 12 else timeline.cycle
    options = [row + step for step in (-cycle, -2 * cycle, -1, -2, cycle, 1, 2)]
    whole = [each for each in options if 0 <= each < timeline.length and timeline.coverage[each] == 1]
    return next((each for each in whole if each not in unusual), whole[0])


def _command(cube: Cube, measure: str, before: str, after: str) -> str:
    words = ["cubemine", "why", measure, "--from", before, "--to", after]
    for each in cube.filters:
        for member in each.members:
            words += ["--where", f"{each.level}{'!=' if each.excluded else '='}{member}"]
    words += ["--role", cube.role] if cube.role else []
    return shlex.join(words + ["--cube", cube.fact] * (len(cube.star.facts) > 1))


def _tally(found: int, shown: int, watch: Watch, timeline: Timeline) -> str:
    if timeline.length and not watch.has_facts:
        return "the slice has no facts, so there is nothing to search."
    if not watch.cells:
        return f"there are too few whole {timeline.noun}s to tell what to expect of one."
    searched = f"among {watch.cells:,} {timeline.noun}s of {counted(watch.series, 'series')}"
    if not found:
        return f"nothing departs from its trend and season by more than chance would explain, {searched}."
    rest = f" The {shown} largest are listed." if shown < found else ""
    return f"{counted(found, 'outlier')} {searched}.{rest}"


def _largest(rows: Sequence[dict[str, Any]], unit: Unit, timeline: Timeline) -> list[str]:
    if not rows:
        return []
    row = rows[0]
    expected = unit.rounded(row["expected"], decimals(max(abs(row["expected"]), abs(row["actual"]))))
    which = f"{'The largest' if rows[1:] else 'It'} is {segment_name(row['segment']) or 'the total'}"
    found = f"{unit.figure(row['actual'])}, where about {expected} was to be expected"
    return [
        f"{which} {timeline.during(row['row'])}: {found}. To see what lies behind it, run:",
        f"  {row['why']}",
    ]
