"""What a file's delimiter and its other columns suggest, for a column that cannot decide by itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

_AROUND = r"[^\w\n.,]*+"
_NUMBERS = {
    ".": re.compile(rf"(?:{_AROUND}(?:\d{{1,3}}(?:[, ']\d{{3}})++|\d++)(?:\.\d++)?{_AROUND}\n)*+"),
    ",": re.compile(rf"(?:{_AROUND}(?:\d{{1,3}}(?:[. ']\d{{3}})++|\d++)(?:,\d++)?{_AROUND}\n)*+"),
}
_UP_TO_12 = r"(?:0?[1-9]|1[0-2])"
_DATES = {
    "dmy": re.compile(rf"(?:[0-3]?\d[-/.]{_UP_TO_12}[-/.]\d{{4}}(?: .*)?\n)*+"),
    "mdy": re.compile(rf"(?:{_UP_TO_12}[-/.][0-3]?\d[-/.]\d{{4}}(?: .*)?\n)*+"),
}


@dataclass(frozen=True)
class Habits:
    delimiter: str = ""
    decimal: str = ""
    order: str = ""

    @classmethod
    def of(cls, delimiter: str, rows: Sequence[Sequence[str]]) -> Self:
        """From a file's first rows."""
        width = len(rows[0]) if rows else 0
        columns = zip(*(row for row in rows if len(row) == width), strict=True)
        texts = ["\n".join([*filter(None, column), ""]) for column in columns]
        return cls(delimiter, _only_fit(_NUMBERS, texts), _only_fit(_DATES, texts))

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split("\n"))

    def __str__(self) -> str:
        return "\n".join([self.delimiter, self.decimal, self.order])


def unanimous(choices: Iterable[str]) -> str:
    """The one choice that all who have one agree on, or else nothing."""
    made = set(choices) - {""}
    return made.pop() if len(made) == 1 else ""


def _only_fit(patterns: dict[str, re.Pattern[str]], columns: Sequence[str]) -> str:
    return unanimous(
        unanimous(name for name, pattern in patterns.items() if pattern.fullmatch(column))
        for column in columns
    )
