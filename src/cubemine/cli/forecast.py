"""`cubemine forecast`."""

import argparse
import sys
from pathlib import Path

from cubemine.cli.options import positive_int
from cubemine.cli.slicing import add_slice, show, sliced_cube
from cubemine.mining.forecasting import forecast
from cubemine.mining.forecasting.answer import Answer
from cubemine.mining.forecasting.timeline import CYCLES


def add_series(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", action="append", default=[], metavar="LEVEL", help="a series for each member")
    parser.add_argument(
        "--every",
        choices=CYCLES,
        metavar="PERIOD",
        help="day, week, month (the default), quarter, year, or fiscal_month and the like",
    )


def add_answer(parser: argparse.ArgumentParser, details: str) -> None:
    parser.add_argument("--details", action="store_true", help=f"add {details} to each row")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also save a chart, as .html or .json")
    add_slice(parser)


def share(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.8")
    return value


def show_answer(answer: Answer, arguments: argparse.Namespace) -> None:
    """Beside data, the words go to stderr."""
    if arguments.chart:
        answer.save_chart(arguments.chart)
    if arguments.details or arguments.format != "table":
        print(answer.summary, file=sys.stderr)
    show(answer.details if arguments.details else answer, arguments)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("measure", metavar="MEASURE")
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
