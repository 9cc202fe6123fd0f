"""`cubemine cluster`."""

import argparse

from cubemine.cli.options import positive_int
from cubemine.cli.slicing import add_slice, show, sliced_cube
from cubemine.mining.clustering import cluster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "level", metavar="LEVEL", help="the level whose members are grouped, such as customer"
    )
    parser.add_argument(
        "--on", action="append", metavar="MEASURE", help="compare members by this; default: every measure"
    )
    parser.add_argument(
        "-k", "--k", type=positive_int, help="how many clusters; default: the best of 2 to 10"
    )
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same clusters")
    parser.add_argument(
        "--no-scale", action="store_true", help="compare raw values, for measures in one unit"
    )
    add_slice(parser)
    parser.epilog = "The table is a summary. With --format csv or json, there is one row per member."


def run(arguments: argparse.Namespace) -> None:
    clustering = cluster(
        sliced_cube(arguments),
        arguments.level,
        on=arguments.on,
        k=arguments.k,
        seed=arguments.seed,
        scale=not arguments.no_scale,
    )
    show(clustering, arguments)
