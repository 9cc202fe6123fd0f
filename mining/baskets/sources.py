"""What the miners accept as data."""

from collections.abc import Iterator
from contextlib import contextmanager

from cubemine.cubes.cube import Cube
from cubemine.mining.baskets.cube_lines import CubeLines
from cubemine.mining.baskets.lines import Lines
from cubemine.mining.baskets.scratch import Progress, Scratch

Data = Cube


@contextmanager
def open_lines(data: Data, progress: Progress | None) -> Iterator[Lines]:
    with data.open() as bound:
        yield CubeLines(Scratch(bound.engine, progress), bound)
