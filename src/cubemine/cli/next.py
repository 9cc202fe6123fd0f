"""`cubemine next`."""

import argparse

from cubemine.cli.basket_options import add_baskets, add_confidence, mine
from cubemine.mining.baskets import backtest_next, next_items


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asked = parser.add_argument_group("what to predict (default: every customer's next basket)")
    one = asked.add_mutually_exclusive_group()
    one.add_argument(
        "--basket", action="append", metavar="ITEM", help="what to add to a basket with this item"
    )
    one.add_argument("--customer", metavar="ID", help="the next basket of this customer, by id or name")
    one.add_argument("--backtest", action="store_true", help="score predictions of customers' last baskets")
    add_baskets(parser, top="10")
    add_confidence(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.basket and (arguments.min_support or arguments.min_count or arguments.min_confidence):
        arguments.usage_error("thresholds apply only to --basket")
    mine(
        backtest_next if arguments.backtest else next_items, arguments, "basket", "customer", "min_confidence"
    )
