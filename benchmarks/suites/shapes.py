"""Every command, Python call and web route on awkward shapes of data, at one size and at ten times that.

`CUBEMINE_BENCH_PARTS` picks shapes, as `members-shape`, and steps, by their first words or as `python`.
"""

from benchmarks.harness import chosen_parts, target
from benchmarks.shape_runner import Cost, costs
from benchmarks.shape_steps import CALLS, STEPS
from benchmarks.shapes import generated, shapes

GROWTH_SHOWS_FROM = 0.5
"""In seconds. Shorter steps are mostly noise."""

Measured = dict[str, dict[str, tuple[Cost, Cost]]]
"""By step and then by shape, the costs at the two sizes."""


def _chosen_steps() -> list[str]:
    parts = chosen_parts()
    steps = [step for step in STEPS if ("python" if step in CALLS else step.split()[0]) in parts]
    # Every other step needs the warehouse, which the last run's `undo` emptied.
    return list(dict.fromkeys(["load", *steps])) if steps else STEPS


def _print_line(step: str, small: Cost, large: Cost) -> None:
    figures = " |".join(
        f"{each.seconds:7.2f}{each.cpu_seconds:7.2f}{each.peak_mb:7,.0f}" for each in (small, large)
    )
    bare = f"{large.bare_seconds:7.2f}" if large.bare_seconds else " " * 7
    print(f"  {step[:52]:<52}{figures} |{bare}  {large.problem or small.problem}", flush=True)


def _print_table(measured: Measured) -> None:
    """The rows of the manual's page."""
    for step, by_shape in measured.items():
        slowest = max(by_shape, key=lambda shape: by_shape[shape][1].seconds)
        cells = [f"`{step}`"]
        for shape in (next(iter(by_shape)), slowest):
            small, large = by_shape[shape]
            cells += [
                shape,
                f"{small.seconds:.2f}, {large.seconds:.2f}",
                f"{small.peak_mb:,.0f}, {large.peak_mb:,.0f}",
                f"{large.bare_seconds:.2f}" if large.bare_seconds else "",
            ]
        print("| " + " | ".join([cells[0], *cells[2:]]) + " |")


def _check_targets(measured: Measured) -> None:
    cases = {f"{step} on {shape}": both for step in measured for shape, both in measured[step].items()}
    done = {case: both for case, both in cases.items() if not any(each.problem for each in both)}
    target("steps that failed", len(cases) - len(done), at_most=0)
    times = {
        case: large.seconds / small.seconds
        for case, (small, large) in done.items()
        if large.seconds >= GROWTH_SHOWS_FROM
    }
    peaks = {case: large.peak_mb / small.peak_mb for case, (small, large) in done.items()}
    for what, growths in (("time", times), ("peak memory", peaks)):
        if growths:
            worst = max(growths, key=growths.get)
            target(f"growth in {what} for ten times the data, worst in {worst}", growths[worst], at_most=12)


def run(size: str) -> None:
    rows = 200_000 if size == "large" else 20_000
    usual, tenfold = shapes(rows), shapes(10 * rows)
    steps = _chosen_steps()
    measured: Measured = {step: {} for step in steps}
    print("Seconds, CPU seconds and peak MB at each size, then the bare SQL's seconds at the larger")
    for name in [name for name in usual if f"{name}-shape" in chosen_parts()] or usual:
        print(f"{name}: {usual[name].rows:,} and {tenfold[name].rows:,} rows")
        both = [costs(generated(name, shape), steps) for shape in (usual[name], tenfold[name])]
        for step, small, large in zip(steps, *both, strict=True):
            measured[step][name] = small, large
            _print_line(step, small, large)
    _print_table(measured)
    _check_targets(measured)
