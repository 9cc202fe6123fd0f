"""`cubemine describe`."""

import argparse
from dataclasses import replace

from cubemine.cli.output import show
from cubemine.cli.slicing import add_cube, warehouse_of
from cubemine.cubes.opening import open_cube, open_cubes
from cubemine.cubes.results import FetchedResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cube(parser)


def run(arguments: argparse.Namespace) -> None:
    warehouse = warehouse_of(arguments)
    cubes = [] if arguments.cube else list(open_cubes(warehouse, arguments.role).values())
    cubes = cubes or [open_cube(warehouse, arguments.cube, arguments.role)]
    described = [cube.describe().fetch() for cube in cubes]
    values = [row for rows in described for row in rows.values]
    show(FetchedResult(replace(described[0], values=values, count=len(values))), arguments)
