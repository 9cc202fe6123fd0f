"""What every command that asks a question shares: choose a slice of a cube, and print the answer."""

import argparse
import sys

import cubemine
from cubemine.cli.options import add_warehouse, warehouse_path
from cubemine.cubes.cube import Cube
from cubemine.cubes.output import csv_rows, json_rows
from cubemine.cubes.result import Result


def _condition(text: str) -> tuple[str, str]:
    level, equals, member = text.partition("=")
    if not (equals and level.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not LEVEL=MEMBER, as in region=West")
    return level.strip(), member


def add_slice(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--cube", metavar="FACT", help="the fact to use, where there are several")
    parser.add_argument(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="LEVEL=MEMBER",
        help="keep these facts; repeats mean 'or' on one level and 'and' across levels",
    )
    parser.add_argument("--format", choices=["table", "json", "csv"], default="table")


def sliced_cube(arguments: argparse.Namespace) -> Cube:
    members: dict[str, list[str]] = {}
    for level, member in arguments.where:
        members.setdefault(level, []).append(member)
    return cubemine.cube(warehouse_path(arguments), arguments.cube).dice(**members)


def show(result: Result, arguments: argparse.Namespace) -> None:
    """Data goes to stdout, and notes to stderr."""
    if arguments.format == "table":
        print(result.to_text())
        notes = result.fetch(0).notes
    else:
        rows = result.fetch()
        print(json_rows(rows) if arguments.format == "json" else csv_rows(rows))
        notes = rows.notes
    for note in notes:
        print(note, file=sys.stderr)
