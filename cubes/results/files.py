"""Write a result to a file, all of it or none."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cubemine.cubes.results.data import csv_rows, json_rows
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    from cubemine.cubes.results.result import Result

TEXT_FORMATS = ("table", "json", "csv")
FORMATS = (*TEXT_FORMATS, "parquet", "xlsx")
_ENDINGS = {f".{name}": name for name in FORMATS} | {".txt": "table"}


def as_text(result: Result, format: str) -> str:
    """What goes to stdout, where a program reads it: the same rows in CSV as in JSON."""
    if format == "table":
        return result.to_text()
    return json_rows(result.fetch()) if format == "json" else csv_rows(result.fetch(), exact=True)


def format_of(path: Path, format: str | None) -> str:
    if path.suffix.lower() in (".duckdb", ".yaml", ".yml"):
        raise QueryError(f"{path} looks like a warehouse or a model. Write the result to another file.")
    format = format or _ENDINGS.get(path.suffix.lower())
    if format not in FORMATS:
        raise QueryError(
            f"Cannot tell how to write {path}. End its name in, or choose: {', '.join(FORMATS[1:])}."
        )
    return format


def write_file(result: Result, path: Path, format: str | None) -> None:
    format = format_of(path, format)
    with replacing(path) as file:
        if format == "xlsx":
            from cubemine.cubes.results.excel import workbook_bytes

            file.write(workbook_bytes(result.fetch()))
        elif format == "parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(result.to_arrow(), file)
        else:
            text = csv_rows(result.fetch()) if format == "csv" else as_text(result, format)
            file.write(f"{text}\n".encode())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    path = path.expanduser()
    # A pipe or a device, such as /dev/stdout, is written to rather than replaced.
    is_special = path.exists() and not path.is_file()
    draft = path if is_special else path.resolve().with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            yield file
        if not is_special:
            draft.replace(path.resolve())
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise QueryError(
            f"Cannot write {path}: {reason}. Name a file in a folder that you can write to."
        ) from None
    finally:
        if not is_special and draft.exists():
            draft.unlink()
