"""Run each contender in a process of its own, check that the answers agree, and print ratios.

A contender is a module-level function. It sets up, untimed, and returns `(work, summarise)`: `work()` is
timed, and `summarise(its result)` gives a small JSON value to compare. Peers run in environments made from
`benchmarks/peers/NAME.txt`, so a contender's module must import cubemine and peers inside its functions.
"""

import hashlib
import json
import math
import operator
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    """The fastest of the repeats."""
    peak_mb: float
    answer: Any


def cache_folder(name: str) -> Path:
    """Where generated data and peers' environments are kept between runs."""
    folder = Path(os.environ.get("CUBEMINE_BENCH_CACHE", Path.home() / ".cache" / "cubemine-bench")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def chosen_parts(default: Iterable[str] = ()) -> list[str]:
    """The parts of a suite that `CUBEMINE_BENCH_PARTS` lists, with commas."""
    listed = os.environ.get("CUBEMINE_BENCH_PARTS")
    return listed.split(",") if listed else list(default)


def public_data() -> Path | None:
    if folder := os.environ.get("CUBEMINE_DATA"):
        return Path(folder).resolve()
    print("Skipping the cases on public data: CUBEMINE_DATA is not set.")
    return None


def peer_python(peers: str) -> Path:
    """The interpreter of an environment with `benchmarks/peers/<peers>.txt` installed."""
    requirements = ROOT / "benchmarks" / "peers" / f"{peers}.txt"
    folder = cache_folder("peers") / f"{peers}-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:8]}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", sys.executable, folder], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, "-r", requirements]
        subprocess.run(install, check=True, cwd=folder)
        ready.touch()
    return python


def measure(
    name: str,
    contender: Callable[..., Any],
    *,
    peers: str | None = None,
    repeats: int = 3,
    environment: dict[str, str] | None = None,
    **arguments: Any,
) -> Timing:
    request = json.dumps([contender.__module__, contender.__name__, repeats, arguments], default=str)
    finished = subprocess.run(
        [peer_python(peers) if peers else sys.executable, "-m", "benchmarks.harness", request],
        cwd=ROOT,
        env=os.environ | _NO_TELEMETRY | (environment or {}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return Timing(name, *json.loads(finished.stdout.splitlines()[-1]))


def compare(
    case: str, timings: Sequence[Timing], agree: Callable[[Any, Any], bool] = operator.eq
) -> dict[str, float]:
    """Print and return how many times longer each contender took than the first, which is ours."""
    ours = timings[0]
    for other in timings[1:]:
        if not agree(ours.answer, other.answer):
            raise SystemExit(f"{case}: {ours.name} gave {ours.answer}, but {other.name} gave {other.answer}")
    print(case)
    for each in timings:
        ratio = each.seconds / ours.seconds
        print(f"  {each.name:<28} {each.seconds:9.3f} s {ratio:8.2f} x {each.peak_mb:8,.0f} MB", flush=True)
    return {each.name: each.seconds / ours.seconds for each in timings}


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def target(name: str, value: float, *, at_least: float = -math.inf, at_most: float = math.inf) -> None:
    bound = f"at least {at_least:g}" if at_least > -math.inf else f"at most {at_most:g}"
    verdict = "met" if at_least <= value <= at_most else "MISSED"
    print(f"target: {name}: {value:.4g} ({bound}): {verdict}", flush=True)


def _peak_mb() -> float:
    status = Path("/proc/self/status")
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if not status.exists():
        return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, children) / 2**20
    # On Linux, ru_maxrss starts from the parent's peak.
    own = int(status.read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) / 2**10


def _work(request: str) -> None:
    module, function, repeats, arguments = json.loads(request)
    work, summarise = getattr(import_module(module), function)(**arguments)
    fastest, result = math.inf, None
    for _ in range(repeats):
        result = None
        started = time.perf_counter()
        result = work()
        fastest = min(fastest, time.perf_counter() - started)
    peak = _peak_mb()
    print("\n" + json.dumps([fastest, peak, summarise(result)], default=str))


if __name__ == "__main__":
    _work(sys.argv[1])
