"""Exports need no Spark, so DuckDB and Arrow read them here."""

import itertools
import json
import os
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import cubemine
from cubemine.warehouse.spark import exporting

MODEL = """
    dimensions:
      market: {levels: [city]}
    facts:
      sales:
        source: sales/*.csv
        on_change: replace
        time: date
        dimensions: [market]
        measures: {revenue: sum(amount)}
"""


@pytest.fixture
def shop(project):
    project.model(MODEL)
    project.write("sales/a.csv", "date,city,amount,cost\n2024-01-31,Bath,1.50,1\n2024-02-01,Troy,2.25,1\n")
    project.write("sales/b.csv", "date,city,amount,cost\n2024-03-05,Bath,4.00,1\n")
    project.load()
    project.out = project.folder / "warehouse-export"
    return project


def as_others_read(folder):
    files = (folder / "fact_sales/**/*.parquet").as_posix()
    return dict(
        duckdb.execute("SELECT time__month, sum(amount) FROM read_parquet(?) GROUP BY 1", [files]).fetchall()
    )


def manifest_of(folder):
    return json.loads((folder / "cubemine.json").read_text())


def as_we_read(folder, manifest):
    tables = [pq.read_table(folder / "_versions" / each) for each in manifest["files"]["fact_sales"].values()]
    return sum(amount for table in tables for amount in table["amount"].to_pylist())


def test_only_what_changed_is_written(shop):
    first = shop.cli("export", "--format", "json").json
    assert as_others_read(shop.out) == {"2024-01": 1.5, "2024-02": 2.25, "2024-03": 4}
    assert manifest_of(shop.out)["model"] == shop.model_path.read_text()
    assert (cubemine.export().written, cubemine.export().unchanged) == (0, first["written"])
    january = (shop.out / "fact_sales/time__month=2024-01/data.parquet").stat()

    shop.write("sales/b.csv", "date,city,amount,cost\n2024-04-05,Bath,7.00,1\n")
    shop.load()
    done = cubemine.export()
    assert (done.written, done.removed) == (2, 1)  # April, and the list of source files.
    assert as_others_read(shop.out) == {"2024-01": 1.5, "2024-02": 2.25, "2024-04": 7}
    assert not (shop.out / "fact_sales/time__month=2024-03").exists()
    assert (
        shop.out / "fact_sales/time__month=2024-01/data.parquet"
    ).stat().st_mtime_ns == january.st_mtime_ns

    cubemine.undo(shop.model_path)
    cubemine.export()
    assert as_others_read(shop.out) == {"2024-01": 1.5, "2024-02": 2.25, "2024-03": 4}


def test_a_changed_model_and_a_wider_decimal_reach_every_file(shop):
    cubemine.export()
    shop.write("sales/c.csv", "date,city,amount,cost\n2024-05-05,Bath,0.125,1\n")
    shop.model(MODEL.replace("market", "place").replace("sum(amount)", "sum(amount), cost: sum(cost)"))
    shop.load()
    cubemine.export()
    table = pq.read_table(shop.out / "fact_sales")
    assert (sum(table["amount"].to_pylist()), sum(table["cost"].to_pylist())) == (Decimal("7.875"), 4)
    assert (shop.out / "dim_place").exists() and not (shop.out / "dim_market").exists()


def test_a_reader_keeps_its_state_for_a_while(shop, monkeypatch):
    cubemine.export()
    began = manifest_of(shop.out)
    shop.write("sales/b.csv", "date,city,amount,cost\n2024-03-05,Bath,5.00,1\n")
    shop.load()
    cubemine.export()
    assert (as_we_read(shop.out, began), as_we_read(shop.out, manifest_of(shop.out))) == (7.75, 8.75)
    monkeypatch.setattr(exporting, "KEPT_SECONDS", 0)
    cubemine.export()
    wanted = {version for files in manifest_of(shop.out)["files"].values() for version in files.values()}
    assert {path.name for path in (shop.out / "_versions").iterdir()} - {".lock"} == wanted


