"""What the star holds and how its tables and columns are named: all that a reader needs to know."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from cubemine.sql.errors import QueryError, RoleError, suggest
from cubemine.warehouse.model import TIME, Measure, Permit
from cubemine.warehouse.periods import Calendar

FILE, LINE = "__file", "__line"
"""Where a stored row came from. `meta.files` gives a file's path and load."""
NATURAL_KEY = "natural__key"
VALID_FROM, VALID_TO, IS_CURRENT = "valid__from", "valid__to", "is__current"
IS_PLACEHOLDER = "is__placeholder"
ROW_COUNT = "__rows"
"""How many facts a row of an aggregate table stands for."""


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


def by_key(leaf: str) -> str:
    """With history, a stand-in for the leaf whose code is the same in all versions: the current one's."""
    return f"{leaf}__current"


def aggregate_code_column(role: str, level: str) -> str:
    return f"{role}__{code_column(level)}"


def part_column(kind: str, column: str) -> str:
    """An aggregate table's column for the sum, count, min, max or distinct count of a fact's column."""
    return f"{column}__{kind}"


@dataclass(frozen=True)
class StoredDimension:
    name: str
    levels: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    keyed_leaf: bool = False
    """Whether the leaf's id alone identifies a member, whatever paths its history gives it."""
    fingerprint: str = ""
    hierarchies: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Further chains of levels, coarse to fine, beside `levels`."""
    has_history: bool = False
    is_tree: bool = False
    """Whether the levels above the leaf are the generations of a parent-child hierarchy."""
    sizes: dict[str, int] = field(default_factory=dict, compare=False)
    """How many codes each level has given out."""
    groups: str | None = None
    """For a saved level, the level whose members it groups."""

    def is_keyed_leaf(self, level: str) -> bool:
        """Whether a member of this level is known by its id alone."""
        return self.keyed_leaf and level == self.levels[-1]

    @property
    def chains(self) -> list[tuple[str, ...]]:
        """Every hierarchy, the main one first, then each attribute alone."""
        return [self.levels, *self.hierarchies.values(), *((name,) for name in self.attributes)]


@dataclass(frozen=True)
class StoredAggregate:
    """A fact table summed to a coarser grain. A cell may take several rows, so readers group again."""

    table: str
    period: str | None
    """A level of the calendar. The date key holds each period's first day."""
    levels: tuple[tuple[str, str], ...]
    """The (role, level) of each code that it holds. A level's ancestors come before it."""
    parts: tuple[str, ...]
    """Its `part_column`s."""
    kept_id: str | None = None
    """A column of the fact that it groups by too, so that any distinct count of it is exact."""
    counted_id: str | None = None
    """A column of the fact whose distinct values it counts in each cell."""
    rows: int = 0
    merged_rows: int = 0
    """How many rows it had when each cell last took one."""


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
    columns: dict[str, str] = field(default_factory=dict)
    """The SQL type of each column that holds values rather than keys."""
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Bounds on each exact number, and on each date as an ordinal. They may be wider than the values."""
    depths: dict[str, str] = field(default_factory=dict)
    """For a role that the fact knows only down to some level, that level."""
    via: dict[str, str] = field(default_factory=dict)
    """For each role that is a saved level, the role whose key it shares; empty if it groups fact rows."""
    aggregates: tuple[StoredAggregate, ...] = ()
    determined: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For an id, such as an order's, whose rows all share one day: the roles whose member they share too."""
    aggregated_for: tuple[str, int] = ("", 0)
    """A fingerprint of the design that the aggregates were chosen for, and the fact's rows at the time."""
    differences: tuple[str, ...] = ()
    """The columns that hold a difference, such as `Sales - Cost`, and so may fall below zero."""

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
    permits: dict[str, Permit] = field(default_factory=dict)
    limited_to: str | None = None
    """The name of a permit, where this describes only what it lets one see."""

    @cached_property
    def memo(self) -> dict[object, Any]:
        """What readers have worked out about this state of the warehouse. Never rows of an answer."""
        return {}

    @property
    def restrictions(self) -> dict[str, Any]:
        """What each permit comes to in this state. It takes a pass over the facts, so it is never dropped."""
        # Threads that ask at once must get the same one.
        known: dict[str, Any] = vars(self).setdefault("_restrictions", {})
        return known

    @property
    def is_limited(self) -> bool:
        return self.limited_to is not None

    def refuse_if_limited(self, what: str) -> None:
        """`what` is something that was not made from the role's own facts alone."""
        if self.limited_to:
            raise RoleError(f"Role {self.limited_to!r} is limited, so it has no access to {what}.")

    def chains_of(self, fact: StoredFact, role: str) -> list[tuple[str, ...]]:
        """The hierarchies and attributes that a fact has through a role."""
        dimension = self.dimensions[fact.roles[role]]
        if role in fact.depths:
            return [dimension.levels[: dimension.levels.index(fact.depths[role]) + 1]]
        return dimension.chains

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
            {name: Permit(**_tupled(entry)) for name, entry in stored.get("permits", {}).items()},
        )


def _tupled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tupled(each) for key, each in value.items()}
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _stored_fact(entry: dict[str, Any]) -> StoredFact:
    fields = _tupled(entry)
    fields["measures"] = {name: Measure(**measure) for name, measure in entry["measures"].items()}
    fields["aggregates"] = tuple(StoredAggregate(**each) for each in fields.get("aggregates", ()))
    for key in ("first_day", "last_day"):
        fields[key] = entry[key] and date.fromisoformat(entry[key])
    return StoredFact(**fields)
