"""What the commands that answer in words share: `forecast`, `why` and `outliers`."""

import argparse
import sys

from cubemine.cli.output import show
from cubemine.cli.slicing import add_slice
from cubemine.mining.answer import Answer
from cubemine.mining.series.timeline import CYCLES


def add_measure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "measure", metavar="MEASURE", help="a measure, or arithmetic such as 'profit / orders'"
    )


def add_series(parser: argparse.ArgumentParser, by: str = "a series for each member") -> None:
    parser.add_argument("--by", action="append", default=[], metavar="LEVEL", help=by)
    parser.add_argument(
        "--every",
        choices=CYCLES,
        metavar="PERIOD",
        help="day, week, month (the default), quarter, year, or fiscal_month and the like",
    )


def add_answer(parser: argparse.ArgumentParser, details: str) -> None:
    parser.add_argument("--details", action="store_true", help=f"add {details} to each row")
    add_slice(parser)


def show_answer(answer: Answer, arguments: argparse.Namespace) -> None:
    """Beside data, the words go to stderr."""
    if arguments.details or arguments.format != "table":
        print(answer.summary, file=sys.stderr)
    show(answer.details if arguments.details else answer, arguments, drawn=answer)
