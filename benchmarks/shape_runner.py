"""Time steps in a folder, each in a fresh fork of a process that has done the imports."""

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
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.harness import ROOT
from benchmarks.shape_steps import BARE_SQL, CALLS, ROUTES

PATIENCE = 120
_LIBRARIES = ["altair", "httpx", "pandas", "scipy.stats", "sklearn.ensemble", "sklearn.mixture", "skops.io"]
_OUTCOME = Path("outcome.json")

Work = Callable[[], object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    problem: str
    bare_seconds: float | None


def costs(folder: Path, steps: list[str]) -> list[Cost]:
    words = [sys.executable, "-m", __name__, str(folder), json.dumps(steps)]
    finished = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return [Cost(**json.loads(line)) for line in finished.stdout.splitlines()]


def _request(step: str) -> Work:
    import httpx

    from cubemine.warehouse.locate import locate_warehouse
    from cubemine.web.app import create_app
    from cubemine.web.settings import Settings

    method, route = step.split()
    app = create_app(Settings(locate_warehouse("cubemine.yaml")))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    def work() -> None:
        reply = asyncio.run(client.request(method, f"/api/{route}", json=ROUTES[step]))
        if not reply.is_success:
            raise RuntimeError(reply.text)

    return work


def _call(step: str) -> Work:
    import duckdb

    import cubemine

    names = {"cubemine": cubemine, "mining": cubemine.mining}
    if "frame" in step:
        with duckdb.connect("bare.duckdb", read_only=True) as connection:
            names["frame"] = connection.sql("FROM sales").to_arrow_table().to_pandas(date_as_object=False)
        model = Path("cubemine.yaml").read_text().replace("    source: sales/*/*.csv\n", "")
        Path("frame.yaml").write_text(f"warehouse: frame.duckdb\n{model}")
        Path("frame.duckdb").unlink(missing_ok=True)
    return lambda: eval(step, names | {"sales": cubemine.cube("cubemine.yaml")})


def _command(step: str) -> Work:
    from cubemine.cli import main

    with min(Path().glob("sales/*/*.csv")).open() as file:
        customer = [next(file), next(file)][1].split(",")[2]

    def work() -> None:
        notes = io.StringIO()
        with Path("output.txt").open("w") as output, redirect_stdout(output), redirect_stderr(notes):
            if main(shlex.split(step.replace("CUSTOMER", customer))):
                raise RuntimeError(notes.getvalue().strip()[-200:])

    return work


def _bare(step: str) -> Work:
    import duckdb

    def work() -> None:
        connection = duckdb.connect("bare.duckdb")
        if (rows := connection.sql(BARE_SQL[step])) is not None:
            rows.to_arrow_table()

    return work


def _in_a_fork(prepare: Callable[[], Work]) -> tuple[float, float, float, str]:
    """Seconds and CPU seconds of the work alone, the process's peak in MB, and what went wrong."""
    _OUTCOME.write_text(json.dumps([PATIENCE, PATIENCE, f"stopped after {PATIENCE} s, or crashed"]))
    if not (child := os.fork()):
        try:
            signal.alarm(PATIENCE)
            work = prepare()
            started, cpu_started = time.perf_counter(), time.process_time()
            work()
            outcome = [time.perf_counter() - started, time.process_time() - cpu_started, ""]
        except BaseException as error:
            outcome = [0, 0, repr(error)[:200]]
        _OUTCOME.write_text(json.dumps(outcome))
        os._exit(0)
    _, _, usage = os.wait4(child, 0)
    seconds, cpu_seconds, problem = json.loads(_OUTCOME.read_text())
    return seconds, cpu_seconds, usage.ru_maxrss / 1024, problem


def _cost(step: str) -> Cost:
    prepare = _request if step in ROUTES else _call if step in CALLS else _command
    seconds, cpu_seconds, peak_mb, problem = _in_a_fork(partial(prepare, step))
    if step not in BARE_SQL:
        return Cost(seconds, cpu_seconds, peak_mb, problem, None)
    bare_seconds, _, _, bare_problem = _in_a_fork(partial(_bare, step))
    return Cost(seconds, cpu_seconds, peak_mb, problem or bare_problem, bare_seconds)


def _run(folder: Path, steps: list[str]) -> None:
    from cubemine.cli import COMMANDS

    for module in [*_LIBRARIES, "cubemine.web.app", *(f"cubemine.cli.{name}" for name in COMMANDS)]:
        import_module(module)
    os.chdir(folder)
    if "load" in steps:
        shutil.rmtree("exported", ignore_errors=True)
        for stale in [*folder.glob("*.duckdb"), *folder.glob("*.wal"), *folder.glob("proposed.yaml")]:
            stale.unlink()
    for step in steps:
        print(json.dumps(vars(_cost(step))), flush=True)


if __name__ == "__main__":
    _run(Path(sys.argv[1]), json.loads(sys.argv[2]))
