"""The cube beside hand-written SQL and sidemantic on TPC-H, and its overhead on Superstore."""

import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import harness, tpch

PASSES = {"small": 3, "large": 1}


def loading(folder, aggregates):
    import cubemine

    model = Path(folder, "cubemine.yaml")
    model.write_text(tpch.MODEL.format(aggregates=aggregates))
    return lambda: cubemine.load(model), lambda _: Path(folder, "warehouse.duckdb").stat().st_size


def built(folder):
    """The seconds and bytes of a first load without aggregates, and of a second that only adds them.

    The second pays for copying the file too. The warehouse and these figures are kept for later runs.
    """
    figures = []
    for aggregates, name in ((False, "plain"), (True, "aggregated")):
        record = folder / f"load-{name}.json"
        if not record.exists():
            if not aggregates:
                (folder / "warehouse.duckdb").unlink(missing_ok=True)
                (folder / "load-aggregated.json").unlink(missing_ok=True)
            timing = harness.measure(name, loading, repeats=1, folder=folder, aggregates=aggregates)
            record.write_text(json.dumps([timing.seconds, timing.answer]))
        figures.append(json.loads(record.read_text()))
    return figures


def _warm(rows_of):
    """Read every table once, so that no query waits for the disk."""
    for (table,) in rows_of("SHOW TABLES"):
        rows_of(f'SELECT sum(hash(COLUMNS(*))) FROM "{table}"')


def _sequence(ask, passes, begin=lambda: None):
    """Time each query of the drill-down, keeping its best pass. `ask` gives None where it has no answer."""
    queries = tpch.drill_down()

    def work():
        seconds, answers = [math.inf] * len(queries), []
        for _ in range(passes):
            begin()
            answers = []
            for place, query in enumerate(queries):
                started = time.perf_counter()
                answers.append(ask(query))
                seconds[place] = min(seconds[place], time.perf_counter() - started)
        return seconds, answers

    def summarise(result):
        seconds, answers = result
        return seconds, [
            rows and _by_members(query, rows) for query, rows in zip(queries, answers, strict=True)
        ]

    return work, summarise


def _by_members(query, rows):
    width = len(query.shown)
    return sorted(
        (" > ".join(map(str, row[:width])), [float(each or 0) for each in row[width:]]) for row in rows
    )


def ours(folder, passes, aggregates):
    import cubemine

    sales = cubemine.cube(Path(folder, "warehouse.duckdb"))
    sales = sales if aggregates else sales.without_aggregates()
    with sales.open() as bound:
        _warm(bound.engine.rows)

    def ask(query):
        view = sales.select(*query.measures).by(*query.by).dice(**dict(query.where))
        return (view.top(tpch.TOP, other=False) if query.is_top else view).fetch().values

    def forget_statements():
        with sales.open() as bound:
            bound.star.memo.clear()

    return _sequence(ask, passes, forget_statements)


def by_hand(folder, passes):
    import duckdb

    database = duckdb.connect(Path(folder, "ordinary.duckdb"), read_only=True)
    database.execute("SET enable_progress_bar = false")
    _warm(lambda sql: database.execute(sql).fetchall())
    return _sequence(lambda query: database.execute(tpch.hand_written(query)).fetchall(), passes)


def sidemantic(folder, passes):
    from sidemantic import Dimension, Metric, Model, Relationship, SemanticLayer

    layer = SemanticLayer(f"duckdb:///{Path(folder, 'ordinary.duckdb')}", auto_register=False)
    keys = {"calendar": "order_date", **{name: f"{name}_id" for name in tpch.LEAVES}}

    _warm(lambda sql: layer.adapter.execute(sql).fetchall())

    def dimensions(table):
        names = [level for level, owner in tpch.TABLE_OF.items() if owner == table]
        return [
            Dimension(name=name, type="categorical")
            for name in names + [keys[table]] * (table in tpch.LEAVES)
        ]

    for table, key in keys.items():
        layer.add_model(Model(name=table, table=table, primary_key=key, dimensions=dimensions(table)))
    metrics = [
        Metric(name="revenue", agg="sum", sql="revenue"),
        Metric(name="units", agg="sum", sql="quantity"),
        Metric(name="lines", agg="count"),
        Metric(name="orders", agg="count_distinct", sql="order_id"),
        Metric(name="customers", agg="count_distinct", sql="customer_id"),
        Metric(name="unit_price", type="ratio", numerator="sales.revenue", denominator="sales.units"),
    ]
    joins = [Relationship(name=name, type="many_to_one", foreign_key=key) for name, key in keys.items()]
    ship_mode = [Dimension(name="ship_mode", type="categorical")]
    layer.add_model(
        Model(name="sales", table="sales", dimensions=ship_mode, metrics=metrics, relationships=joins)
    )

    def ask(query):
        # Its time comparisons look only within the filtered rows, so it has no answer to give here.
        if "revenue.yoy" in query.measures:
            return None
        ids = [f"{level}.{level}_id" for level in query.by if level in tpch.LEAVES]
        shown = [f"{tpch.TABLE_OF[level]}.{level}" for level in query.shown]
        rows = layer.query(
            metrics=[f"sales.{name}" for name in query.measures],
            dimensions=shown + ids,
            filters=[f"{tpch.TABLE_OF[level]}.{level} = '{member}'" for level, member in query.where],
            order_by=["sales.revenue DESC"] if query.is_top else shown,
            limit=tpch.TOP if query.is_top else None,
        ).fetchall()
        return [(*row[: len(shown)], *row[-2:]) for row in rows if row[-2] is not None]

    return _sequence(ask, passes)


