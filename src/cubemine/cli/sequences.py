"""`cubemine sequences`."""

import argparse

from cubemine.cli.basket_options import add_baskets, add_search, mine
from cubemine.cli.options import positive_int
from cubemine.mining.baskets import sequences


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_baskets(parser, counted="customers")
    parser.add_argument(
        "--within", type=positive_int, metavar="DAYS", help="the longest gap between two steps"
    )
    add_search(parser, longest="3")


def run(arguments: argparse.Namespace) -> None:
    mine(sequences, arguments, "within", "max_length", "max_results")
