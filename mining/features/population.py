"""The things to be mined, with the raw values that describe them: members, fact rows or a table's rows."""

from __future__ import annotations

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level
from cubemine.mining.features.variables import Variable, carried_column, value_column
from cubemine.sql import Engine, literal, steps
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

SQL = steps("features")
_numbers = itertools.count(1)


def new_table(purpose: str) -> str:
    """A name for a temporary table, so that several populations can share an engine."""
    return f"{purpose}_{next(_numbers)}"


class Population(ABC):
    engine: Engine
    rows: str
    """A relation with a unique `code`, an `identity`, the columns `values` and the `carried` ones.

    The identity is a hash that no order of rows or of loads can change. Rows that are alike may share one.
    """
    size: int
    variables: tuple[Variable, ...]
    carried_names: tuple[str, ...]
    """Columns that ride along as they are, such as a target."""
    member: str | None
    """The column that names members in answers. Rows need not have one."""
    bound: BoundCube | None = None
    """Set for the members or the facts of a cube."""
    level: Level | None = None
    """Set for the members of a level."""
    notes: list[str]
    is_part = False
    """Whether features that are fitted here will meet other rows."""
    keeps_order = False
    """Whether every scan gives the rows in one order, which is that of answers."""
    draw_key = "identity"
    """SQL that tells rows apart, for seeded draws."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.variables)

    @property
    def values(self) -> list[str]:
        """A DOUBLE for each variable, or for a category its text, which is never NULL."""
        return [value_column(at) for at in range(len(self.variables))]

    @property
    def carried(self) -> dict[str, str]:
        return {name: carried_column(at) for at, name in enumerate(self.carried_names)}

    def where(self, condition: str) -> Self:
        return self.with_rows(f"(SELECT * FROM {self.rows} WHERE {condition})")

    def only(self, names: Collection[str]) -> Self:
        """The same rows, described by some of the variables."""
        kept = [at for at, name in enumerate(self.names) if name in names]
        narrow = copy.copy(self)
        narrow.variables = tuple(self.variables[at] for at in kept)
        values = ", ".join(f"{value_column(old)} AS {value_column(new)}" for new, old in enumerate(kept))
        narrow.rows = f"(SELECT * EXCLUDE ({', '.join(self.values)}), {values} FROM {self.rows})"
        return narrow

    def sample(self, most: int, seed: int) -> Self:
        """At most so many rows, held in a temporary table with a column `draw` to put them in order by."""
        drawn = SQL["drawn"].fill(rows=self.rows, key=self.draw_key, seed=literal(str(seed)), most=int(most))
        table = new_table("sampled")
        return self.with_rows(table, self.engine.keep(table, drawn))

    def with_rows(self, rows: str, size: int | None = None) -> Self:
        """Some of the same rows, which may have gained columns."""
        part = copy.copy(self)
        part.rows, part.is_part = rows, True
        part.size = self.engine.value(f"SELECT count(*) FROM {rows}") if size is None else size
        return part

    @abstractmethod
    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        """A query's columns, with its `code` turned into what the user knows each member or row by.

        `order` has terms such as `score DESC`. Without it, and among ties, rows come in their natural order.
        """

    def answer_for_all(self, query: str) -> pa.Table:
        """`answer`, for a query that only adds columns to `rows`. That spares a table a join and a sort."""
        return self.answer(query)

    @contextmanager
    def labelling(self, query: str) -> Iterator[str]:
        """Run a query that adds a `label` to `rows`. Yields a relation of the values and their labels."""
        self.engine.keep("labelled", f"SELECT code, label, {', '.join(self.values)} FROM ({query})")
        yield "labelled"

    def held(self, values: Sequence[str]) -> Iterator[pa.RecordBatch] | None:
        """Batches of these SQL values, if they lie in memory as they are and so need no statement."""
        return None

    def take_labels(self, labels: pa.Table) -> None:
        """Keep a `label` for each row, made outside the engine. Unless `keeps_order`, it has a `code`."""
        with self.engine.viewing("given_labels", labels):
            self.engine.keep("labelled", "SELECT code, label FROM given_labels")

    def labelled(self, column: str) -> pa.Table:
        """The members as the user knows them, with their latest labels as the last column."""
        table = self.answer("SELECT code, label AS __label FROM labelled")
        return beside(table.drop_columns("__label"), table.select(["__label"]).rename_columns([column]))

    def _named_answer(
        self, query: str, order: Sequence[str], shown: Sequence[tuple[str, str]], joins: str, natural: str
    ) -> pa.Table:
        """`shown` has each naming column's name and SQL, over the `joins` to `answered`."""
        names = [name for name in self.engine.types(query) if name != "code"]
        step = SQL["answer"].fill(
            shown="".join(f"{sql} AS __shown{at}, " for at, (_, sql) in enumerate(shown)),
            query=query,
            joins=joins,
            order=", ".join([*order, natural]),
        )
        table = self.engine.arrow(step)
        naming = table.select(range(len(shown))).rename_columns([name for name, _ in shown])
        return answer_table(naming, table.select(names))


def answer_table(members: pa.Table, found: pa.Table) -> pa.Table:
    """A column of the user's that is called `score`, say, gives way to the answer's own as `score_`."""
    clashing = {name: f"{name}_" for name in found.column_names if name in members.column_names}
    return beside(members.rename_columns(clashing) if clashing else members, found)


def beside(members: pa.Table, found: pa.Table) -> pa.Table:
    for name, column in zip(found.column_names, found.columns, strict=True):
        if name in members.column_names:
            raise QueryError(f"The answer needs the name {name!r} for its own column. Rename yours.")
        members = members.append_column(name, column)
    return members


def typed_columns(variables: Sequence[Variable], values: Sequence[str], carried: Sequence[str]) -> str:
    """The select list of a population's `rows`, from SQL for each of its variables and carried columns."""
    columns = [
        f"coalesce(CAST({sql} AS VARCHAR), '') AS {value_column(at)}"
        if variable.is_category
        else f"CAST({sql} AS DOUBLE) AS {value_column(at)}"
        for at, (variable, sql) in enumerate(zip(variables, values, strict=True))
    ]
    return ", ".join([*columns, *(f"{sql} AS {carried_column(at)}" for at, sql in enumerate(carried))])


def known_by_values(rows: str, variables: Sequence[Variable]) -> str:
    """Keys may be absent or recur, so a row's identity comes from its values."""
    values = ", ".join(value_column(at) for at in range(len(variables)))
    return f"(SELECT hash({values}) AS identity, * FROM ({rows}))"