def _agree(ours, theirs):
    return theirs is None or (
        [members for members, _ in ours] == [members for members, _ in theirs]
        and all(
            math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12)
            for (_, own), (_, other) in zip(ours, theirs, strict=True)
            for left, right in zip(own, other, strict=True)
        )
    )


def contenders(folder, passes):
    """Each contender's name, function and arguments. The first is the one that the others must agree with."""
    common = {"repeats": 1, "folder": folder, "passes": passes}
    return [
        ("cubemine", ours, {**common, "aggregates": True}),
        ("no aggregates", ours, {**common, "aggregates": False}),
        ("by hand", by_hand, common),
        ("sidemantic", sidemantic, {**common, "peers": "cube"}),
    ]


def report(timings, loads):
    queries = tpch.drill_down()
    seconds = {each.name: each.answer[0] for each in timings}
    for each in timings[1:]:
        for query, own, other in zip(queries, timings[0].answer[1], each.answer[1], strict=True):
            if not _agree(own, other):
                raise SystemExit(f"{query}: cubemine gave {own[:3]}, but {each.name} gave {other[:3]}")
            if other is None:
                seconds[each.name][queries.index(query)] = math.nan
    print("".join(f"{name:>14}" for name in seconds), " ms")
    for place, query in enumerate(queries):
        print("".join(f"{1000 * each[place]:14.1f}" for each in seconds.values()), "", query)
    print("".join(f"{each.peak_mb:14,.0f}" for each in timings), " peak MB")

    def ratios(slower, faster):
        return [
            one / other
            for one, other in zip(seconds[slower], seconds[faster], strict=True)
            if not math.isnan(one)
        ]

    for name, times in (("cubemine", 50), ("no aggregates", 5)):
        print(f"{name}: {harness.geometric_mean(ratios('sidemantic', name)):.1f} times as fast as sidemantic")
        harness.target(
            f"{name}: times as fast as by hand",
            harness.geometric_mean(ratios("by hand", name)),
            at_least=times,
        )
        harness.target(f"{name}: worst query against by hand", max(ratios(name, "by hand")), at_most=1.2)
    harness.target("median query, ms", 1000 * statistics.median(seconds["cubemine"]), at_most=20)
    (plain_seconds, plain_bytes), (seconds_with, bytes_with) = loads
    print(f"first load without aggregates: {plain_seconds:.1f} s, {plain_bytes / 2**20:,.0f} MB")
    harness.target("share that aggregates add to the first load", seconds_with / plain_seconds, at_most=0.5)
    harness.target("share that aggregates add to the file", bytes_with / plain_bytes - 1, at_most=0.25)


def superstore(data):
    """What a query costs beyond its SQL, the first time that it is asked and again; and a whole command."""
    import duckdb

    import cubemine

    folder = harness.cache_folder("cube-superstore")
    model = (harness.ROOT / "tests" / "models" / "superstore.yaml").read_text()
    (folder / "cubemine.yaml").write_text(model.replace("$DATA", data.as_posix()))
    (folder / "warehouse.duckdb").unlink(missing_ok=True)
    cubemine.load(folder)
    sales = cubemine.cube(folder)
    database = duckdb.connect(folder / "warehouse.duckdb", read_only=True)
    with sales.open() as bound:
        states = [row[-1] for row in sales.members("state").fetch().values]
        first_day = bound.fact.first_day
    shapes = {
        "by category": sales.select("revenue", "margin").by("category"),
        "by city and month": sales.select("revenue", "orders").by("city", "month"),
        "year over year": sales.select("revenue", "revenue.yoy").by("quarter").slice(year=first_day.year + 2),
    }
    for name, shape in shapes.items():
        first, again = [], []
        for view in (shape.slice(state=state) for state in states):
            new, repeated = _seconds(view.fetch), _seconds(view.fetch)
            bare = _seconds(lambda sql=view.sql(): database.execute(sql).fetchall())  # noqa: B008
            first.append(new - bare)
            again.append(repeated - bare)
        harness.target(f"{name}: ms over its SQL, first time", 1000 * statistics.median(first), at_most=2)
        harness.target(f"{name}: ms over its SQL, repeated", 1000 * statistics.median(again), at_most=2)
    command = [Path(sys.executable).with_name("cubemine"), "query", "revenue", "margin", "--by", "state"]
    runs = [
        _seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))
        for _ in range(9)
    ]
    harness.target("`cubemine query` from start to exit, s", statistics.median(runs), at_most=0.4)


def _seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(size):
    if size == "small" and (data := harness.public_data()):
        superstore(data)
    scale = 10 if size == "large" else 1
    print(f"TPC-H at scale {scale}. The targets are set for scale 10.")
    folder = tpch.prepared(scale)
    loads = built(folder)
    timings = [
        harness.measure(name, contender, **arguments)
        for name, contender, arguments in contenders(folder, PASSES[size])
    ]
    report(timings, loads)
