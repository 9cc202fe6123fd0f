"""Mining jobs: commands in the model whose results each load refreshes."""

import shlex
from typing import NoReturn

from cubemine.cli.parsing import CommandParser
from cubemine.sql.errors import CubemineError, ModelError
from cubemine.warehouse.etl.stored.staging import Progress
from cubemine.warehouse.model import Model
from cubemine.warehouse.publish import writer_lock
from cubemine.warehouse.status import status

JOB_COMMANDS = (
    "query",
    "itemsets",
    "rules",
    "sequences",
    "next",
    "cluster",
    "movement",
    "forecast",
    "why",
    "outliers",
    "churn",
    "predict",
)


class _JobParser(CommandParser):
    def error(self, message: str) -> NoReturn:
        raise ModelError(message if message.endswith((".", "?")) else f"{message}.")

    def print_help(self, file: object = None) -> NoReturn:
        self.error("A job cannot ask for --help")


def run_jobs(model: Model, progress: Progress) -> list[str]:
    """Run each job whose result is missing or stale, and say how it went. A failure stops nothing."""
    notes = []
    # Under the lock, no other load can outdate a result before it is saved.
    with writer_lock(model.warehouse):
        saved = status(model.warehouse).results
        for name, command in model.jobs.items():
            if saved.get(name) == "current":
                continue
            progress(f"Mining {name}", 0)
            try:
                _run(command, name, model)
                notes.append(f"result_{name} was refreshed.")
            except CubemineError as error:
                notes.append(f"result_{name} is stale, because `{command}` failed: {error}")
    return notes


def _run(command: str, name: str, model: Model) -> None:
    try:
        chosen, *words = shlex.split(command)
    except ValueError:
        raise ModelError("It is empty, or a quote in it is not closed.") from None
    if chosen not in JOB_COMMANDS:
        raise ModelError(f"A job must start with one of: {', '.join(JOB_COMMANDS)}.")
    parser = _JobParser(chosen)
    parser.command.run(parser.read([*words, f"--warehouse={model.warehouse}", f"--save={name}"]))
