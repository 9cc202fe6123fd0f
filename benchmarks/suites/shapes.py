"""Every command and web route on awkward shapes of data, at one size and at ten times that.

A command is a thin call of its Python function, so it times that too. Each runs in a fresh fork of a process
that has done the imports. `CUBEMINE_BENCH_PARTS` picks shapes and steps by their first words.
"""

import asyncio
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from benchmarks.harness import ROOT, target
from benchmarks.shapes import generated, shapes

PATIENCE = 120
GROWTH_SHOWS_FROM = 0.5
"""In seconds. Shorter steps are mostly noise."""

COMMANDS = [
    "init sales --model proposed.yaml",
    "load",
    "load --dry-run",
    "status",
    "describe",
    "query revenue orders revenue.yoy --by store --by month",
    "query revenue --by customer --top 10",
    "query units --by product --format csv",
    "members customer --search 12",
    "facts --where store=s0",
    "itemsets --level product --top 100",
    "rules --level product",
    "sequences --level category",
    "next --basket p0 --level product",
    "next --customer CUSTOMER --level product",
    "cluster customer --on rfm --on share:category",
    "cluster product --method agglomerative -k 5",
    "cluster rows -k 4",
    "movement customer --on revenue --on orders -k 3",
    "forecast units --by store --every day --horizon 7",
    "forecast units --by product",
    "why revenue --from 2024 --to 2025",
    "outliers units",
    "outliers customer",
    "outliers rows --by product",
    "train customer --target revenue --on frequency --on recency --on region --save spend",
    "predict spend customer --format csv",
    "churn",
    "export exported",
]
_YEAR = [{"level": "year", "members": ["2025"]}]
ROUTES = {
    "GET cubes": None,
    "POST headline": {"measure": "revenue", "where": _YEAR},
    "POST query": {"measures": ["revenue"], "by": ["customer"], "sort": ["-revenue"]},
    "POST pivot": {
        "measures": ["revenue"],
        "rows": {"levels": ["customer"]},
        "columns": {"levels": ["year"]},
    },
    "POST forecast": {"measure": "units"},
    "POST why": {"measure": "revenue", "before": "2024", "after": "2025"},
    "POST rules": {"level": "category"},
    "POST clusters": {"level": "store"},
    "POST members": {"level": "customer", "search": "12"},
    "POST facts": {"where": _YEAR},
    "GET status": None,
}
STEPS = [*COMMANDS, *ROUTES, "undo"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    problem: str


def _ask(step: str) -> str:
    import httpx

    from cubemine.warehouse.locate import locate_warehouse
    from cubemine.web.app import create_app
    from cubemine.web.settings import Settings

    method, route = step.split()
    app = create_app(Settings(locate_warehouse("cubemine.yaml")))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    reply = asyncio.run(client.request(method, f"/api/{route}", json=ROUTES[step]))
    return "" if reply.is_success else reply.text


def _do(step: str) -> str:
    """Returns what went wrong, if anything."""
    from cubemine.cli import main

    if step in ROUTES:
        return _ask(step)
    notes = io.StringIO()
    with Path("output.txt").open("w") as output, redirect_stdout(output), redirect_stderr(notes):
        code = main(shlex.split(step))
    return notes.getvalue().strip()[-200:] if code else ""


def _cost(step: str) -> Cost:
    Path("problem.txt").write_text(f"stopped after {PATIENCE} s, or crashed")
    started = time.perf_counter()
    if not (child := os.fork()):
        try:
            signal.alarm(PATIENCE)
            Path("problem.txt").write_text(_do(step))
        except BaseException as error:
            Path("problem.txt").write_text(repr(error)[:200])
        os._exit(0)
    _, _, usage = os.wait4(child, 0)
    seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Cost(seconds, cpu_seconds, usage.ru_maxrss / 1024, Path("problem.txt").read_text())


def _run_steps(folder: Path, steps: list[str]) -> None:
    from cubemine.cli import COMMANDS as NAMES

    libraries = [
        "pandas",
        "scipy.stats",
        "sklearn.ensemble",
        "sklearn.mixture",
        "skops.io",
        "httpx",
    ]
    for module in [*libraries, "cubemine.web.app", *(f"cubemine.cli.{name}" for name in NAMES)]:
        import_module(module)
    os.chdir(folder)
    if "load" in steps:
        shutil.rmtree("exported", ignore_errors=True)
        for stale in [*folder.glob("warehouse.duckdb*"), *folder.glob("proposed.yaml")]:
            stale.unlink()
    with min(folder.glob("sales/*/*.csv")).open() as file:
        customer = [next(file), next(file)][1].split(",")[2]
    for step in steps:
        print(json.dumps(vars(_cost(step.replace("CUSTOMER", customer)))), flush=True)


def _costs(folder: Path, steps: list[str]) -> list[Cost]:
    words = [sys.executable, "-m", __name__, str(folder), json.dumps(steps)]
    finished = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return [Cost(**json.loads(line)) for line in finished.stdout.splitlines()]


def run(size: str) -> None:
    rows = 200_000 if size == "large" else 20_000
    parts = os.environ.get("CUBEMINE_BENCH_PARTS", "").split(",")
    usual, tenfold = shapes(rows), shapes(10 * rows)
    steps = [step for step in STEPS if step.split()[0] in parts] or STEPS
    growths = []
    for name in [name for name in usual if f"{name}-shape" in parts] or usual:
        print(
            f"{name}: {usual[name].rows:,} and {tenfold[name].rows:,} rows; seconds, CPU seconds and peak MB"
        )
        both = [_costs(generated(name, shape), steps) for shape in (usual[name], tenfold[name])]
        for step, small, large in zip(steps, *both, strict=True):
            figures = " |".join(
                f"{each.seconds:7.2f}{each.cpu_seconds:7.2f}{each.peak_mb:7,.0f}" for each in (small, large)
            )
            print(f"  {step[:44]:<44}{figures}  {large.problem or small.problem}", flush=True)
            if large.seconds >= GROWTH_SHOWS_FROM and not (small.problem or large.problem):
                growths.append((large.seconds / small.seconds, f"{step} on {name}"))
    growth, worst = max(growths, default=(0, "nothing"))
    target(f"growth in time for ten times the data, worst in {worst}", growth, at_most=12)


if __name__ == "__main__":
    _run_steps(Path(sys.argv[1]), json.loads(sys.argv[2]))
