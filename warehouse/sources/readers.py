"""Choose the reader for a file."""

from collections.abc import Iterator
from pathlib import Path

from cubemine.warehouse.model import Source
from cubemine.warehouse.sources.delimited import read_delimited
from cubemine.warehouse.sources.parts import Part


def read_file(path: Path, shown: str, source: Source) -> Iterator[Part]:
    """The tables in a file. Errors call it `shown`."""
    yield read_delimited(path, shown, source)
