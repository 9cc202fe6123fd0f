"""Frequent itemsets beside pyfim, rusket, mlxtend and efficient-apriori; scale; and next baskets."""

from typing import NamedTuple

from benchmarks import basket_contenders as contenders
from benchmarks import basket_data, harness


class Case(NamedTuple):
    """Each peer is given the method that is fastest on the case. None leaves out one that is too slow."""

    data: str
    level: str
    count: int
    pyfim: str
    rusket: str | None
    mlxtend: str | None
    efficient_apriori: str | None


_RETAIL = [
    Case("groceries", "product", 98, "fpgrowth", "eclat", "apriori", "apriori"),
    Case("groceries", "product", 10, "fpgrowth", "fpgrowth", "fpgrowth", "apriori"),
    Case("retail", "product", 882, "eclat", "fpgrowth", "apriori", "apriori"),
    Case("retail", "product", 20, "eclat", "fpgrowth", None, None),
    Case("T10I4D100K", "product", 1000, "eclat", "fpgrowth", "apriori", "apriori"),
    Case("T10I4D100K", "product", 100, "eclat", "fpgrowth", "fpgrowth", None),
    Case("online_retail", "product", 415, "eclat", "eclat", "apriori", "apriori"),
    Case("online_retail", "product", 150, "eclat", "fpgrowth", "fpgrowth", None),
    Case("journey", "product", 156, "eclat", "fpgrowth", None, None),
    Case("journey", "product", 20, "eclat", "fpgrowth", None, None),
    Case("journey", "type", 1560, "eclat", "eclat", "apriori", "apriori"),
    Case("journey", "type", 156, "eclat", "fpgrowth", "fpgrowth", "apriori"),
    Case("journey", "category", 3120, "eclat", "eclat", "apriori", "apriori"),
    Case("journey", "category", 780, "eclat", "fpgrowth", "fpgrowth", "apriori"),
]
_TEN_TIMES = [
    Case("journey10", "type", 15_600, "eclat", "eclat", None, None),
    Case("journey10", "type", 1560, "eclat", "fpgrowth", None, None),
]
_DENSE = [
    Case("chess", "product", 2557, "fpgrowth", "fpgrowth", None, None),
    Case("chess", "product", 1918, "fpgrowth", "fpgrowth", None, None),
    Case("mushroom", "product", 2437, "fpgrowth", "fpgrowth", None, None),
    Case("mushroom", "product", 812, "fpgrowth", "fpgrowth", None, None),
    Case("journey", "category", 156, "fpgrowth", "fpgrowth", None, None),
]
_NATIVE = ("pyfim", "rusket")
_IN_PYTHON = ("mlxtend", "efficient_apriori")
_COPIES_FOR_100_MILLION_LINES = 69


def _ratios(cases, peers):
    """For each case, how many times longer than us each peer took."""
    found = []
    for case in cases:
        methods = {peer: method for peer in peers if (method := getattr(case, peer))}
        if methods and (path := basket_data.warehouse(case.data)):
            task = {"path": path, "level": case.level, "count": case.count}
            repeats = 2 if case in _TEN_TIMES else 3
            timings = [harness.measure("cubemine", contenders.ours, repeats=repeats, **task)]
            for peer, method in methods.items():
                runs = {"peers": "baskets", "repeats": repeats if peer in _NATIVE else 1}
                timings.append(
                    harness.measure(peer, getattr(contenders, peer), method=method, **runs, **task)
                )
            title = f"{case.data}, {case.level}, count {case.count:,}: {timings[0].answer[0]:,} itemsets"
            found.append(harness.compare(title, timings))
    return found


def _over_fastest(ratios):
    return [min(each[peer] for peer in _NATIVE if peer in each) for each in ratios]


def native(size):
    retail = _ratios(_RETAIL + _TEN_TIMES * (size == "large"), _NATIVE)
    name = "speed over the faster of pyfim and rusket, retail sets"
    harness.target(name, harness.geometric_mean(_over_fastest(retail)), at_least=2)


def dense(size):
    slowest = 1 / min(_over_fastest(_ratios(_DENSE, _NATIVE)))
    harness.target("time over the fastest peer's, worst dense case", slowest, at_most=2)


def python(size):
    ratios = _ratios(_RETAIL if size == "large" else _RETAIL[:3] + _RETAIL[10:11], _IN_PYTHON)
    for peer in _IN_PYTHON:
        mean = harness.geometric_mean(each[peer] for each in ratios if peer in each)
        harness.target(f"speed over {peer}, retail sets", mean, at_least=20)


def plain_table(path, count):
    from cubemine import mining

    return lambda: mining.itemsets(path, min_count=count), lambda found: [
        len(found),
        found.fetch(1).values[0][1],
    ]


def scale(size):
    """The same baskets 69 times over must give the same itemsets, with 69 times the counts."""
    copies = _COPIES_FOR_100_MILLION_LINES if size == "large" else 5
    once, many = (
        harness.measure(
            "cubemine",
            plain_table,
            repeats=1,
            environment={"CUBEMINE_MEMORY_LIMIT": "4GB"},
            path=basket_data.journey_table(n),
            count=156 * n,
        )
        for n in (1, copies)
    )
    if many.answer != [once.answer[0], once.answer[1] * copies]:
        raise SystemExit(f"{copies} copies gave {many.answer}, but one gave {once.answer}")
    harness.compare(f"journey {copies} times over, types: {many.answer[0]:,} itemsets", [many])
    harness.target("peak memory in MB", many.peak_mb, at_most=4096)


def next_basket(size):
    import cubemine
    from cubemine import mining

    backtest = mining.backtest_next(cubemine.cube(basket_data.warehouse("journey")), "product")
    print(backtest)
    harness.target("next-basket Recall@10", backtest.fetch().values[0][1], at_least=0.16)


def run(size):
    """CUBEMINE_BENCH_PARTS, a comma-separated list of the parts' names, runs only those."""
    parts = {part.__name__: part for part in (native, dense, python, scale, next_basket)}
    for name in harness.chosen_parts(parts):
        parts[name](size)
