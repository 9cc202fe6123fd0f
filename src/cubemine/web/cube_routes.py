"""Slice, dice and drill."""

from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Response
from typing_extensions import TypedDict

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.pivots.cross_table import MOST_COLUMNS
from cubemine.cubes.pivots.outline import Outline
from cubemine.cubes.results import Rows
from cubemine.web import questions
from cubemine.web.catalogue import Catalogue, describe_cube
from cubemine.web.grids import Grid, grid
from cubemine.web.headlines import Headline, headline
from cubemine.web.questions import known_measures
from cubemine.web.replies import Format, Table, download, too_many_rows
from cubemine.web.visits import Visit, Visiting

MOST_FIGURES = 100_000

router = APIRouter(tags=["cube"])


class Statements(TypedDict):
    sql: str


@router.get("/cubes", response_model=Catalogue)
async def cubes(visit: Visiting) -> Response:
    """The cubes that the token sees, with their measures, levels and periods."""

    def work() -> Catalogue:
        found = visit.cubes().values()
        is_limited, entries = any(cube.is_limited for cube in found), list(map(describe_cube, found))
        return Catalogue(holder=visit.name, role=visit.role, is_limited=is_limited, cubes=entries)

    return await visit.answer(work)


@router.post("/query", response_model=Table)
async def query(visit: Visiting, asked: questions.Query, format: Format = "json") -> Response:
    """Measures by levels, as flat rows."""

    def rows(limit: int, offset: int) -> Rows:
        found = asked.asked_of(visit.cube(asked)).fetch(offset + limit)
        return replace(found, values=found.values[offset:])

    return await visit.answer_with_rows("query", format, asked.limit, asked.offset, rows)


@router.post("/pivot", response_model=Grid)
async def pivot(visit: Visiting, asked: questions.Pivot, format: Format = "json") -> Response:
    """A cross table whose headings open in place. A download has every member under the open ones."""

    def on_screen() -> Grid:
        cube = visit.cube(asked)
        with cube.open() as bound:
            outline = _outline(visit, cube, bound, asked)
            charted = asked.sort.measure if asked.sort else None
            return grid(outline, bound, charted or asked.measures[0])

    def whole() -> Response:
        cube, most = visit.cube(asked), visit.site.settings.download_rows
        with cube.open() as bound:
            outline = _outline(visit, cube, bound, asked, most)
        if any(each.has_more for each in outline.rows.top_down()):
            raise too_many_rows(most)
        return download(outline.to_rows(), format, "pivot", most)

    return await visit.answer(on_screen if format == "json" else whole, slow=format != "json")


@router.post("/sql", response_model=Statements)
async def sql(visit: Visiting, asked: questions.Pivot) -> Response:
    """The statements behind a pivot."""

    def work() -> Statements:
        cube = visit.cube(asked)
        with cube.open() as bound:
            return Statements(sql=_outline(visit, cube, bound, asked).sql())

    return await visit.answer(work)


def _outline(
    visit: Visit, cube: Cube, bound: BoundCube, asked: questions.Pivot, rows: int | None = None
) -> Outline:
    """`rows` is for a download, which is not paged."""
    lay_out = partial(
        Outline,
        bound,
        known_measures(cube, asked.measures),
        sort=asked.sort.to_sort() if asked.sort else None,
        top=asked.top,
    )
    if rows:
        return lay_out(asked.rows.to_axis(rows), asked.columns.to_axis(MOST_COLUMNS))
    fetch = partial(visit.site.recent.rows, bound)
    return lay_out(asked.rows.to_axis(), asked.columns.to_axis(), most_cells=MOST_FIGURES, fetch=fetch)


@router.post("/headline", response_model=Headline)
async def one_headline(visit: Visiting, asked: questions.OneMeasure) -> Response:
    """A measure's value, its change on last year or a nearer period, and its recent course."""

    def work() -> Headline:
        cube = visit.cube(asked)
        (measure,) = known_measures(cube, [asked.measure])
        return headline(cube, measure, visit.site.recent)

    return await visit.answer(work)


@router.post("/members", response_model=Table)
async def members(visit: Visiting, asked: questions.Members, format: Format = "json") -> Response:
    """A level's members with their paths, or those whose name or key holds `search`."""

    def rows(limit: int, offset: int) -> Rows:
        return visit.cube(asked).members(asked.level, asked.search, limit=limit, offset=offset).fetch()

    return await visit.answer_with_rows("members", format, asked.limit, asked.offset, rows)


@router.post("/facts", response_model=Table)
async def facts(visit: Visiting, asked: questions.Paged, format: Format = "json") -> Response:
    """Drill through to the slice's fact rows, in date order."""

    def rows(limit: int, offset: int) -> Rows:
        return visit.cube(asked).facts(limit, offset=offset).fetch()

    return await visit.answer_with_rows("facts", format, asked.limit, asked.offset, rows)
