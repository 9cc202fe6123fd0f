"""`cubemine load`."""

import argparse

from cubemine.cli.options import add_model
from cubemine.cli.progress import progress_on_terminal
from cubemine.cli.receipts import STALE, add_dry_run, add_format, print_report
from cubemine.cubes.results import json_value
from cubemine.loading import load
from cubemine.sql.errors import CubemineError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_format(parser)
    add_dry_run(parser)
    parser.add_argument("--retry", action="store_true", help="also load files held back by an undo")
    parser.add_argument(
        "--forget", action="append", default=[], metavar="PATH", help="take out the rows of a removed file"
    )


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("dry_run", "retry", "forget")}
    try:
        with progress_on_terminal() as progress:
            receipt = load(arguments.model, progress=progress, **options)
    except CubemineError as error:
        if arguments.format == "json":
            print(json_value({"status": "refused", "error": str(error)}))
        raise
    print_report(receipt, arguments)
    return STALE if receipt.stale else 0
