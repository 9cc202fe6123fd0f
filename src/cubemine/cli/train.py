"""`cubemine train`."""

import argparse
import logging

import cubemine
from cubemine.cli.model_options import (
    add_learning,
    add_offer,
    has_warehouse,
    refuse_if_limited,
    report,
    settings,
)
from cubemine.cli.options import positive_int, warehouse_path
from cubemine.cli.output import show
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.mining.prediction import Predictor, train
from cubemine.mining.prediction.model.saving import ENDING, names_model_file
from cubemine.mining.prediction.model.target import TASKS

_log = logging.getLogger("cubemine")


def _cost(text: str) -> tuple[str, float]:
    try:
        mistake, amount = text.rsplit("=", 1)
        return mistake, float(amount)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not CLASS=COST, as in Yes=5") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="?", metavar="DATA", help=SUBJECT_HELP)
    parser.add_argument("--target", metavar="NAME", help="what to predict; default: a table's last column")
    parser.add_argument("--task", choices=TASKS, help="default: classes for text and for a few whole numbers")
    parser.add_argument("--positive", metavar="CLASS", help="of two classes, the one to find")
    parser.add_argument(
        "--cost",
        type=_cost,
        action="append",
        default=[],
        metavar="CLASS=COST",
        help="the cost of missing this class, or of one mistake as ACTUAL:PREDICTED=COST; default: 1",
    )
    parser.add_argument("--ignore", action="append", default=[], metavar="COLUMN", help="leave a column out")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="use an id, date or leak"
    )
    parser.add_argument("--folds", type=positive_int, help="for the evaluation; default: up to 5")
    parser.add_argument("--time", metavar="COLUMN", help="test on later rows by this, not on random ones")
    parser.add_argument("--max-depth", type=positive_int, metavar="N", help="for trees and rules")
    add_learning(parser)
    add_offer(parser)
    add_subject(parser)
    parser.epilog = (
        f"--save keeps the model: in the warehouse, or in a file if the name ends in {ENDING} or there is no "
        "warehouse. As data, the rows are the scores; with an offer, the list of whom to contact."
    )


def run(arguments: argparse.Namespace) -> None:
    data, member = subject_of(arguments)
    names = "on ignore keep method task positive folds time sample max_depth seed"
    model = train(
        data, arguments.target, member, costs=dict(arguments.cost), **settings(arguments, *names.split())
    )
    if arguments.save:
        _save(model, arguments)
        arguments.save = None
    report(model, arguments)
    show(model if model.contacts is None else model.contacts, arguments)


def _save(model: Predictor, arguments: argparse.Namespace) -> None:
    name = arguments.save
    if names_model_file(name) or not has_warehouse(arguments):
        name = name if names_model_file(name) else f"{name}{ENDING}"
        model.save(name)
    else:
        refuse_if_limited(arguments, "saving")
        cubemine.save(model, name, warehouse_path(arguments))
    _log.info("Saved the model as %s.", name)
