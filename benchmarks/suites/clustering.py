"""Each clustering method on a stored table of planted groups, and k-means on a table larger than memory.

The features share a unit, so they are not scaled.
Agreement is the adjusted Rand index against the planted groups.
"""

from benchmarks import harness

_ROWS = {"small": (100_000, 2_000_000), "large": (1_000_000, 50_000_000)}
_FEATURES = _GROUPS = 8
_APART = 12
_SETTINGS = [
    {"method": "kmeans", "k": _GROUPS},
    {"similarity": "pearson", "k": _GROUPS},
    *({"linkage": name, "k": _GROUPS} for name in ("single", "complete", "average", "ward")),
    {"method": "divisive", "k": _GROUPS},
    {"method": "kohonen", "k": _GROUPS},
    {"method": "cast"},
    {"method": "threshold"},
]


def table_file(rows):
    """Row n is in group n % 8, which is high in feature n % 8. The noise is normal, by Box and Muller."""
    import duckdb

    path = harness.cache_folder("clustering") / f"{rows}.duckdb"
    if not path.exists():
        noise = "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"
        columns = ", ".join(
            f"{_APART} * (id % {_GROUPS} = {at})::INT + {noise} AS x{at}" for at in range(_FEATURES)
        )
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        with duckdb.connect(partial) as connection:
            connection.execute("SET enable_progress_bar = false; SET force_compression = 'uncompressed'")
            connection.execute("SELECT setseed(0)")
            connection.execute(f"CREATE TABLE points AS SELECT id, {columns} FROM range({rows}) AS t(id)")
        partial.rename(path)
    return path


def with_cubemine(path, settings):
    import pyarrow as pa
    from scipy.cluster import hierarchy  # noqa: F401

    from cubemine.mining import cluster

    def summarise(result):
        from sklearn.metrics import adjusted_rand_score

        some = result.to_arrow().slice(len(result) - min(len(result), 1_000_000))
        planted = some["id"].to_numpy() % _GROUPS
        return {"rows": len(result), "agreement": adjusted_rand_score(planted, some["cluster"].to_numpy())}

    cluster(pa.table({"x": [0.5, 1.5, 9.5]}), k=2)
    return lambda: cluster(path, "id", scale=False, **settings), summarise


def _measured(title, rows, settings, **options):
    timing = harness.measure(
        title, with_cubemine, repeats=1, path=table_file(rows), settings=settings, **options
    )
    assert timing.answer["rows"] == rows
    agreement = timing.answer["agreement"]
    print(f"  {title:<28} {timing.seconds:7.2f} s {timing.peak_mb:8,.0f} MB  agreement {agreement:.4f}")
    return timing


def run(size):
    rows, many = _ROWS[size]
    print(f"{rows:,} rows, {_FEATURES} features")
    for settings in _SETTINGS:
        _measured(next(iter(settings.values())), rows, settings)
    print(f"{many:,} rows, {_FEATURES} features, with the engine held to 1 GB")
    timing = _measured("kmeans", many, _SETTINGS[0], environment={"CUBEMINE_MEMORY_LIMIT": "1GB"})
    harness.target("MB at the peak, the answer included", timing.peak_mb, at_most=2000)
