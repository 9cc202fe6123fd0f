"""The door to Spark. It takes the same statements as the door to DuckDB, and gives the same types back.

A local DuckDB holds the small tables, and an empty twin of each of the cluster's. It binds every statement,
and runs those that need no row of the cluster's. The rest are translated, and take small tables along.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
import sqlglot
from sqlglot import exp

from cubemine.sql.engine import Engine, Statement
from cubemine.sql.errors import UnsupportedError
from cubemine.sql.quoting import literal, quote
from cubemine.sql.spark.binding import (
    Binder,
    Columns,
    is_from_outside,
    shared_steps,
    step_read_by,
    with_steps,
)
from cubemine.sql.spark.session import Frame, Session, explaining
from cubemine.sql.spark.tables import ClusterTable, twin
from cubemine.sql.spark.translation import translate
from cubemine.sql.spark.types import spark_schema
from cubemine.sql.steps import Step

if TYPE_CHECKING:
    import pyarrow as pa

_Fetched = TypeVar("_Fetched")
_MOST_BROADCAST_VALUES = 1_000_000
_ARRIVED = "__arrived"


class SparkEngine(Engine):
    on_cluster = True

    def __init__(self, local: Engine, session: Session, tables: Mapping[str, ClusterTable]) -> None:
        """`local` becomes ours. It has a twin for each of `tables`, which are named in lower case."""
        super().__init__(local._connection)
        self.session = session
        self._local = local
        self._tables = dict(tables)
        self._own: dict[str, ClusterTable] = {}
        self._binder = Binder(self._columns)
        self._tag = f"cubemine-{os.urandom(8).hex()}"

    def refuse_on_cluster(self, work: str) -> None:
        raise UnsupportedError(f"{work} does not run on Spark. Run it on a warehouse file, without Spark.")

    def cursor(self) -> Engine:
        raise UnsupportedError("A second connection would not see Spark's tables. Take another snapshot.")

    def types(self, query: Statement) -> dict[str, str]:
        return self._local.types(query)

    def keep(self, table: str, query: Statement, /, **values: object) -> int:
        """Rows that come from the cluster's tables stay on the cluster."""
        if not (tree := self._for_cluster(query, values)):
            return self.gather(table, query, **values)
        columns = dict(self._binder.columns(tree))
        with self._frame(query if isinstance(query, Step) else Step(table, query), tree) as frame:
            held, rows = self.session.hold(frame.toDF(*columns))
        is_small = rows * len(columns) <= _MOST_BROADCAST_VALUES and "[]" not in "".join(columns.values())
        self._add(
            table,
            ClusterTable(self.session, columns, lambda: held.hint("broadcast") if is_small else held, held),
        )
        return rows

    def define(self, table: str, query: Statement) -> None:
        """Name a query over the cluster's tables. It is run anew wherever it is read."""
        tree = self._for_cluster(query, {})
        assert tree
        columns = dict(self._binder.columns(tree))
        with explaining(table):
            frame = self.session.spark.sql(self._translated(tree, [])).toDF(*columns)
        self.adopt(table, columns, frame)

    def adopt(self, table: str, columns: dict[str, str], frame: Frame) -> None:
        """Let statements read a Spark DataFrame, as if it had these columns in DuckDB."""
        self._add(table, ClusterTable(self.session, columns, lambda: frame))

    def send(self, table: str) -> None:
        """Move a local table to the cluster, so that it need not travel with each statement."""
        columns = self._local.types(quote(table))
        rows = self.session.upload(self._local.arrow(f"FROM {quote(table)}"), spark_schema(columns))
        self.adopt(table, columns, self.session.hold(rows)[0].hint("broadcast"))

    def handed_over(self) -> dict[str, ClusterTable]:
        """Close, but leave the tables that were made on the cluster for other engines to read."""
        tables, self._own = self._own, {}
        self.close()
        return tables

    def gather(self, table: str, query: Statement, /, **values: object) -> int:
        named = query if isinstance(query, Step) else Step(table, query)
        with self._at_home(named, values) as (statement, bound):
            rows = self._local.keep(table, statement, **bound)
        self._forget(table)
        return rows

    def arrow(self, statement: Statement, /, **values: object) -> pa.Table:
        with self._at_home(statement, values) as (local, bound):
            return self._local.arrow(local, **bound)

    def stream(self, statement: Statement, /, **values: object) -> pa.RecordBatchReader:
        return self.arrow(statement, **values).to_reader()

    def interrupt(self) -> None:
        super().interrupt()
        self.session.interrupt(self._tag)

    def close(self) -> None:
        for name in list(self._own):
            self._forget(name)
        super().close()

    def _fetch(
        self,
        statement: Statement,
        values: dict[str, object],
        fetch: Callable[[duckdb.DuckDBPyConnection], _Fetched],
    ) -> _Fetched:
        with self._at_home(statement, values) as (local, bound):
            return self._local._fetch(local, bound, fetch)

    def _add(self, name: str, table: ClusterTable) -> None:
        self._local.run(twin(quote(name), table.columns, "OR REPLACE TEMP"))
        self._forget(name)
        self._own[name.lower()] = table

    def _forget(self, name: str) -> None:
        if table := self._own.pop(name.lower(), None):
            table.drop()

    def _columns(self, query: str) -> Columns:
        return [(row[0], row[1]) for row in self._local.rows(f"DESCRIBE {query}")]

    def _cluster_table(self, table: exp.Table) -> ClusterTable | None:
        name = _name_of(table)
        found = self._own.get(name) or self._tables.get(name)
        return None if found is None or step_read_by(table) else found

    def _for_cluster(self, statement: Statement, values: Mapping[str, Any]) -> exp.Expr | None:
        """The statement as a tree, if it reads any of the cluster's tables."""
        text = str(statement).lower().replace('"', "")
        if not any(name.replace('"', "") in text for name in (*self._tables, *self._own)):
            return None
        try:
            tree = sqlglot.parse_one(str(statement), dialect="duckdb")
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise UnsupportedError("This question cannot be put to Spark. Ask it more simply.") from error
        if isinstance(tree, exp.Describe):
            return None
        if not isinstance(tree, exp.Command) and not any(map(self._cluster_table, tree.find_all(exp.Table))):
            return None
        for place in list(tree.find_all(exp.Placeholder)):
            place.replace(sqlglot.parse_one(f"({literal(values[place.name])})", dialect="duckdb"))
        return tree

    @contextmanager
    def _at_home(
        self, statement: Statement, values: dict[str, object]
    ) -> Iterator[tuple[Statement, dict[str, object]]]:
        """Run what the cluster must. Yields the statement that is left for DuckDB, with its values."""
        tree = self._for_cluster(statement, values)
        if tree is None:
            yield statement, values
            return
        if isinstance(tree, exp.Drop):
            for table in tree.find_all(exp.Table):
                self._forget(_name_of(table))
            yield statement, values
            return
        start, query = "", tree
        if isinstance(tree, exp.Insert) and not self._cluster_table(tree.this):
            start, query = f"INSERT INTO {tree.this.sql('duckdb')} ", tree.expression.pop()
        if not isinstance(query, exp.Query):
            raise UnsupportedError(f"Spark's tables cannot be changed, as step {_title(statement)} would.")
        columns = self._binder.columns(query)
        with self._frame(statement, query) as frame:
            arrived = frame.toDF(*(f"c{place}" for place in range(len(columns)))).toArrow()
        casts = (f"CAST(c{place} AS {kind}) AS {quote(name)}" for place, (name, kind) in enumerate(columns))
        # One batch is read by one thread, which keeps the rows in order whatever the settings.
        with self._local.viewing(_ARRIVED, arrived.combine_chunks()):
            yield Step(_title(statement), f"{start}SELECT {', '.join(casts)} FROM {_ARRIVED}"), {}

    @contextmanager
    def _frame(self, statement: Statement, tree: exp.Expr) -> Iterator[Frame]:
        """A query's rows on the cluster, which the block computes."""
        passing: list[ClusterTable] = []
        small = self._worked_out_here(tree)
        shared = [(f"shared_{os.urandom(8).hex()}", step) for step in shared_steps(tree)]
        try:
            with explaining(_title(statement)):
                if shared:
                    # Nothing is computed for a statement that will be refused.
                    self._translated(tree, passing)
                for name, step in shared:
                    self.keep(name, Step(_title(statement), with_steps(step.this, step.this).sql("duckdb")))
                    step.set("this", exp.select("*").from_(name))
                text = self._translated(tree, passing)
            with (
                self._running(Step(_title(statement), text)),
                explaining(_title(statement)),
                self.session.tagged(self._tag, _title(statement)),
            ):
                yield self.session.spark.sql(text)
        finally:
            for table in passing:
                table.drop()
            for name, _ in shared:
                self._forget(name)
            for name in small:
                self._local.run(f"DROP TABLE {name}")

    def _worked_out_here(self, tree: exp.Expr) -> list[str]:
        """Put temporary tables in place of subqueries that read only local ones, so that less travels."""
        names = []
        for source in list(tree.find_all(exp.Subquery)):
            is_read = isinstance(source.parent, exp.From | exp.Join) and source.root() is tree.root()
            tables = list(source.find_all(exp.Table)) if is_read else []
            if tables and not any(
                self._cluster_table(each) or is_from_outside(each, source) for each in tables
            ):
                names.append(f"small_{os.urandom(8).hex()}")
                self._local.keep(names[-1], source.this.sql("duckdb"))
                source.replace(exp.Table(this=exp.to_identifier(names[-1]), alias=source.args.get("alias")))
        return names

    def _translated(self, query: exp.Expr, passing: list[ClusterTable]) -> str:
        """Spark's SQL. `passing` gains the tables that are made for this statement alone."""

        def view_of(table: exp.Table) -> str:
            return (self._cluster_table(table) or self._uploaded(table, passing)).view

        return translate(query, self._binder, view_of)

    def _uploaded(self, table: exp.Table, passing: list[ClusterTable]) -> ClusterTable:
        query = f"SELECT * FROM {table.sql('duckdb')}"
        columns = self._local.types(query)
        frame = self.session.upload(self._local.arrow(query), spark_schema(columns))
        passing.append(ClusterTable(self.session, columns, lambda: frame))
        return passing[-1]


def _name_of(table: exp.Table) -> str:
    return (f"{table.db}.{table.name}" if table.db not in ("", "temp", "main") else table.name).lower()


def _title(statement: Statement) -> str:
    return statement.name if isinstance(statement, Step) else "statement"
