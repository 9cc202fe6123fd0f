"""`cubemine next`."""

import argparse

from cubemine.cli.basket_options import add_baskets, mine, number
from cubemine.mining.baskets import next_items


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--basket", action="append", required=True, metavar="ITEM", help="an item in the basket"
    )
    add_baskets(parser)
    parser.add_argument("--min-confidence", type=number(1), metavar="SHARE")


def run(arguments: argparse.Namespace) -> None:
    mine(next_items, arguments, "basket", "min_confidence")
