"""Catch exports that cover the same days twice, in a fact that has no key to tell rows apart."""

from datetime import date, timedelta

from cubemine.sql import listed, literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import StoredFile, in_files
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
_ROWS_COMPARED = 1_000_000
_DAYS_EXAMINED = timedelta(days=90)
_BUSY_DAY = 10
_BEYOND_CHANCE = 20
"""This many varied rows do not recur by chance."""


class Overlaps:
    """Use this once the new files' rows are in the fact table."""

    def __init__(self, fact: Fact, scope: Scope) -> None:
        self._fact = fact
        self._scope = scope
        self._engine = scope.engine
        self._table = quote(star.fact_table(fact.name))
        self._day = quote(star.key_column(TIME)) if fact.time else "0"
        self._columns = [name for name in self._engine.types(self._table) if name not in (FILE, LINE)]

    def refuse_any(self, new_files: list[StoredFile]) -> None:
        source = self._fact.feed.source
        if all(source.names_table(file.path) for file in self._scope.ledger.live(self._fact.feed.name)):
            return
        for earlier, later, first, last, share in self._suspects(new_files):
            old, new = self._scope.ledger.numbered(earlier), self._scope.ledger.numbered(later)
            if not self._are_different(old, new, first):
                raise _refusal(old, new, f" from {first} to {last}" if self._fact.time else "", share)

    def _between(self, first: date, last: date) -> str:
        return f"{self._day} BETWEEN {literal(first)} AND {literal(last)}"

    def _days(self, files: list[StoredFile]) -> tuple[date, date]:
        query = f"SELECT min({self._day}), max({self._day}) FROM {self._table} WHERE {in_files(files)}"
        first, last = self._engine.row(query)
        return first, last

    def _suspects(self, new_files: list[StoredFile]) -> list[tuple[int, int, date, date, float]]:
        """Pairs of files in which most rows recur, as far as the model sees."""
        pieces = {
            "fact": self._table,
            "day": self._day,
            "near_new_rows": self._between(*self._days(new_files)),
            "first_new": new_files[0].file,
        }
        if not self._engine.keep("shared_days", _SQL["shared_days"].fill(**pieces)):
            return []
        one_in = 1 + self._engine.value("SELECT sum(rows) FROM shared_days") // _ROWS_COMPARED
        rows = _SQL["rows_on_shared_days"].fill(columns=_hashes(self._columns), one_in=one_in, **pieces)
        self._engine.keep("rows_on_shared_days", rows)
        return self._engine.rows(_SQL["overlaps"].fill(busy_day=_BUSY_DAY, **pieces))

    def _are_different(self, old: StoredFile, new: StoredFile, first: date) -> bool:
        """Whether the columns that the model leaves out show the rows to be different sales."""
        scope = self._scope
        unused = [name for name in old.columns if name in new.columns and name not in scope.used_columns]
        pieces = {
            "raw": scope.ledger.rows(scope.feed.name, [old, new]),
            "files": listed([old.file, new.file]),
        }
        kinds = {
            name: self._engine.value(_SQL["column_kind"].fill(column=quote(name), **pieces))
            for name in unused
        }
        details = "".join(f", {quote(name)}" for name in unused if kinds[name] == "detail")
        paired = _SQL["paired_rows"].fill(
            fact=self._table,
            days=self._between(first, min(first, date.max - _DAYS_EXAMINED) + _DAYS_EXAMINED)
            if self._fact.time
            else "true",
            columns=_hashes(self._columns, "fact"),
            undated_columns=_hashes([name for name in self._columns if quote(name) != self._day], "fact"),
            unused=details,
            **pieces,
        )
        self._engine.keep("paired_rows", paired)
        recur, recur_in_detail, variety = self._engine.row(
            _SQL["evidence"].fill(earlier=old.file, details=details)
        )
        by_chance = variety <= 0.5
        # A label may be the store, or just the export's batch. Stores' files cover the same days.
        is_labelled = "label" in kinds.values()
        if is_labelled and ((by_chance and not details) or self._days([old]) == self._days([new])):
            return True
        return bool(2 * recur_in_detail <= recur and (by_chance or recur < _BEYOND_CHANCE))


def _hashes(columns: list[str], *table: str) -> str:
    return ", ".join(["0", *(f"hash({quote(*table, name)})" for name in columns)])


def _refusal(old: StoredFile, new: StoredFile, days: str, share: float) -> LoadError:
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
