"""Sales exports to load: seeded CSV files of any size, and Superstore."""

import shutil
from pathlib import Path

from benchmarks.harness import cache_folder

DAYS = 1000
ROWS_IN_A_LATER_DAY = 30_000

MODEL = """
dimensions:
  product:
    source: products.csv
    key: product_id
    levels: {category: category, subcategory: subcategory, product: product_name}
  market:
    source: stores.csv
    key: store_id
    levels: {region: region, city: city, store: store_name}
facts:
  sales:
    source: sales*.csv
    time: day
    dimensions: {product: product_id, market: store_id}
    basket: order_id
    customer: customer_id
    measures:
      revenue: sum(amount)
      units: sum(quantity)
      profit: sum(amount - cost)
      orders: count(distinct order_id)
"""

SUPERSTORE_MODEL = """
dimensions:
  product:
    levels: {category: Category, subcategory: Sub-Category, product: {key: Product ID, name: Product Name}}
  market:
    levels: {region: Region, state: State, city: City}
facts:
  sales:
    source: sales.csv
    time: Order Date
    dimensions: [product, market]
    basket: Order ID
    customer: Customer ID
    measures:
      revenue: sum(Sales)
      units: sum(Quantity)
      profit: sum(Profit)
      orders: count(distinct "Order ID")
"""

_PRODUCTS = """
    SELECT 'P' || n AS product_id, 'Product ' || n AS product_name,
        'Subcategory ' || n % 200 AS subcategory, 'Category ' || n % 200 % 12 AS category
    FROM range({count}) AS t(n)
"""
_STORES = """
    SELECT n AS store_id, 'Store ' || n AS store_name, 'City ' || n % 120 AS city,
        'Region ' || n % 120 % 8 AS region
    FROM range(500) AS t(n)
"""
_SALES = """
    SELECT n // 4 AS order_id, n % 4 + 1 AS line, DATE '2022-01-01' + CAST({day} AS INTEGER) AS day,
        'P' || hash(n) % {products} AS product_id, hash(n // 4) % 500 AS store_id,
        'C' || hash(n // 4, 1) % {customers} AS customer_id, 1 + hash(n, 2) % 9 AS quantity,
        CAST(hash(n, 3) % 100000 / 100 AS DECIMAL(9, 2)) AS amount,
        CAST(hash(n, 4) % 60000 / 100 AS DECIMAL(9, 2)) AS cost
    FROM range({first}, {first} + {rows}) AS t(n)
"""


def _write(query: str, path: Path) -> None:
    import duckdb

    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false").sql(query).write_csv(str(path))


def _members(rows: int) -> dict[str, int]:
    return {"products": min(50_000, rows // 20), "customers": min(200_000, rows // 10)}


def generated(rows: int) -> Path:
    """A folder with a model, two dimension files, and this many sales over 1,000 days."""
    folder = cache_folder(f"exports-{rows}")
    if not (folder / "cubemine.yaml").exists():
        _write(_PRODUCTS.format(count=_members(rows)["products"]), folder / "products.csv")
        _write(_STORES, folder / "stores.csv")
        day = f"n // 4 * 4 * {DAYS} // {rows}"
        _write(_SALES.format(day=day, first=0, rows=rows, **_members(rows)), folder / "sales.csv")
    (folder / "cubemine.yaml").write_text(MODEL)
    return folder


def add_day(folder: Path, rows: int, number: int) -> None:
    """Write the export of a later day. It has the same size whatever the size of the history."""
    first = rows + number * ROWS_IN_A_LATER_DAY
    query = _SALES.format(day=DAYS + number, first=first, rows=ROWS_IN_A_LATER_DAY, **_members(rows))
    _write(query, folder / f"sales-{number:02}.csv")


def superstore(data: Path) -> Path:
    folder = cache_folder("exports-superstore")
    shutil.copyfile(data / "superstore" / "utf8.csv", folder / "sales.csv")
    (folder / "cubemine.yaml").write_text(SUPERSTORE_MODEL)
    return folder


def reset(folder: Path) -> None:
    """Remove all that earlier runs have added."""
    for path in [*folder.glob("*.duckdb*"), *folder.glob("sales-*.csv"), *folder.glob("peer")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
