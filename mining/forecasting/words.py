"""A forecast in words: the number, the change, the reasons and how far to trust it."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cubemine.mining.forecasting import projection
from cubemine.mining.forecasting.carriers import Carrier
from cubemine.mining.forecasting.combination import CALENDAR, CYCLES_FOR_SEASON, SEASON, TREND
from cubemine.mining.forecasting.projection import Projection
from cubemine.mining.series import rhythm
from cubemine.mining.series.arrays import lengths
from cubemine.mining.series.formula import Kind
from cubemine.mining.series.names import member_name
from cubemine.mining.series.timeline import Timeline
from cubemine.mining.words import (
    Unit,
    counted,
    day_name,
    decimals,
    listing,
    percent,
    plural,
    weekday_name,
)

_VERDICTS = {
    projection.GOOD: "good",
    projection.FAIR: "fair",
    projection.ERRATIC: "low, as the range is wide",
}
_SPREAD_WIDELY = 0.3
_SWAMPED = 3
"""Members that move this many times the change mostly cancel out, rather than carry it."""


class ForecastWords:
    def __init__(self, total: Projection, subject: str) -> None:
        self._total, self._subject = total, subject
        self._timeline, self._formula = total.timeline, total.panel.formula
        self._unit = self._formula.unit
        self._value = float(total.forecast[0, 0])
        self._places = decimals(max(abs(self._value), float(total.upper[0, 0] - total.lower[0, 0]) / 2))
        if self._formula.counts_per_period and float(np.nanmax(total.panel.values % 1, initial=0)) == 0:
            self._places = min(self._places, int(abs(self._value) < 9.95 and self._value % 1 > 0))

    def _estimate(self, value: float) -> str:
        return self._unit.rounded(value, self._places)

    def headline(self) -> str:
        total, timeline = self._total, self._timeline
        when = timeline.during(timeline.next_row)
        if math.isnan(self._value):
            return f"{self._subject}: no value is expected {when}, as there is nothing recent to go on."
        lower, upper = self._estimate(total.lower[0, 0]), self._estimate(total.upper[0, 0])
        likely = f" ({total.interval * 100:g}% range {lower} to {upper})" if lower != upper else ""
        sentences = [f"{self._subject}: expect about {self._estimate(self._value)} {when}{likely}."]
        rows = dict.fromkeys([timeline.next_row - 1, timeline.year_before(timeline.next_row)])
        if comparisons := [text for row in rows if row is not None and (text := self._compared(row))]:
            sentences.append(f"That is {listing(comparisons)}.")
        if (horizon := len(total.forecast)) > 1:
            sentences.append(self._further_on(horizon))
        return " ".join(sentences)

    def _compared(self, row: int) -> str:
        timeline, panel = self._timeline, self._total.panel
        other = float(panel.value(row)[0])
        if math.isnan(other):
            return ""
        known = self._unit.figure(other)
        if timeline.coverage[row] < 1 and row == timeline.next_row - 1:
            known = (
                f"{known} on {day_name(timeline.last_day)}"
                if self._formula.is_balance
                else self._so_far(other)
            )
        return f"{self._against(other)} {timeline.name(row)} ({known})"

    def _so_far(self, completed: float) -> str:
        timeline = self._timeline
        loaded = float(self._total.panel.values[-1, 0])
        if not timeline.skipped and self._formula.counts_per_period:
            loaded = round(loaded * timeline.elapsed, 6)
        until = "so far" if timeline.every == "day" else f"up to {day_name(timeline.last_day)}"
        figure = "nothing" if math.isnan(loaded) else self._unit.figure(loaded)
        return f"{figure} {until}, heading for {self._estimate(completed)}"

    def _against(self, other: float) -> str:
        """A percentage of a loss or of a ratio would mislead, so those get the difference."""
        if self._estimate(self._value) == self._estimate(other):
            return "level with"
        side = "above" if self._value > other else "below"
        if self._formula.is_plain and 0 < self._value < 3 * other:
            return f"{percent(abs(self._value / other - 1))} {side}"
        return f"{self._unit.gap(self._value - other, self._places)} {side}"

    def _further_on(self, horizon: int) -> str:
        forecast, timeline = self._total.forecast[:, 0], self._timeline
        last = timeline.next_row + horizon - 1
        if self._formula.is_plain and self._formula.parts[0].kind is Kind.FLOW:
            amount = self._unit.rounded(forecast.sum(), min(decimals(forecast.sum()), self._places))
            return f"The {horizon} {timeline.noun}s to {timeline.name(last)} come to about {amount}."
        return f"Expect about {self._estimate(forecast[-1])} {timeline.during(last)}."

    def reasons(self) -> str:
        """The effects are rounded so that they still add up to the rounded forecast."""
        if math.isnan(self._value) or self._total.trust[0] == projection.ALWAYS_ZERO:
            return ""
        effects = self._total.effects[:, 0, 0].round(self._places)
        level = round(self._value, self._places) - effects[TREND:].sum()
        causes = {TREND: "the trend", SEASON: _season(self._timeline), CALENDAR: _calendar(self._timeline)}
        moves = [f"{cause} {self._adds(effects[kind])}" for kind, cause in causes.items() if effects[kind]]
        expected = {TREND: "trend", SEASON: "season"} if self._timeline.cycle > 1 else {TREND: "trend"}
        absent = [name for kind, name in expected.items() if not effects[kind]]
        start = f"Why: the underlying level is {self._estimate(level)}"
        start += f" a {self._timeline.noun}" if self._formula.counts_per_period else ""
        start += f", with no {' or '.join(absent)} to speak of" if absent else ""
        return "; ".join(filter(None, [start, listing(moves)])) + "." + self._parts()

    def _adds(self, effect: float) -> str:
        return f"{'adds' if effect > 0 else 'takes away'} {self._unit.gap(effect, self._places)}"

    def _parts(self) -> str:
        if len(self._formula.parts) < 2:
            return ""
        values = [float(fit.forecast[self._timeline.skipped, 0]) for fit in self._total.panel.parts]
        parts = [
            f"{part.name} ({Unit().rounded(value, decimals(value))})"
            for part, value in zip(self._formula.parts, values, strict=True)
        ]
        return f" It is worked out from the forecasts of {listing(parts)}."

    def carriers(self, carriers: Sequence[Carrier], baseline: int) -> str:
        change = self._value - float(self._total.panel.value(baseline)[0])
        if not carriers or math.isnan(change):
            return ""
        sentences = [
            text
            for _, members in groupby(carriers, lambda each: each.level)
            if (text := self._among(list(members), change))
        ]
        since = self._timeline.name(baseline)
        opening = f"The change on {since} is {self._unit.change(change, self._places)}."
        return " ".join([opening, *sentences]) if sentences else ""

    def _among(self, members: Sequence[Carrier], change: float) -> str:
        largest = max(abs(each.change) for each in members)
        if largest < 1e-4 * abs(self._value):
            return ""
        places = max(self._places, decimals(largest) - 1)
        moves: dict[bool, list[str]] = {True: [], False: []}
        for each in members:
            text = f"{member_name(each.level, each.member)} ({self._unit.change(each.change, places)})"
            moves[(each.change > 0) == (change > 0)].append(text)
        among, leading = f"Among {plural(members[0].level)}", listing(moves[True])
        carried = sum(each.change / change for each in members if each.change * change > 0)
        if not (0 < carried < _SWAMPED and self._formula.parts_add_up):
            return f"{among}, the largest moves are {listing(moves[True] + moves[False])}."
        verb = "it is spread widely, led by" if carried < _SPREAD_WIDELY else "it comes mainly from"
        return f"{among} {verb} {leading}" + (
            f", offset by {listing(moves[False])}." if moves[False] else "."
        )

    def trust(self) -> str:
        verdict = int(self._total.trust[0])
        if verdict == projection.ALWAYS_ZERO:
            return (
                "Trust: it has never been anything but zero, so its history cannot say when that will change."
            )
        sentences = [
            f"Trust: {_VERDICTS.get(verdict, 'low')}.",
            self._caution(verdict),
            _backtest(self._total, "this method"),
        ]
        return " ".join(filter(None, sentences))

    def _caution(self, verdict: int) -> str:
        history, noun, cycle = self._total.panel.actual, self._timeline.noun, self._timeline.cycle
        known = int(lengths(history)[0])
        borrowing = " Its season is borrowed from the wider cube." * self._total.panel.borrows_season
        if verdict == projection.INTERMITTENT:
            empty = f"{int((history == 0).sum())} of {counted(known, noun)} were empty"
            return f"{empty}, so one {noun} can be far from the forecast.{borrowing}"
        if verdict == projection.SHORT:
            return (
                f"It rests on {counted(known, f'whole {noun}') if known else f'part of a {noun}'}.{borrowing}"
            )
        if known < CYCLES_FOR_SEASON * cycle:
            return f"{counted(known, noun)} are too few to tell its season from its growth.{borrowing}"
        return ""


def members_trust(members: Projection) -> str:
    if len(members.order) == 1:
        return ""
    verdicts: Counter[str] = Counter()
    for verdict, count in zip(*np.unique(members.trust, return_counts=True), strict=True):
        verdicts[projection.TRUST[verdict].split(":")[0]] += count
    counts = [f"{verdict} for {count:,}" for verdict, count in verdicts.items()]
    tally = f"{listing(counts)} of the" if counts[1:] else f"{next(iter(verdicts))} for all"
    formula = members.panel.formula
    opening = (
        "The rows add up to the total."
        if formula.adds_up
        else f"The rows do not add up, as {formula.name} never does."
    )
    trust = f"Trust is {tally} {len(members.order):,} series."
    return " ".join(filter(None, [opening, trust, _backtest(members, "their forecasts")]))


def _backtest(forecasts: Projection, subject: str) -> str:
    timeline = forecasts.timeline
    if (score := forecasts.backtest.score(timeline.skipped)) is None:
        return ""
    earlier = ("week" if timeline.every == "day" else "year") if score.seasonal else timeline.noun
    ours, theirs = (percent(round(error, 3)) for error in (score.error, score.naive_error))
    versus = "against" if score.error <= score.naive_error or ours == theirs else "which is worse than the"
    return (
        f"Tried on {score.periods} past {timeline.noun}s, {subject} missed by {ours} on average, "
        f"{versus} {theirs} for repeating the {earlier} before."
    )


def _season(timeline: Timeline) -> str:
    month = timeline.name(timeline.next_row).split()[0]
    return f"the season ({month})" if timeline.every == "month" else "the season"


def _calendar(timeline: Timeline) -> str:
    days = np.arange(*timeline.starts(timeline.next_row + 1)[-2:])
    weekdays = rhythm.weekday(days)
    if timeline.every == "day":
        return f"being a {weekday_name(weekdays[0])}"
    about = f"{len(days)} days"
    if timeline.weekdays is not None and np.ptp(timeline.weekdays) > 0.3 and timeline.every == "month":
        telling = int(np.argmax(np.abs(timeline.weekdays - 1)))
        about += f" with {counted(int((weekdays == telling).sum()), weekday_name(telling))}"
    return f"the calendar ({about})"
