"""`cubemine init` on large exports, from start to exit. Its time should not follow their size."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import exports
from benchmarks.harness import compare, measure, target


def command(folder: str):
    def work():
        with tempfile.TemporaryDirectory() as scratch:
            words = [sys.executable, "-m", "cubemine", "init", f"{folder}/*.csv"]
            subprocess.run(words, cwd=scratch, check=True, capture_output=True)
            return Path(scratch, "cubemine.yaml").read_text()

    return work, lambda text: [line.strip() for line in text.splitlines() if "sum(" in line]


def run(size: str) -> None:
    for rows in (10_000, 3_000_000, 30_000_000)[: 3 if size == "large" else 2]:
        folder = exports.generated(rows)
        timing = measure("cubemine init", command, folder=folder)
        if "revenue: sum(amount)" not in timing.answer:
            raise SystemExit(f"init proposed {timing.answer}, with no revenue")
        compare(f"{rows:,} rows ({(folder / 'sales.csv').stat().st_size / 2**20:,.0f} MB)", [timing])
        target("init, seconds", timing.seconds, at_most=5)
