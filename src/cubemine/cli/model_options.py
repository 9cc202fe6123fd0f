"""Options that `train`, `predict` and `churn` share."""

import argparse
import logging
from pathlib import Path
from typing import Any

from cubemine.cli.options import positive_int, warehouse_path
from cubemine.cli.output import show
from cubemine.cubes.roles.restricting import newest_star
from cubemine.mining.prediction import Predictions, Predictor
from cubemine.mining.prediction.scoring.offers import SUCCESS
from cubemine.mining.prediction.scoring.predictions import ROWS_SHOWN
from cubemine.mining.prediction.settings import PAGE_ENDINGS, SAMPLE_ROWS
from cubemine.warehouse.locate import locate_warehouse


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _page(text: str) -> Path:
    """Refused here, a wrong name costs no training."""
    if Path(text).suffix.lower() not in PAGE_ENDINGS:
        raise argparse.ArgumentTypeError(f"a report is a web page, so end {text!r} in .html")
    return Path(text)


def add_offer(parser: argparse.ArgumentParser) -> None:
    offer = parser.add_argument_group("whom to contact")
    offer.add_argument("--offer-cost", type=float, metavar="AMOUNT", help="the cost of one offer")
    offer.add_argument(
        "--worth",
        type=_number_or_name,
        metavar="AMOUNT",
        help="what keeping a customer is worth, or the column or measure that says",
    )
    offer.add_argument(
        "--success", type=float, metavar="SHARE", help=f"how many leavers an offer keeps; default: {SUCCESS}"
    )
    parser.add_argument("--report", type=_page, metavar="FILE", help="write an HTML report on the model")


def add_learning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        default="auto",
        help="auto (the default), tree, rules, neighbours, logistic, linear, discriminant, bayes, svm, "
        "additive, network, boosting or forest",
    )
    parser.add_argument(
        "--sample",
        type=positive_int,
        default=SAMPLE_ROWS,
        metavar="ROWS",
        help=f"learn from at most this many; default: {SAMPLE_ROWS:,}",
    )
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same model")


def add_list(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reasons", type=int, metavar="N", help="how many for each row; default: 3")
    limit = f"show the first N rows; default: {ROWS_SHOWN} in a table, and all as data"
    parser.add_argument("--limit", type=positive_int, metavar="N", help=limit)


def settings(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The offer, and the options of these names, as keywords."""
    return {name: getattr(arguments, name) for name in ("offer_cost", "worth", "success", *names)}


def report(result: Predictor | Predictions, arguments: argparse.Namespace) -> None:
    if arguments.report:
        result.report(arguments.report)
        logging.getLogger("cubemine").info("Wrote %s.", arguments.report)


def show_list(listed: Predictions, arguments: argparse.Namespace) -> None:
    report(listed, arguments)
    show(listed.head(arguments.limit) if arguments.limit else listed, arguments, drawn=listed)


def refuse_if_limited(arguments: argparse.Namespace, what: str) -> None:
    if arguments.role is not None:
        newest_star(locate_warehouse(warehouse_path(arguments)), arguments.role).refuse_if_limited(what)


def has_warehouse(arguments: argparse.Namespace) -> bool:
    """Without one, a model's name stands for a file."""
    if arguments.warehouse:
        return True
    return bool(arguments.model.exists() and locate_warehouse(arguments.model).path.exists())
