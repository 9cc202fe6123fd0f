"""A fact's stored rows, typed and judged, in the temporary table `incoming`."""

from collections.abc import Mapping
from enum import IntEnum

from cubemine.sql import literal, quote, steps
from cubemine.sql.errors import EngineError, LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions.members import Members
from cubemine.warehouse.etl.dimensions.roles import RoleKeys
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows import cleaning
from cubemine.warehouse.etl.rows.expressions import Use, operands
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.rows.values import Expression, Problem
from cubemine.warehouse.etl.stored.ledger import StoredFile
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import TIME, Fact, model_error
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
OUTCOME = "__outcome"


class Outcome(IntEnum):
    LOADED = 0
    REPLACED = 1
    """A later row has the same key, or the row only says to delete its key."""
    FILTERED = 2
    REJECTED = 3


LOADED_ROWS = f"(SELECT * FROM incoming WHERE {OUTCOME} = {Outcome.LOADED}) AS incoming"
SOUND_ROWS = f"(SELECT * FROM incoming WHERE {OUTCOME} <> {Outcome.REJECTED}) AS incoming"


def same_key(columns: tuple[str, ...], left: str, right: str) -> str:
    return " AND ".join(f"{quote(left, name)} IS NOT DISTINCT FROM {quote(right, name)}" for name in columns)


