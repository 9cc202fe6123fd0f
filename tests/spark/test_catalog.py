"""A model over catalog tables answers as a load of the same rows does, or refuses as it does."""

import random
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from spark_answers import assert_same
from support import Project

import cubemine
from cubemine import mining

MODEL = """
calendar: {time_zone: Europe/Amsterdam, fiscal_year_start: 2}
dimensions:
  product: {levels: {category: Category, product: {key: SKU, name: Product Name}}}
  market:
    source: <stores>
    join: [{source: <regions>, as: regions, match: {region_id: id}}]
    key: store_id
    history: changed
    levels: {region: regions.name, city: city, store: store_name}
facts:
  sales:
    source: <sales>
    time: sold_at
    dimensions: {product: null, market: store, shipped: {dimension: time, column: shipped}}
    customer: buyer
    basket: invoice
    mappings: {Category: {n/a: null}}
    columns: {Net: price * units - discount, Loud: upper(status) || lower(status)}
    filter: status <> 'Test'
    allow_bad_rows: 10%
    measures:
      revenue: sum(Net)
      weight: sum(weight)
      loudest: count_if(Loud = 'ẞİΣßi\u03c3')
      half: sum(units / 2)
      orders: count(distinct invoice)
      late: avg(shipped - sold_at)
      web: sum(price) filter (where lower(status) like 'web%')
"""
STORES = {
    "store_id": ["1", "2", "2", "3", "3"],
    "changed": [None, date(2023, 1, 1), date(2024, 2, 10), None, None],
    "region_id": [1, 1, 2, 9, 9],
    "city": ["Salem", "Troy", "Salem", " Bath ", " Bath "],
    "store_name": ["Main", "Old name", "New name", None, None],
}
REGIONS = {"id": [1.0, 2.0], "name": ["East", "West"]}


def sale(chance, number):
    moment = datetime(2024, 1, 1, 23, 15, tzinfo=UTC) + timedelta(days=chance.randrange(100), seconds=number)
    sku = chance.choice(["12", "012", "12E3", "a|b\\"])
    return {
        "sold_at": moment,
        "shipped": chance.choice([None, *[str(moment.date() + timedelta(days=3))] * 40]),
        "Category": chance.choice(["Food", "food", "n/a", "", None, "${x}'"]),
        "SKU": sku,
        "Product Name": chance.choice([None, f"{sku} {moment.month}"]),
        "store": chance.choice([1, 2, 3, 4, None]),
        "buyer": chance.choice([18287.0, 10000000.0, 7.0, float("nan")]),
        "invoice": number // 3,
        "status": chance.choice(["Web", "ßİΣ", "Test", None]),
        "price": Decimal(chance.randrange(10**9)) / 10**7,
        "units": chance.randint(-1, 5),
        "discount": chance.choice([0.1 + 0.2, 0.125, 2.0]),
        "weight": chance.choice(["1.5", " 2", None]),
    }


def write(project, name, table):
    pq.write_table(table, project.folder / f"{name}.parquet")


def in_catalog(project, spark, model=MODEL, names=("sales", "stores", "regions")):
    for name in names:
        rows = spark.read.parquet(str(project.folder / f"{name}.parquet"))
        rows.write.mode("overwrite").saveAsTable(f"{project.folder.name}_{name}")
    text = re.sub(r"<(\w+)>", rf"{{catalog: default.{project.folder.name}_\1}}", model)
    return project.write("catalog.yaml", text)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project, chance = Project(tmp_path_factory.mktemp("catalog")), random.Random(0)
    write(project, "sales", pa.Table.from_pylist([sale(chance, number) for number in range(300)]))
    write(project, "stores", pa.table(STORES))
    write(project, "regions", pa.table(REGIONS))
    project.model(re.sub(r"<(\w+)>", r"\1.parquet", MODEL))
    project.load()
    return project


