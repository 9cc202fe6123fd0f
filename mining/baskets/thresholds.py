"""Thresholds, held as exact fractions: 7 baskets of 100 meet 0.07, though 0.07 * 100 > 7 in floats."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from cubemine.cubes.arguments import whole
from cubemine.sql.errors import QueryError

Number = float | str | Decimal | Fraction
SupportByLevel = Number | Mapping[str, Number] | None
CountByLevel = int | Mapping[str, int] | None

# Keeps the cross-multiplied comparisons within SQL's 128-bit integers.
_FINEST = 10**17
_LARGEST = 10**12
HIGHEST_LIFT = 10**10


def exact(name: str, value: Number, most: int = 1) -> Fraction:
    """The number as it was written, which must lie between 0 and `most`. A share may be written as `5%`."""
    text = str(value)
    text = f"{text[:-1].strip()}e-2" if most == 1 and text.endswith("%") else text
    try:
        # Checked as a float first, as an exponent such as 1e-999999999 is slow to make exact.
        rough = float(value if isinstance(value, Fraction) else text)
        number = Fraction(text) if 1e-30 < rough <= most else Fraction(rough)
    except (ValueError, OverflowError):
        raise QueryError(f"{name} must be a number, not {value!r}.") from None
    if not 0 <= number <= most:
        advice = "Write five in a hundred as 0.05 or 5%." if most == 1 else ""
        raise QueryError(f"{name} must be between 0 and {most:,}, not {value}. {advice}".strip())
    return number if number.denominator <= _FINEST else Fraction(math.ceil(number * _FINEST), _FINEST)


def check_whole(**values: object) -> None:
    for name, value in values.items():
        if value is not None:
            whole(name, value, most=_LARGEST)


@dataclass(frozen=True)
class Support:
    """How common an itemset must be."""

    min_support: SupportByLevel = None
    min_count: CountByLevel = None

    @property
    def given(self) -> bool:
        return self.min_support is not None or self.min_count is not None

    def needs(self, levels: Sequence[str], baskets: int) -> list[int]:
        """The least number of baskets, for each level."""
        for setting in (self.min_support, self.min_count):
            if isinstance(setting, Mapping) and (unknown := [name for name in setting if name not in levels]):
                raise QueryError(f"A threshold names {unknown[0]!r}, but the levels are {', '.join(levels)}.")
        return [self._need(level, baskets) for level in levels]

    def _need(self, level: str, baskets: int) -> int:
        share = self.min_support.get(level) if isinstance(self.min_support, Mapping) else self.min_support
        count = self.min_count.get(level) if isinstance(self.min_count, Mapping) else self.min_count
        if self.given and share is None and count is None:
            raise QueryError(f"Level {level!r} has no threshold. Give one for each level, or one for all.")
        return max(
            1 if count is None else whole("min_count", count),
            1 if share is None else math.ceil(exact("min_support", share) * baskets),
        )


@dataclass(frozen=True)
class Strength:
    """SQL conditions on a rule's `count`, `antecedent_count` and `consequent_count`."""

    min_confidence: Number | None = None
    min_lift: Number | None = None

    @property
    def given(self) -> bool:
        return self.min_confidence is not None or self.min_lift is not None

    def confident(self, count: str = "count") -> str:
        if self.min_confidence is None:
            return "true"
        return _at_least(count, "antecedent_count", exact("min_confidence", self.min_confidence))

    def lifted(self, baskets: int) -> str:
        if self.min_lift is None:
            return "true"
        expected = "CAST(antecedent_count AS BIGINT) * consequent_count"
        least = exact("min_lift", self.min_lift, HIGHEST_LIFT)
        return _at_least(f"CAST(count AS BIGINT) * {baskets}", expected, least)


def _at_least(above: str, below: str, least: Fraction) -> str:
    return f"CAST({above} AS HUGEINT) * {least.denominator} >= CAST({below} AS HUGEINT) * {least.numerator}"
