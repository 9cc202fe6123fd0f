"""Stop one piece of work's statements, when its time is up or when another thread says so."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from cubemine.sql.errors import StoppedError

_RETRY_SECONDS = 0.02
_current: ContextVar[Limit | None] = ContextVar("limit", default=None)


class Limit:
    """Within `with Limit(30) as limit:`, this thread's statements end with StoppedError once it is reached.

    It covers every engine that the block opens, and no other thread's. Each limit serves one block.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._reason: str | None = None
        self._interrupts: list[Callable[[], None]] = []
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._ended = threading.Event()

    def cancel(self) -> None:
        """Safe from any thread, and before or after the block."""
        self._reason = self._reason or "The query was cancelled."
        self._woken.set()

    def check(self) -> None:
        """For long work between statements."""
        if self._reason:
            raise StoppedError(self._reason)

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        threading.Thread(target=self._watch, name="cubemine-limit", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        self._ended.set()
        self._woken.set()

    def _watch(self) -> None:
        if not self._woken.wait(self._seconds):
            self._reason = f"The query took more than {self._seconds:g} s. Ask about a smaller slice."
        # An engine forgets an interrupt that comes just before its statement starts, so it is repeated.
        while not self._ended.is_set():
            with self._lock:
                for interrupt in self._interrupts:
                    interrupt()
            self._ended.wait(_RETRY_SECONDS)

    @contextmanager
    def _covering(self, interrupt: Callable[[], None]) -> Iterator[None]:
        self.check()
        with self._lock:
            self._interrupts.append(interrupt)
        try:
            yield
        except Exception:
            self.check()
            raise
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)


@contextmanager
def within_limit(interrupt: Callable[[], None]) -> Iterator[None]:
    """Run a statement under the current limit, if there is one."""
    if limit := _current.get():
        with limit._covering(interrupt):
            yield
    else:
        yield
