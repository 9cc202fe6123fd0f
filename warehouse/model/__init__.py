"""What a model file says, as plain values. It knows no SQL and opens nothing."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from cubemine.sql.errors import ModelError
from cubemine.warehouse.periods import Calendar

TIME = "time"
"""The generated calendar dimension, and the role in which a fact's own date uses it."""


class Located(str):
    """Text from the model file that remembers its place, so that a later error can point to it."""

    place: str = ""


def model_error(text: str, message: str) -> ModelError:
    """An error about `text`, led by its file, line and column where those are known."""
    return ModelError(f"{text.place}: {message}" if isinstance(text, Located) else message)


def fingerprint(*definitions: object) -> str:
    """A short text that changes whenever one of the definitions does."""
    return hashlib.sha256(repr(definitions).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    """Files (`paths`), or a database (`url`). With neither, rows are passed in from Python."""

    paths: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    totals: str | None = None
    url: str | None = None
    table: str | None = None
    query: str | None = None
    watermark: str | None = None
    lookback: timedelta | int | None = None
    counts_only: bool = False
    """Whether rows older than the lookback are checked by their count alone, without a checksum."""
    ignore: tuple[str, ...] = ()
    catalog: str | None = field(default=None, repr=False)
    """A table or view in Spark's catalog, which is queried where it lies and never loaded."""

    @property
    def address(self) -> str:
        """Where the rows come from, apart from how they are read."""
        return fingerprint(self.paths, self.sheet, self.url, self.table, self.query, self.watermark)

    @property
    def table_name(self) -> str:
        """What stands for a database source where a file has its path."""
        return f"<{self.table or 'query'}{f' by {self.watermark}' if self.watermark else ''}>"

    def names_table(self, path: str) -> bool:
        return bool(self.url) and path.startswith(self.table_name)


@dataclass(frozen=True)
class Join:
    source: Source
    alias: str
    match: dict[str, str]
    """Our column to theirs."""


@dataclass(frozen=True)
class Check:
    column: str
    not_null: bool = False
    unique: bool = False
    minimum: str | None = None
    maximum: str | None = None
    accepted: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Feed:
    """The rows of a fact or a dimension: a source, what it joins, and how it is cleaned."""

    name: str
    source: Source
    joins: tuple[Join, ...] = ()
    key: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)
    mappings: dict[str, dict[str, str]] = field(default_factory=dict)
    filter: str | None = None
    checks: tuple[Check, ...] = ()
    on_change: str | None = None

    def input_of(self, join: Join) -> str:
        return f"{self.name}__{join.alias}"

    @property
    def inputs(self) -> list[str]:
        """The names under which its source, and then each joined one, are stored."""
        return [self.name, *map(self.input_of, self.joins)]

    @property
    def cleaning(self) -> str:
        """A fingerprint of all that turns stored source rows into clean ones."""
        sources = [self.source, *(join.source for join in self.joins)]
        spellings = [(source.date_format, source.decimal, source.ignore) for source in sources]
        joins = [(join.alias, join.match) for join in self.joins]
        return fingerprint(spellings, joins, self.key, self.columns, self.mappings, self.filter, self.checks)


@dataclass(frozen=True)
class Level:
    name: str
    key: str | None
    """The column that tells members apart. None stands for the dimension's own key."""
    label: str | None = None
    """The column that names members, where it is not the key."""


@dataclass(frozen=True)
class Dimension:
    name: str
    levels: tuple[Level, ...]
    attributes: tuple[Level, ...] = ()
    feed: Feed | None = None
    history: str | None = None
    hierarchies: dict[str, tuple[Level, ...]] = field(default_factory=dict)
    """Further chains of levels, coarse to fine, beside `levels`."""
    parent: str | None = None
    """In a parent-child hierarchy, the column that holds the key of a member's parent."""

    @property
    def chains(self) -> list[tuple[Level, ...]]:
        """Every hierarchy, the main one first, then each attribute alone."""
        return [self.levels, *self.hierarchies.values(), *((attribute,) for attribute in self.attributes)]

    @property
    def paths(self) -> list[tuple[Level, ...]]:
        """Each level and attribute with its ancestors, which come before it."""
        return [chain[: depth + 1] for chain in self.chains for depth in range(len(chain))]

    def with_generations(self, count: int) -> Dimension:
        """A parent-child hierarchy as levels: `employee_1` for the roots, and so on down to the leaf."""
        leaf = self.levels[-1]
        above = (Level(f"{leaf.name}_{number + 1}", self.parent, self.parent) for number in range(count))
        return replace(self, levels=(*above, leaf))


