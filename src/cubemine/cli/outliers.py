"""`cubemine outliers`."""

import argparse
import sys

from cubemine.cli.answers import add_series, show_answer
from cubemine.cli.options import positive_int, share
from cubemine.cli.output import show
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.mining.outlying import RowOutliers, outliers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="?", help=f"a measure, for its odd periods; or {SUBJECT_HELP}")
    add_series(parser, "a series for each member; or, for members and rows, who counts as a peer")
    parser.add_argument("--top", type=positive_int, default=20, metavar="N", help="most rows; default: 20")
    parser.add_argument(
        "--false-alarms",
        type=share,
        default=0.05,
        metavar="SHARE",
        help="the chance of any row where nothing is unusual; default: 0.05",
    )
    parser.add_argument("--details", action="store_true", help="add a baseline and `why` to each period")
    parser.add_argument("--all", action="store_true", help="list every member or row, with its score")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same scores")
    add_subject(parser)


def run(arguments: argparse.Namespace) -> None:
    data, subject = subject_of(arguments, arguments.on or [arguments.subject])
    answer = outliers(
        data,
        subject,
        on=arguments.on,
        by=arguments.by,
        every=arguments.every,
        top=arguments.top,
        false_alarms=arguments.false_alarms,
        score_all=arguments.all,
        seed=arguments.seed,
    )
    if not isinstance(answer, RowOutliers):
        return show_answer(answer, arguments)
    if arguments.format != "table":
        print(answer.summary, file=sys.stderr)
    return show(answer, arguments)
