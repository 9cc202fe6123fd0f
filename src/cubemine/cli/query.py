"""`cubemine query`."""

import argparse

from cubemine.cli.options import positive_int
from cubemine.cli.output import ROWS_AT_A_TERMINAL, keeps_types, show, terminal_limit
from cubemine.cli.slicing import add_slice, condition, sliced_cube
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import FetchedResult, TableResult
from cubemine.cubes.results.rows import row_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "measures",
        nargs="*",
        metavar="MEASURE",
        help="a measure, one with a suffix (revenue.yoy) or a formula ('profit / units as per_unit'); "
        "default: all measures",
    )
    _repeated(parser, "--by", "LEVEL", "group by this level")
    parser.add_argument(
        "--drill",
        type=condition,
        action="append",
        default=[],
        metavar="LEVEL=MEMBER",
        help="keep this member, and group by its children",
    )
    _repeated(parser, "--having", "CONDITION", "keep the rows that meet it, as in 'margin < 0'")
    _repeated(parser, "--sort", "KEY", "order by this measure or level; KEY:desc descends")
    limit = f"show the first N rows; default: {ROWS_AT_A_TERMINAL:,} in a table at a terminal, otherwise all"
    parser.add_argument("--limit", type=positive_int, metavar="N", help=limit)
    ranking = parser.add_argument_group("ranking")
    cut = ranking.add_mutually_exclusive_group()
    cut.add_argument("--top", type=positive_int, metavar="N", help="keep the N largest rows")
    cut.add_argument("--bottom", type=positive_int, metavar="N", help="keep the N smallest rows")
    ranking.add_argument("--rank-by", metavar="MEASURE", help="default: the first measure")
    _repeated(ranking, "--within", "LEVEL", "rank within each member of this level")
    ranking.add_argument("--no-other", action="store_true", help='leave out the row "Other"')
    pivots = parser.add_argument_group("pivots")
    _repeated(pivots, "--columns", "LEVEL", "spread this level across the columns")
    pivots.add_argument("--totals", action="store_true", help="add subtotals and a grand total")
    parser.add_argument("--explain", action="store_true", help="print the tables and the SQL, not the rows")
    parser.add_argument("--no-aggregates", action="store_true", help="read the facts themselves")
    add_slice(parser)


def _repeated(parser: argparse._ActionsContainer, option: str, metavar: str, help: str) -> None:
    parser.add_argument(option, action="append", default=[], metavar=metavar, help=help)


def run(arguments: argparse.Namespace) -> None:
    cube = sliced_cube(arguments, arguments.measures).select(*arguments.measures).by(*arguments.by)
    for level, member, excluded in arguments.drill:
        if excluded:
            arguments.usage_error("--drill takes LEVEL=MEMBER")
        cube = cube.drill_into(**{level: member})
    cube = _ranked(cube.having(*arguments.having).sort(*map(_sort_key, arguments.sort)), arguments)
    if arguments.no_aggregates:
        cube = cube.without_aggregates()
    totals = arguments.totals
    view = (
        cube.pivot(columns=arguments.columns, subtotals=totals, totals=totals)
        if totals or arguments.columns
        else cube
    )
    if arguments.explain:
        print(view.explain())
    elif arguments.limit and keeps_types(arguments):
        # The first rows alone may not tell a column's type.
        first = view.to_arrow().slice(0, row_count(arguments.limit))
        show(TableResult(first, view.notes), arguments, drawn=view)
    elif limit := terminal_limit(arguments):
        show(FetchedResult(view.fetch(limit)), arguments, drawn=view)
    else:
        show(view, arguments)


def _sort_key(text: str) -> str:
    return f"-{text.removesuffix(':desc')}" if text.endswith(":desc") else text.removesuffix(":asc")


def _ranked(cube: Cube, arguments: argparse.Namespace) -> Cube:
    if not (arguments.top or arguments.bottom):
        if arguments.rank_by or arguments.within or arguments.no_other:
            arguments.usage_error("--rank-by, --within and --no-other need --top or --bottom")
        return cube
    keep = cube.top if arguments.top else cube.bottom
    return keep(
        arguments.top or arguments.bottom,
        arguments.rank_by,
        within=arguments.within,
        other=not arguments.no_other,
    )
