"""The explorer on TPC-H: from a click to its paint in Chromium, and many clients during a load."""

import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks import harness, tpch
from benchmarks.chromium import chromium, find_chromium

SCALES = {"small": 1, "large": 5}
CLIENTS = 20
PACES = {"brisk": 0, "paused": 3}
"""The seconds to wait once all has loaded. In three, the server lets go of the file."""
MODEL = tpch.MODEL.format(aggregates="true").replace("source: sales.parquet", "source: sales*.parquet")
COMMAND = [sys.executable, "-m", "cubemine"]

# From the click's own time stamp to the end of the first frame after the new table is in the document.
_STOPWATCH = """() => {
  window.painted = new Promise((resolve) => addEventListener("click", ({ timeStamp }) => {
    const card = document.querySelector("[aria-label=Pivot]");
    new MutationObserver((_, observer) => {
      if (card.ariaBusy === "true") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    }).observe(card, { attributeFilter: ["aria-busy"] });
  }, { capture: true, once: true }));
}"""


def prepared(scale):
    """A loaded warehouse of its own, on the cube suite's sources."""
    sources, folder = tpch.prepared(scale), harness.cache_folder(f"explorer-{scale}")
    if not (folder / "warehouse.duckdb").exists():
        for name in ("sales", "product", "customer", "supplier"):
            shutil.copy(sources / f"{name}.parquet", folder)
        (folder / "cubemine.yaml").write_text(MODEL)
        subprocess.run([*COMMAND, "load"], cwd=folder, check=True, capture_output=True)
    return folder


@contextmanager
def serving(folder):
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+\d", server.stderr.readline())[0]
        finally:
            server.terminate()


def _session(page):
    """What an analyst clicks, from the opening view. No view comes twice. Menus are opened untimed."""
    table = page.get_by_role("treegrid")

    def name(text):
        return table.get_by_text(text, exact=True)

    def chosen(menu, choice):
        page.get_by_label(menu, exact=True).click()
        return page.get_by_role("menu").get_by_text(choice, exact=True)

    def leader(level, text):
        return page.get_by_role("group", name=f"Leaders by {level}").get_by_text(text, exact=True)

    def tile(text):
        return page.get_by_label("Headlines").get_by_text(text, exact=True)

    yield "the year before", page.get_by_label("Earlier period")
    yield "expand a manufacturer", page.get_by_label("Expand Manufacturer#3")
    yield "expand a brand to its products", page.get_by_label("Expand Brand#32")
    yield "units", tile("Units")
    yield "region on the rows", leader("region", "Put on rows")
    yield "expand every region", page.get_by_text("Expand all")
    yield "revenue", tile("Revenue")
    yield "quarters on the columns", chosen("Add to columns", "Quarter")
    yield "expand a quarter", page.get_by_label("Expand 1997-Q2")
    yield "sort by name", table.locator(".corner")
    yield "drill into a region", name("EUROPE")
    yield "remove the columns", page.get_by_label("Remove Quarter")
    yield "add a ratio", chosen("Add a measure", "Unit price")
    yield "filter on a ship mode", leader("ship_mode", "AIR")
    yield "drill into a nation's customers", name("FRANCE")
    yield "more customers", name("Show more")
    yield "back to all regions", page.get_by_label("Drill-down").get_by_text("All")
    yield "clear the filter", page.get_by_label("Remove Ship mode")
    yield "distinct orders", tile("Orders")
    yield "distinct customers", tile("Customers")


def clicks(folder, browser, pause):
    """Milliseconds for each click, on a new server. Without a pause, cards may still be loading."""
    with serving(folder) as address:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(address)
        page.locator(".trend svg").wait_for()
        times = {}
        for label, target in _session(page):
            target.wait_for()
            if pause:
                page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
            page.wait_for_timeout(1000 * pause or 500)
            page.evaluate(_STOPWATCH)
            target.click()
            times[label] = page.evaluate("window.painted")
            if not page.get_by_role("treegrid").count():
                raise SystemExit(f"{label}: {page.get_by_label('Pivot').inner_text()}")
        page.close()
    return times


def _pivot_request(query):
    where = [{"level": level, "members": [member]} for level, member in query.where]
    return {"measures": query.measures, "rows": {"levels": query.by}, "where": where}


def clients_during_a_load(folder):
    """About once a second, each client asks for one of the cube suite's views or for the count of rows."""
    import duckdb
    import httpx

    scratch = harness.cache_folder("explorer-load")
    shutil.copytree(folder, scratch, dirs_exist_ok=True)
    last_day = f"FROM '{folder / 'sales.parquet'}' WHERE order_date = '1998-08-02'"
    next_day = f"SELECT * REPLACE (order_id + 100000000 AS order_id, order_date + 1 AS order_date) {last_day}"
    duckdb.sql(next_day).write_parquet(str(scratch / "sales-next.parquet"))
    views = [_pivot_request(query) for query in tpch.drill_down()]
    seconds, statuses, counts, is_over = [], Counter(), set(), False

    def client(seed):
        chance = random.Random(seed)
        while not is_over:
            view = chance.choice(views) if chance.random() < 0.8 else {"measures": ["lines"]}
            started = time.perf_counter()
            reply = api.post("/api/pivot", json=view)
            seconds.append(time.perf_counter() - started)
            statuses.update([reply.status_code])
            if reply.is_success and "rows" not in view:
                counts.add(reply.json()["values"][0][0])
            time.sleep(chance.uniform(0.5, 1.5))

    with (
        serving(scratch) as address,
        httpx.Client(base_url=address, timeout=None, trust_env=False) as api,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        running = [pool.submit(client, seed) for seed in range(CLIENTS)]
        try:
            time.sleep(5)
            started = time.perf_counter()
            load = subprocess.run(
                [*COMMAND, "load", "--format", "json"], cwd=scratch, check=True, capture_output=True
            )
            load_seconds = time.perf_counter() - started
            time.sleep(10)
        finally:
            is_over = True
        for each in running:
            each.result()
    shutil.rmtree(scratch)
    sales = json.loads(load.stdout)["facts"]["sales"]
    print(f"{CLIENTS} clients, and a load of {sales['loaded']:,} rows that took {load_seconds:.1f} s")
    slow = statistics.quantiles(seconds, n=20)[-1]
    print(
        f"  {dict(statuses)} by status; median {statistics.median(seconds):.3f} s, "
        f"95th percentile {slow:.2f} s, slowest {max(seconds):.2f} s"
    )
    if not counts <= {sales["rows_before"], sales["rows"]} or sales["rows"] not in counts:
        raise SystemExit(
            f"Clients counted {counts} rows, but the load went from {sales['rows_before']} to {sales['rows']}"
        )
    harness.target("errors during a load", statuses.total() - statuses[200], at_most=0)


def clicks_to_paint(folder):
    with chromium() as browser:
        runs = {name: clicks(folder, browser, pause) for name, pause in PACES.items()}
    print(f"{'milliseconds from a click to its table':<40}", *(f"{name:>8}" for name in runs))
    for label in next(iter(runs.values())):
        print(f"  {label:<38}", *(f"{times[label]:8.0f}" for times in runs.values()))
    for name, times in runs.items():
        harness.target(f"median click, {name}, ms", statistics.median(times.values()), at_most=200)
        harness.target(f"slowest click, {name}, ms", max(times.values()), at_most=200)


def run(size):
    folder = prepared(SCALES[size])
    if find_chromium():
        clicks_to_paint(folder)
    else:
        print("Skipping the clicks: there is no chromium on PATH.")
    clients_during_a_load(folder)
