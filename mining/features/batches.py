"""Work on batches of rows in NumPy, where that is many times faster than a statement."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from cubemine.mining.features.scaling.features import Floats
from cubemine.sql import Engine

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_THREADS = 4
"""One stream cannot feed more."""
_Done = TypeVar("_Done")
# Finding the libraries takes longer than clustering a small table.
_thread_pools = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """For small products. More threads would only spin between them, and take cores from other work."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def in_parallel(
    engine: Engine, work: Callable[[pa.RecordBatch], _Done], rows: Iterable[pa.RecordBatch] | str
) -> Iterator[_Done]:
    """Over batches or a query, in order, on as many threads as the engine has. Few batches are held."""
    threads = min(int(engine.value("SELECT current_setting('threads')")), _MOST_THREADS)
    pending: deque[Future[_Done]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        for batch in engine.stream(rows) if isinstance(rows, str) else rows:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def numbers(column: pa.Array) -> Floats:
    """Of a column without nulls. Arrow's own conversion would import pandas."""
    return np.asarray(np.from_dlpack(column), float)
