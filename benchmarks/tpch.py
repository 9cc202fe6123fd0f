"""A star from TPC-H, as cubemine's sources and as an ordinary star, and a seeded drill-down over it."""

import random
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness import cache_folder, peer_python

MODEL = """\
aggregates: {aggregates}
dimensions:
  product:
    source: product.parquet
    key: product_id
    levels: {{manufacturer: manufacturer, brand: brand, product: product}}
  customer:
    source: customer.parquet
    key: customer_id
    levels: {{region: region, nation: nation, customer: customer}}
    attributes: [segment]
  supplier:
    source: supplier.parquet
    key: supplier_id
    levels: [supplier_region, supplier_nation, supplier]
  shipping:
    levels: [ship_mode]
facts:
  sales:
    source: sales.parquet
    time: order_date
    dimensions: [product, customer, supplier, shipping]
    measures:
      revenue: sum(price * (1 - discount))
      units: sum(quantity)
      lines: count(*)
      unit_price: revenue / units
      orders: count(distinct order_id)
      customers: count(distinct customer_id)
"""
_PLACES = "JOIN 'nation.parquet' ON n_nationkey = {} JOIN 'region.parquet' ON r_regionkey = n_regionkey"
_SOURCES = {
    "product": "SELECT p_partkey AS product_id, p_mfgr AS manufacturer, p_brand AS brand, p_name AS product "
    "FROM 'part.parquet' ORDER BY 1",
    "customer": "SELECT c_custkey AS customer_id, r_name AS region, n_name AS nation, c_name AS customer, "
    f"c_mktsegment AS segment FROM 'customer.parquet' {_PLACES.format('c_nationkey')} ORDER BY 1",
    "supplier": "SELECT s_suppkey AS supplier_id, r_name AS supplier_region, n_name AS supplier_nation, "
    f"s_name AS supplier FROM 'supplier.parquet' {_PLACES.format('s_nationkey')} ORDER BY 1",
    "sales": "SELECT l_orderkey AS order_id, o_orderdate AS order_date, l_partkey AS product_id, "
    "o_custkey AS customer_id, l_suppkey AS supplier_id, l_shipmode AS ship_mode, "
    "l_quantity::INTEGER AS quantity, l_extendedprice AS price, l_discount AS discount "
    "FROM 'lineitem.parquet' JOIN 'orders.parquet' ON l_orderkey = o_orderkey ORDER BY 1, l_linenumber",
}
# Integer keys, descriptive text in the dimensions, revenue worked out at load, rows in the source's order.
_ORDINARY_STAR = """
CREATE TABLE product AS SELECT * REPLACE (product_id::INTEGER AS product_id) FROM 'product.parquet';
CREATE TABLE customer AS SELECT * REPLACE (customer_id::INTEGER AS customer_id) FROM 'customer.parquet';
CREATE TABLE supplier AS SELECT * REPLACE (supplier_id::INTEGER AS supplier_id) FROM 'supplier.parquet';
CREATE TABLE calendar AS
SELECT day::DATE AS order_date, year(day)::INTEGER AS year, year(day) || '-Q' || quarter(day) AS quarter,
    strftime(day, '%Y-%m') AS month, strftime(day, '%Y-%m-%d') AS day
FROM range(DATE '1992-01-01', DATE '1999-01-01', INTERVAL 1 DAY) AS days(day);
CREATE TABLE sales AS
SELECT order_id, order_date, product_id::INTEGER AS product_id, customer_id::INTEGER AS customer_id,
    supplier_id::INTEGER AS supplier_id, ship_mode, quantity,
    (price * (1 - discount))::DECIMAL(18, 4) AS revenue
FROM 'sales.parquet';
"""

