"""One warehouse with roles, and for each role a second one that holds only what the role may see."""

import random
from datetime import date, timedelta
from functools import cache

import pytest
from support import Project

STORES = {
    "S1": ("West", "Springfield"),
    "S2": ("West", "Provo"),
    "S3": ("West", "Ogden"),
    "S4": ("East", "Springfield"),
    "S5": ("East", "Boston"),
    "S6": ("North", "Fargo"),
}
PRODUCTS = {
    "Bread": "Food",
    "Butter": "Food",
    "Jam": "Food",
    "Saw": "Tools",
    "Axe": "Tools",
    "Gold": "Secret",
}
MEASURES = {
    "revenue": "sum(amount)",
    "units": "sum(quantity)",
    "profit": "sum(amount - cost)",
    "margin": "profit / revenue",
    "orders": "count(distinct ticket)",
    "attainment": "revenue / budget.target",
}
MODEL = """
dimensions:
  product: {{levels: [category, product]}}
  market: {{source: stores.csv, key: store, levels: [region, city, store]}}
facts:
  sales:
    source: sales.csv
    time: day
    dimensions: {{product: null, market: store}}
    basket: ticket
    customer: buyer
    quantity: quantity
    aggregates: {aggregates}
    measures: {measures}
  stock:
    source: stock.csv
    time: day
    dimensions: {{market: store}}
    measures: {{on_hand: {{sql: sum(held), over_time: last}}}}
"""
BUDGET = """
  budget:
    source: budget.csv
    dimensions: {product: {level: category, column: category}}
    measures: {target: sum(target)}
"""
ROLES = """
roles:
  west: {where: {region: West}}
  recent: {where: {year: 2023..}, exclude: {city: [Boston, Fargo]}}
  clerk: {where: {region: West}, measures: [revenue, orders, on_hand]}
  planner: {where: {region: West}, shared: [budget]}
  grocer: {where: {category: Food}}
  finance: {measures: [revenue]}
  everyone: {}
"""
SEES = {
    "west": lambda row: STORES[row["store"]][0] == "West",
    "recent": lambda row: row["day"] >= "2023" and row["store"] not in ("S5", "S6"),
}


def invented_sales():
    """The West opens late and stops early, and some customers and one product are found only elsewhere."""
    rng, rows = random.Random(1), []
    for ticket in range(1500):
        store = rng.choice(list(STORES))
        is_west = STORES[store][0] == "West"
        day = date(2022, 1, 1) + timedelta(rng.randrange(40, 1040) if is_west else rng.randrange(1090))
        buyer = f"C{rng.randrange(30)}" if is_west else f"C{rng.randrange(20, 60)}"
        products = rng.sample(list(PRODUCTS)[: 5 if is_west else 6], rng.randint(1, 3))
        for product in dict.fromkeys(products + ["Butter"] * ("Bread" in products and is_west)):
            quantity = rng.choice([1, 2, 3, 4, 5, 6, -1])
            rows.append({"day": str(day), "store": store, "ticket": f"T{ticket}", "buyer": buyer})
            rows[-1] |= {"category": PRODUCTS[product], "product": product, "quantity": quantity}
            rows[-1] |= {"amount": quantity * (3 + len(product)), "cost": quantity * rng.randint(2, 8)}
    spike = next(row for row in rows if row["store"] == "S2" and row["day"].startswith("2024-05"))
    spike["amount"] = 9000
    return rows


def write_rows(project, name, rows):
    lines = [rows[0], *(row.values() for row in rows)]
    project.write(name, "".join(",".join(map(str, line)) + "\n" for line in lines))


def loaded(folder, keep, measures, aggregates, more=""):
    project = Project(folder)
    days = [str(date(year, month, 28)) for year in (2022, 2023, 2024) for month in range(1, 13)]
    stock = [
        {"day": day, "store": store, "held": int(day[5:7]) * int(store[1])}
        for day in days
        for store in STORES
    ]
    stock = [row for row in stock if keep(row)]
    write_rows(project, "stock.csv", stock)
    write_rows(project, "sales.csv", [row for row in invented_sales() if keep(row)])
    stores = [{"store": key, "region": region, "city": city} for key, (region, city) in STORES.items()]
    write_rows(
        project, "stores.csv", [row for row in stores if any(at["store"] == row["store"] for at in stock)]
    )
    project.write("budget.csv", "category,target\nFood,1000\nTools,2000\nSecret,4000\n")
    text = MODEL.format(aggregates=aggregates, measures={name: MEASURES[name] for name in measures})
    project.model(text + more)
    project.load()
    return project


@pytest.fixture(scope="session")
def company(tmp_path_factory):
    aggregates = "[[month, city, category], [year, product], [week, city], [day, store, product]]"
    return loaded(tmp_path_factory.mktemp("company"), lambda row: True, MEASURES, aggregates, BUDGET + ROLES)


@pytest.fixture(scope="session")
def alone(tmp_path_factory):
    """The warehouse that a role would have if nothing else had ever been loaded."""

    @cache
    def warehouse_of(role):
        measures = ["revenue", "orders"] if role == "clerk" else list(MEASURES)[:-1]
        return loaded(tmp_path_factory.mktemp(role), SEES.get(role, SEES["west"]), measures, "false")

    return warehouse_of
