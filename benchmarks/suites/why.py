"""`why` and `outliers`: how often they find a planted cause, how often they cry wolf, and how fast."""

from itertools import product

from benchmarks.harness import cache_folder, compare, measure, target
from benchmarks.planted import one_odd_month, planted_cubes, two_years

_CUBES = 200
_SHAPES = ("small", "nested", "wide", "large")
_NOISES = ("5%", "15%", "counts", "orders")
_SEED = 2
"""The defaults were chosen on seed 1."""
_CAUSE = {"subcategory": "subcategory 7", "region": "region 2"}
_MODEL = """
warehouse: sales.duckdb
dimensions:
  product: {source: products.parquet, key: product_id, levels: [category, subcategory, product]}
  market: {source: stores.parquet, key: store_id, levels: [region, state, store]}
  channel: {levels: [channel]}
facts:
  sales:
    source: sales.parquet
    time: day
    dimensions: {product: product_id, market: store_id, channel: null}
    measures: {revenue: sum(amount), units: sum(quantity), price: revenue / units}
"""


def _tally(title, outcomes):
    print(f"  {title:<32} {sum(outcomes)} of {len(outcomes)} right", flush=True)


def accuracy():
    from cubemine import mining

    kinds = [kind for kind in product(_SHAPES, _NOISES) if kind != ("large", "orders")]
    outcomes = {depth: [] for depth in range(4)}
    for number, (shape, noise) in enumerate(kinds):
        causes = [1 + each % 3 for each in range(_CUBES)][
            number * _CUBES // len(kinds) : (number + 1) * _CUBES // len(kinds)
        ]
        for cube, cause in planted_cubes(two_years, shape, noise, causes + [0] * len(causes), _SEED):
            first, _ = mining.why(cube, "sales", "2023", "2024").fetch(1).values[0]
            outcomes[len(cause)].append(first == cause)
    for depth, found in outcomes.items():
        _tally(f"cause {depth} deep" if depth else "no cause", found)
    planted = [each for depth in (1, 2, 3) for each in outcomes[depth]]
    target("planted segment first, %", 100 * sum(planted) / len(planted), at_least=90)
    target(
        "nothing stands out where all moved alike, %", 100 * sum(outcomes[0]) / len(outcomes[0]), at_least=95
    )


def hard_cases(seed=_SEED):
    """Too few cells to learn the noise from, and orders whose lines make cells err together."""
    from cubemine import mining

    for title, shape, noises, depths in (
        ("four cells", "few", _NOISES, [0, 1] * 12),
        ("orders of many lines", "nested", ["baskets"], [0, 1, 0, 2] * 10),
    ):
        outcomes = {True: [], False: []}
        for noise in noises:
            for cube, cause in planted_cubes(two_years, shape, noise, depths, seed):
                first, _ = mining.why(cube, "sales", "2023", "2024").fetch(1).values[0]
                outcomes[bool(cause)].append(first == cause)
        for has_cause, found in outcomes.items():
            _tally(f"{title}, {'a' if has_cause else 'no'} cause", found)


def alarms():
    from cubemine import mining

    found, calm = [], []
    for shape, noise in product(("small", "nested"), _NOISES):
        depths = [0, 1, 0, 2] * (2 if (shape, noise) == ("nested", "orders") else 7)
        for cube, (cause, period) in planted_cubes(one_odd_month, shape, noise, depths, _SEED):
            rows = [row[:2] for row in mining.outliers(cube, "sales").fetch().values]
            (found if cause else calm).append(rows[:1] == ([(cause, period)] if cause else []))
    _tally("odd month first", found)
    target("cubes with a false alarm, %", 100 - 100 * sum(calm) / len(calm), at_most=5)


def large_warehouse(rows):
    """Two years of order lines, all of which take part. One subcategory's price falls in one region."""
    import duckdb

    import cubemine

    folder = cache_folder(f"why-{rows}")
    tables = {
        "products": """SELECT i AS product_id, 'category ' || i % 20 AS category,
            'subcategory ' || i % 200 AS subcategory, 'product ' || i AS product
            FROM range(10000) numbers(i)""",
        "stores": """SELECT i AS store_id, 'region ' || i % 5 AS region, 'state ' || i % 50 AS state,
            'store ' || i AS store FROM range(500) numbers(i)""",
        "sales": f"""SELECT DATE '2023-01-01' + (i * 731 // {rows})::INT AS day,
            (hash(i) % 10000)::INT AS product_id, (hash(i || 's') % 500)::INT AS store_id,
            'channel ' || hash(i || 'c') % 4 AS channel, (1 + hash(i || 'q') % 5)::INT AS quantity,
            (quantity * (2 + product_id % 37) * if(
                year(day) = 2024 AND product_id % 200 = 7 AND store_id % 5 = 2, 0.6, 1
            ))::DECIMAL(9, 2) AS amount
            FROM range({rows}) numbers(i)""",
    }
    for name, query in tables.items():
        if not (path := folder / f"{name}.parquet").exists():
            duckdb.execute(f"SET enable_progress_bar = false; COPY ({query}) TO '{path}'")
    (folder / "cubemine.yaml").write_text(_MODEL)
    cubemine.load(folder / "cubemine.yaml")
    return folder / "sales.duckdb"


def explain(warehouse, measure_name, before, after):
    import cubemine
    from cubemine import mining

    return lambda: mining.why(
        cubemine.cube(warehouse), measure_name, before, after
    ), lambda found: found.fetch(1).values[0][0]


def speed(rows):
    warehouse = large_warehouse(rows)
    for case in (("revenue", "2023", "2024"), ("price", "2023", "2024"), ("revenue", "2023-Q4", "2024-Q4")):
        timing = measure(
            "cubemine",
            explain,
            warehouse=warehouse,
            **dict(zip(("measure_name", "before", "after"), case, strict=True)),
        )
        if timing.answer != _CAUSE:
            raise SystemExit(f"why {case} found {timing.answer}, not {_CAUSE}")
        compare("why {} from {} to {}".format(*case) + f", {rows:,} rows", [timing])
        target("seconds", timing.seconds, at_most=2)


def run(size):
    accuracy()
    hard_cases()
    alarms()
    speed(30_000_000 if size == "large" else 6_000_000)
