"""`cubemine load`."""

import argparse

from cubemine.cli.options import add_model
from cubemine.cli.progress import progress_on_terminal
from cubemine.cli.receipts import STALE, add_format, print_report
from cubemine.loading import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_format(parser)
    parser.add_argument("--dry-run", action="store_true", help="show the receipt, but publish nothing")
    parser.add_argument("--retry", action="store_true", help="also load files held back by an undo")


def run(arguments: argparse.Namespace) -> int:
    with progress_on_terminal() as progress:
        receipt = load(arguments.model, dry_run=arguments.dry_run, retry=arguments.retry, progress=progress)
    print_report(receipt, arguments)
    return STALE if receipt.stale else 0
