"""`cubemine load`."""

import argparse

from cubemine.cli.options import add_model
from cubemine.cli.progress import progress_on_terminal
from cubemine.cli.receipts import STALE, add_dry_run, add_format, print_report, refusal_as_json
from cubemine.loading import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_format(parser)
    add_dry_run(parser)
    parser.add_argument("--retry", action="store_true", help="also load files held back by an undo")
    parser.add_argument(
        "--forget", action="append", default=[], metavar="PATH", help="take out the rows of removed files"
    )


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("dry_run", "retry", "forget")}
    with refusal_as_json(arguments), progress_on_terminal() as progress:
        receipt = load(arguments.model, progress=progress, **options)
    print_report(receipt, arguments)
    return STALE if receipt.stale else 0
