"""`cubemine query`."""

import argparse

from cubemine.cli.slicing import add_slice, show, sliced_cube


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="default: all of them")
    parser.add_argument("--by", action="append", default=[], metavar="LEVEL", help="group by this level")
    add_slice(parser)


def run(arguments: argparse.Namespace) -> None:
    show(sliced_cube(arguments).select(*arguments.measures).by(*arguments.by), arguments)
