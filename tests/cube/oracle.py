"""What a query should give, worked out cell by cell from flat rows. It shares no code with the cube."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

PATHS = {
    "category": ["category"],
    "product": ["category", "product"],
    "colour": ["colour"],
    "maker": ["maker"],
    "brand": ["maker", "brand"],
    "region": ["region"],
    "city": ["region", "city"],
    "tier": ["tier"],
    "customer": ["tier", "customer"],
}
UNITS = {"day": "day", "week": "week", "month": "month", "quarter": "quarter", "fiscal_quarter": "quarter"}
UNITS |= {"year": "year", "fiscal_year": "year"}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

_days = pd.date_range("2020-01-01", "2026-12-31")
_iso, _fiscal = _days.isocalendar(), _days.to_period("Q-JAN")
CALENDAR = pd.DataFrame(
    {
        "day": _days.strftime("%Y-%m-%d"),
        "week": [f"{year}-W{week:02}" for year, week in zip(_iso.year, _iso.week, strict=True)],
        "month": _days.strftime("%Y-%m"),
        "quarter": [f"{day.year}-Q{day.quarter}" for day in _days],
        "year": _days.strftime("%Y"),
        "fiscal_quarter": [f"FY{period.qyear}-Q{period.quarter}" for period in _fiscal],
        "fiscal_year": [f"FY{period.qyear}" for period in _fiscal],
        "weekday": _days.day_name(),
    }
)
"""A day is known by its position here. The fiscal year starts in February."""
_LABELS = {level: CALENDAR[level].to_numpy(str) for level in CALENDAR}
_NUMBERS = {level: CALENDAR[level].factorize()[0] for level in CALENDAR}
_STARTS = {level: np.flatnonzero(np.diff(_NUMBERS[level], prepend=-1, append=-1)) for level in UNITS}
_WEEK_NUMBERS = {label: number for number, label in enumerate(CALENDAR.week.unique())}
_NO_DAYS = np.array([], int)


def _ratio(top, bottom):
    return None if top is None or not bottom else top / bottom


def _of(function, values):
    values = values[~np.isnan(values)]
    return function(values) if len(values) else None


MEASURES = {
    "revenue": lambda rows: _of(np.sum, rows("amount")),
    "units": lambda rows: _of(np.sum, rows("units")),
    "lines": lambda rows: len(rows("units")),
    "average": lambda rows: _of(np.mean, rows("amount")),
    "lowest": lambda rows: _of(np.min, rows("amount")),
    "highest": lambda rows: _of(np.max, rows("amount")),
    "middle": lambda rows: _of(np.median, rows("amount")),
    "ninetieth": lambda rows: _of(lambda values: np.quantile(values, 0.9), rows("amount")),
    "orders": lambda rows: len(set(rows("order"))),
    "buyers": lambda rows: len(set(rows("buyer"))),
    "bulk": lambda rows: _of(np.sum, rows("amount")[rows("units") > 2]),
    "price": lambda rows: _ratio(_of(np.sum, rows("amount")), _of(np.sum, rows("units"))),
    "stock": lambda rows: _of(np.sum, rows("units")),
}


@dataclass
class Question:
    measures: list
    by: list
    where: dict = field(default_factory=dict)
    """For each level, its members and whether they are left out."""


class Oracle:
    def __init__(self, facts):
        self.facts = facts.assign(position=CALENDAR.day.searchsorted(facts.date))
        self.facts["weekday"] = _LABELS["weekday"][self.facts.position]
        self.columns = {name: self.facts[name].to_numpy() for name in self.facts}
        self.loaded = np.unique(self.facts.position)

    def answer(self, question):
        """The measures of each row, by the names of its members."""
        return _Asking(self, question).rows()


class _Asking:
    def __init__(self, oracle, question):
        self.oracle, self.question = oracle, question
        self.last = oracle.loaded[-1]
        self.periods = [level for level in question.by if level in UNITS]
        filtered = [level for level in question.where if level in UNITS]
        self.named = self.periods + filtered
        self.unit = min(
            self.periods or filtered, key=lambda each: list(UNITS).index(UNITS[each]), default=None
        )
        self.prefix = "fiscal_" if any(level.startswith("fiscal") for level in self.named) else ""
        self.shown = list(dict.fromkeys(each for level in question.by for each in PATHS.get(level, [level])))
        self.kept, self.chosen = np.ones(len(oracle.facts), bool), np.ones(len(CALENDAR), bool)
        for level, (members, excluded) in question.where.items():
            if level in UNITS:
                self.chosen &= np.isin(_LABELS[level], members) != excluded
            else:
                self.kept &= oracle.facts[level].isin(members).to_numpy() != excluded

    def time_cells(self):
        days = np.flatnonzero(self.chosen)
        if not self.periods:
            return {(): days}
        cells = pd.Series(days).groupby([_LABELS[level][days] for level in self.periods]).indices
        return {
            key if isinstance(key, tuple) else (key,): days[places]
            for key, places in cells.items()
            if ((days[places] >= self.oracle.loaded[0]) & (days[places] <= self.last)).any()
        }

    def rows(self):
        others = [level for level in self.shown if level not in UNITS]
        groups = {} if others else {(): list(np.flatnonzero(self.kept))}
        for row in np.flatnonzero(self.kept) if others else ():
            groups.setdefault(tuple(self.oracle.columns[level][row] for level in others), []).append(row)
        groups = {members: np.array(rows, int) for members, rows in groups.items()}
        answer = {}
        for (labels, days), (members, rows) in itertools.product(self.time_cells().items(), groups.items()):
            values = [self.value(text, rows, days) for text in self.question.measures]
            has_facts = any(
                len(self.within(text.split(".")[0], rows, days)) for text in self.question.measures
            )
            if has_facts or not self.shown or any(value is not None for value in values):
                names = dict(zip([*self.periods, *others], [*labels, *members], strict=True))
                answer[tuple(names[level] for level in self.shown)] = values
        return answer

    def within(self, measure, rows, days):
        if measure == "stock":
            days = np.intersect1d(days, self.oracle.loaded, assume_unique=True)[-1:]
        is_wanted = np.zeros(len(CALENDAR), bool)
        is_wanted[days] = True
        return rows[is_wanted[self.oracle.columns["position"][rows]]]

    def value(self, text, rows, days, is_own=True):
        base, _, suffix = text.rpartition(".")
        if not base:
            found = self.within(text, rows, days)
            if not len(found) and (self.shown or not is_own):
                return None
            return MEASURES[text](lambda name: self.oracle.columns[name][found])
        if suffix == "share":
            total = self.value(base, np.flatnonzero(self.kept), np.flatnonzero(self.chosen))
            return _ratio(self.value(base, rows, days), total)
        window = {"yoy": "last_year", "change": "previous"}.get(suffix, suffix)
        then = self.value(base, rows, self.window(window, days) if len(days) else days, is_own=False)
        if window == suffix:
            return then
        now = self.value(base, rows, days, is_own)
        return None if now is None or then is None else _ratio(now - then, abs(then))

    def window(self, suffix, days):
        is_unfinished = days[0] <= self.last < days[-1]
        if suffix == "last_year":
            days = days[days <= self.last] if is_unfinished else days
            return _same_weeks_last_year(days) if self.unit == "week" else _months_back(days, 12)
        if suffix == "previous":
            count = 1 if self.periods else _NUMBERS[self.unit][days[-1]] - _NUMBERS[self.unit][days[0]] + 1
            if self.unit in ("day", "week"):
                return days - count * (1 if self.unit == "day" else 7)
            return _months_back(days, count * MONTHS_IN[UNITS[self.unit]])
        end = self.last if is_unfinished else days[-1]
        if suffix == "rolling_3":
            return np.arange(_STARTS[self.unit][_NUMBERS[self.unit][end] - 2], days[-1] + 1)
        if suffix == "ytd" and set(self.named) == {"week"}:
            return np.arange(_STARTS["week"][_WEEK_NUMBERS[_LABELS["week"][end][:4] + "-W01"]], days[-1] + 1)
        level = {"ytd": f"{self.prefix}year", "qtd": f"{self.prefix}quarter", "mtd": "month"}[suffix]
        return np.arange(_STARTS[level][_NUMBERS[level][end]], days[-1] + 1)


def _months_back(days, count):
    """A whole month becomes a whole month. Other days keep their number, if that month has it."""
    starts, moved = _STARTS["month"], [_NO_DAYS]
    for month in np.unique(_NUMBERS["month"][days]):
        own = days[_NUMBERS["month"][days] == month] - starts[month]
        if month >= count:
            earlier = np.arange(starts[month - count], starts[month - count + 1])
            is_whole = len(own) == starts[month + 1] - starts[month]
            moved.append(earlier if is_whole else earlier[own[own < len(earlier)]])
    return np.concatenate(moved)


def _same_weeks_last_year(days):
    moved = []
    for day in days:
        label = _LABELS["week"][day]
        week = _WEEK_NUMBERS.get(f"{int(label[:4]) - 1}{label[4:]}")
        if week is not None:
            moved.append(day - _STARTS["week"][_NUMBERS["week"][day]] + _STARTS["week"][week])
    return np.array(moved, int)
