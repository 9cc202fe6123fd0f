"""What the API sends back: JSON, downloads and refusals."""

from typing import Any, Literal

from starlette.responses import Response
from typing_extensions import TypedDict

from cubemine.cubes.results import Rows, csv_rows, json_value, shown_rows
from cubemine.sql.errors import QueryError

Format = Literal["json", "csv", "xlsx"]

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Refusal(TypedDict):
    """The cause and the remedy."""

    error: str


class Table(TypedDict):
    """`rows` has every digit, and `shown` the same rows as people read them. `count` is of all pages."""

    columns: list[str]
    numeric: list[bool]
    rows: list[tuple[Any, ...]]
    shown: list[list[str]]
    count: int
    notes: list[str]


def reply(content: object, status: int = 200) -> Response:
    return Response(json_value(content), status, media_type="application/json")


def refusal(status: int, message: str) -> Response:
    return reply(Refusal(error=message), status)


def table(rows: Rows) -> Table:
    return Table(
        columns=list(rows.columns),
        numeric=rows.numeric(),
        rows=rows.values,
        shown=shown_rows(rows),
        count=rows.count,
        notes=list(rows.notes),
    )


def download(rows: Rows, format: Format, name: str, most: int) -> Response:
    """All the rows or none: a file cut short would pass for the whole. `name` is ours, never a user's."""
    if rows.count > most:
        raise too_many_rows(most)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    if format == "xlsx":
        from cubemine.cubes.results.excel import workbook_bytes

        return Response(workbook_bytes(rows), headers=headers, media_type=_WORKBOOK)
    # Without the byte order mark, Excel reads UTF-8 as the machine's own code page.
    return Response(f"{csv_rows(rows)}\n".encode("utf-8-sig"), headers=headers, media_type="text/csv")


def too_many_rows(most: int) -> QueryError:
    return QueryError(
        f"A download may hold at most {most:,} rows. Filter, or start the server with a higher --row-limit."
    )
