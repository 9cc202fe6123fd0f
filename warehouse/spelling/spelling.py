"""What was decided about a column, and what deciding it needs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cubemine.sql import Engine, Step
from cubemine.warehouse.model import Source
from cubemine.warehouse.spelling.habits import Habits

Kind = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Spelling:
    """How one file spells one column. It is stored in the warehouse as JSON."""

    kind: Kind
    pattern: str = ""
    """For dates, their forms, one a line. For numbers, a word each for `exponent` and `percent`."""
    digits: int = 0
    """For numbers, the most digits before the decimal mark."""
    scale: int = 0
    """For numbers, the most digits after it."""
    clean: bool = False
    """Whether every value is a bare number, or a date, so that none needs checking."""
    convention: str = ""
    """The decimal mark, or `dmy` or `mdy`. Empty where no value depends on it."""
    delimiter: str | None = None
    """That of the file, by which later files find their likes. None if the source typed the column."""
    unit: str = ""
    """For numbers, `%` or the currency, where any value names it."""


@dataclass(frozen=True)
class Column:
    """A stored column of text, in the files whose spelling is not yet known."""

    name: str
    rows: str
    """A query for (file, line, text)."""
    files: Mapping[int, str]
    """Each file's name, for messages."""
    typed_files: Collection[int]
    """Files in which the column was a number or a date at the source."""
    source: Source
    habits: Mapping[int, str] = field(default_factory=dict)
    counts: dict[str, list[tuple[Any, ...]]] = field(default_factory=dict)
    """Answers by query, since a column is decided once for each way in which the model uses it."""

    def counted(self, engine: Engine, query: Step) -> list[tuple[Any, ...]]:
        if query.text not in self.counts:
            self.counts[query.text] = engine.rows(query)
        return self.counts[query.text]

    def habits_of(self, file: int) -> Habits:
        return Habits.parse(self.habits.get(file, ""))

    def delimiter_of(self, file: int) -> str | None:
        return None if file in self.typed_files else self.habits_of(file).delimiter
