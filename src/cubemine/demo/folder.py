"""Write the demo's files without harming anyone's own."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from cubemine.demo.exports import demo_files
from cubemine.sql.errors import CubemineError

DEFAULT_FOLDER = "cubemine-demo"
MODEL, WAREHOUSE = "cubemine.yaml", "sales.duckdb"
_MANIFEST = ".cubemine-demo.json"
"""The digests of the files that the demo wrote, by which it knows its own from edited ones."""
_REMEDY = "Name another folder: `cubemine demo FOLDER`."


def write(folder: str | os.PathLike[str] = DEFAULT_FOLDER, *, seed: int = 0) -> list[str]:
    """Write the data set and its model. Returns the files that were left alone because they were edited."""
    root = Path(folder).expanduser()
    try:
        return _write(root, demo_files(seed))
    except OSError as error:
        raise CubemineError(f"Cannot write the demo to {root}: {error.strerror}. {_REMEDY}") from error


def _write(root: Path, files: dict[str, bytes]) -> list[str]:
    written = _read_manifest(root)
    wanted = {name: _digest(content) for name, content in files.items()}
    found = {name: _digest((root / name).read_bytes()) for name in files if (root / name).exists()}
    foreign = [name for name in found if name not in written and found[name] != wanted[name]]
    if not written:
        # The load would read someone's own sales files, or publish into their warehouse.
        others = [path.relative_to(root).as_posix() for path in sorted(root.glob("sales/*.csv"))]
        foreign += [name for name in others if name not in files]
        foreign += [WAREHOUSE] if (root / WAREHOUSE).exists() and found != wanted else []
    if foreign:
        raise CubemineError(f"{root} already holds {foreign[0]}, which the demo did not write. {_REMEDY}")

    edited = [name for name, digest in found.items() if digest not in (wanted[name], written.get(name))]
    for name, content in files.items():
        if name not in edited and found.get(name) != wanted[name]:
            _replace(root / name, content)
    manifest = wanted | {name: written[name] for name in edited}
    if manifest != written:
        _replace(root / _MANIFEST, json.dumps(manifest, indent=2).encode())
    return edited


def _read_manifest(root: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        manifest = json.loads((root / _MANIFEST).read_bytes())
        if isinstance(manifest, dict):
            return manifest
    return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _replace(path: Path, content: bytes) -> None:
    """Write whole or not at all, so that an interrupted run leaves nothing that looks edited."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
