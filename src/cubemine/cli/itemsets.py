"""`cubemine itemsets`."""

import argparse

from cubemine.cli.basket_options import add_attributes, add_baskets, add_search, mine
from cubemine.cli.options import positive_int
from cubemine.mining.baskets import itemsets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_baskets(parser)
    kinds = parser.add_mutually_exclusive_group()
    for kind, text in ("closed", "is as common"), ("maximal", "is frequent"):
        kinds.add_argument(
            f"--{kind}",
            dest="kind",
            action="store_const",
            const=kind,
            help=f"only sets of which no superset {text}",
        )
    parser.add_argument("--min-length", type=positive_int, metavar="N", help="at least N items")
    add_search(parser)
    add_attributes(parser)


def run(arguments: argparse.Namespace) -> None:
    mine(itemsets, arguments, "kind", "min_length", "max_length", "attributes", "max_results")
