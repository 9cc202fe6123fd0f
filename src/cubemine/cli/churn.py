"""`cubemine churn`."""

import argparse

from cubemine.cli.model_options import add_learning, add_list, add_offer, settings, show_list
from cubemine.cli.options import positive_int
from cubemine.cli.slicing import add_slice, sliced_cube
from cubemine.mining.prediction import churn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("level", nargs="?", default="customer", metavar="LEVEL", help="default: customer")
    parser.add_argument(
        "--window",
        type=positive_int,
        metavar="DAYS",
        help="to churn is to buy nothing for so long; default: 90, or a quarter of a shorter history",
    )
    parser.add_argument(
        "--on", action="append", default=[], metavar="FEATURE", help="a further measure, level or share:LEVEL"
    )
    add_learning(parser)
    add_list(parser)
    add_offer(parser)
    add_slice(parser)
    parser.epilog = "The table is a summary. With --format csv or json, there is one row per customer."


def run(arguments: argparse.Namespace) -> None:
    chosen = settings(arguments, "window", "on", "method", "sample", "seed", "reasons")
    customers = churn(sliced_cube(arguments), arguments.level, **chosen)
    show_list(customers, arguments)
