"""The calendar: which period a day falls in, and how periods are spelled."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from cubemine.sql.errors import QueryError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GRAINS = ("day", "week", "month", "quarter", "year")
HIERARCHIES = (("year", "quarter", "month", "day"), ("week",), ("fiscal_year", "fiscal_quarter"))

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1, "fiscal_year": 12, "fiscal_quarter": 3}
_SPELLINGS = {
    "year": re.compile(r"(\d{4})"),
    "quarter": re.compile(r"(\d{4})-Q([1-4])"),
    "month": re.compile(r"(\d{4})-(0[1-9]|1[0-2])"),
    "day": re.compile(r"(\d{4})-(\d\d)-(\d\d)"),
    "week": re.compile(r"(\d{4})-W(\d\d)"),
    "fiscal_year": re.compile(r"(?:FY)?(\d{4})"),
    "fiscal_quarter": re.compile(r"(?:FY)?(\d{4})-Q([1-4])"),
}


@dataclass(frozen=True)
class Calendar:
    """Periods are numbered so that the one after `n` is `n + 1`, at every level."""

    week_start: int = 0
    """Monday is 0."""
    fiscal_year_start: int = 1
    time_zone: str | None = None

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(level for hierarchy in HIERARCHIES for level in hierarchy)

    def number(self, level: str, day: date) -> int:
        """The period that holds `day`."""
        if level == "day":
            return day.toordinal()
        if level == "week":
            return (day.toordinal() - 1 - self.week_start) // 7
        return (day.year * 12 + day.month - 1 + self._months_ahead(level)) // _MONTHS_IN[level]

    def first_day(self, level: str, number: int) -> date:
        if level == "day":
            return date.fromordinal(number)
        if level == "week":
            return date.fromordinal(number * 7 + 1 + self.week_start)
        year, month = divmod(number * _MONTHS_IN[level] - self._months_ahead(level), 12)
        return date(year, month + 1, 1)

    def last_day(self, level: str, number: int) -> date:
        return self.first_day(level, number + 1) - timedelta(days=1)

    def label(self, level: str, number: int) -> str:
        prefix = "FY" if level.startswith("fiscal_") else ""
        match level.removeprefix("fiscal_"):
            case "year":
                return f"{prefix}{number:04}"
            case "quarter":
                return f"{prefix}{number // 4:04}-Q{number % 4 + 1}"
            case "month":
                return f"{number // 12:04}-{number % 12 + 1:02}"
            case "week":
                # A week takes the ISO number of the week that holds most of its days.
                year, week, _ = (self.first_day(level, number) + timedelta(days=3)).isocalendar()
                return f"{year:04}-W{week:02}"
            case _:
                return date.fromordinal(number).isoformat()

    def parse(self, level: str, label: str) -> int:
        """The period that `label` spells."""
        if match := _SPELLINGS[level].fullmatch(label.strip().upper()):
            year, *rest = map(int, match.groups())
            try:
                number = self._numbered(level, year, rest)
                self.first_day(level, number), self.last_day(level, number)
            except (ValueError, OverflowError):
                pass
            else:
                return number
        example = self.label(level, self.number(level, date(2024, 3, 1)))
        raise QueryError(f"{label!r} is not a {level.replace('_', ' ')}. Write one as {example}.")

    def _numbered(self, level: str, year: int, rest: list[int]) -> int:
        if level == "day":
            return date(year, *rest).toordinal()
        if level == "week":
            return self.number(level, date.fromisocalendar(year, rest[0], 4))
        return year * (12 // _MONTHS_IN[level]) + (rest[0] - 1 if rest else 0)

    def _months_ahead(self, level: str) -> int:
        """Fiscal years are named for the year they end in, so they run ahead of the calendar."""
        return (13 - self.fiscal_year_start) % 12 if level.startswith("fiscal_") else 0
