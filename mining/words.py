"""Numbers, periods and lists as an analyst would write them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from cubemine.warehouse.model.number_formats import NumberFormat
from cubemine.warehouse.periods import MONTHS, WEEKDAYS, Calendar


def decimals(size: float) -> int:
    """The decimal places, negative for tens and hundreds, that give `size` three significant digits."""
    return min(2 - math.floor(math.log10(abs(size))), 6) if size and math.isfinite(size) else 0


@dataclass(frozen=True)
class Unit:
    """What a measure's format puts around its numbers. How many digits they deserve is decided here."""

    prefix: str = ""
    suffix: str = ""

    @classmethod
    def of(cls, format: str | None) -> "Unit":
        parsed = NumberFormat.parse(format) if format else None
        return cls(parsed.prefix, parsed.suffix) if parsed else cls()

    def pattern(self, places: int) -> str:
        shown = min(max(places - 2 * ("%" in self.suffix), 0), 6)
        return f"{self.prefix}#,##0{'.' * bool(shown)}{'0' * shown}{self.suffix}"

    def rounded(self, value: float, places: int) -> str:
        style = NumberFormat.parse(self.pattern(places))
        assert style
        return style.show(round(float(value), places))

    def figure(self, value: float) -> str:
        """A known value: whole units, or three significant digits if it is small."""
        return self.rounded(value, 0 if value == round(value) else max(decimals(value), 0))

    def gap(self, value: float, places: int) -> str:
        """The size of a difference. Between percentages it is in points."""
        return self.rounded(abs(value), places).replace("%", " points")

    def change(self, value: float, places: int) -> str:
        sign = "" if not round(value, places) else "+" if value > 0 else "-"
        return sign + self.gap(value, places)


def percent(share: float) -> str:
    return f"{share:,.1%}" if 0 < abs(share) < 0.0995 else f"{share + 0.0:,.0%}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun.replace('_', ' ') if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    noun = noun.replace("_", " ")
    if noun.endswith("y") and noun[-2:-1] not in "aeou":
        return f"{noun[:-1]}ies"
    if noun.endswith(("ss", "us", "x", "ch", "sh")):
        return f"{noun}es"
    return noun if noun.endswith("s") else f"{noun}s"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def weekday_name(weekday: int) -> str:
    return WEEKDAYS[weekday].title()


def day_name(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"


def period_name(calendar: Calendar, level: str, number: int) -> str:
    first = calendar.first_day(level, number)
    if level == "month":
        return f"{MONTHS[first.month - 1].title()} {first.year}"
    if level == "day":
        return f"{weekday_name(first.weekday())} {day_name(first)}"
    return calendar.label(level, number)