HIERARCHIES = {
    "calendar": ("year", "quarter", "month", "day"),
    "product": ("manufacturer", "brand", "product"),
    "customer": ("region", "nation", "customer"),
    "supplier": ("supplier_region", "supplier_nation", "supplier"),
    "segment": ("segment",),
    "shipping": ("ship_mode",),
}
TABLE_OF = {level: name for name, levels in HIERARCHIES.items() for level in levels}
TABLE_OF |= {"segment": "customer", "ship_mode": "sales"}
LEAVES = ("product", "customer", "supplier")
TOP = 20
_NATIONS = {
    "AFRICA": ("ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"),
    "AMERICA": ("ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"),
    "ASIA": ("CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM"),
    "EUROPE": ("FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"),
    "MIDDLE EAST": ("EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"),
}
_MEASURES = (
    ("revenue", "units"),
    ("revenue", "unit_price"),
    ("revenue", "lines"),
    ("revenue", "revenue.yoy"),
    ("revenue", "orders"),
    ("revenue", "customers"),
)
_SQL_OF = {
    "revenue": "sum(revenue)",
    "units": "sum(quantity)",
    "lines": "count(*)",
    "unit_price": "sum(revenue) / sum(quantity)",
    "orders": "count(DISTINCT order_id)",
    "customers": "count(DISTINCT sales.customer_id)",
}


def prepared(scale: int) -> Path:
    """A folder with the sources, and the ordinary star in `ordinary.duckdb`."""
    import duckdb

    folder = cache_folder(f"tpch-{scale}")
    if not (folder / "ordinary.duckdb").exists():
        tables = "--tables=lineitem,orders,customer,part,supplier,nation,region"
        generator = peer_python("cube").with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", "-s", str(scale), tables, "-o", folder / "tpch"], check=True)
        (folder / "unfinished.duckdb").unlink(missing_ok=True)
        with duckdb.connect(folder / "unfinished.duckdb", config={"memory_limit": "4GB"}) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute("SET file_search_path = ?", [str(folder / "tpch")])
            for name, query in _SOURCES.items():
                database.execute(f"COPY ({query}) TO ?", [str(folder / f"{name}.parquet")])
            database.execute("SET file_search_path = ?", [str(folder)])
            database.execute(_ORDINARY_STAR)
        shutil.rmtree(folder / "tpch")
        (folder / "unfinished.duckdb").rename(folder / "ordinary.duckdb")
    return folder


@dataclass(frozen=True)
class Query:
    measures: tuple[str, ...]
    by: tuple[str, ...]
    where: tuple[tuple[str, str], ...] = ()

    @property
    def shown(self) -> list[str]:
        """The levels with their ancestors. A period needs none."""
        paths = [_path(level) if TABLE_OF[level] != "calendar" else [level] for level in self.by]
        return [level for path in paths for level in path]

    @property
    def is_top(self) -> bool:
        """Nobody reads a million rows, so a query of leaves asks for the largest few."""
        return any(level in LEAVES for level in self.by)

    def __str__(self) -> str:
        where = " ".join(f"{level}={member}" for level, member in self.where)
        return f"{self.measures[1]} by {', '.join(self.by)}{f' where {where}' if where else ''}"


def _hierarchy(level: str) -> tuple[str, ...]:
    return next(levels for levels in HIERARCHIES.values() if level in levels)


def _path(level: str) -> list[str]:
    return list(_hierarchy(level)[: _hierarchy(level).index(level) + 1])


def _member(chance: random.Random, level: str, parent: str) -> str:
    """A child of `parent`. Years are those that the data covers fully, as it does the year before."""
    if level == "month":
        return f"{parent[:4]}-{3 * int(parent[-1]) - chance.randrange(3):02}"
    members = {
        "year": [str(year) for year in range(1993, 1998)],
        "quarter": [f"{parent}-Q{number}" for number in range(1, 5)],
        "manufacturer": [f"Manufacturer#{number}" for number in range(1, 6)],
        "brand": [f"Brand#{parent[-1:]}{number}" for number in range(1, 6)],
        "region": list(_NATIONS),
        "nation": _NATIONS.get(parent, ()),
        "segment": ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"],
        "ship_mode": ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"],
    }
    return chance.choice(members[level.removeprefix("supplier_")])


