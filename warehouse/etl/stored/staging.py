"""Store source rows as they were written, as text."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from cubemine.sql import Engine, quote
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import OWN_COLUMNS, PROBLEM, header_table, stored_columns
from cubemine.warehouse.model import Input
from cubemine.warehouse.sources.parts import Part, Version, folded
from cubemine.warehouse.star import FILE, LINE

if TYPE_CHECKING:
    import pyarrow as pa

Progress = Callable[[str, int], None]
"""Told what the load is doing, and how many more rows it has read."""


def repeated_name(column: str, occurrence: int) -> str:
    return f"{column} ({occurrence})"


class Stager:
    def __init__(self, engine: Engine, ledger: Ledger, source: Input, load: int, progress: Progress) -> None:
        self._engine = engine
        self._ledger = ledger
        self._input = source
        self._load = load
        self._progress = progress
        self._table = header_table(source.name)
        self._files: list[StoredFile] = []
        own = ", ".join(f"{name} {sql_type}" for name, sql_type in OWN_COLUMNS.items())
        engine.run(f"CREATE TABLE IF NOT EXISTS {self._table} ({own})")
        self._columns = stored_columns(engine, source.name)
        self._ignored = set(map(folded, source.source.ignore))

    def stage(self, versions: list[Version]) -> list[StoredFile]:
        """Read the versions in order. Files with one header share chunks."""
        self._drop_ignored()
        parts = ((version, part) for version in versions for part in version.read())
        for header, group in itertools.groupby(parts, key=lambda pair: pair[1].columns):
            self._ledger.raw.add(self._batches(self._kept_columns(header), group))
        return self._files

    def _drop_ignored(self) -> None:
        for column in [column for column in self._columns if folded(column) in self._ignored]:
            self._ledger.drop_column(self._engine, self._input.name, column)
            self._columns.remove(column)

    def _kept_columns(self, header: tuple[str, ...]) -> dict[int, str]:
        """The stored column for each position in the header, adding those that are new."""
        kept: dict[int, str] = {}
        as_written = {name.lower() for name in header}
        for position, written in enumerate(header):
            if folded(written) in self._ignored:
                continue
            name = written.removeprefix("__") or f"column {position + 1}"
            occurrences = (repeated_name(name, occurrence) for occurrence in itertools.count(2))
            taken = {column.lower() for column in kept.values()} | set(OWN_COLUMNS)
            name = next(each for each in itertools.chain([name], occurrences) if each.lower() not in taken)
            free = [column for column in self._columns if column.lower() not in taken]
            same = [column for column in free if column.lower() == name.lower()]
            alike = [each for each in free if folded(each) == folded(name) and each.lower() not in as_written]
            if not (same or alike):
                self._engine.run(f"ALTER TABLE {self._table} ADD COLUMN {quote(name)} TEXT")
                self._columns.append(name)
            kept[position] = (same or alike or [name])[0]
        return kept

    def _batches(
        self, columns: dict[int, str], parts: Iterator[tuple[Version, Part]]
    ) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        fields = [(name, pa.string()) for name in columns.values()]
        schema = pa.schema([*fields, (LINE, pa.int64()), (PROBLEM, pa.string()), (FILE, pa.int32())])
        for version, part in parts:
            file = self._record(version, part, columns)
            for *cells, lines, problems in part.batches:
                kept = [cells[position] for position in columns]
                numbers = _repeated(file.file, len(lines))
                yield pa.RecordBatch.from_arrays([*kept, lines, problems, numbers], schema=schema)
                file.rows += len(lines)
                self._progress(f"Reading {file.name}", len(lines))
            file.skipped = part.skipped

    def _record(self, version: Version, part: Part, columns: dict[int, str]) -> StoredFile:
        file = StoredFile(
            file=self._ledger.next_file() + len(self._files),
            input=self._input.name,
            path=version.path,
            part=part.name,
            digest=version.digest,
            columns=list(columns.values()),
            ignored=[name for name in part.columns if folded(name) in self._ignored],
            typed=[name for position, name in columns.items() if part.columns[position] in part.typed],
            habits=part.habits,
            rows=0,
            skipped=0,
            loaded_in=self._load,
        )
        self._files.append(file)
        return file


def _repeated(number: int, count: int) -> pa.Array:
    """Building an Arrow value from a Python one would import pandas, which takes longer than a small load."""
    import pyarrow as pa

    return pa.repeat(pa.arange(number, number + 1).cast(pa.int32())[0], count)
