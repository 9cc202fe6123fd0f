"""`cubemine rules`."""

import argparse

from cubemine.cli.basket_options import add_attributes, add_baskets, add_confidence, add_search, mine, number
from cubemine.cli.options import positive_int
from cubemine.mining.baskets import rules
from cubemine.mining.baskets.association.rules import SORTS
from cubemine.mining.baskets.thresholds import HIGHEST_LIFT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_baskets(parser)
    add_confidence(parser)
    parser.add_argument(
        "--min-lift",
        type=number(HIGHEST_LIFT),
        metavar="LIFT",
        help="the least confidence over the consequent's support",
    )
    for side in ("antecedent", "consequent"):
        parser.add_argument(
            f"--{side}", action="append", metavar="ITEM", help=f"keep rules with any of these in the {side}"
        )
    parser.add_argument(
        "--max-consequent", type=positive_int, metavar="N", help="at most N items on the right"
    )
    parser.add_argument("--by", metavar="LEVEL", help="compare the rules across these markets or periods")
    parser.add_argument("--revenue", metavar="MEASURE", help="the money behind a rule; default: revenue")
    parser.add_argument("--sort", choices=SORTS, help="default: leverage, or with no threshold the evidence")
    add_search(parser)
    add_attributes(parser)


def run(arguments: argparse.Namespace) -> None:
    thresholds = "min_confidence", "min_lift", "max_length", "max_consequent", "max_results"
    mine(rules, arguments, *thresholds, "antecedent", "consequent", "attributes", "by", "revenue", "sort")
