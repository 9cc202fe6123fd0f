"""Write the star and its model as Parquet, a file for each month of facts, and only what has changed.

New files go to `_versions`, where nothing is ever overwritten, and count once the manifest names them.
For other programs, each is then linked into place as `TABLE/time__month=2024-03/data.parquet`.
"""

from __future__ import annotations

import filecmp
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote as quote_in_path

from filelock import FileLock

from cubemine.sql import literal, quote, steps
from cubemine.sql.errors import EngineError, WarehouseError
from cubemine.warehouse.access import Snapshot, read_model_text
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.model import TIME, fingerprint
from cubemine.warehouse.spark.manifest import (
    MANIFEST,
    SOURCE_FILES,
    VERSIONS,
    Manifest,
    default_folder,
    state_of,
)
from cubemine.warehouse.star import key_column

KEPT_SECONDS = 3600
"""How long a query on Spark may go on reading the state that it began with."""
_COMPLETE, _DRAFT, _LOCK = "_SUCCESS", ".draft", ".lock"
_VERSION = re.compile(r"[0-9a-f]{16}")
# A write through a link would change its version unnoticed. Windows cannot replace a read-only file.
_PERMITTED = 0o666 if os.name == "nt" else 0o444
_DAY = quote(key_column(TIME))
_SQL = steps("export")


@dataclass(repr=False)
class Export:
    """What one export did, in files."""

    folder: str
    written: int = 0
    bytes_written: int = 0
    unchanged: int = 0
    removed: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return (
            f"{self.folder}: {self.written:,} files written ({self.bytes_written / 1e6:,.1f} MB), "
            f"{self.unchanged:,} unchanged, {self.removed:,} removed."
        )


