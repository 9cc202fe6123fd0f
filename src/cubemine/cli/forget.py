"""`cubemine forget`."""

import argparse
import logging

from cubemine.cli.options import add_warehouse, warehouse_path
from cubemine.warehouse.saved import forget


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="as it was given to --save")
    add_warehouse(parser)


def run(arguments: argparse.Namespace) -> None:
    logging.getLogger("cubemine").info("%s", forget(arguments.name, warehouse_path(arguments)))
