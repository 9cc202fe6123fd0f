"""Whatever is typed or read, the parsers give an answer or a message of ours."""

import random

import pytest
import yaml
from mutation import ODD_TEXTS, Crashes, mutated, tries
from support import Project

from cubemine.sql import Engine
from cubemine.warehouse.etl.rows.exact import Size
from cubemine.warehouse.model import Source
from cubemine.warehouse.model.file import parse_model
from cubemine.warehouse.spelling import Column, decide, reading

MODEL = """
calendar: {week_start: monday, fiscal_year_start: 2, time_zone: America/New_York}
dimensions:
  product:
    levels: {category: Category, product: {key: Item, name: Item}}
  market:
    source: {path: stores.csv, encoding: utf-8, delimiter: ",", date_format: "%Y-%m-%d", decimal: "."}
    join: [{source: regions.csv, as: regions, match: {region_id: id}}]
    key: store_id
    levels: {region: regions.name, city: city}
    attributes: {store_type: type}
    history: since
facts:
  sales:
    source: [sales.csv]
    time: Day
    dimensions: {product: null, market: Store, shipped: {dimension: time, column: Day}}
    key: [Order, Item]
    basket: Order
    customer: Who
    quantity: Quantity
    grain: day
    on_change: replace
    allow_bad_rows: 0.5%
    freshness: 9000 days
    columns: {Net: Amount - 1}
    filter: Who <> 'Test'
    mappings: {Category: {Old: New}}
    checks: {Quantity: {not_null: true, min: 0, max: 1000}, Category: {accepted: [Tea, Cake]}}
    measures:
      revenue: {sql: sum(Net), format: "$#,##0.00"}
      units: sum(Quantity)
      orders: count(distinct "Order")
      price: revenue / units
      stock: {sql: sum(Quantity), over_time: last}
      latest: max(Day)
roles:
  west: {where: {region: West}, measures: [revenue]}
"""
FILES = {
    "regions.csv": "id,name\n1,West\n2,East\n",
    "stores.csv": "store_id,region_id,city,type,since\n"
    "1,1,Reno,mall,2020-01-01\n2,2,Boston,street,2020-01-01\n",
    "sales.csv": "Day,Order,Item,Category,Store,Who,Quantity,Amount\n"
    "2023-03-01,1,Green,Tea,1,a,1,2.50\n2024-03-01,2,Green,Tea,2,b,2,5.00\n2024-12-30,3,Plum,Cake,1,a,1,4.25\n",
}


def written(folder, model):
    project = Project(folder)
    for name, text in FILES.items():
        project.write(name, text)
    project.model(model)
    return project