@dataclass(frozen=True)
class Role:
    """One use of a dimension by a fact."""

    name: str
    dimension: str
    columns: tuple[str, ...] = ()
    level: str | None = None
    """The finest level that the fact knows, if that is not the leaf."""


@dataclass(frozen=True)
class Measure:
    name: str
    sql: str
    over_time: str | None = None
    format: str | None = None


@dataclass(frozen=True)
class Allowance:
    """How many bad rows one load may set aside: a number, or a share of the rows read."""

    rows: int = 0
    share: Decimal = Decimal(0)

    def of(self, rows_read: int) -> int:
        return max(self.rows, int(self.share * rows_read))


@dataclass(frozen=True)
class Fact:
    name: str
    feed: Feed
    measures: tuple[Measure, ...]
    roles: tuple[Role, ...] = ()
    dates: tuple[Role, ...] = ()
    """Roles of the calendar. The one named `time` is the fact's own date."""
    basket: tuple[str, ...] = ()
    customer: str | None = None
    quantity: str | None = None
    grain: str = "day"
    delete: str | None = None
    allow_bad_rows: Allowance = Allowance()
    allow_overlap: bool = False
    freshness: timedelta | None = None
    aggregates: tuple[tuple[str, ...], ...] | None = ()
    """The levels of each aggregate table to keep beside those that the load chooses. None turns all off."""

    @property
    def time(self) -> str | None:
        return next((role.columns[0] for role in self.dates if role.name == TIME), None)


@dataclass(frozen=True)
class Permit:
    """What one of the model's `roles` may see. In the code, a role is a fact's use of a dimension."""

    name: str
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)
    exclude: dict[str, tuple[str, ...]] = field(default_factory=dict)
    measures: tuple[str, ...] = ()
    """With none listed, all."""
    shared: tuple[str, ...] = ()
    """Facts that are seen although they lack a level in `where` or `exclude`."""

    @property
    def is_limited(self) -> bool:
        return bool(self.where or self.exclude or self.measures)


@dataclass(frozen=True)
class Input:
    """One source as the load stores it."""

    name: str
    source: Source
    on_change: str | None
    keyed: bool
    """Whether a later row overrides an earlier one, so that loading a row again is harmless."""
    holds_facts: bool = False

    @property
    def owner(self) -> str:
        """Its name to users: `sales`, or `sales.prices` for a join."""
        return self.name.partition("_")[2].replace("__", ".")


@dataclass(frozen=True)
class Model:
    text: str
    folder: Path
    warehouse: Path
    facts: dict[str, Fact]
    dimensions: dict[str, Dimension]
    calendar: Calendar = field(default_factory=Calendar)
    always_copy: bool = False
    jobs: dict[str, str] = field(default_factory=dict)
    """Commands to run after each load, by the name under which their result is saved."""
    permits: dict[str, Permit] = field(default_factory=dict)

    @property
    def in_catalog(self) -> bool:
        return any(each.source.catalog for each in self.inputs())

    def inputs(self) -> Iterator[Input]:
        for dimension in self.dimensions.values():
            if feed := dimension.feed:
                # Old facts still need a member that the newest export leaves out.
                on_change: str | None = feed.on_change or "append"
                yield Input(feed.name, feed.source, on_change, keyed=True)
                for join in feed.joins:
                    yield Input(feed.input_of(join), join.source, on_change, keyed=True)
        for fact in self.facts.values():
            feed = fact.feed
            for join in feed.joins:
                yield Input(feed.input_of(join), join.source, "replace", keyed=True)
            # A row that is updated leaves its old stretch of the watermark without being deleted.
            on_change = feed.on_change or ("append" if feed.key and feed.source.watermark else None)
            yield Input(feed.name, feed.source, on_change, keyed=bool(feed.key), holds_facts=True)
