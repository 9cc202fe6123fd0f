"""Choose SQL types that hold numbers without rounding."""

import re
from dataclasses import dataclass
from decimal import Decimal

FAST_WIDTH = 18
"""The widest decimal that DuckDB keeps in 64 bits."""
FULL_WIDTH = 38
_ROOM_FOR_SUMS = 6
_INTEGER_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": 19, "HUGEINT": FULL_WIDTH}
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")


@dataclass(frozen=True)
class Size:
    """Digits before and after the decimal point."""

    digits: int
    scale: int

    @property
    def width(self) -> int:
        return max(self.digits + self.scale, 1)

    @classmethod
    def of_type(cls, sql_type: str) -> "Size | None":
        """None unless the type is an exact number."""
        if match := _DECIMAL.fullmatch(sql_type):
            return cls(int(match[1]) - int(match[2]), int(match[2]))
        return cls(_INTEGER_DIGITS[sql_type], 0) if sql_type in _INTEGER_DIGITS else None

    def tight_type(self) -> str:
        """For computing. DuckDB drops decimals when it mixes wide types, so claim no spare digits."""
        if self.width > FULL_WIDTH:
            return "DOUBLE"
        if self.scale == 0 and self.digits <= FAST_WIDTH:
            return "INTEGER" if self.digits <= 7 else "BIGINT"
        return f"DECIMAL({self.width},{self.scale})"

    def stored_type(self) -> str:
        if self.width <= FAST_WIDTH:
            return f"DECIMAL({FAST_WIDTH},{self.scale})" if self.scale else "BIGINT"
        fits = self.width + _ROOM_FOR_SUMS <= FULL_WIDTH
        return f"DECIMAL({FULL_WIDTH},{self.scale})" if fits else "DOUBLE"


def digits_of(number: Decimal | int | None) -> int:
    whole = abs(int(number or 0))
    return len(str(whole)) if whole else 0
