"""Options that several commands share."""

import argparse
import logging
from pathlib import Path


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, default=Path("cubemine.yaml"), metavar="FILE", help="default: cubemine.yaml"
    )
    parser.add_argument("--trace", action="store_true", help="print each SQL statement to stderr")


def add_warehouse(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--warehouse", type=Path, metavar="FILE", help="use this file; no model is needed")


def warehouse_path(arguments: argparse.Namespace) -> Path:
    if arguments.warehouse:
        return Path(arguments.warehouse)
    from cubemine.warehouse.access import Warehouse, read_model_text
    from cubemine.warehouse.model_file import read_model

    model = read_model(arguments.model)
    with Warehouse.at(model.warehouse).snapshot() as snapshot:
        if read_model_text(snapshot.engine) != model.text:
            note = "%s differs from the model in the warehouse. `cubemine load` applies it."
            logging.getLogger("cubemine").info(note, arguments.model)
    return model.warehouse


def positive_int(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)
