"""The one place where roles are enforced.

A limited role gets a warehouse of its own: a schema of views, named as the real tables are, that hold only
its rows, columns and members, and a Star that describes only those. Its connection finds no other table. So
the compiler and the miners know nothing of roles, and no filter that they drop or add can widen one.
"""

import threading
from collections import defaultdict
from dataclasses import replace

from cubemine.sql import quote
from cubemine.sql.errors import EngineError, RoleError
from cubemine.warehouse.access import Snapshot, Warehouse
from cubemine.warehouse.star import Star

_building: dict[str, threading.Lock] = defaultdict(threading.Lock)


def as_seen_by(snapshot: Snapshot, role: str | None) -> Snapshot:
    """The snapshot as one of the model's roles sees it. Its engine is changed for good."""
    if role is None:
        return snapshot
    if role not in snapshot.star.permits:
        raise RoleError(f"There is no role {role!r}. Add it to the model's `roles`, and run `cubemine load`.")
    permit, engine = snapshot.star.permits[role], snapshot.engine
    if not permit.is_limited:
        return snapshot
    engine.refuse_on_cluster("A limited role")
    schema = quote("memory", f"role {role}")
    with _building[role]:
        try:
            engine.run(f"USE {schema}")
        except EngineError:
            from cubemine.cubes.roles.schema import create_views

            create_views(snapshot, permit, schema)
    return replace(snapshot, star=snapshot.star.restrictions[role].star)


def newest_star(warehouse: Warehouse, role: str | None) -> Star:
    with warehouse.snapshot() as snapshot:
        return as_seen_by(snapshot, role).star
