"""Numbers, periods and lists as an analyst would write them."""

import math
from collections.abc import Sequence
from datetime import date

from cubemine.warehouse import periods
from cubemine.warehouse.periods import Calendar

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = tuple(day.capitalize() for day in periods.WEEKDAYS)


def decimals(size: float) -> int:
    """The decimal places, negative for tens and hundreds, that give `size` three significant digits."""
    return min(2 - math.floor(math.log10(abs(size))), 6) if size and math.isfinite(size) else 0


def rounded(value: float, places: int, sign: str = "-") -> str:
    return f"{round(value, places) + 0.0:{sign},.{max(places, 0)}f}"


def figure(value: float, sign: str = "-") -> str:
    """A known value: whole units, or three significant digits if it is small."""
    return rounded(value, 0 if value == round(value) else max(decimals(value), 0), sign)


def percent(share: float, sign: str = "-") -> str:
    return f"{share:{sign},.1%}" if 0 < abs(share) < 0.0995 else f"{share + 0.0:{sign},.0%}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    noun = noun.replace("_", " ")
    if noun.endswith("y") and noun[-2:-1] not in "aeou":
        return f"{noun[:-1]}ies"
    if noun.endswith(("ss", "us", "x", "ch", "sh")):
        return f"{noun}es"
    return noun if noun.endswith("s") else f"{noun}s"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def day_name(day: date) -> str:
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def period_name(calendar: Calendar, level: str, number: int) -> str:
    first = calendar.first_day(level, number)
    if level == "month":
        return f"{_MONTHS[first.month - 1]} {first.year}"
    if level == "day":
        return f"{WEEKDAYS[first.weekday()]} {day_name(first)}"
    return calendar.label(level, number)


def against(value: float, other: float, *, relative: bool) -> str:
    """How `value` compares, as in "12% above". A percentage of a loss or of a ratio would mislead."""
    side = "above" if value > other else "below"
    if abs(value - other) <= 0.0005 * abs(other):
        return "level with"
    if relative and other > 0 and 0 < value < 3 * other:
        return f"{percent(abs(value / other - 1))} {side}"
    return f"{rounded(abs(value - other), decimals(max(abs(value), abs(other))))} {side}"
