"""A fit to each thread. Libraries' own threads would be slower here, and would change the last digits."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_MOST_WORKERS = 4
_Task = TypeVar("_Task")
_Done = TypeVar("_Done")


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a small fit. By its first use, scikit-learn has loaded them all."""
    return ThreadpoolController()


def alone(work: Callable[[_Task], _Done], task: _Task) -> _Done:
    """OpenMP's limit holds only for the thread that sets it."""
    with _libraries().select(user_api="openmp").limit(limits=1):
        return work(task)


def side_by_side(work: Callable[[_Task], _Done], tasks: Sequence[_Task]) -> list[_Done]:
    # Solvers warn when they stop at their limit. The evaluation says how good the outcome is.
    with _libraries().limit(limits=1), warnings.catch_warnings(action="ignore"):
        pool = ThreadPoolExecutor(_workers())
        try:
            return list(pool.map(lambda task: alone(work, task), tasks))
        finally:
            pool.shutdown(cancel_futures=True)


def _workers() -> int:
    allowed = os.environ.get("CUBEMINE_THREADS", "")
    return min(_MOST_WORKERS, max(1, int(allowed)) if allowed.isdigit() else os.cpu_count() or 1)
