"""Options that several commands share."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cubemine.warehouse.access import Warehouse

Options = argparse._ActionsContainer
"""A parser, or one of its groups."""

_ON_SPARK = ("query", "describe", "members", "facts", "itemsets", "rules", "cluster", "forecast", "why")


def add_model(parser: Options) -> None:
    parser.add_argument(
        "--model", type=Path, default=Path("cubemine.yaml"), metavar="FILE", help="default: cubemine.yaml"
    )
    parser.add_argument("--trace", action="store_true", help="print each SQL statement to stderr")


def add_warehouse(parser: Options) -> None:
    add_model(parser)
    parser.add_argument("--warehouse", metavar="FILE", help="use this file; no model is needed")


def add_engine(parser: Options) -> None:
    help = "default: duckdb. With spark, --warehouse may name an export's folder or URL"
    parser.add_argument("--engine", choices=["duckdb", "spark"], default="duckdb", help=help)


def refuse_on_spark(arguments: argparse.Namespace, work: str) -> None:
    """Call this before opening the cube, which starts Spark and reads a catalog's tables."""
    from cubemine.sql.errors import UnsupportedError

    if arguments.engine == "spark":
        raise UnsupportedError(f"{work} does not run on Spark. Run it without --engine spark.")


def on_spark(arguments: argparse.Namespace) -> Warehouse:
    """What Spark cannot do is refused before it is started."""
    from cubemine.sql.errors import UnsupportedError
    from cubemine.warehouse.locate import locate_warehouse

    if arguments.save:
        raise UnsupportedError("Nothing is saved from Spark. Write the result to a file with --output.")
    if arguments.command_name not in _ON_SPARK:
        raise UnsupportedError(
            f"`cubemine {arguments.command_name}` does not run on Spark. These do: {', '.join(_ON_SPARK)}."
        )
    return locate_warehouse(arguments.warehouse or arguments.model, spark=True)


def warehouse_path(arguments: argparse.Namespace) -> Path:
    if arguments.warehouse or arguments.model.suffix == ".duckdb":
        return Path(arguments.warehouse or arguments.model)
    from cubemine.warehouse.access import Warehouse, read_model_text
    from cubemine.warehouse.model.file import read_model

    model = read_model(arguments.model)
    if model.in_catalog:
        # Opening it says that it needs Spark.
        return Path(arguments.model)
    with Warehouse.at(model.warehouse).snapshot() as snapshot:
        if read_model_text(snapshot.engine) != model.text:
            note = "%s differs from the model in the warehouse. `cubemine load` applies it."
            logging.getLogger("cubemine").info(note, arguments.model)
    return model.warehouse


def positive_int(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def share(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.8")
    return value
