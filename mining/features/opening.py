"""Choose the population for whatever a miner was given."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from pathlib import Path

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.mining.features.cube.facts import FactRows
from cubemine.mining.features.cube.members import Members
from cubemine.mining.features.cube.slices import up_to
from cubemine.mining.features.population import Population
from cubemine.mining.features.variables import Variable
from cubemine.mining.stored_tables import StoredTable, is_stored
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError

FACT_ROWS = "rows"
"""In place of a level, it makes each fact a thing of its own."""

On = str | Sequence[str] | Sequence[Variable] | None


@contextmanager
def open_population(
    data: object,
    member: str | None,
    on: On,
    *,
    carry: Sequence[str] = (),
    as_of: date | None = None,
    categories: bool = False,
    keep: Sequence[str] = (),
    ignore: Sequence[str] = (),
    not_on_spark: str | None = None,
) -> Iterator[Population]:
    """`data` is a cube, open or not, a DataFrame, an Arrow table, a file or a `StoredTable`.

    `on` names what describes each member; or it is the `variables` of features that were fitted before.
    Unset, it is a cube's measures or a table's numbers, and with `categories` a table's texts too.
    `keep` adds columns to that choice for a table, and `ignore` takes some away.
    `as_of` leaves out later facts, and is the day from which recency is counted.
    `not_on_spark` names the work, such as "Prediction", if a cube on Spark must refuse it.
    """
    wanted = _wanted(on)
    if isinstance(data, Cube | BoundCube):
        if member is None:
            raise QueryError(f"Name a level, such as 'customer', or {FACT_ROWS!r} for the facts themselves.")
        if isinstance(data, Cube):
            wanted = wanted or tuple(name for name in data.measures if name not in carry) or None
        with data.open() if isinstance(data, Cube) else nullcontext(data) as whole:
            if not_on_spark:
                whole.engine.refuse_on_cluster(not_on_spark)
            bound = up_to(whole, as_of) if as_of else whole
            if member == FACT_ROWS and not bound.levels.get(member):
                yield FactRows(bound, wanted, tuple(carry))
            else:
                yield Members(bound, member, wanted, tuple(carry), as_of)
        return

    from cubemine.mining.features.table.columns import Request
    from cubemine.mining.features.table.reading import read_table
    from cubemine.mining.features.table.rows import HeldRows, StoredRows

    key = None if member is None else str(member)
    request = Request(key, wanted, tuple(map(str, carry)), categories, tuple(keep), tuple(ignore))
    with Engine.in_memory() as engine:
        if isinstance(data, str | os.PathLike) and is_stored(Path(data)):
            data = StoredTable(data)
        if isinstance(data, StoredTable):
            yield StoredRows(engine, data, request)
        else:
            rows = HeldRows(engine, read_table(data, request))
            with engine.viewing("source", rows.source):
                yield rows


def _wanted(on: On) -> tuple[str | Variable, ...] | None:
    if on is None:
        return None
    given = (
        [on] if isinstance(on, str) else [each if isinstance(each, Variable) else str(each) for each in on]
    )
    if not given:
        raise QueryError("`on` is empty. Name at least one measure, or leave it out to use them all.")
    return tuple(dict.fromkeys(given))
