"""Apriori and k-means beside MLlib on a cluster of two executors, and the bytes that each step moves.

Both sides start from the same exported Parquet files, share one warm cluster, and end with the answer in
the client. Unlike in other suites they run in this process, because a cluster takes half a minute to start.
CUBEMINE_BENCH_PARTS names some of the cases, parted by commas.
"""

import json
import math
import time
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from benchmarks import basket_data, harness
from benchmarks.spark_cluster import local_cluster

_BASKETS = {"small": [("retail", 88)], "large": [("retail", 88), ("T10I4D100K", 100), ("chess", 1918)]}
_FACTS = {"small": 1_000_000, "large": 4_000_000}
_FEATURES = ["revenue", "units", "lines", "average"]
_K = 8
_MODEL = """
aggregates: false
dimensions:
  product: {levels: [category, product]}
  market: {levels: [region, city]}
facts:
  sales:
    source: sales.parquet
    time: day
    dimensions: [product, market]
    basket: basket
    customer: buyer
    measures: {revenue: sum(amount), units: sum(units), lines: count(*), average: avg(amount)}
"""
# Baskets of 8 lines over 36 months, a buyer for every 20 lines, and 5,000 products of falling popularity.
_SALES = """
SELECT basket, DATE '2022-01-01' + (basket * 8 * 1096 // $rows)::INT AS day, buyer,
    buyer % 200 AS city, buyer % 200 // 20 AS region, product, product % 50 AS category,
    1 + hash(line, 3) % (1 + buyer % 4) AS units,
    (units * (100 + product % 400) * (1 + buyer % 7) / 100)::DECIMAL(9, 2) AS amount
FROM (
    SELECT range AS line, line // 8 AS basket, hash(hash(basket)) % ($rows // 20) AS buyer,
        floor(5000 ** (hash(hash(line, 1)) / 2 ** 64))::INT AS product
    FROM range($rows)
)
"""


def sales_warehouse(rows):
    import duckdb

    import cubemine

    folder = harness.cache_folder(f"spark/sales-{rows}")
    if not (folder / "warehouse.duckdb").exists():
        duckdb.sql(_SALES.replace("$rows", str(rows))).write_parquet(str(folder / "sales.parquet"))
        (folder / "cubemine.yaml").write_text(_MODEL)
        cubemine.load(folder / "cubemine.yaml")
    return folder / "warehouse.duckdb"


def _exported(warehouse):
    import cubemine

    return cubemine.export(
        warehouse, harness.cache_folder("spark") / f"{warehouse.parent.name}-export"
    ).folder


def _timed(name, work, summarise):
    started = time.perf_counter()
    result = work()
    return harness.Timing(name, time.perf_counter() - started, math.nan, summarise(result))


def _warm_up(spark):
    """Nobody is timed for loading Java classes."""
    with redirect_stdout(None):
        _apriori(spark, "groceries", 50)
        _kmeans(spark, sales_warehouse(40_000))


def _apriori(spark, name, count):
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import functions

    import cubemine

    if not (warehouse := basket_data.warehouse(name)):
        return
    folder = _exported(warehouse)

    def mllib():
        lines = spark.read.parquet(f"{folder}/fact_sales")
        baskets = lines.groupBy("basket").agg(functions.collect_set("product__key").alias("items")).cache()
        # MLlib rounds the threshold up.
        found = FPGrowth(minSupport=(count - 0.5) / baskets.count()).fit(baskets).freqItemsets
        table = found.toDF("items", "count").toArrow()
        baskets.unpersist()
        return table

    def ours(cube):
        return lambda: cubemine.mining.itemsets(cube, "product", min_count=count).to_arrow()

    def totals(table):
        return len(table), sum(table["count"].to_pylist())

    timings = [
        _timed("cubemine on Spark", ours(cubemine.cube(folder, spark=spark)), totals),
        _timed("MLlib FPGrowth", mllib, totals),
        _timed("cubemine on DuckDB", ours(cubemine.cube(warehouse)), totals),
    ]
    harness.compare(f"{name}, count {count}: {timings[0].answer[0]:,} itemsets", timings)


