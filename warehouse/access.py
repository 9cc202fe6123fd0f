"""Read a warehouse while loads go on.

DuckDB lets no process write while another has the file open, and it keeps showing a replaced file's
data to whoever holds the old one. So a reader attaches the file to an in-memory database, looks before
each operation whether the file is still the same, and lets go when idle.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cubemine.sql import Engine
from cubemine.sql.errors import EngineError, FileBusyError, WarehouseError
from cubemine.warehouse.star import Star

FORMAT_VERSION = 1
CATALOG = "warehouse"
IDLE_SECONDS = 2.0
WAIT_SECONDS = 60.0
RETRY_SECONDS = 0.02

_HOLDS_SCHEMAS = "SELECT count(*) FROM duckdb_schemas() WHERE database_name = 'memory' AND NOT internal"

FileState = tuple[int, int, int]


def file_state(path: Path) -> FileState | None:
    """Changes when the file is written or replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def patience() -> float:
    """How many seconds to wait for another program to let go of the file."""
    try:
        return float(os.environ.get("CUBEMINE_WAIT", WAIT_SECONDS))
    except ValueError:
        raise WarehouseError("CUBEMINE_WAIT must be a number of seconds.") from None


def attach_to_read(engine: Engine, path: Path) -> None:
    """Attach the file read-only, waiting for a writer to finish."""
    deadline = time.monotonic() + patience()
    while True:
        try:
            return engine.attach(path, CATALOG, read_only=True)
        except FileBusyError as error:
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"{path} is open for writing elsewhere. Close it there, or open it read-only. ({error})"
                ) from None
            time.sleep(RETRY_SECONDS)


def read_star(engine: Engine, path: Path) -> Star:
    try:
        version, star = engine.row(f"SELECT format_version, star FROM {CATALOG}.meta.warehouse")
    except EngineError:
        raise WarehouseError(f"{path} is not a cubemine warehouse. Name another file.") from None
    if version > FORMAT_VERSION:
        raise WarehouseError(f"{path} has format {version}, from a later cubemine. Upgrade cubemine.")
    return Star.from_json(star)


def read_model_text(engine: Engine) -> str:
    return str(engine.value("SELECT model FROM meta.warehouse"))


@dataclass(frozen=True)
class Snapshot:
    """One state of the warehouse, however many statements are run on it."""

    engine: Engine
    star: Star


class _Attachment:
    def __init__(self, database: Engine, path: Path, earlier: _Attachment | None) -> None:
        self.database = database
        self.users = 0
        try:
            # Taken first, so that a file replaced meanwhile is seen as stale rather than as current.
            self.state = file_state(path)
            attach_to_read(self.database, path)
            self.star: Star = read_star(self.database, path)
            # What readers have worked out about an unchanged file outlasts a pause.
            if earlier and earlier.state == self.state == file_state(path) and earlier.star == self.star:
                self.star = earlier.star
        except BaseException:
            self.database.close()
            raise


class Warehouse:
    """This process's one reader of a warehouse file. It is safe to share between threads."""

    _by_path: dict[Path, Warehouse] = {}  # noqa: RUF012

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._attached: _Attachment | None = None
        self._latest: _Attachment | None = None
        self._spare: Engine | None = None
        self._last_used = 0.0
        self._watching = False

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Warehouse:
        resolved = Path(path).expanduser().resolve()
        return cls._by_path.setdefault(resolved, cls(resolved))

    def __reduce__(self) -> tuple[object, ...]:
        return Warehouse.at, (self.path,)

    @classmethod
    def release_all(cls) -> None:
        for warehouse in list(cls._by_path.values()):
            warehouse.release()

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """A connection to the newest state. Its temporary tables go when the block ends."""
        with self._lock:
            attached = self._current()
            attached.users += 1
        try:
            with attached.database.cursor() as engine:
                engine.run(f"USE {CATALOG}")
                yield Snapshot(engine, attached.star)
        finally:
            with self._lock:
                attached.users -= 1
                self._last_used = time.monotonic()
                if attached is not self._attached and not attached.users:
                    attached.database.close()

    def detach(self) -> None:
        """Let go of the file, as soon as running operations end. The next one attaches it again."""
        with self._lock:
            attached, self._attached = self._attached, None
            if not attached or attached.users:
                return
            # Starting DuckDB takes longer than most queries, so its database is used again, if it is blank.
            try:
                if not attached.database.value(_HOLDS_SCHEMAS):
                    attached.database.run(f"DETACH {CATALOG}")
                    self._spare = attached.database
            finally:
                if self._spare is not attached.database:
                    attached.database.close()

    def release(self) -> None:
        """As `detach`, and give back DuckDB's memory and threads too."""
        with self._lock:
            attached, spare = self._attached, self._spare
            self._attached = self._spare = None
            if attached and not attached.users:
                attached.database.close()
            if spare:
                spare.close()

    def _current(self) -> _Attachment:
        state = file_state(self.path)
        if self._attached and self._attached.state == state:
            return self._attached
        self.detach()
        if state is None:
            raise WarehouseError(f"There is no warehouse at {self.path}. Run `cubemine load` first.")
        database, self._spare = self._spare or Engine.in_memory(), None
        self._attached = self._latest = _Attachment(database, self.path, self._latest)
        if not self._watching:
            self._watching = True
            threading.Thread(target=self._release_when_idle, name="cubemine-idle", daemon=True).start()
        return self._attached

    def _release_when_idle(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 4)
            with self._lock:
                is_busy = self._attached and self._attached.users
                if is_busy or time.monotonic() - self._last_used < IDLE_SECONDS:
                    continue
                self.release()
                self._watching = False
                return


# The process would abort if the idle thread were closing a database as Python shuts down.
atexit.register(Warehouse.release_all)
# A forked child would inherit a database without its threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=Warehouse.release_all)
