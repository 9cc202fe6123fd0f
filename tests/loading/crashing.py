"""Kill loads at random moments, or fill their disk. Run as `crashing.py kill|fill FOLDER ROUNDS`.

After each accident the warehouse must open with the old or the new totals, and the next load must succeed.
Prints how often each kind of state was left behind.
"""

import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import cubemine
from cubemine.warehouse.access import Warehouse

MODEL = """
dimensions: {market: {levels: [store]}}
facts:
  sales:
    source: '*.csv'
    time: day
    dimensions: [market]
    measures: {amount: sum(amount), rows: count(*)}
"""
ROWS = 2000


def add_file(folder, number, mode):
    (folder / "cubemine.yaml").write_text(f"{MODEL}publish: {mode}\n")
    rows = (
        f"{2000 + number // 12}-{number % 12 + 1:02}-01,{number}-{row % 50},{row}\n" for row in range(ROWS)
    )
    (folder / f"{number:03}.csv").write_text("day,store,amount\n" + "".join(rows))


def files_loaded(folder):
    """How many whole files the warehouse holds. Its facts, dimension and log must agree."""
    cells = cubemine.cube(folder).by("store").fetch().values
    files, rest = divmod(sum(rows for _, _, rows in cells), ROWS)
    assert (rest, len(cells)) == (0, 50 * files)
    assert sum(amount for _, amount, _ in cells) == files * sum(range(ROWS))
    assert cubemine.status(folder).facts["sales"].rows == files * ROWS
    Warehouse.at(folder / "warehouse.duckdb").release()
    return files


def load_and_die(folder, stage, delay):
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
    if stage is None:
        timer.start()
    cubemine.load(folder, progress=lambda doing, _: doing == stage and timer.start())
    timer.cancel()


def leftovers(folder):
    found = {"a copy": "warehouse.duckdb.scratch/copy.duckdb", "a log": "warehouse.duckdb.wal"}
    return "".join(f", {what}" for what, name in found.items() if (folder / name).exists())


def kill(folder, rounds):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cubemine.loading", "cubemine.warehouse.etl.apply", "pyarrow.csv"])
    rng, outcomes, number = random.Random(os.environ.get("CUBEMINE_TEST_SEED", "0")), Counter(), 0
    add_file(folder, 0, "auto")
    seconds = cubemine.load(folder).seconds
    while sum(count for outcome, count in outcomes.items() if "finished" not in outcome) < rounds:
        number += 1
        mode = rng.choice(["auto", "copy"])
        add_file(folder, number, mode)
        # Publishing is brief, so half the kills are aimed at it.
        stage, within = rng.choice([(None, seconds), ("Publishing", seconds / 5)])
        victim = context.Process(target=load_and_die, args=(folder, stage, rng.uniform(0, within)))
        victim.start()
        victim.join()
        assert victim.exitcode in (0, -signal.SIGKILL)
        left, loaded = leftovers(folder), files_loaded(folder)
        assert loaded in (number, number + 1)
        state = "old" if loaded == number else "new"
        outcomes[f"{mode}: {state} totals{left}" if victim.exitcode else "finished first"] += 1
        started = time.perf_counter()
        if cubemine.load(folder).status == "loaded":
            seconds = time.perf_counter() - started
        assert files_loaded(folder) == number + 1
        assert not (folder / "warehouse.duckdb.scratch").exists()
    return outcomes


def fill(folder, rounds):
    """The folder must be a small disk of its own."""
    outcomes, ballast = Counter(), folder / "ballast"
    add_file(folder, 0, "auto")
    cubemine.load(folder)
    for number in range(1, rounds + 1):
        mode = ["auto", "copy"][number % 2]
        add_file(folder, number, mode)
        needed = (folder / "warehouse.duckdb").stat().st_size * 2 if mode == "copy" else 2**18
        with ballast.open("wb") as file:
            os.posix_fallocate(
                file.fileno(), 0, shutil.disk_usage(folder).free - needed * (number - 1) // rounds
            )
        try:
            cubemine.load(folder)
            succeeded = True
        except cubemine.CubemineError as error:
            assert "space" in str(error), error
            succeeded = False
        assert files_loaded(folder) == number + succeeded
        outcomes[f"{mode}: {'loaded' if succeeded else 'refused'}{leftovers(folder)}"] += 1
        ballast.unlink()
        cubemine.load(folder)
        assert files_loaded(folder) == number + 1
    return outcomes


if __name__ == "__main__":
    accident, folder, rounds = sys.argv[1:]
    print(
        json.dumps(
            {"kill": kill, "fill": fill}[accident](Path(folder), int(rounds)), indent=1, sort_keys=True
        )
    )