def export(
    warehouse: str | os.PathLike[str] = "cubemine.yaml", folder: str | os.PathLike[str] | None = None
) -> Export:
    """Bring a folder of Parquet files up to date with a warehouse. By default it is beside the warehouse."""
    source = locate_warehouse(warehouse)
    if "://" in str(folder):
        raise WarehouseError(f"Cannot write to {folder}. Export to a folder, and copy that there.")
    target = Path(folder).expanduser().resolve() if folder else default_folder(source.path)
    with source.snapshot():
        # No folder is made for a warehouse that cannot be read.
        pass
    try:
        _claim(target, source.path)
        with FileLock(target / VERSIONS / _LOCK), source.snapshot() as snapshot:
            return _Exporter(snapshot, source.path, target).run()
    except (OSError, EngineError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise WarehouseError(
            f"Cannot export to {target}: {cause}. Put that right, and export again."
        ) from error


def _claim(folder: Path, warehouse: Path) -> None:
    """Until there is a manifest, an export has written nothing but versions."""
    if manifest := Manifest.in_folder(folder):
        other = (folder / manifest.warehouse).resolve()
        if other.is_file() and not other.samefile(warehouse):
            raise WarehouseError(f"{folder} holds the export of {other}. Export to a new or empty folder.")
    elif any(path.name != VERSIONS for path in folder.glob("*")) or not all(
        path.name in (_LOCK, _DRAFT) or _VERSION.fullmatch(path.name) for path in folder.glob(f"{VERSIONS}/*")
    ):
        raise WarehouseError(f"{folder} holds other files. Export to a new or empty folder.")
    (folder / VERSIONS).mkdir(parents=True, exist_ok=True)


class _Exporter:
    def __init__(self, snapshot: Snapshot, warehouse: Path, folder: Path) -> None:
        self._engine, self._star = snapshot.engine, snapshot.star
        self._warehouse, self._folder = warehouse, folder
        self._draft = folder / VERSIONS / _DRAFT
        self._mode = warehouse.stat().st_mode & _PERMITTED
        self._done = Export(str(folder))

    def run(self) -> Export:
        engine, before = self._engine, Manifest.in_folder(self._folder) or Manifest()
        tables = {name: quote(name) for name in engine.column(_SQL["tables"])}
        tables[SOURCE_FILES] = "(SELECT file, path, part FROM meta.files)"
        columns = {name: engine.types(f"FROM {table}") for name, table in tables.items()}
        files = {name: dict(self._files(name, table, columns[name])) for name, table in tables.items()}
        manifest = Manifest(state_of(engine), read_model_text(engine), self._star.to_json(), columns, files)
        manifest = replace(manifest, warehouse=self._way_to_warehouse(), retired=_retired(before, manifest))
        if manifest != before:
            (self._folder / _COMPLETE).unlink(missing_ok=True)
            self._write_text(MANIFEST, manifest.to_json())
        self._link(manifest)
        (self._folder / _COMPLETE).touch()
        self._purge(manifest)
        self._protect(manifest)
        return self._done

    def _way_to_warehouse(self) -> str:
        try:
            return os.path.relpath(self._warehouse, self._folder)
        except ValueError:
            # It is on another drive.
            return str(self._warehouse)

    def _files(self, name: str, table: str, columns: dict[str, str]) -> Iterator[tuple[str, str]]:
        """Write what is new of a table. Yields each file's path and version."""
        is_dated = any(fact.table == name and fact.has_time for fact in self._star.facts.values())
        contents = _SQL["contents"].fill(
            month=f"date_trunc('month', {_DAY})::DATE" if is_dated else "NULL::DATE",
            columns=", ".join(map(quote, columns)),
            table=table,
        )
        for month, *content in self._engine.rows(contents) or [(None,)]:
            version = fingerprint(name, columns, month, content)
            if (self._folder / VERSIONS / version).exists():
                self._done.unchanged += 1
            else:
                self._write_rows(version, table, columns, month)
            partition = f"/{TIME}__month={month.isoformat()[:7]}" if month else ""
            yield f"{quote_in_path(name)}{partition}/data.parquet", version

    def _write_rows(self, version: str, table: str, columns: dict[str, str], month: date | None) -> None:
        # Parquet has no 128-bit integer, and DuckDB would write one as a float.
        selected = [
            f"{quote(name)}::DECIMAL(38, 0) AS {quote(name)}" if kind == "HUGEINT" else quote(name)
            for name, kind in columns.items()
        ]
        chosen = f"WHERE {_DAY} BETWEEN {literal(month)} AND last_day({literal(month)})" if month else ""
        self._start_draft()
        self._engine.run(
            _SQL["write"].fill(
                columns=", ".join(selected), table=table, chosen=chosen, path=literal(str(self._draft))
            )
        )
        self._done.written += 1
        self._done.bytes_written += self._draft.stat().st_size
        self._finish_draft(self._folder / VERSIONS / version)

    def _write_text(self, name: str, text: str) -> None:
        self._start_draft()
        self._draft.write_text(text, encoding="utf-8")
        self._finish_draft(self._folder / name)

    def _start_draft(self) -> None:
        """A draft that a kill left may be a link to a version. Rows stay as private as the warehouse is."""
        self._draft.unlink(missing_ok=True)
        self._draft.touch(mode=self._mode | 0o600)

    def _finish_draft(self, path: Path) -> None:
        with self._draft.open("r+b") as file:
            os.fsync(file.fileno())
        self._draft.replace(path)

    def _link(self, manifest: Manifest) -> None:
        for name, version in manifest.paths.items():
            path, stored = self._folder / name, self._folder / VERSIONS / version
            if path.exists() and filecmp.cmp(path, stored):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            self._draft.unlink(missing_ok=True)
            try:
                self._draft.hardlink_to(stored)
            except OSError:
                # Not every file system has links.
                shutil.copy2(stored, self._draft)
            self._draft.replace(path)
        for name in {name for name, _ in manifest.retired.values()} - manifest.paths.keys():
            path = self._folder / name
            if path.exists() and path.resolve().is_relative_to(self._folder):
                path.unlink()
                self._done.removed += 1
                with suppress(OSError):
                    os.removedirs(path.parent)

    def _purge(self, manifest: Manifest) -> None:
        recent = {
            version: entry
            for version, entry in manifest.retired.items()
            if time.time() - entry[1] < KEPT_SECONDS
        }
        if recent != manifest.retired:
            self._write_text(MANIFEST, replace(manifest, retired=recent).to_json())
        wanted = {*recent, *manifest.paths.values()}
        for path in self._versions():
            if path.name not in wanted:
                path.unlink()
        self._draft.unlink(missing_ok=True)

    def _protect(self, manifest: Manifest) -> None:
        """Files that were not written again follow the warehouse's permissions too."""
        modes = dict.fromkeys([*self._versions(), *map(self._folder.joinpath, manifest.paths)], self._mode)
        modes[self._folder / MANIFEST] = self._mode | 0o200
        for path, mode in modes.items():
            if path.stat().st_mode & 0o777 != mode:
                path.chmod(mode)

    def _versions(self) -> list[Path]:
        return [path for path in (self._folder / VERSIONS).iterdir() if _VERSION.fullmatch(path.name)]


def _retired(before: Manifest, after: Manifest) -> dict[str, tuple[str, float]]:
    earlier = before.retired | {version: (path, time.time()) for path, version in before.paths.items()}
    current = set(after.paths.values())
    return {version: entry for version, entry in earlier.items() if version not in current}
