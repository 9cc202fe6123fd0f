"""`cubemine members`."""

import argparse

from cubemine.cli.output import add_limit, row_limit, show
from cubemine.cli.slicing import add_slice, sliced_cube


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("level", metavar="LEVEL")
    parser.add_argument(
        "--search", metavar="TEXT", help="only members whose name or key holds this, in any case"
    )
    add_limit(parser)
    add_slice(parser)


def run(arguments: argparse.Namespace) -> None:
    show(
        sliced_cube(arguments).members(arguments.level, arguments.search, limit=row_limit(arguments)),
        arguments,
    )
