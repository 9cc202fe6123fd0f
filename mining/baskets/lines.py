"""Sales lines as the basket miners see them, whether they come from a cube or from a plain table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from cubemine.mining.baskets.scratch import Scratch

_FROM_TIME = {
    "weekday": ("isodow(day)", "SELECT range AS code, dayname(DATE '2023-12-31' + CAST(range AS INTEGER)) AS name FROM range(1, 8)"),
    "hour": ("second // 3600", "SELECT range AS code, printf('%02d', range) AS name FROM range(24)"),
}  # fmt: skip


@dataclass
class Lines(ABC):
    """A field is `basket`, `customer`, `quantity`, `day`, `second` or `revenue`."""

    scratch: Scratch
    notes: list[str] = field(default_factory=list, init=False)

    @abstractmethod
    def has(self, field: str) -> bool: ...

    @abstractmethod
    def require(self, *fields: str) -> None:
        """Refuse, saying how to supply it, if a field is missing."""

    @abstractmethod
    def default_level(self) -> str: ...

    @abstractmethod
    def use_revenue(self, name: str | None) -> None:
        """Choose what the field `revenue` stands for; without a name, whatever is called revenue."""

    @abstractmethod
    def is_time(self, level: str) -> bool: ...

    @abstractmethod
    def relation(self, level: str, other: str) -> str | None:
        """`nested` if `other` is an ancestor of `level`, `related` if they describe one thing, or None."""

    @abstractmethod
    def customer_id(self, given: str) -> str:
        """The value of the field `customer` for an id or a unique name."""

    @abstractmethod
    def _knows(self, level: str) -> bool: ...

    @abstractmethod
    def _select(self, levels: Mapping[str, str], fields: tuple[str, ...]) -> str: ...

    @abstractmethod
    def _members(self, level: str) -> str: ...

    def select(self, levels: Mapping[str, str], *fields: str) -> str:
        """One row per line: the code of each level, under the name that is its key, and the fields."""
        clock = {name: _FROM_TIME[level][0] for name, level in levels.items() if self.from_clock(level)}
        if not clock:
            return self._select(levels, fields)
        self.require("day")
        stored = {name: level for name, level in levels.items() if name not in clock}
        rows = self._select(stored, tuple(dict.fromkeys((*fields, "day", "second"))))
        columns = [*stored, *fields, *(f"CAST({sql} AS INTEGER) AS {name}" for name, sql in clock.items())]
        return f"SELECT {', '.join(columns)} FROM ({rows})"

    def members(self, level: str) -> str:
        """Each member's `code`, `name` and `id`, its `ancestors`' names, and the ids of its `lineage`."""
        if not self.from_clock(level):
            return self._members(level)
        named = _FROM_TIME[level][1]
        return f"SELECT *, name AS id, '' AS ancestors, CAST(code AS VARCHAR) AS lineage FROM ({named})"

    def from_clock(self, level: str) -> bool:
        return level in _FROM_TIME and not self._knows(level)

    def note_missing(self, *fields: str) -> None:
        """Say how many rows are left out for want of these fields."""
        for name in fields:
            rows = self.select({}, name)
            if missing := self.scratch.engine.value(f"SELECT count(*) FROM ({rows}) WHERE {name} IS NULL"):
                were = "row was" if missing == 1 else "rows were"
                self.notes.append(f"{missing:,} {were} left out for having no {name}.")
