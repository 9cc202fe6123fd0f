"""`cubemine forecast`."""

import argparse

from cubemine.cli.answers import add_answer, add_measure, add_series, show_answer
from cubemine.cli.options import positive_int, share
from cubemine.cli.slicing import sliced_cube
from cubemine.mining.forecasting import forecast


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_measure(parser)
    add_series(parser)
    parser.add_argument("--horizon", type=positive_int, default=1, metavar="N", help="periods; default: 1")
    parser.add_argument("--interval", type=share, default=0.8, metavar="SHARE", help="default: 0.8")
    add_answer(parser, "level, trend, season, calendar, last_year and trust")


def run(arguments: argparse.Namespace) -> None:
    answer = forecast(
        sliced_cube(arguments, [arguments.measure]),
        arguments.measure,
        by=arguments.by,
        every=arguments.every,
        horizon=arguments.horizon,
        interval=arguments.interval,
    )
    show_answer(answer, arguments)
