"""The calendar: which period a day falls in, and how periods are spelled."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date
from functools import cache
from itertools import accumulate

from cubemine.sql.errors import QueryError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
GRAINS = ("day", "week", "month", "quarter", "year")
WEEK_PATTERNS = ("4-4-5", "4-5-4", "5-4-4")
CYCLES = ("weekday", "month_of_year", "hour")
"""Levels whose members come round again. They are not periods."""
LAST_ORDINAL = date.max.toordinal()

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_SPELLINGS = {
    "year": re.compile(r"(\d{4})"),
    "quarter": re.compile(r"(\d{4})-Q([1-4])"),
    "month": re.compile(r"(\d{4})-(0[1-9]|1[0-2])"),
    "day": re.compile(r"(\d{4})-(\d\d)-(\d\d)"),
    "week": re.compile(r"(\d{4})-W(\d\d)"),
    "fiscal_year": re.compile(r"(?:FY)?(\d{4})"),
    "fiscal_quarter": re.compile(r"(?:FY)?(\d{4})-Q([1-4])"),
    "fiscal_month": re.compile(r"(?:FY)?(\d{4})-P(0[1-9]|1[0-2])"),
    "fiscal_week": re.compile(r"(?:FY)?(\d{4})-W(\d\d)"),
}


def is_fiscal(level: str) -> bool:
    return level.startswith("fiscal_")


def unit_of(level: str) -> str:
    """One of GRAINS."""
    return level.removeprefix("fiscal_")


def months_in(level: str) -> int:
    return _MONTHS_IN[unit_of(level)]


@cache
def _weeks_before(pattern: str) -> tuple[int, ...]:
    """For each month of a fiscal year, how many weeks have gone."""
    return tuple(accumulate(map(int, pattern.split("-") * 4), initial=0))


@cache
def _month_start(month: int) -> int:
    """The ordinal of a month's first day. The calendar repeats every 400 years, so any year will do."""
    cycles, year = divmod(month // 12 - 1, 400)
    return date(year + 1, month % 12 + 1, 1).toordinal() + 146_097 * cycles


@dataclass(frozen=True)
class Calendar:
    """Periods are numbered so that the one after `n` is `n + 1`, at every level."""

    week_start: int = 0
    """Monday is 0."""
    fiscal_year_start: int = 1
    time_zone: str | None = None
    fiscal_weeks: str | None = None
    """One of WEEK_PATTERNS, where fiscal months are whole weeks."""
    fiscal_year_end: str = "nearest"
    """With `fiscal_weeks`: the week's end `nearest` to the end of the last month, or the `last` within it."""

    @property
    def hierarchies(self) -> tuple[tuple[str, ...], ...]:
        weeks = ("fiscal_week",) if self.fiscal_weeks else ()
        fiscal = ("fiscal_year", "fiscal_quarter", "fiscal_month", *weeks)
        return ("year", "quarter", "month", "day"), ("week",), fiscal

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(level for hierarchy in self.hierarchies for level in hierarchy)

    def number(self, level: str, day: date) -> int:
        """The period that holds `day`."""
        if level == "day":
            return day.toordinal()
        if unit_of(level) == "week":
            return (day.toordinal() - 1 - self.week_start) // 7
        month = day.year * 12 + day.month - 1 + self._months_ahead(level)
        if self.fiscal_weeks and is_fiscal(level):
            nearby = range(month - 1, month + 2)
            month += bisect_right([self._retail_month_start(each) for each in nearby], day.toordinal()) - 2
        return month // months_in(level)

    def start(self, level: str, number: int) -> int:
        """The ordinal of the period's first day, even where that is beyond the years of a `date`."""
        if level == "day":
            return number
        if unit_of(level) == "week":
            return number * 7 + 1 + self.week_start
        if self.fiscal_weeks and is_fiscal(level):
            return self._retail_month_start(number * months_in(level))
        return _month_start(number * months_in(level) - self._months_ahead(level))

    def span(self, level: str, number: int) -> tuple[int, int]:
        """The ordinals of the period's first and last days."""
        return self.start(level, number), self.start(level, number + 1) - 1

    def first_day(self, level: str, number: int) -> date:
        return day_of(self.start(level, number))

    def last_day(self, level: str, number: int) -> date:
        return day_of(self.start(level, number + 1) - 1)

    def nests(self, inner: str, outer: str) -> bool:
        """Whether each period of `inner` lies within one member of `outer`, which may be a cycle."""
        if outer in CYCLES:
            return outer != "hour" and self.nests(inner, "day" if outer == "weekday" else "month")
        if inner == "day" or outer == "day":
            return inner == "day"
        if unit_of(inner) == "week":
            return unit_of(outer) == "week" or bool(self.fiscal_weeks and is_fiscal(outer))
        if unit_of(outer) == "week" or (self.fiscal_weeks and is_fiscal(inner) != is_fiscal(outer)):
            return False
        apart = self._months_ahead(inner) - self._months_ahead(outer)
        return months_in(outer) % months_in(inner) == 0 and apart % months_in(inner) == 0

    def label(self, level: str, number: int) -> str:
        prefix = "FY" if is_fiscal(level) else ""
        match unit_of(level):
            case "year":
                return f"{prefix}{number:04}"
            case "quarter":
                return f"{prefix}{number // 4:04}-Q{number % 4 + 1}"
            case "month":
                return f"{prefix}{number // 12:04}-{'P' if prefix else ''}{number % 12 + 1:02}"
            case "week":
                year, week = self.year_and_week(level, number)
                return f"{prefix}{year:04}-W{week:02}"
            case _:
                return date.fromordinal(number).isoformat()

    def year_and_week(self, level: str, number: int) -> tuple[int, int]:
        # A week takes the ISO number of the week that holds most of its days.
        middle = day_of(self.start(level, number) + 3)
        if level == "week":
            return middle.isocalendar()[:2]
        year = self.number("fiscal_year", middle)
        return year, (middle.toordinal() - self.start("fiscal_year", year)) // 7 + 1

    def week_of(self, level: str, year: int, week: int) -> int | None:
        """The number of a year's week. Most years have no 53rd."""
        if not MINYEAR <= year <= MAXYEAR:
            return None
        first = date.fromisocalendar(year, 1, 4) if level == "week" else self.first_day("fiscal_year", year)
        number = self.number(level, first) + week - 1
        return number if self.year_and_week(level, number) == (year, week) else None

    def parse(self, level: str, label: str) -> int:
        """The period that `label` spells."""
        number = self.recognise(level, label)
        if number is None:
            example = self.label(level, self.number(level, date(2024, 3, 1)))
            raise QueryError(f"{label!r} is not a {level.replace('_', ' ')}. Write one as {example}.")
        return number

    def recognise(self, level: str, label: str) -> int | None:
        match = _SPELLINGS[level].fullmatch(label.strip().upper())
        if not match or not int(match[1]):
            return None
        year, *rest = map(int, match.groups())
        if unit_of(level) == "week":
            return self.week_of(level, year, rest[0])
        if level != "day":
            return year * (12 // months_in(level)) + (rest[0] - 1 if rest else 0)
        try:
            return date(year, *rest).toordinal()
        except ValueError:
            return None

    def cycle_labels(self, cycle: str) -> tuple[str, ...]:
        """A cycle's members in order. Each one's code is its position."""
        if cycle == "hour":
            return tuple(f"{hour:02}" for hour in range(24))
        week = WEEKDAYS[self.week_start :] + WEEKDAYS[: self.week_start]
        return tuple(name.title() for name in (week if cycle == "weekday" else MONTHS))

    def code(self, level: str, day: date) -> int:
        """The code of the period, weekday or month of the year that holds `day`."""
        if level == "weekday":
            return (day.weekday() - self.week_start) % 7
        return day.month - 1 if level == "month_of_year" else self.number(level, day)

    def _months_ahead(self, level: str) -> int:
        """Fiscal years are named for the year they end in, so they run ahead of the calendar."""
        return (13 - self.fiscal_year_start) % 12 if is_fiscal(level) else 0

    def _retail_month_start(self, month: int) -> int:
        """A year of 53 weeks has the extra one in its last month."""
        assert self.fiscal_weeks
        latest = _month_start(month - month % 12 - self._months_ahead("fiscal_year"))
        latest += 3 if self.fiscal_year_end == "nearest" else 0
        year_start = latest - (latest - 1 - self.week_start) % 7
        return year_start + 7 * _weeks_before(self.fiscal_weeks)[month % 12]


def day_of(ordinal: int) -> date:
    """The day with that ordinal, or the nearest that a `date` can hold."""
    return date.fromordinal(min(max(ordinal, 1), LAST_ORDINAL))
