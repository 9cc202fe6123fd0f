"""`cubemine status`."""

import argparse

from cubemine.cli.options import add_warehouse, warehouse_path
from cubemine.cli.receipts import STALE, add_format, print_report, refusal_as_json
from cubemine.warehouse.status import status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    with refusal_as_json(arguments):
        found = status(warehouse_path(arguments))
    print_report(found, arguments)
    return STALE if found.stale else 0
