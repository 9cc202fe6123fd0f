"""Catch exports that cover the same days twice, in a fact that has no key to tell rows apart."""

from cubemine.sql import literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.ledger import StoredFile, in_files, raw_table
from cubemine.warehouse.etl.scope import Scope
from cubemine.warehouse.model import TIME, Fact
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
_ROWS_COMPARED = 1_000_000
_BUSY_DAY = 10


def refuse_overlap(fact: Fact, scope: Scope, new_files: list[StoredFile]) -> None:
    """Run once the new files' rows are in the fact table."""
    engine, table = scope.engine, quote(star.fact_table(fact.name))
    day, near_new_rows = "0", "true"
    if fact.time:
        day = quote(star.key_column(TIME))
        first, last = engine.row(f"SELECT min({day}), max({day}) FROM {table} WHERE {in_files(new_files)}")
        near_new_rows = f"{day} BETWEEN {literal(first)} AND {literal(last)}"
    pieces = {"fact": table, "day": day, "near_new_rows": near_new_rows, "first_new": new_files[0].file}
    if not engine.keep("shared_days", _SQL["shared_days"].fill(**pieces)):
        return
    one_in = 1 + engine.value("SELECT sum(rows) FROM shared_days") // _ROWS_COMPARED
    columns = ", ".join(f"hash({quote(name)})" for name in engine.types(table) if name not in (FILE, LINE))
    rows = _SQL["rows_on_shared_days"].fill(columns=f"0, {columns}".rstrip(", "), one_in=one_in, **pieces)
    engine.keep("rows_on_shared_days", rows)
    for earlier, later, first, last, share in engine.rows(
        _SQL["overlaps"].fill(busy_day=_BUSY_DAY, **pieces)
    ):
        old, new = scope.ledger.numbered(earlier), scope.ledger.numbered(later)
        if not _told_apart(scope, old, new):
            days = f" from {first} to {last}" if fact.time else ""
            raise LoadError(
                f"{new.name} overlaps {_earlier_name(old, new)}{days}: "
                f"{share:.0%} of the rows there recur, and "
                "would count twice. Nothing was loaded. Give the fact a `key`, so that a later row replaces "
                "an earlier one; or take the repeated rows out of one file. If they really are different "
                "sales, set `allow_overlap: true`."
            )


def _earlier_name(old: StoredFile, new: StoredFile) -> str:
    return "its earlier version" if old.name == new.name else old.name


def _told_apart(scope: Scope, old: StoredFile, new: StoredFile) -> bool:
    """Whether a column that the model leaves out, such as the store, shows the rows to be different ones."""
    unused = [name for name in old.columns if name in new.columns and name not in scope.used_columns]
    pieces = {"raw": raw_table(scope.feed.name), "earlier": old.file, "later": new.file}
    return any(
        scope.engine.value(_SQL["sets_files_apart"].fill(column=quote(name), **pieces))
        for name in unused
        if name in scope.source.names
    )
