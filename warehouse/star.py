"""What the star holds and how its tables and columns are named: all that a reader needs to know."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.model import TIME, Measure
from cubemine.warehouse.periods import Calendar

FILE, LINE = "__file", "__line"
"""Where a stored row came from. `meta.files` gives a file's path and load."""
NATURAL_KEY = "natural__key"
VALID_FROM, VALID_TO, IS_CURRENT = "valid__from", "valid__to", "is__current"
IS_PLACEHOLDER = "is__placeholder"


def fact_table(fact: str) -> str:
    return f"fact_{fact}"


def dimension_table(dimension: str) -> str:
    return f"dim_{dimension}"


def level_table(dimension: str, level: str) -> str:
    """One row per member: the code, id and name of the level and of each ancestor."""
    return f"level_{dimension}__{level}"


def key_column(role_or_dimension: str) -> str:
    """The surrogate key. For the calendar it is the date itself."""
    return f"{role_or_dimension}__key"


def second_column(date_role: str) -> str:
    """The time of day, in seconds since midnight."""
    return f"{date_role}__second"


def code_column(level: str) -> str:
    """A small integer that stands for a member's whole path."""
    return f"{level}__code"


def id_column(level: str) -> str:
    """A member's natural key within its parent. Its name is in the column named for the level."""
    return f"{level}__id"


@dataclass(frozen=True)
class StoredDimension:
    name: str
    levels: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    keyed_leaf: bool = False
    """Whether the leaf's id alone identifies a member, whatever paths its history gives it."""
    fingerprint: str = ""


@dataclass(frozen=True)
class StoredFact:
    name: str
    roles: dict[str, str]
    """Role to dimension, dates included."""
    measures: dict[str, Measure]
    """Inside an aggregate a name is a column of the fact table; outside, another measure."""
    basket: tuple[str, ...] = ()
    customer: str | None = None
    quantity: str | None = None
    grain: str = "day"
    rows: int = 0
    totals: dict[str, str] = field(default_factory=dict)
    """The exact sum of each summed column."""
    first_day: date | None = None
    last_day: date | None = None
    fingerprint: str = ""

    @property
    def table(self) -> str:
        return fact_table(self.name)

    @property
    def has_time(self) -> bool:
        return self.roles.get(TIME) == TIME


@dataclass(frozen=True)
class Star:
    calendar: Calendar = field(default_factory=Calendar)
    dimensions: dict[str, StoredDimension] = field(default_factory=dict)
    facts: dict[str, StoredFact] = field(default_factory=dict)

    def fact(self, name: str | None) -> StoredFact:
        """The fact of that name; the name is optional where there is only one."""
        if not self.facts:
            raise QueryError("The warehouse holds no facts. Run `cubemine load`.")
        if name is None and len(self.facts) == 1:
            return next(iter(self.facts.values()))
        if name is None:
            raise QueryError(f"The warehouse has several cubes: {', '.join(self.facts)}. Name one (--cube).")
        if name not in self.facts:
            raise QueryError(f"There is no cube {name!r}. {suggest(name, self.facts)}")
        return self.facts[name]

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=date.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Star:
        stored = json.loads(text)
        return cls(
            Calendar(**stored["calendar"]),
            {name: StoredDimension(**_tupled(entry)) for name, entry in stored["dimensions"].items()},
            {name: _stored_fact(entry) for name, entry in stored["facts"].items()},
        )


def _tupled(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}


def _stored_fact(entry: dict[str, Any]) -> StoredFact:
    fields = _tupled(entry)
    fields["measures"] = {name: Measure(**measure) for name, measure in entry["measures"].items()}
    for key in ("first_day", "last_day"):
        fields[key] = entry[key] and date.fromisoformat(entry[key])
    return StoredFact(**fields)
