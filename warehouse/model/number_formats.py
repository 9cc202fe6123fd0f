"""A measure's display format: a spreadsheet pattern such as `$#,##0.00`, a name, or a Python format."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

EXAMPLES = "#,##0.00, $#,##0, 0.0%, .2f, integer, number, currency or percent"

_NAMED = {"integer": "#,##0", "number": "#,##0.00", "currency": "#,##0.00", "percent": "0.0%"}
_PATTERN = re.compile(r"([^#0-9]*)([#,]*[#0][#0,]*)(?:\.([0#]+))?([^#0-9]*)")
_PYTHON = re.compile(r"([^{,.#0-9]*)(?:\{:)?(,?)(?:\.(\d)([f%])|d)\}?([^#0-9]*)")
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)


@dataclass(frozen=True)
class NumberFormat:
    prefix: str
    grouped: bool
    decimals: int
    suffix: str

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> "NumberFormat | None":
        text = _NAMED.get(text.lower(), text).replace('"', "")
        if match := _PYTHON.fullmatch(text):
            percent = "%" if match[4] == "%" else ""
            return cls(match[1], bool(match[2]), int(match[3] or 0), percent + match[5])
        if match := _PATTERN.fullmatch(text):
            return cls(match[1], "," in match[2], len(match[3] or ""), match[4])
        return None

    def show(self, number: int | float | Decimal) -> str:
        """Halves round away from zero, as in a spreadsheet."""
        value = _WIDE.multiply(Decimal(str(number)), 100 if "%" in self.suffix else 1)
        if not value.is_finite():
            return ""
        rounded = _WIDE.quantize(value, Decimal(1).scaleb(-self.decimals))
        digits = format(rounded.copy_abs(), ",f" if self.grouped else "f")
        return f"{'-' if rounded < 0 else ''}{self.prefix}{digits}{self.suffix}"

    @property
    def pattern(self) -> str:
        """As a spreadsheet writes it."""
        digits = ("#,##0" if self.grouped else "0") + ("." + "0" * self.decimals if self.decimals else "")
        return _as_text(self.prefix) + digits + "%".join(map(_as_text, self.suffix.split("%", 1)))


def _as_text(text: str) -> str:
    return text if text in ("", "$") else f'"{text}"'