def _next_step(chance: random.Random, query: Query) -> Query:
    """Open a level, open one member, or bring in another hierarchy."""
    where, level = dict(query.where), chance.choice(query.by)
    hierarchy = _hierarchy(level)
    unused = [levels[0] for levels in HIERARCHIES.values() if not set(levels) & {*query.by, *where}]
    move = chance.choice(["level", "member", "member", "hierarchy"])
    if (move == "hierarchy" or level == hierarchy[-1]) and unused:
        kept = [each for each in query.by if each != level or len(query.by) == 1]
        if level not in kept and level == hierarchy[0]:
            where[level] = _member(chance, level, "")
        return replace(query, by=(*kept, chance.choice(unused)), where=tuple(where.items()))
    if level == hierarchy[-1]:
        return query
    child = hierarchy[hierarchy.index(level) + 1]
    if move == "member" or child in (*LEAVES, "day"):
        parent = ""
        for each in _path(level):
            parent = where.setdefault(each, _member(chance, each, parent))
    return replace(
        query, by=tuple(child if each == level else each for each in query.by), where=tuple(where.items())
    )


def drill_down(seed: int = 1) -> list[Query]:
    """A session of seven steps from the top of each hierarchy, which rolls back up after reaching a leaf."""
    chance = random.Random(seed)
    queries: list[Query] = []
    for levels in HIERARCHIES.values():
        query = above = Query((), (levels[0],))
        for measures in chance.sample([*_MEASURES, _MEASURES[0]], 7):
            asked = replace(query, measures=measures)
            if "revenue.yoy" in measures and "year" not in dict(asked.where):
                asked = replace(asked, where=(*asked.where, ("year", _member(chance, "year", ""))))
            queries.append(asked)
            above = above if query.is_top else query
            query = _next_step(chance, above)
    return list(dict.fromkeys(queries))


def hand_written(query: Query) -> str:
    """What someone who knows SQL would write for the ordinary star."""
    levels = query.shown
    used = {TABLE_OF[level] for level in (*levels, *dict(query.where))} - {"sales"}
    keys = {name: "order_date" if name == "calendar" else f"{name}_id" for name in sorted(used)}
    source = "sales" + "".join(f" JOIN {name} USING ({key})" for name, key in keys.items())
    conditions = {level: f"{TABLE_OF[level]}.{level} = '{member}'" for level, member in query.where}
    columns = {level: f"{TABLE_OF[level]}.{level}" for level in levels}
    values = [_SQL_OF.get(measure) for measure in query.measures]
    if "revenue.yoy" in query.measures:
        # One pass over both years, with last year's periods moved forward to meet this year's.
        year = int(dict(query.where)["year"])
        for level, member in query.where:
            if TABLE_OF[level] == "calendar":
                conditions[level] = f"{level} IN ('{member}', '{year - 1}{member[4:]}')"
        for level in set(levels) & set(HIERARCHIES["calendar"]):
            columns[level] = f"'{year}'" if level == "year" else f"'{year}' || {level}[5:]"
        now, then = (f"sum(revenue) FILTER (year = {each})" for each in (year, year - 1))
        values = [now, f"{now} / {then} - 1"]
    ids = [f"{level}_id" for level in levels if level in LEAVES]
    places = [str(place + 1) for place in range(len(levels))]
    order = f"{len(levels) + 1} DESC LIMIT {TOP}" if query.is_top else ", ".join(places)
    return (
        f"SELECT {', '.join([*columns.values(), *values])} FROM {source} "
        f"WHERE {' AND '.join(conditions.values()) or 'true'} GROUP BY {', '.join(places + ids)} "
        f"HAVING {values[0].replace('(revenue)', '(sales.revenue)')} IS NOT NULL ORDER BY {order}"
    )
