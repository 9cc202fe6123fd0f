"""Loads, rejected rows and saved results. They lie outside any cube, so a limited role sees none."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from cubemine.cubes.results import Rows
from cubemine.sql import Engine, quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.access import file_state
from cubemine.warehouse.status import Status, status
from cubemine.web.questions import MOST_ROWS
from cubemine.web.replies import Format, Table
from cubemine.web.visits import Visiting

router = APIRouter(tags=["warehouse"])

Limit = Annotated[int, Query(ge=1, le=MOST_ROWS)]
Offset = Annotated[int, Query(ge=0, le=2**62)]


class Version(TypedDict):
    version: str


@router.get("/version")
async def version(visit: Visiting) -> Version:
    """Changes with each load. It does not open the file, so asking often holds no load up."""
    state = file_state(visit.site.settings.warehouse.path)
    return Version(version=hashlib.sha256(repr(state).encode()).hexdigest()[:16])


@router.get("/status", response_model=Status)
async def warehouse_status(visit: Visiting) -> Response:
    """Freshness, past loads and the names of saved results."""

    def work() -> object:
        visit.refuse_if_limited("loads")
        return status(visit.site.settings.warehouse.path).to_dict()

    return await visit.answer(work)


@router.get("/rejects", response_model=Table)
async def rejects(
    visit: Visiting, limit: Limit = 100, offset: Offset = 0, format: Format = "json"
) -> Response:
    """The rows that loads set aside, the latest first."""

    def rows(limit: int, offset: int) -> Rows:
        visit.refuse_if_limited("rejected rows")
        with visit.site.settings.warehouse.snapshot() as snapshot:
            return _page(snapshot.engine, "rejects", limit, offset, "ORDER BY load DESC, file, part, line")

    return await visit.answer_with_rows("rejects", format, limit, offset, rows)


@router.get("/results/{name}", response_model=Table)
async def saved_result(
    visit: Visiting, name: str, limit: Limit = 100, offset: Offset = 0, format: Format = "json"
) -> Response:
    """A result that was saved in the warehouse."""

    def rows(limit: int, offset: int) -> Rows:
        visit.refuse_if_limited("saved results")
        with visit.site.settings.warehouse.snapshot() as snapshot:
            saved = snapshot.engine.column("SELECT name FROM meta.results")
            if name not in saved:
                raise QueryError(f"There is no saved result {name!r}. {suggest(name, saved)}")
            return _page(snapshot.engine, quote(f"result_{name}"), limit, offset)

    return await visit.answer_with_rows("result", format, limit, offset, rows)


def _page(engine: Engine, table: str, limit: int, offset: int, order: str = "") -> Rows:
    values = engine.rows(f"SELECT * FROM {table} {order} LIMIT {limit} OFFSET {offset}")
    return Rows(tuple(engine.types(table)), values, engine.value(f"SELECT count(*) FROM {table}"))
