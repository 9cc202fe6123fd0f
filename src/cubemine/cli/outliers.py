"""`cubemine outliers`."""

import argparse

from cubemine.cli.answers import add_series, show_answer
from cubemine.cli.options import positive_int, share
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.mining.outlying import outliers

_SUBJECT_HELP = f"a measure, for its odd periods; {SUBJECT_HELP}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="?", metavar="MEASURE|DATA", help=_SUBJECT_HELP)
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
    if not (arguments.subject or arguments.table):
        arguments.usage_error(f"name {_SUBJECT_HELP}")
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
    show_answer(answer, arguments)
