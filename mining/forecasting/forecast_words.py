"""A forecast in words: the number, the change, the reasons and how far to trust it."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cubemine.mining.forecasting import projection
from cubemine.mining.forecasting.arrays import lengths
from cubemine.mining.forecasting.carriers import Carrier
from cubemine.mining.forecasting.combination import CALENDAR, SEASON, TREND
from cubemine.mining.forecasting.formula import Kind
from cubemine.mining.forecasting.names import member_name
from cubemine.mining.forecasting.projection import Projection
from cubemine.mining.forecasting.timeline import Timeline
from cubemine.mining.forecasting.words import (
    WEEKDAYS,
    against,
    counted,
    day_name,
    decimals,
    figure,
    listing,
    percent,
    rounded,
)

_VERDICTS = {
    projection.GOOD: "good",
    projection.FAIR: "fair",
    projection.ERRATIC: "low, as the figure swings widely",
    projection.INTERMITTENT: "low",
    projection.SHORT: "low",
}


class ForecastWords:
    def __init__(self, total: Projection, subject: str) -> None:
        self._total, self._subject = total, subject
        self._timeline, self._formula = total.timeline, total.panel.formula
        self._value = float(total.forecast[0, 0])
        self._places = decimals(max(abs(self._value), float(total.upper[0, 0] - total.lower[0, 0]) / 2))
        self._is_amount = self._formula.is_plain

    def _estimate(self, value: float, sign: str = "-") -> str:
        return rounded(float(value), self._places, sign)

    def headline(self) -> str:
        total, timeline = self._total, self._timeline
        when = timeline.name(timeline.next_row)
        if math.isnan(self._value):
            return f"{self._subject} cannot be forecast for {when}: it has no recent value to go on."
        lower, upper = self._estimate(total.lower[0, 0]), self._estimate(total.upper[0, 0])
        likely = f" ({total.interval * 100:g}% range {lower} to {upper})" if lower != upper else ""
        sentences = [f"{self._subject}: expect about {self._estimate(self._value)} in {when}{likely}."]
        if timeline.every == "day":
            sentences[0] = sentences[0].replace(f" in {when}", f" on {when}")
        rows = dict.fromkeys([timeline.next_row - 1, timeline.year_before(timeline.next_row)])
        if comparisons := [text for row in rows if row is not None and (text := self._compared(row))]:
            sentences.append(f"That is {listing(comparisons)}.")
        if (horizon := len(total.forecast)) > 1:
            sentences.append(self._further_on(horizon))
        return " ".join(sentences)

    def _compared(self, row: int) -> str:
        timeline, panel = self._timeline, self._total.panel
        other, so_far = float(panel.value(row)[0]), float(panel.values[row, 0])
        if math.isnan(other):
            return ""
        known = figure(other)
        if row == timeline.length:
            loaded = "nothing" if math.isnan(so_far) else figure(so_far)
            known = f"heading for {self._estimate(other)}, with {loaded} up to {day_name(timeline.last_day)}"
        return f"{against(self._value, other, relative=self._is_amount)} {timeline.name(row)} ({known})"

    def _further_on(self, horizon: int) -> str:
        forecast, timeline = self._total.forecast[:, 0], self._timeline
        last = timeline.name(timeline.next_row + horizon - 1)
        if self._is_amount and self._formula.parts[0].kind is Kind.FLOW:
            amount = rounded(forecast.sum(), decimals(forecast.sum()))
            return f"The {horizon} {timeline.noun}s to {last} come to about {amount}."
        return f"For {last}, expect about {self._estimate(forecast[-1])}."

    def reasons(self) -> str:
        """The effects are rounded so that they still add up to the rounded forecast."""
        if math.isnan(self._value) or self._total.trust[0] == projection.ALWAYS_ZERO:
            return ""
        effects = self._total.effects[:, 0, 0].round(self._places)
        level = round(self._value, self._places) - effects[TREND:].sum()
        per = (
            f" a {self._timeline.noun}" if self._is_amount and self._formula.parts[0].kind in _COUNTED else ""
        )
        causes = {TREND: "the trend", SEASON: _season(self._timeline), CALENDAR: _calendar(self._timeline)}
        moves = [
            f"{cause} {'adds' if effects[kind] > 0 else 'takes away'} {self._estimate(abs(effects[kind]))}"
            for kind, cause in causes.items()
            if effects[kind]
        ]
        absent = [name for kind, name in ((TREND, "trend"), (SEASON, "season")) if not effects[kind]]
        start = f"Why: the underlying level is {self._estimate(level)}{per}"
        start += f", with no {' or '.join(absent)} to speak of" if absent else ""
        return "; ".join(filter(None, [start, listing(moves)])) + "." + self._parts()

    def _parts(self) -> str:
        if len(self._formula.parts) < 2:
            return ""
        values = [float(fit.forecast[self._timeline.skipped, 0]) for fit in self._total.panel.parts]
        parts = [
            f"{part.name} ({rounded(value, decimals(value))})"
            for part, value in zip(self._formula.parts, values, strict=True)
        ]
        return f" It comes from the forecasts of {listing(parts)}."

    def carriers(self, carriers: Sequence[Carrier], baseline: int) -> str:
        change = self._value - float(self._total.panel.value(baseline)[0])
        shown = [each for each in carriers if round(each.change, self._places)]
        if not shown or math.isnan(change):
            return ""
        clauses = []
        for level, members in groupby(shown, lambda each: each.level):
            moves: dict[bool, list[str]] = {True: [], False: []}
            for each in members:
                text = f"{member_name(level, each.member)} ({self._estimate(each.change, '+')})"
                moves[(each.change > 0) == (change > 0)].append(text)
            sides = [listing(moves[True]), listing(moves[False])]
            clauses.append(f"by {level}, {', against '.join(filter(None, sides))}")
        since = self._timeline.name(baseline)
        if not all(part.adds_up for part in self._formula.parts):
            return f"The largest changes on {since} are, {'; '.join(clauses)}."
        return f"The change on {since} ({self._estimate(change, '+')}) is carried, {'; '.join(clauses)}."

    def trust(self) -> str:
        total, noun = self._total, self._timeline.noun
        verdict, history = int(total.trust[0]), total.panel.actual
        known = int(lengths(history)[0])
        if verdict == projection.ALWAYS_ZERO:
            return "Trust: it has never been anything but zero, so history says nothing of a first sale."
        sentences = [f"Trust: {_VERDICTS[verdict]}."]
        if verdict == projection.INTERMITTENT:
            empty = f"{int((history == 0).sum())} of {counted(known, noun)} were empty"
            sentences.append(f"{empty}, so read it as an average, not as what one {noun} will bring.")
        if verdict == projection.SHORT:
            sentences.append(f"It rests on {counted(known, f'whole {noun}')} of history.")
        elif known < 1.5 * self._timeline.cycle:
            sentences.append(f"{counted(known, noun)} of history are too few to learn its own season from.")
        return " ".join(filter(None, [*sentences, _backtest(total, "this method")]))


_COUNTED = (Kind.FLOW, Kind.DISTINCT)


def members_trust(members: Projection) -> str:
    verdicts = Counter(projection.TRUST[each].split(":")[0] for each in np.sort(members.trust))
    tally = listing([f"{verdict} for {count:,}" for verdict, count in verdicts.items()])
    formula = members.panel.formula
    adding = (
        "add up to the total" if formula.adds_up else "do not add up to the total, as their measure does not"
    )
    opening = f"The {len(members.order):,} series below {adding}. Trust is {tally}."
    return " ".join(filter(None, [opening, _backtest(members, "their forecasts")]))


def _backtest(forecasts: Projection, subject: str) -> str:
    timeline = forecasts.timeline
    if (score := forecasts.backtest.score(timeline.skipped)) is None:
        return ""
    cycle = "week" if timeline.every == "day" else "year"
    naive = f"last {cycle}'s figure" if score.seasonal else f"the last {timeline.noun}'s figure"
    better = score.error < 0.95 * score.naive_error
    versus = "against" if better or score.naive_error < 0.0005 else "which is no better than the"
    ours, theirs = (percent(round(error, 3)) for error in (score.error, score.naive_error))
    tried = f"Tried on {score.periods} past {timeline.noun}s"
    return f"{tried}, {subject} missed by {ours} on average, {versus} {theirs} for repeating {naive}."


def _season(timeline: Timeline) -> str:
    if timeline.every == "month":
        return f"the usual {timeline.name(timeline.next_row).split()[0]} season"
    return "the season"


def _calendar(timeline: Timeline) -> str:
    start, stop = timeline.starts(timeline.next_row + 1)[-2:]
    if timeline.every == "day":
        return f"being a {WEEKDAYS[(start - 1) % 7]}"
    days = f"{stop - start} days"
    if timeline.weekdays is not None and np.ptp(timeline.weekdays) > 0.1:
        weekday = int(np.argmax(np.abs(timeline.weekdays - 1)))
        count = int(((np.arange(start, stop) - 1) % 7 == weekday).sum())
        days += f" with {count} {WEEKDAYS[weekday]}s"
    return f"the calendar ({days})"
