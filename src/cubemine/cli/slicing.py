"""What every command that asks a question shares: choose a slice of a cube, and print the answer."""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import cubemine
from cubemine.cli.options import Options, add_engine, add_warehouse, on_spark, positive_int, warehouse_path
from cubemine.cubes.cube import Cube
from cubemine.cubes.levels import Levels
from cubemine.cubes.opening import open_cube
from cubemine.cubes.results import Result
from cubemine.cubes.results.files import FORMATS, TEXT_FORMATS, as_text, format_of
from cubemine.cubes.roles.restricting import newest_star
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.locate import locate_warehouse

_ROWS_ON_SCREEN = 100
_log = logging.getLogger("cubemine")


def condition(text: str) -> tuple[str, str, bool]:
    """The level and member of `LEVEL=MEMBER`, and whether it was `!=`. `>=` and `<=` give open ranges."""
    level, equals, member = text.partition("=")
    level, sign = (level[:-1].strip(), level[-1]) if level.endswith(tuple("!<>")) else (level.strip(), "")
    if not (equals and level):
        raise argparse.ArgumentTypeError(f"{text!r} is not LEVEL=MEMBER, as in region=West")
    if sign in ("<", ">"):
        return f"{level}{sign}", member, False
    return level, member, sign == "!"


def add_cube(parser: argparse.ArgumentParser) -> Options:
    """Returns the group of options that choose the data."""
    data = parser.add_argument_group("the data")
    add_warehouse(data)
    add_engine(data)
    data.add_argument("--cube", metavar="FACT", help="the fact to use, where there are several")
    data.add_argument("--role", metavar="NAME", help="see only what this role of the model may")
    output = parser.add_argument_group("the result")
    output.add_argument(
        "--format", choices=FORMATS, default="table", help="default: table, or as the name of --output ends"
    )
    output.add_argument("--output", type=Path, metavar="FILE", help="write the result here, not to stdout")
    output.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw it: .png, .svg, .pdf, .html or .json"
    )
    output.add_argument("--save", metavar="NAME", help="keep the result in the warehouse as result_NAME")
    return data


def add_slice(parser: argparse.ArgumentParser) -> None:
    add_cube(parser).add_argument(
        "--where",
        type=condition,
        action="append",
        default=[],
        metavar="LEVEL=MEMBER",
        help="keep these facts; repeats mean 'or' on one level and 'and' across levels. "
        "Also FIRST..LAST, LEVEL!=MEMBER, LEVEL>=MEMBER and 'time=last 3 months'",
    )


def add_limit(parser: argparse.ArgumentParser) -> None:
    help = f"show the first N rows; default: {_ROWS_ON_SCREEN} in a table, and all as data"
    parser.add_argument("--limit", type=positive_int, metavar="N", help=help)


def row_limit(arguments: argparse.Namespace) -> int | None:
    is_on_screen = arguments.format == "table" and not (arguments.output or arguments.save)
    limit: int | None = arguments.limit or (_ROWS_ON_SCREEN if is_on_screen else None)
    return limit


def check_printable(arguments: argparse.Namespace) -> None:
    if not arguments.output and arguments.format not in TEXT_FORMATS:
        arguments.usage_error(f"--format {arguments.format} needs --output FILE")
    if arguments.plot:
        from cubemine.cubes.charts.saving import chart_format

        chart_format(arguments.plot)
        if arguments.output and arguments.output.resolve() == arguments.plot.resolve():
            arguments.usage_error("--plot and --output need different files")


def warehouse_of(arguments: argparse.Namespace) -> Warehouse:
    check_printable(arguments)
    if arguments.output:
        arguments.format = format_of(
            arguments.output, None if arguments.format == "table" else arguments.format
        )
    if arguments.engine == "spark":
        return on_spark(arguments)
    # Kept, so that saving need not read the model again.
    arguments.warehouse = warehouse_path(arguments)
    warehouse = locate_warehouse(arguments.warehouse)
    if arguments.save and arguments.role is not None:
        newest_star(warehouse, arguments.role).refuse_if_limited("saving")
    return warehouse


def sliced_cube(arguments: argparse.Namespace, measures: Sequence[str] = ()) -> Cube:
    """Without `--cube`, the cube is the only one, or the one that has the first of `measures`."""
    cube = open_cube(warehouse_of(arguments), arguments.cube, arguments.role, measures)
    levels = Levels.of(cube.star, cube.star.fact(cube.fact))
    chosen: dict[tuple[str, bool], list[str]] = {}
    for name, member, excluded in arguments.where:
        if name.endswith(("<", ">")):
            cube = cube.dice(**{name[:-1]: f"..{member}" if name.endswith("<") else f"{member}.."})
        else:
            level = levels.get(name)
            chosen.setdefault((level.field if level else name, excluded), []).append(member)
    for (name, excluded), members in chosen.items():
        cube = (cube.exclude if excluded else cube.dice)(**{name: members})
    return cube


def show(result: Result, arguments: argparse.Namespace, drawn: Result | None = None) -> None:
    """Data goes to stdout, a file or the warehouse; notes to stderr. A chart is of `drawn`, if given."""
    result = result.computed(typed=bool(arguments.save) or arguments.format == "parquet")
    if arguments.save:
        cubemine.save(result, arguments.save, warehouse_path(arguments))
        _log.info("Saved result_%s.", arguments.save)
    if arguments.output:
        result.write(arguments.output, None if arguments.format == "table" else arguments.format)
    elif not arguments.save:
        print(as_text(result, arguments.format))
    for note in result.fetch(0).notes:
        print(note, file=sys.stderr)
    if arguments.plot:
        (result if drawn is None else drawn).save_chart(arguments.plot)