class Incoming:
    def __init__(self, fact: Fact, layout: FactLayout, scope: Scope, members: Mapping[str, Members]) -> None:
        self._fact = fact
        self._layout = layout
        self._scope = scope
        self._problems: list[Problem] = []
        self._moments = {role.name: self._moment(role.name, role.columns[0]) for role in fact.dates}
        self.values = {name: self._value(name) for name in layout.values}
        self.roles = [RoleKeys(role, members[role.dimension], scope) for role in fact.roles]
        self._problems += [problem for role in self.roles for problem in role.problems]
        self._problems += cleaning.check_problems(scope)
        self._kept = cleaning.condition(scope, fact.feed.filter, default=True)
        self._deletes = cleaning.condition(scope, fact.delete, default=False)

    def _moment(self, role: str, column: str) -> str:
        sql, problems = cleaning.moment(self._scope, column, required=role == TIME)
        self._problems += problems
        return sql

    def _value(self, name: str) -> Expression:
        wanted = self._layout.values[name]
        value = self._scope.compile(wanted.tree, wanted.use, wanted.written)
        if wanted.use is Use.TEXT:
            value = self._scope.as_date_if_known(value)
        self._problems += value.problems
        if wanted.use is Use.TEXT:
            return self._scope.text(value)
        if wanted.measure:
            self._problems += cleaning.gaps(self._scope, value.tree, wanted.measure)
            self._refuse_lost_history(wanted.measure, value)
        if value.sql_type == "DOUBLE":
            message = literal(f"{wanted.written} is not a finite number here")
            self._problems.append(Problem(f"NOT isfinite({value.sql})", message))
        if value.sql_type == "BOOLEAN":
            return value.cast("INTEGER")
        if wanted.use is Use.NUMBER and not value.is_number:
            raise model_error(wanted.written, f"{wanted.written!r} needs numbers, but gets {value.sql_type}.")
        return value

    def _refuse_lost_history(self, measure: str, value: Expression) -> None:
        """Pointing a measure at a renamed column would drop the older files from it."""
        before = self._scope.ledger.star.facts.get(self._fact.name)
        if not before or measure not in before.measures or self._scope.ledger.undoing:
            return
        cells = filter(None, map(self._scope.cell_of, operands(value.tree)))
        for column in (cell.column for cell in cells if cell.origin is self._scope.source):
            lacking = [
                each for each in self._scope.ledger.live(self._fact.feed.name) if column not in each.columns
            ]
            if (
                any(file.rows for file in lacking)
                and before.measures[measure].sql != self._layout.measures[measure].sql
            ):
                raise LoadError(
                    f"{lacking[0].name} has no column {column!r}, so its rows would drop out of {measure!r}. "
                    f"If the column was renamed, write coalesce({quote(column)}, <its old name>)."
                )

    @property
    def date_columns(self) -> dict[str, str]:
        """Each date role's columns in the fact table, with their SQL."""
        columns = {}
        for role, moment in self._moments.items():
            columns[star.key_column(role)] = f"CAST({moment} AS DATE)"
            columns[star.second_column(role)] = (
                f"CAST((epoch_us({moment}) // 1000000 % 86400 + 86400) % 86400 AS INTEGER)"
            )
        return columns

    def days(self, files: list[StoredFile]) -> str:
        """A query for the days that each file has rows for, and whether any of those is fit to load."""
        day = f"CAST({self._moments[TIME]} AS DATE)"
        fit = f"{self._problem()} IS NULL AND {self._sound_outcome()} = {Outcome.LOADED}"
        cells = self._scope.cells(files)
        return f"SELECT {FILE}, {day}, bool_or({fit}) FROM {cells} WHERE {day} IS NOT NULL GROUP BY 1, 2"

    def keys(self, files: list[StoredFile], where: str = "true") -> str:
        """A query for the keys of those rows of some files that meet a condition."""
        columns = ", ".join(f"{self.values[name].sql} AS {quote(name)}" for name in self._layout.key)
        return f"SELECT DISTINCT {columns} FROM {self._scope.cells(files, where)}"

    def fill(self, source_rows: str, where: str, keys: str | None) -> None:
        """Read the source rows that meet a condition, or just those whose key is in the table `keys`."""
        cells = self._scope.cells_of(source_rows, where)
        if keys:
            wanted = [
                f"({self.values[name].sql}) IS NOT DISTINCT FROM {quote(keys, name)}"
                for name in self._layout.key
            ]
            cells = f"(SELECT * FROM {cells} SEMI JOIN {quote(keys)} ON {' AND '.join(wanted)})"
        columns = self.date_columns | {name: value.sql for name, value in self.values.items()}
        try:
            numbered = [role.number(cells) for role in self.roles]
            selected = [FILE, LINE, *(f"{sql} AS {quote(name)}" for name, sql in columns.items())]
            selected += [column for column, _ in numbered]
            selected += [f"{self._problem()} AS {PROBLEM}", f"{self._sound_outcome()} AS {OUTCOME}"]
            rows = f"SELECT {', '.join(selected)} FROM {cells} {' '.join(join for _, join in numbered)}"
            outcome = f"CASE WHEN {PROBLEM} IS NULL THEN {OUTCOME} ELSE {Outcome.REJECTED} END"
            self._scope.engine.keep(
                "incoming", f"SELECT * REPLACE (CAST({outcome} AS TINYINT) AS {OUTCOME}) FROM ({rows})"
            )
        except EngineError as error:
            raise LoadError(f"Cannot compute the columns of {self._fact.name!r}: {error}") from error
        if self._layout.key:
            self._settle_repeated_keys(source_rows)

    def _problem(self) -> str:
        keys = [self.values[name] for name in self._layout.key]
        deciding = [problem for value in (self._kept, self._deletes) for problem in value.problems]
        problems = [problem for key in keys for problem in key.problems]
        if keys:
            message = literal(f"the key ({', '.join(self._fact.feed.key)}) is empty")
            problems.append(Problem(" AND ".join(f"{key.sql} IS NULL" for key in keys), message))
        spared = f"NOT {self._kept.sql} OR {self._deletes.sql}"
        return cleaning.first_problem(deciding, spared, problems + self._problems)

    def _sound_outcome(self) -> str:
        return (
            f"CASE WHEN {self._deletes.sql} THEN {Outcome.REPLACED} "
            f"WHEN {self._kept.sql} THEN {Outcome.LOADED} ELSE {Outcome.FILTERED} END"
        )

    def _settle_repeated_keys(self, source_rows: str) -> None:
        engine, key = self._scope.engine, self._layout.key
        keys = ", ".join(map(quote, key))
        has_key = " OR ".join(f"{quote('incoming', name)} IS NOT NULL" for name in key)
        matching = f"{same_key(key, 'incoming', 'repeated')} AND ({has_key})"
        if not engine.keep(
            "repeated_keys",
            _SQL["repeated_keys"].fill(keys=keys, same_key=matching, rejected=Outcome.REJECTED),
        ):
            return
        conflicts = _SQL["conflicting_keys"].fill(
            keys=keys,
            raw=source_rows,
            source_columns=", ".join(quote("source", name) for name in self._scope.source.names),
        )
        for file, first, last, *parts in engine.rows(conflicts):
            shown = ", ".join(
                f"{name} {part or ''!r}" for name, part in zip(self._fact.feed.key, parts, strict=True)
            )
            raise LoadError(
                f"{self._scope.ledger.numbered(file).name}, lines {first} and {last}: "
                f"the key ({shown}) has two "
                "different rows. Nothing was loaded. Keep one of them, or add a column to `key`."
            )
        engine.run(_SQL["mark_superseded"].fill(keys=keys, replaced=Outcome.REPLACED))
