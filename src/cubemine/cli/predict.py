"""`cubemine predict`."""

import argparse
from pathlib import Path

from cubemine.cli.model_options import (
    add_list,
    add_offer,
    has_warehouse,
    refuse_if_limited,
    report,
    settings,
    show_list,
)
from cubemine.cli.options import warehouse_path
from cubemine.cli.output import check_output, show
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.mining.prediction import Predictor, load_model, saved_models
from cubemine.mining.prediction.model.saving import ENDING, names_model_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="MODEL", help="its name or file; without one, list them")
    parser.add_argument(
        "subject", nargs="?", metavar="DATA", help=f"{SUBJECT_HELP}. Default: the level it was trained on"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--describe", action="store_true", help="show the model and its scores instead")
    instead.add_argument("--sql", metavar="TABLE", help="print a query that scores this table instead")
    add_list(parser)
    add_offer(parser)
    add_subject(parser, on=False)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments)
    if not arguments.name:
        show(saved_models(_warehouse(arguments)), arguments)
    elif arguments.sql:
        print(_model(arguments).sql(arguments.sql))
    elif arguments.describe:
        model = _model(arguments)
        report(model, arguments)
        show(model, arguments)
    else:
        model = _model(arguments)
        if model.card.is_of_cube and not (arguments.subject or arguments.table):
            arguments.subject = model.card.member
        show_list(model.predict(*subject_of(arguments), **settings(arguments, "reasons")), arguments)


def _warehouse(arguments: argparse.Namespace) -> Path:
    refuse_if_limited(arguments, "saved models")
    return warehouse_path(arguments)


def _model(arguments: argparse.Namespace) -> Predictor:
    name = arguments.name
    if names_model_file(name):
        return load_model(name)
    if has_warehouse(arguments):
        return load_model(name, _warehouse(arguments))
    return load_model(f"{name}{ENDING}")
