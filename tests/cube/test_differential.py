"""Random queries agree with the oracle, with aggregates on and off, through every kind of change.

CUBEMINE_TEST_SEEDS=20 runs a longer search.
"""

import os
import random
import runpy
from pathlib import Path

import pandas as pd
import pytest

import cubemine
from cubemine.cubes.compiler import navigator
from cubemine.warehouse.aggregates import filling, greedy, upkeep

oracle = runpy.run_path(str(Path(__file__).with_name("oracle.py")))
CALENDAR, MEASURES, PATHS, UNITS = (oracle[name] for name in ("CALENDAR", "MEASURES", "PATHS", "UNITS"))
QUERIES_AFTER_EACH_CHANGE = 40
SUFFIXES = ["last_year", "yoy", "previous", "change", "ytd", "qtd", "mtd", "rolling_3", "ytd.yoy"]
PLACES = [("East", "Salem"), ("East", "Troy"), ("West", "Salem"), ("West", ""), ("", "Reno")]
MODEL = """
calendar: {fiscal_year_start: 2}
dimensions:
  product:
    source: products.csv
    key: id
    levels: [category, product]
    hierarchies: {brands: [maker, brand]}
    attributes: [colour]
  market: {levels: [region, city]}
  buyer: {source: buyers.csv, key: buyer, history: since, levels: {tier: tier, customer: buyer}}
facts:
  sales:
    source: sales/*.csv
    on_change: replace
    allow_overlap: true
    time: date
    dimensions: {product: id, market: null, buyer: buyer}
    aggregates:
      - [day, product, city, tier]
      - [week, brand]
      - [month, category, region, buyers]
      - [month, city, tier, category, orders]
      - [month, city, customer, orders]
    measures:
      revenue: sum(amount)
      units: sum(units)
      lines: count(*)
      average: avg(amount)
      lowest: min(amount)
      highest: max(amount)
      middle: median(amount)
      ninetieth: percentile_cont(0.9) within group (order by amount)
      orders: count(distinct "order")
      buyers: count(distinct buyer)
      bulk: sum(amount) filter (where units > 2)
      price: revenue / units
      stock: {sql: sum(units), over_time: last}
"""


