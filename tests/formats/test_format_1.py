"""Every later version must work with this warehouse, which make.py wrote in storage format 1.

Never make the sample again to get these tests to pass: change the code, or migrate the file as it opens.
"""

import json
import lzma
from collections import Counter
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

import cubemine
from cubemine import mining

SAMPLE = Path(__file__).with_name("1")
EXPECTED = json.loads((SAMPLE / "expected.json").read_text())
FIRST, SECOND = (
    [(*row[:3], *map(Decimal, row[3:])) for row in EXPECTED[f"{which} load"]] for which in ("first", "second")
)
MEASURES, LEVELS = ("revenue", "units", "profit", "orders"), ("region", "category", "month")


@pytest.fixture
def old(project):
    """Of its source files, only the last is left."""
    project.write("warehouse.duckdb", lzma.decompress((SAMPLE / "warehouse.xz").read_bytes()))
    project.write("cubemine.yaml", (SAMPLE / "cubemine.yaml").read_bytes())
    project.write("sales/03.csv", (SAMPLE / "03.csv").read_bytes())
    return project


def cells(cube):
    return cube.select(*MEASURES).by(*LEVELS).fetch().values


def tiers(project):
    rows = project.query("revenue", by=["customer", "tier"])
    return {customer: int(tier.partition(":")[0]) for customer, tier, _ in rows}


def test_it_answers(old):
    assert cells(old.cube()) == SECOND
    view = old.cube().select("revenue").by(*LEVELS)
    assert "agg_sales" in view.sql()
    assert view.fetch().values == [row[:4] for row in SECOND]
    assert cells(old.cube().as_role("west")) == [row for row in SECOND if row[0] == "West"]


def test_it_drills_through_to_source_cells(old):
    rows = {row[:-1] for row in old.cube().facts(limit=None, source=True).fetch().values}
    assert rows >= {(*row, file) for file, listed in EXPECTED["source rows"].items() for row in listed}


def test_it_keeps_rejects_and_what_was_saved(old):
    months = Counter()
    for _, _, month, revenue, *_ in SECOND:
        months[month] += revenue
    with duckdb.connect(old.warehouse, read_only=True) as connection:
        assert connection.execute("SELECT file, line FROM rejects").fetchall() == [("sales/01.csv", 202)]
        assert dict(connection.execute("FROM result_by_month").fetchall()) == months
    assert tiers(old) == EXPECTED["clusters"]
    assert "by_month" in old.cli("status").out


def test_its_model_predicts(old):
    try:
        rows = mining.predict("spend", old.cube()).to_arrow().to_pylist()
    except cubemine.CubemineError as error:
        # The one refusal that the manual allows.
        assert "scikit-learn" in str(error)
        pytest.skip("the model was made with another release of scikit-learn")
    assert {row["customer"]: row["prediction"] for row in rows} == pytest.approx(EXPECTED["predictions"])


def test_it_knows_its_files_and_takes_more(old):
    assert old.load().status == "unchanged"
    header = (SAMPLE / "03.csv").read_text(encoding="utf-8").partition("\n")[0]
    old.write("sales/04.csv", f"{header}\n500,250,2024-04-01,2,C99,Drinks,tea,2,10.005,\n")
    receipt = old.load()
    assert receipt.facts["sales"].read == 1
    april = ("West", "Drinks", "2024-04", Decimal("10.005"), 2, Decimal("6.505"), 1)
    assert cells(old.cube()) == [*SECOND, april]
    assert tiers(old).items() > EXPECTED["clusters"].items()
    cubemine.undo(old.model_path)
    assert cells(old.cube()) == SECOND


def test_it_is_rebuilt_without_its_files(old):
    (old.folder / "sales/03.csv").unlink()
    old.model(old.model_path.read_text().replace("sum(quantity)", "sum(2 * quantity)"))
    assert old.load().facts["sales"].rebuilt
    assert cells(old.cube()) == [(*row[:4], 2 * row[4], *row[5:]) for row in SECOND]
    assert tiers(old) == EXPECTED["clusters"]


def test_its_last_load_is_undone(old):
    cubemine.undo(old.model_path)
    assert cells(old.cube()) == FIRST
    assert old.load().files.held == ["sales/03.csv"]
    assert tiers(old) == EXPECTED["clusters"]
    assert "spend" in old.cli("predict").out
