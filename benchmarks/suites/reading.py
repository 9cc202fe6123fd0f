"""Reading one table in each format, as far as its rows, beside the bare library that reads that format."""

from pathlib import Path

from benchmarks import exports
from benchmarks.harness import cache_folder, compare, measure

_ROWS = {"csv": 3_000_000, "jsonl": 500_000, "xlsx": 100_000}


def written(ending: str, rows: int) -> Path:
    import duckdb

    path = cache_folder("reading") / f"{rows}.{ending}"
    sales = duckdb.read_csv(exports.generated(3_000_000 if rows > 10_000 else 10_000) / "sales.csv").limit(
        rows
    )
    if not path.exists():
        partial = path.with_stem("partial")
        if ending == "xlsx":
            sales.df().to_excel(partial, index=False)
        else:
            duckdb.execute("SET enable_progress_bar = false")
            duckdb.execute(f"COPY ({sales.sql_query()}) TO $path", {"path": str(partial)})
        partial.rename(path)
    return path


def as_a_load_reads(path: str):
    from cubemine.warehouse.model import Source
    from cubemine.warehouse.sources.readers import read_file

    def work():
        parts = read_file(Path(path), path, Source())
        return sum(len(batch[0]) for part in parts for batch in part.batches)

    return work, int


def as_a_miner_reads(path: str):
    from cubemine.mining.features.table.files import read_typed

    return lambda: read_typed(path, ()).rows, len


def bare(path: str):
    import duckdb
    import fastexcel

    if path.endswith(".xlsx"):
        return lambda: fastexcel.read_excel(path).load_sheet(0).to_arrow(), len
    return lambda: duckdb.sql(f"FROM '{path}'").to_arrow_table(), len


def run(size: str) -> None:
    for ending, large in _ROWS.items():
        rows = large if size == "large" else 10_000
        path = written(ending, rows)
        contenders = {
            "text, for a load": as_a_load_reads,
            "typed, for a miner": as_a_miner_reads,
            "fastexcel" if ending == "xlsx" else "DuckDB": bare,
        }
        timings = [measure(name, contender, repeats=2, path=path) for name, contender in contenders.items()]
        compare(f"{rows:,} rows of {ending} ({path.stat().st_size / 2**20:,.0f} MB)", timings)