def damaged_model(rng):
    """Most edits keep it YAML, so that they reach the settings themselves."""
    if rng.random() < 0.2:
        return mutated(rng, MODEL, ["&a ", "*a", "!!set ", "? ", "- ", "<<: "])
    tree = yaml.safe_load(MODEL)
    places = []

    def walk(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                walk(node[key])

    walk(tree)
    (node, key), (other, other_key) = rng.sample(places, 2)
    words = [str(each) for _, each in places]
    if isinstance(node, dict) and rng.random() < 0.25:
        node[rng.choice([mutated(rng, key, words), *rng.sample(words, 1)])] = node.pop(key)
    elif isinstance(node[key], str) and rng.random() < 0.6:
        node[key] = mutated(rng, node[key], words)
    else:
        theirs = yaml.safe_load(yaml.safe_dump(other[other_key]))
        node[key] = rng.choice([None, [], {}, [[]], [None], {"a": None}, theirs, rng.choice(ODD_TEXTS)])
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def test_a_damaged_model_is_read_or_refused(tmp_path):
    rng, crashes = random.Random(0), Crashes()
    for _ in tries(30):
        text = damaged_model(rng)
        with crashes.watching(
            set(text.splitlines()) - set(yaml.safe_dump(yaml.safe_load(MODEL)).splitlines())
        ):
            parse_model(text, tmp_path / "cubemine.yaml")
    assert not crashes, crashes.report()


def test_a_damaged_model_is_loaded_or_refused(tmp_path):
    rng, crashes = random.Random(1), Crashes()
    intact = set(yaml.safe_dump(yaml.safe_load(MODEL)).splitlines())
    for number in tries(8):
        text = damaged_model(rng)
        with crashes.watching(sorted(set(text.splitlines()) - intact)[:4]):
            project = written(tmp_path / str(number), text)
            project.load()
            project.cube().by("year").fetch()
    assert not crashes, crashes.report()


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    project = written(tmp_path_factory.mktemp("fuzzing"), MODEL)
    project.load()
    return project.cube()


FILTERS = [
    *(("year", "2023..2024"), ("quarter", "2024-Q1"), ("month", "2024-03.."), ("day", "..2024-03-01")),
    *(("week", "2025-W01"), ("fiscal_year", "2025"), ("fiscal_month", "last 2"), ("time", "last 3 months")),
    *(
        ("weekday", "Friday..Monday"),
        ("hour", "22..02"),
        ("month_of_year", "3"),
        ("shipped.month", "2024-03"),
    ),
    *(("city", "Reno"), ("region", "East..West"), ("customer", "a"), ("store_type", "")),
]
FORMULAS = [
    *("revenue", "revenue.yoy", "units.rolling_3", "price.ytd", "stock.previous", "orders.share.rank"),
    *("latest", "(revenue - 1) / units as x", "round(price, 2)", "sum(Quantity) filter (where Quantity > 1)"),
    *("case when units > 1 then revenue else 0 end", "count(distinct city)", "cast(units as integer) % 2"),
    *("quantile_cont(Quantity, 0.5)", "sqrt(units) * ln(revenue) ^ 2", "coalesce(revenue.last_year, 0)"),
]


def test_a_damaged_filter_is_answered_or_refused(sales):
    rng, crashes = random.Random(0), Crashes()
    for _ in tries(150):
        level, member = rng.choice(FILTERS)
        member = mutated(rng, member, [each for _, each in FILTERS])
        level = mutated(rng, level, ["."]) if rng.random() < 0.1 else level
        measure = rng.choice(["units", "units.yoy", "units.rolling_3"])
        with crashes.watching((level, member, measure)):
            rng.choice([sales.dice, sales.exclude])(**{level: member}).select(measure).by("month").fetch()
    assert not crashes, crashes.report()


def test_a_damaged_formula_is_answered_or_refused(sales):
    rng, crashes = random.Random(0), Crashes()
    for _ in tries(150):
        text = mutated(rng, rng.choice(FORMULAS), FORMULAS)
        step, text = rng.choice(
            [("select", text), ("select", text), ("sort", text), ("having", f"{text} > 0")]
        )
        with crashes.watching((step, text)):
            repr(getattr(sales.select("units").by("month"), step)(text))
    assert not crashes, crashes.report()


SPELLED = {
    "number": ["1,234.50", "-1.234,5", "($12.00)", "12%", "1.5e3", "EUR 7", "5-", "1 234", "0.001"],
    "date": [
        *("2024-03-15", "15/03/2024 14:30", "3/15/24 2:30 PM", "15 Mar 2024", "March 15, 2024", "20240315"),
        *("2024-03-15T10:00:00+02:00", "2024 Q1", "2024-W09", "45366", "15.03.2024", "Mar-24"),
    ],
}


@pytest.mark.parametrize("kind", SPELLED)
def test_a_damaged_cell_is_read_or_refused_and_leaves_its_neighbour_alone(kind):
    rng, crashes = random.Random(0), Crashes()
    with Engine.in_memory() as engine:
        for _ in tries(8):
            sound = rng.choice(SPELLED[kind])
            texts = [sound, sound, sound, mutated(rng, sound, SPELLED[kind]).strip() or sound]
            with crashes.watching(texts[2:]):
                alone, beside = (read_cells(engine, each, kind)[0] for each in (texts[:3], texts))
                assert alone == beside
    assert not crashes, crashes.report()


def read_cells(engine, texts, kind):
    rows = "SELECT 0 AS file, unnest(range(len($texts))) AS line, unnest($texts) AS text"
    engine.keep("cells", rows, texts=texts)
    (spelling,) = decide(
        engine, Column("Value", "FROM cells", {0: "a.csv"}, (), Source()), (kind,), ()
    ).values()
    sql_type = Size(spelling.digits, spelling.scale).tight_type() if kind == "number" else "TIMESTAMP"
    values = engine.column(f"SELECT {reading(spelling, 'text', sql_type, 'UTC')} FROM cells ORDER BY line")
    return [float(each) if kind == "number" and each is not None else each for each in values]
