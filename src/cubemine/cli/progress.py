"""Show progress on a terminal, and nowhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_on_terminal() -> Iterator[Callable[[str, int], None] | None]:
    """Yields a function to call with what is going on and how many more rows are done, or None."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[rows]}")
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True) as display:
        task = display.add_task("Starting", total=None, rows="")

        def report(doing: str, rows: int) -> None:
            done = int(display.tasks[0].completed) + rows
            display.update(task, description=doing, completed=done, rows=f"{done:,} rows" if done else "")

        yield report