def test_stopping_at_any_step_leaves_one_whole_state(shop, monkeypatch):
    class Killed(BaseException):
        pass

    def dying_after(steps, real):
        def step(*arguments, **options):
            if next(steps) == 0:
                raise Killed
            return real(*arguments, **options)

        return step

    cubemine.export()
    for number in itertools.count():
        before, amount = as_others_read(shop.out), 10 + number
        shop.write("sales/b.csv", f"date,city,amount,cost\n2024-0{4 + number % 2}-05,Bath,{amount}.00,1\n")
        shop.load()
        with monkeypatch.context() as patch:
            steps = itertools.count(-number)
            for name in ("replace", "unlink"):
                patch.setattr(os, name, dying_after(steps, getattr(os, name)))
            try:
                cubemine.export()
                break
            except Killed:
                pass
        total = as_we_read(shop.out, manifest_of(shop.out))
        assert total in (sum(before.values()), 3.75 + amount)
        assert not (shop.out / "_SUCCESS").exists() or sum(as_others_read(shop.out).values()) == total
        cubemine.export()
        assert sum(as_others_read(shop.out).values()) == 3.75 + amount
    assert number > 8


def test_files_are_as_private_as_the_warehouse(shop):
    for mode in (0o640, 0o600):
        shop.warehouse.chmod(mode)
        cubemine.export()
        files = [*shop.out.rglob("*.parquet"), *shop.out.glob("_versions/[!.]*")]
        assert {path.stat().st_mode & 0o777 for path in files} == {mode & 0o444}
        assert (shop.out / "cubemine.json").stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("name", ["_versions/1.manifest", "fact_sales/time__month=2020-01/data.parquet"])
def test_the_files_of_others_are_never_deleted(shop, name):
    theirs = shop.write(f"lake/{name}", "theirs")
    (shop.folder / "lake/_versions").mkdir(exist_ok=True)
    with pytest.raises(cubemine.WarehouseError, match="holds other files"):
        cubemine.export(folder="lake")
    cubemine.export()
    beside_ours = shop.write(f"warehouse-export/{name}", "theirs")
    cubemine.export()
    assert theirs.exists() and beside_ours.exists()


def test_a_folder_serves_one_warehouse(shop):
    cubemine.export()
    other = shutil.copy(shop.warehouse, "other.duckdb")
    with pytest.raises(cubemine.WarehouseError, match="holds the export of"):
        cubemine.export(other, shop.out)
    shop.warehouse.unlink()
    assert cubemine.export(other, shop.out).written == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["export", "sales"], "holds other files"),
        (["export", "cubemine.yaml"], "Cannot export to"),
        (["export", "s3://bucket/sales"], "Export to a folder"),
        (["query", "--engine", "spark"], "has changed since"),
        (["query", "--warehouse", "warehouse-export"], "use --engine spark"),
        (["query", "--engine", "spark", "--save", "x"], "Nothing is saved from Spark"),
        (["facts", "--source", "--engine", "spark"], "does not run on Spark"),
        (["cluster", "city", "--linkage", "ward", "--engine", "spark"], "does not run on Spark"),
        (["cluster", "sales/a.csv", "--engine", "spark"], "does not run on Spark"),
        (["itemsets", "--file", "sales/a.csv", "--engine", "spark"], "does not run on Spark"),
        (["sequences", "--engine", "spark"], "does not run on Spark"),
    ],
)
def test_refusals_come_before_spark_starts(shop, words, complaint):
    assert "Run `cubemine export`" in shop.cli("query", "--engine", "spark").err
    cubemine.export()
    cubemine.undo(shop.model_path)
    shop.load(retry=True)
    run = shop.cli(*words)
    assert (run.code, complaint in run.err) == (1, True), run.err
    assert sorted(path.name for path in Path("sales").iterdir()) == ["a.csv", "b.csv"]
