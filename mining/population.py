"""The things to be mined, with the raw values that describe them: a cube's members, or a table's rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.sql import Engine, quote, steps
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

_SQL = steps("features")


class Population(ABC):
    engine: Engine
    rows: str
    """A relation with an `identity`, a hash that no order of rows can change, and the columns `values`."""
    size: int
    names: tuple[str, ...]
    """What the user calls each value."""
    member: str | None
    """The column that names members in answers. A table need not have one."""
    notes: list[str]

    @property
    def values(self) -> list[str]:
        return [f"x{at}" for at in range(len(self.names))]

    @abstractmethod
    @contextmanager
    def labelling(self, query: str) -> Iterator[str]:
        """Run a query that adds a `label` to `rows`. Yields a relation of the values and their labels."""

    @abstractmethod
    def labelled(self, column: str) -> pa.Table:
        """The members as the user knows them, with their latest labels as the last column."""


@contextmanager
def open_population(data: object, member: str | None, on: str | Sequence[str] | None) -> Iterator[Population]:
    names = None if on is None else tuple(dict.fromkeys([on] if isinstance(on, str) else map(str, on)))
    if names == ():
        raise QueryError("`on` is empty. Name at least one measure, or leave it out to use them all.")
    if isinstance(data, Cube):
        if member is None:
            raise QueryError("Name the level whose members are to be grouped, such as 'customer'.")
        with data.open() as bound:
            yield _Members(bound, member, names or data.measures or tuple(bound.fact.measures))
    else:
        with Engine.in_memory() as engine:
            rows = _TableRows(engine, data, None if member is None else str(member), names)
            with engine.viewing("source", rows.source):
                yield rows


class _Members(Population):
    def __init__(self, bound: BoundCube, level: str, measures: tuple[str, ...]) -> None:
        self.engine, self.names = bound.engine, measures
        self._level = bound.levels.find(level)
        self._members = bound.members(self._level)
        self._leaf = len(self._level.path) - 1
        self.member = self._level.field
        # A customer who has moved has two paths, but is one member.
        whole = bound.levels.by_key(self._level)
        cells = bound.cells({"code": whole}, dict(zip(self.values, measures, strict=True)))
        types = self.engine.types(cells)
        for value, name in zip(self.values, measures, strict=True):
            if types[value].startswith(("VARCHAR", "DATE", "TIME", "INTERVAL")):
                raise QueryError(f"Measure {name!r} is not a number. Name the measures to use (--on).")
        found = self.engine.keep(
            "described",
            _SQL["members"].fill(
                keys=", ".join(f"id_{depth}" for depth in range(self._leaf + 1)),
                key=f"coalesce(id_{self._leaf}, '')",
                values=_as_doubles(self.values),
                cells=cells,
                members=self._members,
            ),
        )
        # Empty is a member like any other, but sales without a customer are not one customer's.
        self.rows = "(FROM described WHERE NOT is_empty)" if self._level.name == "customer" else "described"
        self.size = self.engine.value(f"SELECT count(*) FROM {self.rows}")
        if not self.size:
            raise QueryError(f"No fact in this slice has a {self.member}. Widen the slice.")
        self.notes = [f"Rows without a {self.member} are left out."] if found > self.size else []

    @contextmanager
    def labelling(self, query: str) -> Iterator[str]:
        self.engine.keep("labelled", f"SELECT code, label, {', '.join(self.values)} FROM ({query})")
        yield "labelled"

    def labelled(self, column: str) -> pa.Table:
        path, leaf = self._level.path, self._leaf
        shown = [f"coalesce(name_{depth}, '') AS {quote(level.field)}" for depth, level in enumerate(path)]
        # Names may recur, so where members have keys of their own, those are shown too.
        if self.engine.value(
            f"SELECT bool_or(name_{leaf} IS DISTINCT FROM id_{leaf}) FROM ({self._members})"
        ):
            shown.append(f"coalesce(id_{leaf}, '') AS {quote(f'{self.member}_key')}")
        by_name = ", ".join(f"members.name_{depth}, members.id_{depth}" for depth in range(leaf + 1))
        table = self.engine.arrow(
            _SQL["labelled_members"].fill(
                shown=", ".join(shown),
                members=self._members,
                path="code" if self._level.is_time else by_name,
            )
        )
        return _with_labels(table.select(range(len(shown))), column, table[len(shown)])


class _TableRows(Population):
    def __init__(self, engine: Engine, data: object, member: str | None, on: tuple[str, ...] | None) -> None:
        from cubemine.mining.tables import read_table

        table = read_table(data, member, on)
        self.engine, self.names, self.member = engine, tuple(table.values.column_names), member
        self.source = table.values.rename_columns(self.values)
        self.size = len(self.source)
        self.notes = [f"{table.left_out:,} rows without a {member} are left out."] if table.left_out else []
        # Keys may be absent or recur, so a row is known by its values.
        identity = f"hash({', '.join(self.values)}) AS identity"
        self.rows = f"(SELECT {identity}, * FROM (SELECT {_as_doubles(self.values)} FROM source))"
        self._shown = table.shown

    @contextmanager
    def labelling(self, query: str) -> Iterator[str]:
        self._labels = self.engine.arrow(f"SELECT label FROM ({query})")["label"]
        with self.engine.viewing("labelled", self.source.append_column("label", self._labels)):
            yield f"(SELECT label, {_as_doubles(self.values)} FROM labelled)"

    def labelled(self, column: str) -> pa.Table:
        return _with_labels(self._shown, column, self._labels)


def _as_doubles(columns: list[str]) -> str:
    return ", ".join(f"CAST({column} AS DOUBLE) AS {column}" for column in columns)


def _with_labels(members: pa.Table, column: str, labels: pa.ChunkedArray) -> pa.Table:
    if column in members.column_names:
        raise QueryError(f"The answer needs the name {column!r} for its own column. Rename yours.")
    return members.append_column(column, labels)
