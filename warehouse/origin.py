"""The warehouse that an answer came from, and the state that it was in."""

from __future__ import annotations

from dataclasses import dataclass, field

from cubemine.warehouse.access import Warehouse

_LOADS = "SELECT count(*), count(*) FILTER (undone), max(finished) FROM meta.loads"


@dataclass(frozen=True)
class Origin:
    warehouse: Warehouse
    loads: tuple[object, ...]
    """A summary of its loads, which changes with each load and each undo."""
    role: str | None = field(compare=False)
    """The one of the model's `roles` that asked."""

    @classmethod
    def now(cls, warehouse: Warehouse, role: str | None = None) -> Origin | None:
        """None on Spark, where nothing can be saved."""
        if type(warehouse) is not Warehouse:
            return None
        with warehouse.snapshot() as snapshot:
            return cls(warehouse, snapshot.engine.row(_LOADS), role)

    def is_outdated_in(self, warehouse: Warehouse) -> bool:
        return warehouse is self.warehouse and self != Origin.now(warehouse)
