"""An outline as the page draws it: headings in reading order, the figures, and a chart of them."""

from decimal import Decimal
from typing import Any

from typing_extensions import TypedDict

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.charts import view_chart
from cubemine.cubes.pivots.axis import Heading
from cubemine.cubes.pivots.cells import names_of_cell
from cubemine.cubes.pivots.outline import Outline
from cubemine.cubes.results import Rows, shown_rows


class GridHeading(TypedDict):
    """A member for each of `levels`, with its key in `path` and its name in `names`. The total has none."""

    levels: list[str]
    path: list[str]
    names: list[str]
    depth: int
    can_open: bool
    listed: int
    has_more: bool
    is_other: bool


class Grid(TypedDict):
    """Each heading comes before those under it. A row of `values` has every measure for each column.

    `chart` is a Vega-Lite specification. A mark's `row` is a place in `charted`, which gives a row here.
    """

    measures: list[str]
    row_levels: list[str]
    column_levels: list[str]
    rows: list[GridHeading]
    columns: list[GridHeading]
    values: list[tuple[Any, ...]]
    shown: list[list[str]]
    notes: list[str]
    chart: dict[str, Any] | None
    charted: list[int]


def grid(outline: Outline, bound: BoundCube, charted_measure: str) -> Grid:
    rows, columns = list(outline.rows.top_down()), list(outline.columns.top_down())
    values = [tuple(value for column in columns for value in outline.values(row, column)) for row in rows]
    formats = tuple(outline.formats * len(columns))
    chart, charted = _chart(outline, bound, outline.measures.index(charted_measure))
    places = {row.key: place for place, row in enumerate(rows)}
    return Grid(
        measures=outline.measures,
        row_levels=[level.field for level in outline.row_levels],
        column_levels=[level.field for level in outline.column_levels],
        rows=list(map(_heading, rows)),
        columns=list(map(_heading, columns)),
        values=values,
        shown=shown_rows(Rows(("",) * len(formats), values, len(values), formats=formats)),
        notes=list(outline.notes),
        chart=chart,
        charted=[places[row.key] for row in charted],
    )


def _heading(heading: Heading) -> GridHeading:
    return GridHeading(
        levels=[level.field for level in heading.levels],
        path=list(heading.path),
        names=[name for name, _ in heading.key],
        depth=heading.depth,
        can_open=heading.can_open,
        listed=len(heading.children),
        has_more=heading.has_more,
        is_other=heading.is_other,
    )


def _chart(outline: Outline, bound: BoundCube, measure: int) -> tuple[dict[str, Any] | None, list[Heading]]:
    """Of the outermost rows and columns, from figures that are at hand."""
    rows, columns = (side.children or [side] for side in (outline.rows, outline.columns))
    levels = list(dict.fromkeys([*rows[0].levels, *columns[0].levels]))
    values, charted = [], []
    for row in rows:
        for column in columns:
            if (value := outline.values(row, column)[measure]) is not None:
                values.append((*names_of_cell(row.levels, row.key, column.levels, column.key), value))
                charted.append(row)
    if not (levels and values) or not isinstance(values[0][-1], int | float | Decimal):
        return None, []
    fields = (*(level.field for level in levels), outline.measures[measure])
    formats = (*[None] * len(levels), outline.formats[measure])
    ranked = len(rows[0].levels) - 1 if rows[-1].is_other else None
    figures = Rows(fields, values, len(values), formats=formats, ranked_column=ranked)
    chart = view_chart(bound.star.calendar, levels, figures, bound.fact)
    if outline.rows.has_more or outline.columns.has_more:
        said = [chart["title"].get("subtitle"), "Only members that the table lists so far"]
        chart["title"]["subtitle"] = ". ".join(filter(None, said))
    return chart, charted
