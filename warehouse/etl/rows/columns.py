"""The stored columns of one input: find one by name, and read its text as what it spells."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from cubemine.sql import Engine, literal, quote
from cubemine.sql.errors import LoadError, suggest
from cubemine.warehouse.etl.rows.exact import Size
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import stored_columns
from cubemine.warehouse.etl.stored.staging import repeated_name
from cubemine.warehouse.model import Source, fingerprint, model_error
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.spelling import Column, Kind, Spelling, as_id, decide, read_by_file
from cubemine.warehouse.spelling.numbers import refuse_plain_numbers
from cubemine.warehouse.spelling.units import PERCENT
from cubemine.warehouse.star import FILE, LINE


@dataclass(frozen=True)
class Typed:
    sql: str
    kind: Kind
    size: Size | None = None


def mapped(text: str, mapping: dict[str, str]) -> str:
    """SQL for a cell after the model's mapping, where the empty text stands for an empty cell."""
    if not mapping:
        return text
    cases = " ".join(f"WHEN {literal(old)} THEN {literal(new or None)}" for old, new in mapping.items())
    return f"CASE coalesce({as_id(text)}, '') {cases} ELSE {text} END"


class InputColumns:
    def __init__(self, engine: Engine, ledger: Ledger, name: str, source: Source, alias: str) -> None:
        self.name = name
        self.alias = alias
        self.files = ledger.stored(name)
        self.names = stored_columns(engine, name)
        self._engine = engine
        self._ledger = ledger
        self._source = source
        self._numbers: list[tuple[str, dict[str, str], dict[Spelling, list[int]]]] = []
        self._counts: dict[str, list[tuple[Any, ...]]] = {}

    def find(self, name: str) -> str | None:
        same = [column for column in self.names if column.lower() == name.lower()]
        alike = same or [column for column in self.names if folded(column) == folded(name)]
        if alike and repeated_name(alike[0], 2) in self.names:
            raise model_error(name, f"The header of {self.label} has {name!r} twice. Rename one of them.")
        if len(alike) > 1:
            raise model_error(
                name, f"{name!r} could be any of {', '.join(alike)}. Write it as the header does."
            )
        return alike[0] if alike else None

    @property
    def label(self) -> str:
        return self.files[-1].name if self.files else "the source"

    def require(self, columns: list[str], new_files: Collection[StoredFile]) -> None:
        """Each new file must have one of the columns."""
        for file in new_files:
            if file.input == self.name and file.rows and not set(columns) & set(file.columns):
                raise LoadError(
                    f"{file.name} has no column {columns[0]!r}, which the model uses. It has: "
                    f"{', '.join(file.columns)}. Restore the column. If it was renamed, add to the model: "
                    f"columns: {{{columns[0]}: 'coalesce({quote(columns[0])}, <its new name>)'}}"
                )

    def missing(self, name: str, others: Iterable[str] = ()) -> str:
        """A message for a column that is not stored."""
        if folded(name) in map(folded, self._source.ignore):
            return (
                f"Column {name!r} is under `ignore`, but the model uses it. Take it out of one or the other."
            )
        if any(folded(name) in map(folded, file.ignored) for file in self.files):
            model = "The model before this load" if self._ledger.undoing else "The model"
            return (
                f"{model} uses column {name!r}, which `ignore` has erased. "
                "To get it back, take it out of `ignore` and load the files that hold it."
            )
        if self.files and not any(file.columns for file in self.files):
            return f"{self.label} is empty, so it has no column {name!r}. Export it again, with its header."
        return f"{self.label} has no column {name!r}. {suggest(name, [*self.names, *others])}"

    def cell(self, column: str) -> str:
        return quote(self.alias, column)

    def typed(self, column: str, mapping: dict[str, str], kinds: tuple[Kind, ...], zone: str | None) -> Typed:
        text = mapped(self.cell(column), mapping)
        spellings = self._spellings(column, mapping, kinds)
        if not spellings and "number" in kinds:
            return Typed("CAST(NULL AS INTEGER)", "number", Size(0, 0))
        if not spellings:
            return Typed("CAST(NULL AS TIMESTAMP)", "date")
        kind = next(iter(spellings)).kind
        if kind == "text":
            return Typed(as_id(text), kind)
        if kind == "number":
            self._numbers.append((column, mapping, spellings))
        size = Size(max(each.digits for each in spellings), max(each.scale for each in spellings))
        sql_type = size.tight_type() if kind == "number" else "TIMESTAMP"
        sql = read_by_file(spellings, text, self.cell(FILE), sql_type, zone)
        return Typed(sql, kind, size if kind == "number" else None)

    def refuse_mixed_units(self, files: list[StoredFile]) -> None:
        """These files count together, so each column that was read as numbers must mean one thing in all."""
        for column, mapping, spellings in self._numbers:
            unit_of = {number: each.unit for each, numbers in spellings.items() for number in numbers}
            units = {unit_of[file.file]: file for file in files if unit_of.get(file.file)}
            if len(units) > 1:
                (one, first), (other, second), *_ = units.items()
                raise LoadError(
                    f"Column {column!r} is in {one} in {first.name} and in {other} in {second.name}, which "
                    "cannot be added up. Export it in one unit, or convert it under `columns`."
                )
            if PERCENT in units and (plain := [file for file in files if unit_of.get(file.file) == ""]):
                refuse_plain_numbers(self._engine, self._column(column, mapping, plain), units[PERCENT].name)

    def _column(self, column: str, mapping: dict[str, str], files: list[StoredFile]) -> Column:
        rows = (
            f"SELECT {FILE} AS file, {LINE} AS line, {mapped(quote(column), mapping)} AS text "
            f"FROM {self._ledger.rows(self.name, files)}"
        )
        names = {file.file: file.name for file in files}
        typed = [file.file for file in files if column in file.typed]
        habits = {file.file: file.habits for file in files}
        return Column(column, rows, names, typed, self._source, habits, self._counts)

    def _spellings(
        self, column: str, mapping: dict[str, str], kinds: tuple[Kind, ...]
    ) -> dict[Spelling, list[int]]:
        """The files of each spelling, oldest first. A file's spelling is decided once, and remembered."""
        key = fingerprint(column, mapping, kinds, self._source.date_format, self._source.decimal)
        files = [file for file in self.files if file.rows and column in file.columns]
        numbers, remembered = [file.file for file in files], self._ledger.spellings
        spellings = remembered.of(key, numbers)
        decided = {number for each in spellings.values() for number in each}
        if undecided := [file for file in files if file.file not in decided]:
            cells = self._column(column, mapping, undecided)
            remembered.add(key, decide(self._engine, cells, kinds, list(spellings)))
        return remembered.of(key, numbers)
