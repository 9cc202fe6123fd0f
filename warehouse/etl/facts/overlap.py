"""Catch exports that cover the same days twice, in a fact that has no key to tell rows apart."""

from datetime import date, timedelta

from cubemine.sql import listed, literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.etl.rows.expressions import Use
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import StoredFile, in_files
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("overlaps")
_ROWS_COMPARED = 1_000_000
_DAYS_EXAMINED = timedelta(days=90)
_BUSY_DAY = 10
_BEYOND_CHANCE = 20
"""This many varied rows do not recur by chance."""


class Overlaps:
    """Use this once the new files' rows are in the fact table."""

    def __init__(self, fact: Fact, layout: FactLayout, scope: Scope) -> None:
        self._fact = fact
        self._scope = scope
        self._engine = scope.engine
        self._table = quote(star.fact_table(fact.name))
        self._day = quote(star.key_column(TIME)) if fact.time else "0"
        self._columns = [name for name in self._engine.types(self._table) if name not in (FILE, LINE)]
        numbers = [name for name, value in layout.values.items() if value.use is not Use.TEXT]
        self._identity = [name for name in self._columns if name not in numbers]

    def refuse_any(self, new_files: list[StoredFile]) -> None:
        feed, ledger = self._fact.feed, self._scope.ledger
        if all(feed.source.names_table(file.path) for file in ledger.live(feed.name)):
            return
        for earlier, later, first, last, share in self._suspects(new_files, self._columns):
            old, new = ledger.numbered(earlier), ledger.numbered(later)
            if not self._are_different(old, new, first):
                raise _overlap(old, new, f" from {first} to {last}" if self._fact.time else "", share)
        self._refuse_corrected_copies(new_files)

    def _refuse_corrected_copies(self, new_files: list[StoredFile]) -> None:
        """A copy in which most numbers were corrected repeats few rows, yet holds the same sales."""
        ledger = self._scope.ledger
        family = {file: files[0] for files in ledger.families(self._fact.feed.name) for file in files}
        if not (related := [file for file in new_files if file in family]):
            return
        for earlier, later, *_ in self._suspects(related, self._identity, in_files(family)):
            old, new = ledger.numbered(earlier), ledger.numbered(later)
            if family[old] is family[new] and old.path != new.path and self._restates(old, new):
                raise _corrected_copy(old, new)

    def _between(self, first: date, last: date) -> str:
        return f"{self._day} BETWEEN {literal(first)} AND {literal(last)}"

    def _days(self, files: list[StoredFile]) -> tuple[date, date]:
        query = f"SELECT min({self._day}), max({self._day}) FROM {self._table} WHERE {in_files(files)}"
        first, last = self._engine.row(query)
        return first, last

    def _suspects(
        self, new_files: list[StoredFile], columns: list[str], among: str = "true"
    ) -> list[tuple[int, int, date, date, float]]:
        """Pairs of files in which most rows recur, as far as these columns tell."""
        pieces = {
            "fact": self._table,
            "day": self._day,
            "near_new_rows": f"{self._between(*self._days(new_files))} AND {among}",
            "first_new": new_files[0].file,
        }
        if not self._engine.keep("shared_days", _SQL["shared_days"].fill(**pieces)):
            return []
        one_in = 1 + self._engine.value("SELECT sum(rows) FROM shared_days") // _ROWS_COMPARED
        rows = _SQL["rows_on_shared_days"].fill(columns=_hashes(columns), one_in=one_in, **pieces)
        self._engine.keep("rows_on_shared_days", rows)
        return self._engine.rows(_SQL["overlaps"].fill(busy_day=_BUSY_DAY, **pieces))

    def _pair(self, old: StoredFile, new: StoredFile) -> dict[str, str]:
        raw = self._scope.ledger.rows(self._fact.feed.name, [old, new])
        return {"fact": self._table, "raw": raw, "files": listed([old.file, new.file])}

    def _unused_columns(self, old: StoredFile, new: StoredFile) -> tuple[list[str], bool]:
        """Of the columns that the model leaves out: those that vary, and whether one labels the files."""
        unused = [
            name for name in old.columns if name in new.columns and name not in self._scope.used_columns
        ]
        raw = self._pair(old, new)["raw"]
        kinds = {
            column: self._engine.value(_SQL["column_kind"].fill(column=column, raw=raw))
            for column in map(quote, unused)
        }
        return [column for column, kind in kinds.items() if kind == "detail"], "label" in kinds.values()

    def _restates(self, old: StoredFile, new: StoredFile) -> bool:
        """Whether most rows of both files differ in nothing but numbers."""
        varying, is_labelled = self._unused_columns(old, new)
        words = [rf"CASE WHEN regexp_matches({column}, '\pL') THEN {column} END" for column in varying]
        step = _SQL["restated_rows"].fill(
            earlier=old.file,
            columns=_hashes(self._identity),
            words=", ".join(["0", *words]),
            **self._pair(old, new),
        )
        recur, larger = self._engine.row(step)
        return not is_labelled and 2 * recur > larger

    def _are_different(self, old: StoredFile, new: StoredFile, first: date) -> bool:
        """Whether the columns that the model leaves out show the rows to be different sales."""
        varying, is_labelled = self._unused_columns(old, new)
        details = "".join(f", {column}" for column in varying)
        last = min(first, date.max - _DAYS_EXAMINED) + _DAYS_EXAMINED if self._fact.time else first
        paired = _SQL["paired_rows"].fill(
            days=self._between(first, last),
            columns=_hashes(self._columns, "fact"),
            undated_columns=_hashes([name for name in self._columns if quote(name) != self._day], "fact"),
            unused=details,
            **self._pair(old, new),
        )
        self._engine.keep("paired_rows", paired)
        recur, recur_in_detail, variety = self._engine.row(
            _SQL["evidence"].fill(earlier=old.file, details=details)
        )
        by_chance = variety <= 0.5
        # A label may be the store, or just the export's batch. Stores' files cover the same days.
        if is_labelled and ((by_chance and not details) or self._days([old]) == self._days([new])):
            return True
        return bool(2 * recur_in_detail <= recur and (by_chance or recur < _BEYOND_CHANCE))


def _hashes(columns: list[str], *table: str) -> str:
    return ", ".join(["0", *(f"hash({quote(*table, name)})" for name in columns)])


def _corrected_copy(old: StoredFile, new: StoredFile) -> LoadError:
    # Files of one load are numbered by path, and `orders (1).csv` comes before `orders.csv`.
    if old.loaded_in == new.loaded_in and len(new.path) < len(old.path):
        old, new = new, old
    return LoadError(
        f"{new.name} seems to be a corrected copy of {old.name}: most of their rows differ only in numbers, "
        f"and would count twice. Nothing was loaded. To correct {old.path}, move {new.path} over it. "
        "If they really are different sales, set `allow_overlap: true`."
    )


def _overlap(old: StoredFile, new: StoredFile, days: str, share: float) -> LoadError:
    other = "its earlier version" if old.name == new.name else old.name
    superseded = (
        ""
        if old.path == new.path
        else f"If it supersedes {old.path}, remove that and load with `--forget {old.path}`. "
    )
    return LoadError(
        f"{new.name} overlaps {other}{days}: {share:.0%} of the rows there recur, and would count twice. "
        "Nothing was loaded. Give the fact a `key`, so that a later row replaces an earlier one; or take the "
        f"repeated rows out of one file. {superseded}If they really are different sales, set "
        "`allow_overlap: true`."
    )
