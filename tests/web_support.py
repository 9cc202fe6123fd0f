"""A small seeded shop, and real servers and browsers to ask about it."""

import random
import shutil
import socket
import threading
from contextlib import contextmanager
from datetime import date, timedelta

import httpx
import pandas as pd
import uvicorn
from support import Project

from cubemine.warehouse.access import Warehouse
from cubemine.web import Settings, create_app

MARKUP = "<img src=x onerror=window.hacked=1>"
FORMULA = "=1+1"
STORES = [
    ("S1", "East", "Massachusetts", "Boston"),
    ("S2", "East", "Massachusetts", "Springfield"),
    ("S3", "East", "", "Nowhere"),
    ("S4", "Zone9", "Zillinois", "Springfield"),
    ("S5", "Zone9", "Zillinois", "Zanesville"),
]
PRODUCTS = {"Bread": "Food", "Butter": "Food", "O'Jam": "Food", "a > b": "Odd..ones"}
PRODUCTS |= {MARKUP: "Odd..ones", FORMULA: FORMULA, "Saw": "Tools", "Axe": "Tools"}
MODEL = """
dimensions:
  market: {source: stores.csv, key: store, levels: [region, state, city]}
  product: {levels: [category, product]}
facts:
  sales:
    source: sales/*.csv
    time: day
    dimensions: {market: store, product: null}
    basket: ticket
    customer: buyer
    quantity: quantity
    allow_bad_rows: 5
    measures:
      revenue: sum(amount)
      units: sum(quantity)
      orders: count(distinct ticket)
      profit: sum(amount - cost)
      margin: {sql: profit / revenue, format: percent}
      closing: {sql: sum(quantity), over_time: last}
roles:
  east: {where: {region: East}, measures: [revenue, units, orders]}
  everything: {}
"""


def sales_of(seed, stores, tickets, first_ticket=0, products=PRODUCTS):
    rng, rows = random.Random(seed), []
    for ticket in range(first_ticket, first_ticket + tickets):
        store = rng.choice(stores)
        sale = {"day": str(date(2022, 1, 1) + timedelta(rng.randrange(1096))), "store": store}
        sale |= {"ticket": f"T{ticket}", "buyer": f"{'Z' if store > 'S3' else 'C'}{rng.randrange(70)}"}
        bought = rng.sample(list(products), rng.randint(1, 2))
        for product in dict.fromkeys(bought + ["Butter"] * ("Bread" in bought)):
            quantity = rng.randint(1, 6)
            line = {"category": products[product], "product": product, "quantity": quantity}
            rows.append(sale | line | {"amount": quantity * (3 + len(product)), "cost": rng.randint(1, 9)})
    return pd.DataFrame(rows)


class Shop(Project):
    """`secret` seeds all that the role `east` may not see."""

    def __init__(self, folder, secret=1):
        super().__init__(folder)
        east = sales_of(0, ["S1", "S2", "S3"], 1200)
        elsewhere = sales_of(secret, ["S4", "S5"], 300 + 50 * secret, 5000, PRODUCTS | {"Zinc": "Zecrets"})
        sales = pd.concat([east.assign(cost=east["cost"] * secret), elsewhere])
        stores = pd.DataFrame(STORES, columns=["store", "region", "state", "city"])
        self.write("stores.csv", stores.to_csv(index=False))
        self.write("sales/a.csv", sales.to_csv(index=False) + "2024-01-01,S4,T0,Z1,Food,Bread,Zany,1,1\n")
        self.model(MODEL)
        self.load()
        self.sales = sales.merge(stores).assign(
            year=lambda rows: rows["day"].str[:4],
            month=lambda rows: rows["day"].str[:7],
            quarter=lambda rows: (
                pd.to_datetime(rows["day"]).dt.to_period("Q").astype(str).str.replace("Q", "-Q")
            ),
            customer=lambda rows: rows["buyer"],
        )

    def settings(self, **options):
        return Settings(Warehouse.at(self.warehouse), **options)

    def copied(self, folder):
        """The same shop, for a test that changes it."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        copy = object.__new__(Shop)
        Project.__init__(copy, folder)
        copy.sales = self.sales
        return copy

    def load_sale(self, name, amount):
        header = "day,store,ticket,buyer,category,product,quantity,amount,cost"
        self.write(f"sales/{name}.csv", f"{header}\n2024-06-01,S1,{name},C1,Food,Bread,1,{amount},1\n")
        self.load()


@contextmanager
def serving(settings):
    """A real server on a free port of this machine. Yields a client of it."""
    server = uvicorn.Server(uvicorn.Config(create_app(settings), log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def where(**members):
    return [{"level": level, "members": [member]} for level, member in members.items()]
