"""What an export holds. Replacing this one file takes readers from one state of the star to the next."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cubemine.sql import Engine, steps
from cubemine.sql.errors import WarehouseError
from cubemine.warehouse.access import FORMAT_VERSION
from cubemine.warehouse.locate import MANIFEST as MANIFEST
from cubemine.warehouse.model import fingerprint
from cubemine.warehouse.saved_levels import read_saved_levels

VERSIONS = "_versions"
"""The folder of files that never change, each named for its content."""
SOURCE_FILES = "meta.files"


def default_folder(warehouse: Path) -> Path:
    return warehouse.with_name(f"{warehouse.stem}-export")


def state_of(engine: Engine) -> str:
    """Tells whether an export is of this state of a warehouse."""
    levels = [read_saved_levels(engine, only_stale=stale) for stale in (False, True)]
    return fingerprint(engine.row(steps("export")["state"]), levels)


@dataclass(frozen=True)
class Manifest:
    state: str = ""
    model: str = ""
    star: str = ""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each table's columns, with their types in DuckDB."""
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each table's files: the path for other programs, and the version that it now stands for."""
    retired: dict[str, tuple[str, float]] = field(default_factory=dict)
    """Versions that a running query may still read: the path that each had, and when it gave way."""
    warehouse: str = ""
    """The way to it from the folder, so that the two can move together."""
    format_version: int = FORMAT_VERSION

    @property
    def paths(self) -> dict[str, str]:
        return {path: version for files in self.files.values() for path, version in files.items()}

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str | bytes, folder: object) -> Manifest:
        try:
            stored = json.loads(text)
            if stored["format_version"] > FORMAT_VERSION:
                raise WarehouseError(f"{folder} was exported by a later cubemine. Upgrade cubemine.")
            return cls(**stored)
        except (ValueError, TypeError, KeyError):
            raise WarehouseError(f"{MANIFEST} in {folder} is damaged. Export to a new folder.") from None

    @classmethod
    def in_folder(cls, folder: Path) -> Manifest | None:
        path = folder / MANIFEST
        return cls.from_json(path.read_bytes(), folder) if path.is_file() else None
