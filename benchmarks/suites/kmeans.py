"""k-means beside scikit-learn and faiss.

Everyone starts from the same table in a DuckDB file, and is timed for fetching it, standardising it,
fitting with default settings, and labelling every row. Inertia is worked out from the labels alone.
"""

from benchmarks import harness

# Rows, features, k, and how far apart the planted centres lie, in standard deviations along each axis.
_CASES = {
    "small": [(500_000, 8, 8, 2.0), (100_000, 50, 50, 1.0)],
    "large": [
        (5_000_000, 8, 8, 2.0),
        (5_000_000, 8, 8, 0.0),
        (5_000_000, 3, 5, 2.0),
        (2_000_000, 20, 20, 1.0),
        (1_000_000, 50, 50, 1.0),
    ],
}


def table_file(rows, features, k, apart):
    import duckdb
    import numpy as np
    import pyarrow as pa

    path = harness.cache_folder("kmeans") / f"{rows}-{features}-{k}-{apart}.duckdb"
    if not path.exists():
        rng = np.random.default_rng(0)
        groups = rng.choice(k, size=rows, p=rng.dirichlet([5] * k))
        columns = {
            f"x{at}": (rng.normal(0, apart, k)[groups] + rng.normal(size=rows)) * rng.uniform(1, 1000)
            for at in range(features)
        }
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        with duckdb.connect(partial) as connection:
            connection.from_arrow(pa.table(columns)).create("points")
        partial.rename(path)
    return path


def _contender(path, label):
    import duckdb
    import numpy as np

    connection = duckdb.connect(path, read_only=True)
    connection.execute("SET enable_progress_bar = false")

    def summarise(labels):
        _, labels, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        inertia = 0.0
        for values in connection.table("points").fetchnumpy().values():
            scaled = (values - values.mean()) / values.std()
            inertia += np.square(scaled - (np.bincount(labels, scaled) / sizes)[labels]).sum()
        return {"rows": len(labels), "inertia": inertia}

    # Warm up, so that nobody is timed for imports or for the first reading of the file.
    connection.sql("SELECT sum(COLUMNS(*)) FROM points").fetchall()
    label(connection.table("points").limit(2000))
    return lambda: label(connection.table("points")), summarise


def _standardised(relation):
    """As 32-bit floats, on which both peers are fastest."""
    import numpy as np

    columns = np.array(list(relation.fetchnumpy().values()), dtype=np.float32)
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= columns.std(axis=1, keepdims=True)
    return np.ascontiguousarray(columns.T)


def with_cubemine(path, k):
    from cubemine.mining import cluster

    return _contender(path, lambda table: cluster(table.to_arrow_table(), k=k).to_arrow()["cluster"])


def with_scikit_learn(path, k):
    from sklearn.cluster import KMeans

    return _contender(path, lambda table: KMeans(k, random_state=0).fit_predict(_standardised(table)))


def with_faiss(path, k):
    import faiss

    def label(table):
        points = _standardised(table)
        kmeans = faiss.Kmeans(points.shape[1], k)
        kmeans.train(points)
        return kmeans.assign(points)[1]

    return _contender(path, label)


def run(size):
    for rows, features, k, apart in _CASES[size]:
        case = f"{rows:,} rows, {features} features, k = {k}" + ("" if apart else ", no real groups")
        job = {"path": table_file(rows, features, k, apart), "k": k, "repeats": 2}
        timings = [
            harness.measure("cubemine", with_cubemine, **job),
            harness.measure("scikit-learn", with_scikit_learn, peers="kmeans", **job),
            harness.measure("faiss", with_faiss, peers="kmeans", **job),
        ]
        ratios = harness.compare(case, timings, agree=_similar)
        best = min(each.answer["inertia"] for each in timings)
        excess = {each.name: 100 * (each.answer["inertia"] / best - 1) for each in timings}
        print(
            "  inertia above the best: " + ", ".join(f"{name} {each:.2f}%" for name, each in excess.items())
        )
        if size == "large":
            harness.target("times as fast as scikit-learn", ratios["scikit-learn"], at_least=5)
            harness.target("times as fast as faiss", ratios["faiss"], at_least=2)
        harness.target("% of inertia above the best", excess["cubemine"], at_most=0.5)


def _similar(ours, theirs):
    """A peer may stop in a worse local optimum, but ours must not be much worse than a peer's."""
    return ours["rows"] == theirs["rows"] and ours["inertia"] < 1.05 * theirs["inertia"]
