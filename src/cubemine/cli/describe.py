"""`cubemine describe`."""

import argparse
from dataclasses import replace

from cubemine.cli.slicing import add_cube, show, warehouse_of
from cubemine.cubes.cube import Cube
from cubemine.cubes.result import FetchedResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cube(parser)


def run(arguments: argparse.Namespace) -> None:
    warehouse = warehouse_of(arguments)
    with warehouse.snapshot() as snapshot:
        star = snapshot.star
    names = [star.fact(arguments.cube).name] if arguments.cube or not star.facts else list(star.facts)
    described = [Cube(warehouse, name, star).describe().fetch() for name in names]
    values = [row for rows in described for row in rows.values]
    show(FetchedResult(replace(described[0], values=values, count=len(values))), arguments)
