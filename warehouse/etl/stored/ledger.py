"""The record of what was loaded: which versions of which files, by which load."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse.access import FORMAT_VERSION, read_model_text
from cubemine.warehouse.etl.stored.copies import plain_name, read_copies, write_copies
from cubemine.warehouse.etl.stored.raw import RawRows, among, header_table
from cubemine.warehouse.publish import Publication
from cubemine.warehouse.saved_levels import without_saved_levels
from cubemine.warehouse.sources.parts import content_of
from cubemine.warehouse.star import FILE, Star

if TYPE_CHECKING:
    from cubemine.warehouse.etl.stored.spellings import Spellings

_SQL = steps("ledger")
UNDO_DEPTH = 10
"""How many loads back undo reaches, and so how long displaced rows are kept."""


def in_files(files: Iterable[StoredFile], column: str = FILE) -> str:
    return among(_numbers(files), column)


def _numbers(files: Iterable[StoredFile]) -> list[int]:
    return [file.file for file in files]


@dataclass(eq=False)
class StoredFile:
    """One part of one version of a file: a row of `meta.files`."""

    file: int
    input: str
    path: str
    part: str
    digest: str
    columns: list[str]
    ignored: list[str]
    typed: list[str]
    habits: str
    rows: int
    skipped: int
    loaded_in: int
    replaced_in: int | None = None
    purged: bool = False

    @property
    def name(self) -> str:
        return f"{self.path} [{self.part}]" if self.part else self.path


@dataclass
class Ledger:
    """The records, read once and then kept in step with the warehouse by the methods below."""

    model: str = ""
    star: Star = field(default_factory=Star)
    files: list[StoredFile] = field(default_factory=list)
    addresses: dict[str, str] = field(default_factory=dict)
    held: set[tuple[str, str]] = field(default_factory=set)
    """The (input, digest) of files that were undone."""
    copies: dict[str, str] = field(default_factory=dict)
    """Paths that have been seen to hold another's content, with that content."""
    last_load: int = 0
    undoing: bool = False
    raw: RawRows = field(init=False, repr=False)
    spellings: Spellings = field(init=False, repr=False)

    @classmethod
    def read(cls, engine: Engine, star: Star) -> Ledger:
        return cls(
            model=read_model_text(engine),
            star=without_saved_levels(star),
            files=[StoredFile(*row) for row in engine.rows(_SQL["files"])],
            addresses=dict(engine.rows("SELECT input, address FROM meta.inputs")),
            held=set(engine.rows("SELECT input, digest FROM meta.held")),
            copies=read_copies(engine),
            last_load=engine.value("SELECT coalesce(max(load), 0) FROM meta.loads"),
        )

    def open(self, publication: Publication) -> None:
        """Get ready to read and write rows, in a new warehouse too."""
        # A load with nothing to do never pays for this import.
        from cubemine.warehouse.etl.stored.spellings import Spellings

        engine = publication.engine
        if not self.model:
            engine.run(_SQL["create"])
            engine.run(f"INSERT INTO meta.warehouse (format_version) VALUES ({FORMAT_VERSION})")
        self.raw = RawRows(engine, publication.scratch)
        self.spellings = Spellings(engine)

    @property
    def settled_load(self) -> int:
        """The latest load that can no longer be undone."""
        return self.last_load - UNDO_DEPTH

    def known(self, input_name: str) -> list[StoredFile]:
        return [file for file in self.files if file.input == input_name]

    def stored(self, input_name: str) -> list[StoredFile]:
        """Files whose rows are in `raw`, replaced ones included."""
        return [file for file in self.known(input_name) if not file.purged]

    def live(self, input_name: str) -> list[StoredFile]:
        return [file for file in self.known(input_name) if file.replaced_in is None]

    def current(self, input_name: str) -> list[StoredFile]:
        """The latest version at each path."""
        live = self.live(input_name)
        latest = {file.path: file.loaded_in for file in live}
        return [file for file in live if file.loaded_in == latest[file.path]]

    def families(self, input_name: str) -> list[list[StoredFile]]:
        """Groups of live files that began as copies of one another, or are named as if they had."""
        first_path = {content_of(file.digest): file.path for file in reversed(self.known(input_name))}
        groups = defaultdict(list)
        for file in self.live(input_name):
            original = first_path.get(self.copies.get(file.path, ""), file.path)
            groups[plain_name(original), file.part].append(file)
        return [files for files in groups.values() if len({file.path for file in files}) > 1]

    def rows(self, input_name: str, files: Iterable[StoredFile]) -> str:
        """A subquery for the source rows of some of an input's files."""
        return self.raw.of_files(input_name, _numbers(files))

    def portions(self, input_name: str, files: Iterable[StoredFile], most_rows: int | None) -> list[str]:
        """As `rows`, in one or more subqueries of about equal size."""
        return self.raw.portions(input_name, _numbers(files), most_rows)

    def numbered(self, number: int) -> StoredFile:
        return next(file for file in self.files if file.file == number)

    def next_file(self) -> int:
        return self.files[-1].file + 1 if self.files else 1

    def add(self, engine: Engine, files: list[StoredFile]) -> None:
        if files:
            engine.run(_SQL["add_files"], files=json.dumps([vars(file) for file in files]))
            self.files += files

    def update(self, engine: Engine, files: list[StoredFile], **changes: object) -> None:
        if not files:
            return
        settings = ", ".join(f"{quote(column)} = ${column}" for column in changes)
        engine.run(f"UPDATE meta.files SET {settings} WHERE {in_files(files, 'file')}", **changes)
        for file in files:
            vars(file).update(changes)

    def drop_rows(self, engine: Engine, files: list[StoredFile]) -> None:
        if files:
            self.raw.drop_files(_numbers(files))
            engine.run(f"DELETE FROM meta.spellings WHERE {in_files(files, 'file')}")

    def drop_superseded(self, engine: Engine, input_name: str, rows: str, keys: str) -> None:
        """Drop the `rows` that a settled version of the same file overrides, so snapshots do not pile up."""
        if sum(file.loaded_in <= self.settled_load for file in self.live(input_name)) > 1:
            step = _SQL["superseded_rows"].fill(rows=rows, keys=keys)
            if engine.keep("superseded_rows", step, settled=self.settled_load):
                self.raw.drop_rows("superseded_rows")

    def drop_column(self, engine: Engine, input_name: str, column: str) -> None:
        self.raw.drop_column(input_name, _numbers(self.stored(input_name)), column)
        engine.run(_SQL["ignore_column"], input=input_name, column=column)
        for file in self.known(input_name):
            if column in file.columns:
                file.columns.remove(column)
                file.ignored.append(column)

    def forget(self, engine: Engine, files: list[StoredFile]) -> None:
        self.drop_rows(engine, files)
        engine.run(f"DELETE FROM meta.files WHERE {in_files(files, 'file')}")
        gone = set(files)
        self.files = [file for file in self.files if file not in gone]

    def rename_input(self, engine: Engine, old: str, new: str) -> None:
        engine.run(f"ALTER TABLE {header_table(old)} RENAME TO {header_table(new).removeprefix('raw.')}")
        for table in ("files", "held", "inputs"):
            engine.run(f"UPDATE meta.{table} SET input = $new WHERE input = $old", new=new, old=old)
        for file in self.known(old):
            file.input = new
        self.addresses[new] = self.addresses.pop(old)

    def set_address(self, engine: Engine, input_name: str, address: str) -> None:
        if self.addresses.get(input_name) != address:
            engine.run("DELETE FROM meta.inputs WHERE input = $name", name=input_name)
            engine.run("INSERT INTO meta.inputs VALUES ($name, $address)", name=input_name, address=address)
            self.addresses[input_name] = address

    def knows_copies(self, copies: dict[str, str]) -> bool:
        return copies.items() <= self.copies.items()

    def add_copies(self, engine: Engine, copies: dict[str, str]) -> None:
        if not self.knows_copies(copies):
            self.copies |= copies
            write_copies(engine, self.copies)

    def release_held(self, engine: Engine, load: int) -> None:
        if self.held:
            engine.run(_SQL["release_held"], load=load)

    def save_star(self, engine: Engine, model: str, star: Star) -> None:
        engine.run("UPDATE meta.warehouse SET model = $model, star = $star", model=model, star=star.to_json())

    def log_load(self, engine: Engine, load: int, model: str, receipt: str) -> None:
        finished = datetime.now(UTC).isoformat(timespec="seconds")
        engine.run(
            "INSERT INTO meta.loads VALUES ($load, $finished, $model, $receipt, false)",
            load=load,
            finished=finished,
            model=model,
            receipt=receipt,
        )
