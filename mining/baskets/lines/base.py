"""Sales lines as the basket miners see them, whether they come from a cube or from a plain table."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from cubemine.mining.baskets.scratch import Scratch
from cubemine.sql.errors import QueryError

_SETTING_OF = {"day": "time"}


@dataclass
class Lines(ABC):
    """A field is `basket`, `customer`, `quantity`, `day`, `second` or `revenue`."""

    codes_are_names: ClassVar[bool] = False
    scratch: Scratch
    notes: list[str] = field(default_factory=list, init=False)
    _parts: dict[str, Sequence[str]] = field(default_factory=dict, init=False)
    """The SQL of each field, in several parts where it has several columns."""

    @abstractmethod
    def select(self, levels: Mapping[str, str], *fields: str) -> str:
        """One row per line: the code of each level, under the name that is its key, and the fields."""

    @abstractmethod
    def members(self, level: str) -> str:
        """Each member's `code`, `name` and `id`, its `ancestors`' names, and the ids of its `lineage`."""

    @abstractmethod
    def default_level(self) -> str: ...

    @abstractmethod
    def use_revenue(self, name: str | None) -> None:
        """Choose what the field `revenue` stands for; without a name, whatever is called revenue."""

    @abstractmethod
    def is_period(self, level: str) -> bool: ...

    @abstractmethod
    def relation(self, level: str, other: str) -> str | None:
        """`nested` if `other` is an ancestor of `level`, `related` if they describe one thing, or None."""

    @abstractmethod
    def _lacking(self, setting: str) -> str:
        """What to say when a field is needed and missing."""

    def _customers_called(self, name: str) -> list[str]:
        return []

    def has(self, name: str) -> bool:
        return bool(self._parts.get(name))

    def require(self, *fields: str) -> None:
        """Refuse if a field is missing, and say how many rows are left out for want of a value."""
        for name in fields:
            setting = _SETTING_OF.get(name, name)
            if not self.has(name):
                raise QueryError(self._lacking(setting))
            rows = self.select({}, name)
            if missing := self.scratch.engine.value(f"SELECT count(*) FROM ({rows}) WHERE {name} IS NULL"):
                were = "row was" if missing == 1 else "rows were"
                self.notes.append(f"{missing:,} {were} left out for having no {setting}.")

    def require_visits(self) -> None:
        """Need customers and dates. Where no column names it, a basket is what a customer bought at once."""
        self.require("customer", "day")
        if self.has("basket"):
            self.require("basket")
        else:
            self._parts["basket"] = [*self._parts["customer"], *self._parts["day"], *self._parts["second"]]

    def customer_id(self, given: str) -> str:
        """The customer of that id, or else of that unique name, as text."""
        with_id = f"FROM ({self.select({}, 'customer')}) WHERE CAST(customer AS VARCHAR) = $given LIMIT 1"
        found = [given] if self.scratch.engine.rows(with_id, given=given) else self._customers_called(given)
        if not found and (whole := without_zero_fraction(given)):
            return self.customer_id(whole)
        if len(found) > 1:
            raise QueryError(
                f"{len(found)} customers are called {given!r}: {', '.join(found[:10])}. Give the id."
            )
        if not found:
            raise QueryError(f"Customer {given!r} has bought nothing in this slice. Check the id or name.")
        return found[0]

    def _columns(self, fields: Sequence[str]) -> list[str]:
        return [f"{_joined(self._parts[name])} AS {name}" for name in fields]


def without_zero_fraction(key: str) -> str | None:
    """An export's `18287.0` is loaded as the key `18287`."""
    match = re.fullmatch(r"(-?\d+)(?:\.0+|,00?)", key)
    return match[1] if match else None


def _joined(parts: Sequence[str]) -> str:
    """One value, which is missing if any part is."""
    if len(parts) == 1:
        return parts[0]
    whole = " AND ".join(f"{part} IS NOT NULL" for part in parts)
    named = ", ".join(f"part_{position} := {part}" for position, part in enumerate(parts))
    return f"CASE WHEN {whole} THEN struct_pack({named}) END"
