"""`cubemine movement`."""

import argparse

from cubemine.cli.cluster import add_settings, settings_of
from cubemine.cli.output import show
from cubemine.cli.slicing import add_slice, sliced_cube
from cubemine.mining.clustering import movement


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("level", metavar="LEVEL", help="the level whose members are followed, such as customer")
    add("--on", action="append", metavar="FEATURE", help="as for `cluster`, but taken in each period")
    add("--every", metavar="PERIOD", help="week, month, quarter or year; default: quarter, or month if few")
    add("--spend", metavar="MEASURE", help="the total to predict; default: the revenue")
    add("--transitions", action="store_true", help="give a row for each move between segments")
    add_settings(parser)
    add_slice(parser)
    parser.epilog = "The table is a summary. With --format csv or json, there is one row per member."


def run(arguments: argparse.Namespace) -> None:
    found = movement(
        sliced_cube(arguments),
        arguments.level,
        on=arguments.on,
        every=arguments.every,
        spend=arguments.spend,
        **settings_of(arguments),
    )
    show(found.transitions if arguments.transitions else found, arguments, drawn=found)
