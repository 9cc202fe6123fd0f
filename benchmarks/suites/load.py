"""The first load beside dlt with dbt and beside a bare copy; then one more day, and nothing to do.

Every contender is timed cold, its imports included.
"""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

from benchmarks import dlt_dbt, exports
from benchmarks.harness import Timing, compare, measure, public_data, target

_TOTALS = "SELECT count(*), sum(CAST({amount} AS DECIMAL(18, 4))) FROM {table}"


def _totals(path: Path, table: str, amount: str, *, read_only: bool = True) -> list[object]:
    import duckdb

    with duckdb.connect(path, read_only=read_only) as connection:
        return list(connection.execute(_TOTALS.format(table=table, amount=amount)).fetchall()[0])


def ours(folder: str, amount: str):
    def work():
        import cubemine

        cubemine.load(folder)

    return work, lambda _: _totals(Path(folder, "warehouse.duckdb"), "fact_sales", amount)


def ours_without_aggregates(folder: str, amount: str):
    """Just the star, as the peer builds it."""
    model = Path(folder, "star.yaml")
    model.write_text(
        Path(folder, "cubemine.yaml").read_text() + "    aggregates: off\nwarehouse: star.duckdb\n"
    )

    def work():
        import cubemine

        cubemine.load(model)

    return work, lambda _: _totals(Path(folder, "star.duckdb"), "fact_sales", amount)


def bare_copy(folder: str, amount: str):
    path = Path(folder, "bare.duckdb")

    def work():
        import duckdb

        with duckdb.connect(path) as connection:
            connection.execute("CREATE TABLE sales AS FROM read_csv($path)", {"path": f"{folder}/sales.csv"})

    return work, lambda _: _totals(path, "sales", amount)


def dlt_and_dbt(folder: str, amount: str):
    project = Path(folder, "peer")
    dlt_dbt.write_project(project, dlt_dbt.FLAT if amount == "Sales" else dlt_dbt.SNOWFLAKE)

    def totals(_):
        return _totals(project / "star.duckdb", "fact_sales", "amount", read_only=False)

    return lambda: dlt_dbt.build(Path(folder), project), totals


def command(folder: str):
    """`cubemine load` from start to exit, as a scheduler runs it."""
    words = [sys.executable, "-m", "cubemine", "load"]
    return lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True), lambda _: None


def _first_load(case: str, folder: Path, amount: str, peer_target: float) -> None:
    exports.reset(folder)
    shared = {"folder": folder, "amount": amount, "repeats": 1}
    timings = [
        measure("cubemine, the star alone", ours_without_aggregates, **shared),
        measure("cubemine, with aggregates", ours, **shared),
        measure("dlt + dbt", dlt_and_dbt, peers="dlt_dbt", **shared),
        measure("bare read_csv", bare_copy, **shared),
    ]
    ratios = compare(f"first load, {case}", timings)
    target("dlt + dbt over ours", ratios["dlt + dbt"], at_least=peer_target)
    target("ours over bare read_csv", 1 / ratios["bare read_csv"], at_most=3)


def _later_loads(folder: Path, rows: int) -> float:
    import duckdb

    def one_more_day(name: str, numbers: range, *, held: bool) -> Timing:
        timings = []
        for number in numbers:
            exports.add_day(folder, rows, number)
            with duckdb.connect(folder / "warehouse.duckdb", read_only=True) if held else nullcontext():
                timings.append(measure(name, command, folder=folder, repeats=1))
        return min(timings, key=lambda timing: timing.seconds)

    in_place = one_more_day("one more day, in place", range(3), held=False)
    on_copy = one_more_day("one more day, on a copy", range(3, 4), held=True)
    nothing = measure("nothing to do", command, folder=folder)
    megabytes = (folder / "warehouse.duckdb").stat().st_size / 2**20
    compare(f"onto {rows:,} rows ({megabytes:,.0f} MB)", [in_place, on_copy, nothing])
    target("one more day in place, seconds", in_place.seconds, at_most=1)
    target("nothing to do, seconds", nothing.seconds, at_most=0.5)
    return in_place.seconds


def _in_little_memory(folder: Path) -> None:
    # DuckDB's limit leaves out Python, Arrow and some buffers of its own.
    limit = {"CUBEMINE_MEMORY_LIMIT": "1500MB"}
    timing = measure("cubemine", ours, environment=limit, folder=folder, amount="amount", repeats=1)
    exports.reset(folder)
    compare("first load, with DuckDB limited to 1,500 MB", [timing])
    target("peak memory, MB", timing.peak_mb, at_most=2048)


def run(size: str) -> None:
    if data := public_data():
        _first_load("Superstore", exports.superstore(data), "Sales", peer_target=10)
    one_more_day = {}
    for rows in (10_000, 3_000_000, 30_000_000)[: 3 if size == "large" else 2]:
        folder = exports.generated(rows)
        _first_load(f"{rows:,} rows", folder, "amount", peer_target=2)
        if rows > 10_000:
            one_more_day[rows] = _later_loads(folder, rows)
        exports.reset(folder)
    if size == "large":
        _in_little_memory(folder)
        target(
            "one more day, 30 over 3 million", one_more_day[30_000_000] / one_more_day[3_000_000], at_most=1.5
        )
