"""`cubemine undo`."""

import argparse

from cubemine.cli.options import add_warehouse, warehouse_path
from cubemine.cli.receipts import add_dry_run, add_format, print_report, refusal_as_json
from cubemine.loading import undo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    add_format(parser)
    add_dry_run(parser)


def run(arguments: argparse.Namespace) -> None:
    with refusal_as_json(arguments):
        print_report(undo(warehouse_path(arguments), dry_run=arguments.dry_run), arguments)
