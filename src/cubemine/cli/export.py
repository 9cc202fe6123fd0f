"""`cubemine export`."""

import argparse

from cubemine.cli.options import add_warehouse, warehouse_path
from cubemine.cli.receipts import add_format, print_report
from cubemine.warehouse.spark.exporting import export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="default: NAME-export, beside NAME.duckdb"
    )
    add_warehouse(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    print_report(export(warehouse_path(arguments), arguments.folder), arguments)
