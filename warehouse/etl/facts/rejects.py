"""A fact's bad rows: set them aside in `meta.rejects`, or refuse the load if there are too many."""

from cubemine.sql import steps
from cubemine.warehouse.etl.facts.incoming import Outcome
from cubemine.warehouse.etl.rows.refusals import refuse_bad_rows
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.stored.ledger import StoredFile, in_files
from cubemine.warehouse.model import Fact
from cubemine.warehouse.star import FILE, LINE

_SQL = steps("facts")
RETRIED = f"({FILE}, {LINE}) IN (SELECT {FILE}, {LINE} FROM retried_rows)"
"""A condition for the rows that `Rejects.retry` gave another chance."""


class Rejects:
    def __init__(self, fact: Fact, scope: Scope) -> None:
        self._fact = fact
        self._scope = scope
        self._engine = scope.engine
        self._ledger = scope.ledger
        self._any_stored = bool(self._engine.value("SELECT EXISTS (FROM meta.rejects)"))
        self._any_found = False

    def forget(self, files: list[StoredFile]) -> None:
        if files and self._any_stored:
            self._engine.run(f"DELETE FROM meta.rejects WHERE {in_files(files, 'file')}")

    def retry(self) -> list[StoredFile]:
        """When a joined source changes, rejected rows get to join it afresh. Returns their files."""
        feed, ledger = self._fact.feed, self._ledger
        joined = set(map(feed.input_of, feed.joins))
        if not (self._any_stored and any(file.input in joined for file in self._scope.new_files)):
            return []
        live = in_files(ledger.live(feed.name), "file")
        self._engine.keep("retried_rows", _SQL["retried_rows"].fill(files=live), load=ledger.last_load)
        ledger.raw.set_since("retried_rows")
        return list(map(ledger.numbered, self._engine.column(f"SELECT DISTINCT {FILE} FROM retried_rows")))

    def gather(self, *, any_bad: bool) -> None:
        """Take note of the bad rows in `incoming`. What was known of its rows no longer holds."""
        if any_bad:
            bad = _SQL["bad_rows"].fill(rejected=Outcome.REJECTED)
            if self._any_found:
                self._engine.run(f"INSERT INTO bad_rows {bad}")
            else:
                self._engine.keep("bad_rows", bad)
            self._any_found = True
        if self._any_stored:
            self._engine.run(_SQL["forget_judged"])

    def settle(self, read: list[StoredFile]) -> None:
        """Rows that an earlier load rejected do not count against the allowance again."""
        if not self._any_found:
            return
        if not self._ledger.undoing:
            rows = sum(file.rows for file in read)
            allowed = self._fact.allow_bad_rows.of(rows)
            remedy = "Correct the file, or set `allow_bad_rows` to load the rest."
            if 1 < rows == self._engine.value("SELECT count(*) FROM bad_rows"):
                remedy = f"Every row is bad, so check how the model uses that column. {remedy}"
            refuse_bad_rows(self._engine, self._ledger, "(FROM bad_rows WHERE is_new)", allowed, remedy)
        self._engine.run(_SQL["set_aside"], fact=self._fact.name)
        self._any_stored, self._any_found = True, False
