"""Helpers that tests share."""

import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import cubemine
from cubemine.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODELS = Path(__file__).parent / "models"


def public_data():
    """The folder of public data sets. A test that asks for it is skipped without it."""
    folder = os.environ.get("CUBEMINE_DATA")
    if not folder:
        pytest.skip("CUBEMINE_DATA does not name the folder of public data")
    return Path(folder).resolve()


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Project:
    """A folder with a model and its sources, used as a user would."""

    def __init__(self, folder, capsys=None):
        self.folder = folder
        self.model_path = folder / "cubemine.yaml"
        self.warehouse = folder / "warehouse.duckdb"
        self._capsys = capsys

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
        return path

    def model(self, text):
        self.write("cubemine.yaml", text)

    def public_model(self, name):
        """Use one of tests/models, which read the public data."""
        self.model((MODELS / f"{name}.yaml").read_text().replace("$DATA", public_data().as_posix()))

    def load(self, **options):
        return cubemine.load(self.model_path, **options)

    def cube(self, name=None):
        return cubemine.cube(self.model_path, name)

    def query(self, *measures, by=(), cube=None, **where):
        """The rows as tuples."""
        levels = [by] if isinstance(by, str) else by
        return self.cube(cube).select(*measures).by(*levels).dice(**where).fetch().values

    def total(self, measure, **where):
        return self.query(measure, **where)[0][0]

    def cli(self, *words):
        """Run a command in this process. The `project` fixture makes its folder the current one."""
        self._capsys.readouterr()
        try:
            code = main([str(word) for word in words])
        except SystemExit as exit:
            code = exit.code
        return Run(code, *self._capsys.readouterr())


def stored_cells(warehouse):
    """Each source column's cells, sorted, as an outsider would read them: with DuckDB and Arrow alone."""
    import duckdb
    import pyarrow.parquet

    cells = {}
    with duckdb.connect(warehouse, read_only=True) as connection:
        shelves = connection.execute("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'shelf%'")
        for (shelf,) in shelves.fetchall():
            for (content,) in connection.execute(f"SELECT parquet FROM raw.{shelf}").fetchall():
                chunk = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()
                for name, values in chunk.to_pydict().items():
                    cells.setdefault(name, []).extend(filter(None, values))
    return {name: sorted(values) for name, values in cells.items()}
