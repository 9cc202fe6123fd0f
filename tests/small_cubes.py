"""Cubes from a few rows, for the tests of forecasts, explanations and outliers."""

import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from support import Project

UNITS = {"units": "sum(units)"}
_FOLDER = tempfile.TemporaryDirectory(prefix="cubemine-tests-", ignore_cleanup_errors=True)


def cube_of(rows, measures=UNITS, dimensions=None, *, project=None, **settings):
    """Load rows with a `day` and the given dimensions, by default one named for each column of text.

    Without a `project`, equal rows and models are loaded once and shared.
    """
    frame = pd.DataFrame(rows)
    if dimensions is None:
        texts = frame.drop(columns="day", errors="ignore").select_dtypes(exclude="number")
        dimensions = {name: [name] for name in texts}
    fact = {"source": "sales.csv", "dimensions": list(dimensions), "measures": measures, **settings}
    if "day" in frame:
        fact["time"] = "day"
    levels = {name: {"levels": levels} for name, levels in dimensions.items()}
    files = frame.to_csv(index=False), str({"dimensions": levels, "facts": {"sales": fact}})
    return _loaded(project, *files) if project else _shared(*files)


@cache
def _shared(rows, model):
    return _loaded(Project(Path(tempfile.mkdtemp(dir=_FOLDER.name))), rows, model)


def _loaded(project, rows, model):
    project.write("sales.csv", rows.encode())
    project.model(model)
    project.load()
    return project.cube()


def cubes_of(cases, measures=UNITS, dimensions=None, **settings):
    """One load for many cases: a function from a case's name to its slice. They share their calendar."""

    @cache
    def whole():
        rows = pd.concat(pd.DataFrame(each).assign(case=name) for name, each in cases.items())
        return cube_of(rows, measures, dimensions and dimensions | {"case": ["case"]}, **settings)

    return lambda name: whole().slice(case=name)


def monthly(**stores):
    """Rows dated the 1st for each store's values, all ending in December 2024. None leaves a month out."""
    return pd.DataFrame(
        {"day": day, "store": store, "units": value}
        for store, values in stores.items()
        for day, value in zip(
            pd.date_range(end="2024-12-01", periods=len(values), freq="MS"), values, strict=True
        )
        if value is not None
    )
