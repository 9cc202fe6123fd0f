"""What a role costs on TPC-H, beside the same slice asked without one."""

import statistics
import time

from benchmarks import harness, tpch

REGION = "EUROPE"
PASSES = 3


def prepared(scale):
    import cubemine

    sources, folder = tpch.prepared(scale), harness.cache_folder(f"roles-{scale}")
    model = tpch.MODEL.format(aggregates=True).replace("source: ", f"source: {sources.as_posix()}/")
    (folder / "cubemine.yaml").write_text(f"{model}roles: {{regional: {{where: {{region: {REGION}}}}}}}\n")
    cubemine.load(folder)
    return cubemine.cube(folder)


def _timed(work):
    started = time.perf_counter()
    answer = work()
    return time.perf_counter() - started, answer


def _best(cube, query):
    view = cube.select(*query.measures).by(*query.by).dice(**dict(query.where))
    view = view.top(tpch.TOP, other=False) if query.is_top else view
    return min((_timed(view.fetch) for _ in range(PASSES)), key=lambda timing: timing[0])


def run(size):
    sales = prepared(10 if size == "large" else 1)
    sales.without_aggregates().fetch()
    first, regional = _timed(lambda: sales.as_role("regional"))
    sales.warehouse.release()
    again, _ = _timed(lambda: sales.as_role("regional"))
    own, sliced = [], []
    for query in tpch.drill_down():
        if dict(query.where).get("region", REGION) == REGION:
            (seconds, rows), (other, expected) = (
                _best(each, query) for each in (regional, sales.slice(region=REGION))
            )
            if rows.values != expected.values:
                raise SystemExit(
                    f"{query}: the role gave {rows.values[:3]}, and the slice {expected.values[:3]}"
                )
            own.append(seconds)
            sliced.append(other)
            print(f"{1000 * seconds:8.1f} {1000 * other:8.1f} ms  {query}")
    print(f"setting the role up: {first:.2f} s after a load, {1000 * again:.0f} ms after a pause")
    medians = (f"{1000 * statistics.median(each):.1f} ms" for each in (own, sliced))
    print(f"median of {len(own)} queries, in the role and sliced: {', '.join(medians)}")
    ratios = [one / other for one, other in zip(own, sliced, strict=True)]
    harness.target("time as a multiple of the slice's", harness.geometric_mean(ratios), at_most=1.5)
