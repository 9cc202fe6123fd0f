"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

COMMANDS = {
    "demo": "Write a sample retail data set, load it and walk through it",
    "init": "Propose a model for some exports",
    "load": "Load the model's sources into the warehouse",
    "status": "Show freshness, past loads and rejected rows",
    "undo": "Take back the last load",
    "export": "Write the star and its model as Parquet, for Spark",
    "serve": "Explore the cubes in a browser",
    "query": "Slice, dice and drill the cube",
    "describe": "List a cube's levels and measures",
    "members": "List or search the members of a level",
    "facts": "Drill through to the fact rows of a slice",
    "itemsets": "Find the items that sell together",
    "rules": "Find association rules",
    "sequences": "Find what customers buy after what",
    "next": "Say what is likely to be bought next",
    "cluster": "Group members or rows that are alike",
    "movement": "Follow members between segments, and predict the next",
    "forecast": "Forecast a measure, and say why",
    "why": "Explain a change in a measure",
    "outliers": "Find odd periods, members and rows",
    "churn": "Say which customers are leaving, and whom to contact",
    "train": "Learn to predict a column or a measure",
    "predict": "Score rows with a trained model",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"cubemine {version('cubemine')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Refused data or a bad model exits 1, and bad usage 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="cubemine", description="From sales exports to what is likely next."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=text, description=f"{text}.") for name, text in COMMANDS.items()
    }
    # Only the chosen command is imported, which keeps every command quick to start.
    named = [word for word in words if word in COMMANDS]
    if not named:
        parser.parse_args(words or ["--help"])
        return 2
    chosen = named[0]
    words.remove(chosen)
    command = _import_command(chosen)
    command.add_arguments(parsers[chosen])
    arguments = parsers[chosen].parse_intermixed_args(words)
    arguments.usage_error = parsers[chosen].error
    _prepare_streams(trace=getattr(arguments, "trace", False))

    from cubemine.sql.errors import CubemineError

    try:
        code: int | None = command.run(arguments)
        sys.stdout.flush()
    except CubemineError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code or 0


def _import_command(name: str) -> ModuleType:
    """Modules live as long as the process, so searching them for garbage only slows a short command."""
    module = f"cubemine.cli.{name}"
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[module]


def _prepare_streams(*, trace: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logger = logging.getLogger("cubemine")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.DEBUG if trace else logging.INFO)