def _kmeans(spark, warehouse):
    import numpy as np
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import StandardScaler, VectorAssembler

    import cubemine

    folder = _exported(warehouse)
    members = cubemine.cube(warehouse).select(_FEATURES).by("customer").to_pandas().set_index("customer")
    points = (members - members.mean()) / members.std(ddof=0)

    def inertia(table):
        labels = table.to_pandas().set_index("customer")["cluster"]
        return float(np.square(points - points.groupby(labels).transform("mean")).to_numpy().sum())

    def mllib():
        described = spark.sql(
            "SELECT customer, sum(amount) AS revenue, sum(units) AS units, count(*) AS lines, "
            "avg(double(amount)) AS average "
            "FROM {facts} JOIN {members} USING (customer__key) GROUP BY customer",
            facts=spark.read.parquet(f"{folder}/fact_sales"),
            members=spark.read.parquet(f"{folder}/dim_customer"),
        )
        rows = VectorAssembler(inputCols=_FEATURES, outputCol="raw").transform(described).cache()
        scaled = StandardScaler(inputCol="raw", outputCol="features", withMean=True).fit(rows).transform(rows)
        labelled = KMeans(k=_K, seed=0, predictionCol="cluster").fit(scaled).transform(scaled)
        table = labelled.select("customer", "cluster").toArrow()
        rows.unpersist()
        return table

    def ours(cube):
        return lambda: cubemine.mining.cluster(cube, "customer", on=_FEATURES, k=_K).to_arrow()

    timings = [
        _timed("cubemine on Spark", ours(cubemine.cube(folder, spark=spark)), inertia),
        _timed("MLlib KMeans", mllib, inertia),
        _timed("cubemine on DuckDB", ours(cubemine.cube(warehouse)), inertia),
    ]
    harness.compare(
        f"k-means of {len(points):,} customers, k = {_K}", timings, lambda a, b: abs(a / b - 1) < 0.25
    )
    print("  inertia:", ", ".join(f"{each.name} {each.answer:,.0f}" for each in timings))


def _moved(spark, seen):
    """By step, what the jobs that are not yet `seen` scanned, shuffled and sent to the driver."""
    context = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()

    def ask(what):
        address = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/{what}"
        with build_opener(ProxyHandler({})).open(address) as reply:
            return json.load(reply)

    stages = {each["stageId"]: each for each in ask("stages") if each["status"] == "COMPLETE"}
    moved = defaultdict(Counter)
    for job in sorted(ask("jobs"), key=lambda each: each["jobId"]):
        tags = [tag.partition("cubemine-step-")[2] for tag in job["jobTags"]]
        for number in set(job["stageIds"]) & stages.keys() - seen:
            seen.add(number)
            moved[max(tags, default="")].update(
                {name: stages[number][name] for name in ("inputBytes", "shuffleWriteBytes", "resultSize")}
            )
    return moved


def _steps(spark, warehouse):
    import cubemine
    from cubemine import mining

    questions = {
        "revenue by category and month": lambda cube: cube.select("revenue").by("category", "month"),
        "the same for one month": lambda cube: cube.select("revenue").by("category").slice(month="2024-03"),
        "distinct buyers by region": lambda cube: cube.select("count(distinct buyer)").by("region"),
        "forecast": lambda cube: mining.forecast(cube.slice(region="3"), "units"),
        "why": lambda cube: mining.why(cube, "revenue", "2023", "2024"),
        "itemsets, support 0.1%": lambda cube: mining.itemsets(cube, "product", min_support=0.001),
        "k-means": lambda cube: mining.cluster(cube, "customer", on=_FEATURES, k=_K),
    }
    cubes, seen = [cubemine.cube(_exported(warehouse), spark=spark), cubemine.cube(warehouse)], set()
    print(f"{cubes[1].star.fact(None).rows:,} facts, without aggregates. MB read, shuffled and returned:")
    for question, ask in questions.items():
        _moved(spark, seen)
        there, here = (_timed("", lambda ask=ask, cube=cube: ask(cube).to_arrow(), len) for cube in cubes)
        assert there.answer == here.answer
        print(f"{question}: {there.seconds:.2f} s on Spark, {here.seconds:.2f} s on DuckDB", flush=True)
        for step, moved in _moved(spark, seen).items():
            print(f"  {step:<34}", *(f"{size / 1e6:9.2f}" for size in moved.values()), flush=True)


def _export(_, warehouse):
    import cubemine

    with TemporaryDirectory() as folder:
        for what in ("first export", "export with nothing new"):
            timing = _timed(what, lambda: cubemine.export(warehouse, folder), repr)
            print(f"{what}: {timing.seconds:.2f} s;{timing.answer.partition(':')[2]}", flush=True)


def run(size):
    warehouse = sales_warehouse(_FACTS[size])
    cases = {name: (_apriori, name, count) for name, count in _BASKETS[size]}
    cases |= {"kmeans": (_kmeans, warehouse), "steps": (_steps, warehouse), "export": (_export, warehouse)}
    chosen = harness.chosen_parts(cases)
    # Spark reports bytes through its web interface. Parquet's vectored reads would go uncounted.
    settings = {"spark.ui.enabled": "true", "spark.hadoop.parquet.hadoop.vectored.io.enabled": "false"}
    with local_cluster(harness.cache_folder("spark/cluster"), settings, megabytes=3072) as spark:
        _warm_up(spark)
        for work, *arguments in (cases[name] for name in chosen):
            work(spark, *arguments)