@pytest.mark.spark
def test_the_answers_are_those_of_a_load(spark, loaded):
    ours, theirs = cubemine.cube(in_catalog(loaded, spark), spark=spark), loaded.cube()
    for ask in (
        lambda cube: cube.by("product", "store"),
        lambda cube: cube.select("revenue", "revenue.previous", "count(distinct store)").by(
            "month", "customer"
        ),
        lambda cube: (
            cube.select("revenue", "max(invoice)").by("shipped.fiscal_quarter", "hour").slice(region="West")
        ),
        lambda cube: cube.describe(),
        lambda cube: mining.why(cube, "revenue", "2024-01", "2024-02"),
    ):
        assert_same(ask(ours), ask(theirs))


SMALL = """
dimensions:
  market: {source: <stores>, key: id, levels: [city]}
facts:
  sales:
    source: <sales>
    time: day
    key: line
    dimensions: {market: store}
    measures: {paid: sum(price * units)}
"""
ROW = {"line": 1, "day": "2024-01-05", "store": 1, "price": 2.5, "units": 2}


def small(project, spark, rows, cities=("Bath",)):
    spark.createDataFrame(pa.Table.from_pylist(rows)).createOrReplaceTempView("small_sales")
    stores = pa.table({"id": [1] * len(cities), "city": cities})
    spark.createDataFrame(stores).createOrReplaceTempView("small_stores")
    return project.write("cubemine.yaml", re.sub(r"<(\w+)>", r"{catalog: small_\1}", SMALL))


@pytest.mark.spark
def test_a_cube_follows_its_tables(spark, project):
    cube = cubemine.cube(small(project, spark, [ROW]), spark=spark).by("city", "year")
    small(project, spark, [ROW, ROW | {"line": 2, "day": "2030-01-01", "store": 2, "price": 0.125}])
    assert cube.fetch().values == [("2", "2030", Decimal("0.25")), ("Bath", "2024", 5)]


@pytest.mark.spark
def test_floats_beyond_a_decimal_stay_floats(spark, project):
    rows = [ROW | {"price": 3.3e-20}, ROW | {"line": 2, "day": "2025-01-01", "price": 1e25}]
    cube = cubemine.cube(small(project, spark, rows), spark=spark).by("year")
    assert cube.fetch().values == [("2024", 6.6e-20), ("2025", 2e25)]


@pytest.mark.spark
@pytest.mark.parametrize(
    ("rows", "cities", "complaint"),
    [
        ([ROW, ROW | {"line": 2, "units": None}], ["Bath"], "1 bad rows, such as: column 'units' is empty"),
        ([ROW | {"day": "05/01/2024"}], ["Bath"], "'05/01/2024' is not a date"),
        ([ROW, ROW | {"units": 3}], ["Bath"], "has the key '1' twice"),
        ([ROW], ["Bath", "Troy"], "key '1' has two different rows"),
    ],
)
def test_what_would_be_wrong_is_refused(spark, project, rows, cities, complaint):
    with pytest.raises(cubemine.LoadError, match=complaint):
        cubemine.cube(small(project, spark, rows, cities), spark=spark)


@pytest.mark.parametrize(
    ("old", "new", "words", "complaint"),
    [
        ("", "", ["load"], "need no load"),
        ("", "", ["query"], "use --engine spark"),
        ("", "", ["export"], "only Spark can read it"),
        (
            "{catalog: stores}",
            "stores.csv",
            ["query", "--engine", "spark"],
            "'market' is not in Spark's catalog",
        ),
        ("key: id,", "key: id, parent: boss,", ["query", "--engine", "spark"], "parent-child"),
    ],
)
def test_refusals_that_need_no_spark(project, old, new, words, complaint):
    project.model(re.sub(r"<(\w+)>", r"{catalog: \1}", SMALL).replace(old, new))
    run = project.cli(*words)
    assert (run.code, complaint in run.err) == (1, True), run.err
