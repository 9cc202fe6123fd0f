import pandas as pd
import pytest

MEASURES = {"units": "sum(units)"}


@pytest.fixture
def cube_of(project):
    """Load rows with a `day` and the given dimensions, by default one named for each column of text."""

    def load(rows, measures=MEASURES, dimensions=None, **settings):
        frame = pd.DataFrame(rows)
        if dimensions is None:
            texts = frame.drop(columns="day", errors="ignore").select_dtypes(exclude="number")
            dimensions = {name: [name] for name in texts}
        fact = {"source": "sales.csv", "dimensions": list(dimensions), "measures": measures, **settings}
        if "day" in frame:
            fact["time"] = "day"
        project.write("sales.csv", frame.to_csv(index=False))
        levels = {name: {"levels": levels} for name, levels in dimensions.items()}
        project.model(str({"dimensions": levels, "facts": {"sales": fact}}))
        project.load()
        return project.cube()

    return load


@pytest.fixture
def monthly():
    """Rows dated the 1st for each store's values, all ending in December 2024. None leaves a month out."""

    def rows(**stores):
        return pd.DataFrame(
            {"day": day, "store": store, "units": value}
            for store, values in stores.items()
            for day, value in zip(
                pd.date_range(end="2024-12-01", periods=len(values), freq="MS"), values, strict=True
            )
            if value is not None
        )

    return rows
