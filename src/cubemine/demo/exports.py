"""The demo's files: the exports that a chain's systems would give, and the model that loads them."""

from collections.abc import Iterable
from functools import cache

from cubemine.demo import habits
from cubemine.demo.catalogue import COST_SHARE, FIRST_DAY, PRODUCTS, STORES
from cubemine.demo.shoppers import Order, simulate

MODEL = """\
# The demo's model. Edit it and run `cubemine load`: the warehouse follows.
# Paths are relative to this file.
warehouse: sales.duckdb

dimensions:
  product:
    source: products.csv
    key: product_id
    levels: [category, subcategory, product]   # coarse to fine; each names a column
  market:
    source: stores.csv
    key: store_id
    levels: [region, state, city, store]       # the two Portlands stay two cities

facts:
  sales:
    source: sales/*.csv        # add a file and load again: only the new one is read
    time: date                 # gives year, quarter, month, week and day
    dimensions: {product: product_id, market: store_id}
    basket: order_id           # what `itemsets` and `rules` count
    customer: customer_id      # gives the level `customer`; empty without a loyalty card
    quantity: quantity
    measures:                  # SQL: inside an aggregate a name is a column, outside it a measure
      units: sum(quantity)
      revenue: sum(amount)
      profit: sum(amount - cost)
      orders: count(distinct order_id)
      customers: count(distinct customer_id)
      margin: {sql: profit / revenue, format: percent}
      order_value: revenue / orders
"""

_SALES_HEADER = "order_id,date,store_id,customer_id,product_id,quantity,amount,cost"
_FIRST_ORDER = 100_001


def demo_files(seed: int) -> dict[str, bytes]:
    """The content of each file, by its path within the demo's folder."""
    products = (f"{each.id},{each.category},{each.subcategory},{each.name}" for each in PRODUCTS.values())
    stores = (f"{each.id},{each.region},{each.state},{each.city},{each.name}" for each in STORES)
    years: dict[int, list[str]] = {}
    _, orders = simulate(seed)
    for number, order in enumerate(orders, _FIRST_ORDER):
        years.setdefault(order.day.year, []).extend(_sales_lines(number, order))
    return {
        "cubemine.yaml": MODEL.encode(),
        "products.csv": _csv("product_id,category,subcategory,product", products),
        "stores.csv": _csv("store_id,region,state,city,store", stores),
        **{f"sales/{year}.csv": _csv(_SALES_HEADER, lines) for year, lines in years.items()},
    }


def _csv(header: str, lines: Iterable[str]) -> bytes:
    return "\n".join([header, *lines, ""]).encode()


def _sales_lines(number: int, order: Order) -> list[str]:
    start = f"{number},{order.day},{order.store.id},{order.customer},"
    return [start + _priced(order.day.year, *line) for line in order.lines]


@cache
def _priced(year: int, name: str, units: int, coupon: bool) -> str:
    """A line's product, quantity, amount and cost."""
    product = PRODUCTS[name]
    price = round(product.cents * (1 + habits.PRICE_RISE * (year - FIRST_DAY.year)))
    paid = round(price * (1 - habits.COUPON)) if coupon else price
    dear = product.subcategory == habits.DEAR_SHELF and year >= habits.DEAR_FROM
    cost = round(price * COST_SHARE[product.category] * (habits.DEAR_BY if dear else 1))
    return f"{product.id},{units},{units * paid / 100:.2f},{units * cost / 100:.2f}"