class World:
    """The source files, and the flat rows that they add up to."""

    def __init__(self, project, chance):
        self.project, self.chance = project, chance
        self.products = pd.DataFrame(
            [
                (n, "ABC"[n % 3], f"P{n}", "MN"[n % 2], "xyz"[n // 3], ["red", "blue", ""][n // 2 % 3])
                for n in range(8)
            ],
            columns=["id", "category", "product", "maker", "brand", "colour"],
        )
        self.buyers = [(buyer, "2020-01-01", ["gold", "plain"][buyer % 2]) for buyer in range(1, 7)]
        self.files, self.orders = {}, 0
        self.add("a", "2022-11-10", "2023-12-31", 130)
        self.add("b", "2024-01-01", "2024-12-20", 110)

    def add(self, name, first, last, orders, decimals=2):
        chance, days, rows = self.chance, list(CALENDAR.day[CALENDAR.day.between(first, last)]), []
        for _ in range(orders):
            self.orders += 1
            order = self.orders, chance.choice(days), chance.randint(1, 6), *chance.choice(PLACES)
            for _ in range(chance.randint(1, 4)):
                # Quarters and eighths are exact as floats, so a sum that is zero is zero for the oracle too.
                amount = chance.randint(-40, 400) / 2**decimals if chance.random() < 0.9 else None
                rows.append((*order, chance.randrange(8), chance.randint(1, 4), amount))
        columns = ["order", "date", "buyer", "region", "city", "id", "units", "amount"]
        self.files[name] = pd.DataFrame(rows, columns=columns)

    def load(self):
        buyers = pd.DataFrame(self.buyers, columns=["buyer", "since", "tier"])
        tables = {"products": self.products, "buyers": buyers}
        for name, table in (tables | {f"sales/{name}": rows for name, rows in self.files.items()}).items():
            self.project.write(f"{name}.csv", table.to_csv(index=False).encode())
        self.project.load()
        facts = pd.concat(self.files.values()).merge(self.products).merge(buyers)
        tiers = {(buyer, since): tier for buyer, since, tier in self.buyers}
        in_force = [
            max(since for known, since in tiers if known == buyer and since <= day)
            for buyer, day in zip(facts.buyer, facts.date, strict=True)
        ]
        return facts[facts.since == in_force].assign(customer=lambda rows: rows.buyer.astype(str))

    def states(self):
        """The facts after the first load, and after each change."""
        self.project.model(MODEL)
        yield self.load()
        self.add("c", "2024-12-21", "2025-01-09", 25)
        yield self.load()
        self.files["a"] = (
            self.files["a"].iloc[9:].assign(units=lambda rows: rows.units.where(rows.id != 3, 1))
        )
        yield self.load()
        self.products.loc[2, ["category", "maker"]] = "A", "N"
        self.products.loc[5, "product"] = "Renamed"
        before = self.load()
        yield before
        self.buyers.append((3, "2024-03-15", "gold"))
        self.add("d", "2025-01-09", "2025-02-12", 10)
        self.load()
        cubemine.undo(self.project.model_path)
        yield before
        self.buyers.append((4, "2023-07-04", "plain"))
        self.add("d", "2025-01-09", "2025-03-31", 15)
        yield self.load()
        self.files["e"] = self.files["b"].iloc[:6].assign(id=7, region="East", city="Troy")
        yield self.load()
        self.files["f"] = self.files["b"].iloc[:6].assign(date="2024-02-29")
        yield self.load()
        self.add("g", "2025-04-01", "2025-04-02", 3, decimals=3)
        yield self.load()


def random_question(chance, facts):
    by = chance.sample([*PATHS, "weekday"], chance.choice([0, 1, 1, 1, 2]))
    by += chance.sample(list(UNITS)[1:], chance.choice([0, 1, 1, 2]))
    where = {}
    for level in chance.sample(
        ["category", "colour", "maker", "region", "tier", "product", "customer"], chance.randint(0, 2)
    ):
        members = chance.sample(sorted(set(facts[level])), chance.choice([1, 1, 2]))
        where[level] = members, chance.random() < 0.2
    is_fine = "week" in by or len(by) > 2
    if is_fine or chance.random() < 0.6:
        level = chance.choice(["day", "week", "month", "quarter"] if is_fine else list(UNITS))
        labels = list(CALENDAR[CALENDAR.day.between("2023-01-01", "2025-04-30")][level].unique())
        start = chance.randrange(len(labels))
        where[level] = labels[start : start + chance.choice([1, 2, 70 if level == "day" else 1])], False
        if level in ("week", "month") and len(by) < 3 and chance.random() < 0.3:
            by = [*(each for each in by if each != "weekday"), "day"]
    measures = []
    for measure in chance.sample([*MEASURES, "revenue", "orders", "buyers"], chance.choice([1, 1, 2, 3])):
        if measure == "stock" and "weekday" in by:
            measure = "units"
        suffixes = ["", "", "share", *(SUFFIXES if set(UNITS) & {*by, *where} else [])]
        measures.append(f"{measure}.{chance.choice(suffixes)}".rstrip("."))
    return oracle["Question"](list(dict.fromkeys(measures)), by, where)


def as_cube(cube, question):
    cube = cube.select(*question.measures).by(*question.by)
    for level, (members, excluded) in question.where.items():
        chosen = f"{members[0]}..{members[-1]}" if level == "day" else members
        cube = (cube.exclude if excluded else cube.dice)(**{level: chosen})
    return cube


def as_if_large(monkeypatch):
    # Treat these few hundred rows as the load and the cube would treat millions.
    monkeypatch.setattr(upkeep, "FEWEST_ROWS", 0)
    monkeypatch.setattr(filling, "_MOST_UNMERGED_ROWS", -40)
    monkeypatch.setattr(filling, "_ROWS_AT_A_TIME", 300)
    monkeypatch.setattr(greedy, "_QUERY_COST", 1)
    monkeypatch.setattr(greedy, "_TABLE_COST", 1)
    monkeypatch.setattr(navigator, "_FEWEST_ROWS_FOR_BITMAPS", 0)


def check(view, question, expected, stage):
    rows, count = view.fetch().values, len(question.measures)
    found = {row[:-count]: [value and float(value) for value in row[-count:]] for row in rows}
    assert len(found) == len(rows)
    assert found.keys() == expected.keys(), (stage, question)
    for key, values in found.items():
        assert values == expected[key] or values == pytest.approx(expected[key]), (stage, question, key)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUBEMINE_TEST_SEEDS", "1"))))
def test_random_queries_agree_with_the_oracle(project, monkeypatch, seed):
    as_if_large(monkeypatch)
    chance = random.Random(seed)
    for stage, facts in enumerate(World(project, chance).states()):
        expecting, cube = oracle["Oracle"](facts), project.cube()
        for _ in range(QUERIES_AFTER_EACH_CHANGE):
            question = random_question(chance, facts)
            view, expected = as_cube(cube, question), expecting.answer(question)
            check(view, question, expected, stage)
            if "agg_sales" in view.sql():
                check(view.without_aggregates(), question, expected, stage)
        assert "fact_sales" not in cube.select("revenue", "buyers").by("month").sql()
