"""The miners find on Spark what they find in DuckDB, or what counting by hand does."""

import itertools
import random
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from spark_answers import assert_same
from support import Project, public_data

import cubemine
from cubemine import mining

pytestmark = pytest.mark.spark

MODEL = """
    dimensions:
      product: {levels: [aisle, item]}
      market: {levels: [region, city]}
    facts:
      sales:
        source: sales.csv
        time: day
        dimensions: [product, market]
        basket: invoice
        customer: buyer
        quantity: units
        measures:
          revenue: sum(amount)
          units: sum(units)
          price: revenue / units
          orders: count(distinct invoice)
"""
CITIES = {"Bath": "East", "Troy": "East", "Reno": "West", "Provo": "West"}


def lines_of(chance, invoice):
    """Buyers spend on three scales, some items go together, and Reno doubles its prices in 2024."""
    day = date(2022, 1, 1) + timedelta(days=chance.randrange(1000))
    buyer, city = chance.randrange(45), chance.choice(list(CITIES))
    items = chance.choices("abcdefghijkl", range(12, 0, -1), k=chance.randint(1, 7))
    for item in items + ["y", "z"] * ("a" in items and "b" in items):
        units = chance.choice([1, 1, 1, 2, 3, -1])
        amount = units * (1 + buyer % 3) * (2 if (city, day.year) == ("Reno", 2024) else 1) * 1.25
        yield day, invoice, buyer, CITIES[city], city, "AB"[item > "d"], item, units, amount


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project, chance = Project(tmp_path_factory.mktemp("mining")), random.Random(0)
    columns = ["day", "invoice", "buyer", "region", "city", "aisle", "item", "units", "amount"]
    project.rows = pd.DataFrame([row for n in range(2500) for row in lines_of(chance, n)], columns=columns)
    project.write("sales.csv", project.rows.to_csv(index=False))
    project.model(MODEL)
    project.load()
    cubemine.export(project.model_path)
    return project


@pytest.fixture(scope="module")
def cube(spark, shop):
    return cubemine.cube(shop.model_path, spark=spark)


QUESTIONS = {
    "forecast": lambda cube: mining.forecast(cube.slice(city="Reno"), "units"),
    "forecast by": lambda cube: mining.forecast(cube, "price", by="region", every="week", horizon=2),
    "why": lambda cube: mining.why(cube, "revenue", "2023-Q2", "2024-Q2"),
    "why distinct": lambda cube: mining.why(cube, "orders", {"region": "East"}, {"region": "West"}),
    "rules": lambda cube: mining.rules(
        cube.slice(region="West"), "item", min_support=0.05, min_confidence=0.6
    ),
    "shortlist": lambda cube: mining.rules(cube, "item"),
    "rules by": lambda cube: mining.rules(cube, "item", min_support=0.2, max_length=2, by="region"),
    "closed, on two levels": lambda cube: mining.itemsets(
        cube, ["aisle", "item"], kind="closed", top=30, max_length=3
    ),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_same_answers(cube, shop, name):
    found, expected = QUESTIONS[name](cube), QUESTIONS[name](shop.cube())
    assert_same(found, expected, 1e-9)
    assert repr(found) == repr(expected)
    assert name != "why" or found.fetch().values[0][0] == {"city": "Reno"}


def test_the_users_session_stays_the_active_one(spark, cube):
    mining.itemsets(cube, "item", min_support=0.5)
    assert type(spark).getActiveSession() is spark


def test_itemsets_match_counting_by_hand(cube, shop):
    net = shop.rows.groupby(["invoice", "item"], as_index=False).units.sum()
    baskets = net[net.units > 0].groupby("invoice").item.agg(sorted)
    counts = Counter(
        each for basket in baskets for n in range(1, 10) for each in itertools.combinations(basket, n)
    )
    found = mining.itemsets(cube, "item", min_count=5).fetch().values
    assert {tuple(items): count for items, count, _ in found} == {k: n for k, n in counts.items() if n >= 5}
    assert found[0][2] == pytest.approx(found[0][1] / len(baskets))
    with pytest.raises(cubemine.QueryError, match="More than 50 itemsets"):
        mining.itemsets(cube, "item", min_count=5, max_results=50)


@pytest.mark.parametrize(("name", "count", "expected"), [("retail", 88, 7_712), ("chess", 1_918, 254_944)])
def test_the_published_counts_of_itemsets(spark, project, name, count, expected):
    baskets = next((public_data() / "baskets").glob(f"{name}.*")).read_text().splitlines()
    lines = [(number, item) for number, basket in enumerate(baskets) for item in basket.split()]
    pd.DataFrame(lines, columns=["basket", "item"]).to_parquet(project.folder / "lines.parquet")
    project.model(
        """
        dimensions: {product: {levels: [item]}}
        facts:
          sales: {source: lines.parquet, basket: basket, dimensions: [product], measures: {n: count(*)}}
        """
    )
    project.load()
    cubemine.export()
    found = mining.itemsets(cubemine.cube(spark=spark), "item", min_count=count).to_arrow()
    assert len(found) == expected
    assert found == mining.itemsets(project.cube(), "item", min_count=count).to_arrow()


def test_kmeans_finds_the_three_kinds_of_buyer(cube, shop):
    found = mining.cluster(cube, "customer", on=["price"], k=3)
    assert {(int(buyer) % 3, label) for buyer, label in found.fetch().values} == {(2, 1), (1, 2), (0, 3)}
    expected = mining.cluster(shop.cube(), "customer", on=["price"], k=3)
    assert np.isclose(found.inertia, expected.inertia)


def test_kmeans_takes_every_kind_of_feature(cube, shop):
    found, expected = (
        mining.cluster(each, "customer", on=["rfm", "share:aisle", "region", "revenue ** 9"], k=1)
        for each in (cube, shop.cube())
    )
    assert np.allclose(found.partition.means, expected.partition.means)
