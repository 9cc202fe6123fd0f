"""Sales exports in awkward shapes, at any size. Every shape has the same core of levels and measures."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness import cache_folder


@dataclass(frozen=True)
class Shape:
    rows: int
    products: int = 2000
    customers: int = 20_000
    stores: int = 200
    days: int = 1100
    basket: int = 4
    skew: int = 1
    """Members are drawn as a uniform number to this power."""
    more_dimensions: int = 0
    more_columns: int = 0
    files: int = 1


def shapes(rows: int) -> dict[str, Shape]:
    """At 2 million rows they have a million members, and 5,000 files."""
    plain = Shape(rows, customers=rows // 50)
    return {
        "plain": plain,
        "skewed": replace(plain, skew=8, products=20_000),
        "members": replace(plain, customers=rows, products=rows // 10, basket=1),
        "dimensions": replace(plain, more_dimensions=10),
        "columns": replace(plain, rows=rows // 10, more_columns=191),
        "files": replace(plain, rows=rows // 4, files=rows // 400),
        "baskets": replace(plain, basket=400, customers=rows // 4000),
        "days": replace(plain, days=3650, stores=rows // 2000),
    }


def _model(shape: Shape) -> str:
    more = [f"d{number}" for number in range(shape.more_dimensions)]
    dimensions = "".join(f"  {name}: {{levels: [{name}_group, {name}_member]}}\n" for name in more)
    return f"""dimensions:
  product: {{levels: [category, product]}}
  market: {{levels: [region, store]}}
{dimensions}facts:
  sales:
    source: sales/*/*.csv
    time: day
    dimensions: [{", ".join(["product", "market", *more])}]
    basket: order_id
    customer: customer_id
    quantity: quantity
    measures:
      revenue: sum(amount)
      units: sum(quantity)
      orders: count(distinct order_id)
      price: revenue / units
"""


def _query(shape: Shape) -> str:
    def drawn(seed: str, count: int) -> str:
        return f"CAST(floor({count} * pow(hash(hash({seed})) / 2 ** 64, {shape.skew})) AS INTEGER)"

    more = [
        f"'g' || {member} % 4 AS d{number}_group, 'm' || {member} AS d{number}_member"
        for number in range(shape.more_dimensions)
        if (member := drawn(f"line, {number}", 10 + 20 * number))
    ] + [f"hash(line, {number}) % 1000 AS extra{number}" for number in range(shape.more_columns)]
    return f"""
        SELECT
            line * {shape.files} // {shape.rows} AS file,
            DATE '2025-12-31' - CAST(age AS INTEGER) AS day,
            first AS order_id,
            'C' || {drawn("first, 'customer'", shape.customers)} AS customer_id,
            'r' || shop % 5 AS region, 's' || shop AS store,
            'c' || item % 12 AS category, 'p' || item AS product,
            1 + hash(line) % 3 AS quantity,
            CAST(quantity * (1 + item % 37) * 0.99 AS DECIMAL(9, 2)) AS amount
            {"".join(f", {each}" for each in more)}
        FROM (
            SELECT range AS line, range - range % {shape.basket} AS first,
                {drawn("first, 'store'", shape.stores)} AS shop,
                ({shape.rows} - 1 - first) * {shape.days} // {shape.rows} AS age,
                {drawn("line, 'item'", shape.products)} AS item
            FROM range({shape.rows})
        )
    """


def generated(name: str, shape: Shape) -> Path:
    """A folder with the exports and their model."""
    import duckdb

    folder = cache_folder("shapes") / f"{name}-{shape.rows}"
    model = folder / "cubemine.yaml"
    if not model.exists():
        folder.mkdir(exist_ok=True)
        options = "FORMAT csv, PARTITION_BY file, OVERWRITE"
        duckdb.connect().execute(f"COPY ({_query(shape)}) TO ? ({options})", [str(folder / "sales")])
        model.write_text(_model(shape))
    return folder
