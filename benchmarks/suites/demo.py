"""`cubemine demo`, and each command on its small data, from starting the process to its exit."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request

from benchmarks import harness

_CUBEMINE = [sys.executable, "-m", "cubemine"]
COMMANDS = [
    "load",
    "status",
    "describe",
    "query revenue revenue.yoy --by state --by month",
    "members product",
    "facts --where city=Boston",
    "itemsets --level product",
    "rules --level product",
    "sequences --level product",
    "next --customer C17 --level product",
    "cluster customer --on rfm",
    "movement customer",
    "forecast units --where city=Boston",
    "why profit --from 2024 --to 2025",
    "outliers units",
    "outliers customer",
    "churn",
    "train customer --target revenue --on frequency --on recency --save spend",
    "predict spend customer",
    "query revenue --by month --plot revenue.png",
    "export",
]


def _output(words, folder):
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout


def in_a_new_folder():
    def work():
        with tempfile.TemporaryDirectory() as folder:
            return _output([*_CUBEMINE, "demo"], folder)

    return work, lambda output: output.count("$ cubemine")


def one_command(command, folder):
    return lambda: _output([*_CUBEMINE, *shlex.split(command)], folder), len


def seconds_to_first_answer(folder):
    started = time.perf_counter()
    words = [*_CUBEMINE, "serve", "--port", "0"]
    with subprocess.Popen(
        words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            address = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            json.load(direct.open(f"{address}/api/cubes"))
            return time.perf_counter() - started
        finally:
            server.terminate()


def run(size):
    timing = harness.measure("cubemine", in_a_new_folder)
    harness.compare(f"write, load and walk: {timing.answer} commands", [timing])
    harness.target("seconds for the demo", timing.seconds, at_most=10)
    with tempfile.TemporaryDirectory() as folder:
        _output([*_CUBEMINE, "demo", "."], folder)
        for command in COMMANDS:
            timing = harness.measure(command, one_command, command=command, folder=folder)
            print(f"| `{command}` | {timing.seconds:.2f} | {timing.peak_mb:,.0f} |", flush=True)
        fastest = min(seconds_to_first_answer(folder) for _ in range(3))
        print(f"| `serve`, until its first answer | {fastest:.2f} | |")
