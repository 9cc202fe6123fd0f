"""`cubemine outliers`."""

import argparse

from cubemine.cli.answers import add_answer, add_series, share, show_answer
from cubemine.cli.options import positive_int
from cubemine.cli.slicing import sliced_cube
from cubemine.mining.forecasting import outliers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measure", metavar="MEASURE")
    add_series(parser)
    parser.add_argument("--top", type=positive_int, default=20, metavar="N", help="most rows; default: 20")
    parser.add_argument(
        "--false-alarms",
        type=share,
        default=0.05,
        metavar="SHARE",
        help="the chance of any row where nothing unusual happened; default: 0.05",
    )
    add_answer(parser, "a baseline and the `why` command")


def run(arguments: argparse.Namespace) -> None:
    answer = outliers(
        sliced_cube(arguments, [arguments.measure]),
        arguments.measure,
        by=arguments.by,
        every=arguments.every,
        top=arguments.top,
        false_alarms=arguments.false_alarms,
    )
    show_answer(answer, arguments)
