"""`cubemine demo`."""

import argparse

from cubemine import demo
from cubemine.demo.folder import DEFAULT_FOLDER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=DEFAULT_FOLDER, metavar="FOLDER", help=f"default: {DEFAULT_FOLDER}"
    )
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same files")


def run(arguments: argparse.Namespace) -> None:
    demo.run(arguments.folder, seed=arguments.seed)
