"""`cubemine demo`, from starting the process to its exit."""

import subprocess
import sys
import tempfile

from benchmarks import harness


def in_a_new_folder():
    def work():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "cubemine", "demo"]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    return work, lambda output: output.count("$ cubemine")


def run(size):
    timing = harness.measure("cubemine", in_a_new_folder)
    harness.compare(f"write, load and walk: {timing.answer} commands", [timing])
    harness.target("seconds for the demo", timing.seconds, at_most=10)
