"""Keep recent rows, so that opening one heading does not ask again for all the others."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.lookup import remembered

_MOST_SIZE = 1_000_000
"""Values of rows, and a tenth for each letter of a statement."""
_LEAST_SIZE = 200


class RecentRows:
    def __init__(self) -> None:
        self._entries: OrderedDict[object, tuple[Sequence[tuple[Any, ...]], int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def rows(self, bound: BoundCube, sql: str) -> Sequence[tuple[Any, ...]]:
        # Each state of the warehouse, as each role sees it, has a star of its own and so a mark of its own.
        key = remembered(bound.star, RecentRows, object), sql
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        rows = bound.engine.rows(sql)
        size = _LEAST_SIZE + sum(map(len, rows)) + len(sql) // 10
        with self._lock:
            if key not in self._entries:
                self._entries[key] = rows, size
                self._size += size
            while self._size > _MOST_SIZE:
                self._size -= self._entries.popitem(last=False)[1][1]
        return rows
