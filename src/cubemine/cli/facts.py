"""`cubemine facts`."""

import argparse

from cubemine.cli.options import refuse_on_spark
from cubemine.cli.output import add_limit, row_limit, show
from cubemine.cli.slicing import add_slice, sliced_cube


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source", action="store_true", help="show the source's own columns, as they were read"
    )
    add_limit(parser)
    add_slice(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.source:
        refuse_on_spark(arguments, "--source")
    show(sliced_cube(arguments).facts(row_limit(arguments), source=arguments.source), arguments)
