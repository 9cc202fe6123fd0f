"""Each contender starts from the fact rows in one DuckDB file, and ends with all frequent itemsets.

Peers are handed integer codes by the query that suits them, and do not name their items. A support lies
half a basket below the count, since some round it wrongly. An answer is how many itemsets there are, the
sum of their counts, and the sum of their counts times their lengths.
"""

import gc


def _digest(counts, lengths):
    return [len(counts), int(sum(counts)), int(sum(a * b for a, b in zip(counts, lengths, strict=True)))]


def ours(path, level, count):
    import pyarrow.compute as pc

    import cubemine
    from cubemine import mining

    cube = cubemine.cube(path)
    return (
        lambda: mining.itemsets(cube, level, min_count=count).to_arrow(),
        lambda table: _digest(table["count"].to_pylist(), pc.list_value_length(table["items"]).to_pylist()),
    )


class _Rows:
    def __init__(self, path, level):
        import json

        import duckdb

        gc.disable()
        self._connection = duckdb.connect(path, read_only=True)
        self._connection.execute("SET enable_progress_bar = false")
        (star,) = self._connection.execute("SELECT star FROM meta.warehouse").fetchall()[0]
        fact = json.loads(star)["facts"]["sales"]
        self._lines = (
            f'SELECT "{fact["basket"][0]}" AS basket, {level}__code AS item '
            "FROM fact_sales JOIN dim_product USING (product__key)"
        ) + (f' WHERE "{fact["quantity"]}" > 0' if fact["quantity"] else "")

    def lists(self):
        query = f"SELECT list(item) FROM ({self._lines}) GROUP BY basket"
        return [row[0] for row in self._connection.execute(query).fetchall()]

    def matrix(self, count):
        """A sparse matrix of baskets by items, without the items that have too few lines."""
        import numpy as np
        import pandas as pd
        from scipy.sparse import csr_matrix

        lines = self._connection.sql(self._lines).to_arrow_table()
        rows, baskets = pd.factorize(lines["basket"].to_pandas())
        items = lines["item"].to_numpy()
        common = np.bincount(items) >= count
        kept, columns = common[items], (np.cumsum(common) - 1)[items]
        cells = np.ones(kept.sum(), bool), (rows[kept], columns[kept])
        return csr_matrix(cells, shape=(len(baskets), common.sum()))


def pyfim(path, level, count, method):
    import fim

    rows = _Rows(path, level)

    def summarise(found):
        # It leaves out, as a set by itself, an item that is in every basket.
        baskets = rows.lists()
        found += [((item,), len(baskets)) for item in set(baskets[0]).intersection(*baskets)]
        return _digest([count for _, count in found], [len(items) for items, _ in found])

    return lambda: getattr(fim, method)(rows.lists(), supp=-count, report="a"), summarise


def _frame_digest(result):
    frame, baskets = result
    return _digest((frame["support"] * baskets).round().tolist(), list(map(len, frame["itemsets"])))


def rusket(path, level, count, method):
    import rusket

    rows = _Rows(path, level)

    def work():
        matrix = rows.matrix(count)
        baskets = matrix.shape[0]
        return getattr(rusket, method)(
            matrix, min_support=(count - 0.5) / baskets, use_colnames=False
        ), baskets

    return work, _frame_digest


def mlxtend(path, level, count, method):
    import pandas as pd
    from mlxtend import frequent_patterns

    rows = _Rows(path, level)
    options, order = ({"low_memory": True}, "F") if method == "apriori" else ({}, "C")

    def work():
        matrix = rows.matrix(count)
        frame, baskets = pd.DataFrame(matrix.toarray(order), copy=False), matrix.shape[0]
        return getattr(frequent_patterns, method)(frame, (count - 0.5) / baskets, **options), baskets

    return work, _frame_digest


def efficient_apriori(path, level, count, method):
    from efficient_apriori.itemsets import itemsets_from_transactions

    rows = _Rows(path, level)

    def work():
        baskets = rows.lists()
        return itemsets_from_transactions(baskets, (count - 0.5) / len(baskets), max_length=100)[0]

    def summarise(by_length):
        found = [(count, length) for length, sets in by_length.items() for count in sets.values()]
        return _digest(*zip(*found, strict=True))

    return work, summarise
