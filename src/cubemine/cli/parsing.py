"""From the words of a command line to a command and its arguments."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

FAMILIES = {
    "start": {
        "demo": "Write a sample retail data set, load it and walk through it",
        "init": "Propose a model for some exports",
    },
    "keep the warehouse": {
        "load": "Load the model's sources into the warehouse",
        "status": "Show freshness, past loads and rejected rows",
        "undo": "Take back the last load",
        "forget": "Remove a saved result, level or model",
        "export": "Write the star and its model as Parquet, for Spark",
    },
    "explore the cube": {
        "query": "Slice, dice and drill the cube",
        "describe": "List a cube's levels and measures",
        "members": "List or search the members of a level",
        "facts": "Drill through to the fact rows of a slice",
        "serve": "Explore the cubes in a browser",
    },
    "follow a measure": {
        "forecast": "Forecast a measure, and say why",
        "why": "Explain a change in a measure",
        "outliers": "Find odd periods, members and rows",
    },
    "mine baskets": {
        "itemsets": "Find the items that sell together",
        "rules": "Find association rules",
        "sequences": "Find what customers buy after what",
        "next": "Say what is likely to be bought next",
    },
    "segment and predict": {
        "cluster": "Group members or rows that are alike",
        "movement": "Follow members between segments, and predict the next",
        "churn": "Say which customers are leaving, and whom to contact",
        "train": "Learn to predict a column or a measure",
        "predict": "Score rows with a trained model",
    },
}
COMMANDS = {name: text for family in FAMILIES.values() for name, text in family.items()}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse would bury the message under a screen of options."""
        self.exit(2, f"error: {message}\n`{self.prog} --help` says more.\n")


class CommandParser(Parser):
    def __init__(self, name: str) -> None:
        super().__init__(prog=f"cubemine {name}", description=f"{COMMANDS[name]}.")
        self.command = _import_command(name)
        self.command.add_arguments(self)
        self.set_defaults(command_name=name, usage_error=self.error)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        arguments, unknown = self.parse_known_intermixed_args(words)
        if unknown:
            self.error(self._complaint(unknown[0]))
        return arguments

    def _complaint(self, word: str) -> str:
        from difflib import get_close_matches

        if not word.startswith("-"):
            return f"{word!r} is a word too many. Quote a value that holds spaces."
        option = word.partition("=")[0]
        near = get_close_matches(option, self._option_string_actions, n=1, cutoff=0.7)
        return f"There is no option {option}." + (f" Did you mean {near[0]}?" if near else "")


def split_command(words: Sequence[str]) -> tuple[str, list[str]]:
    """The command, and the other words. Shared options may come before it, as in `--model FILE load`."""
    if words and words[0] == "help":
        words = [*words[1:2], "--help"]
    place = 0
    while place < len(words) and words[place].startswith("--"):
        place += 1 if words[place] == "--trace" or "=" in words[place] else 2
    if place >= len(words) or words[place] not in COMMANDS:
        _without_command(words)
    return words[place], [*words[:place], *words[place + 1 :]]


def _without_command(words: Sequence[str]) -> NoReturn:
    """Show the help or the version, or say what is wrong."""
    parser = _main_parser()
    if words and not words[0].startswith("-"):
        from cubemine.sql.errors import suggest

        parser.error(f"There is no command {words[0]!r}. {suggest(words[0], COMMANDS, len(COMMANDS))}")
    parser.parse_known_args(words or ["--help"])
    parser.error("Name a command first, and then its options.")


def _main_parser() -> Parser:
    from importlib.metadata import version

    listing = [
        "\n".join([f"{title}:", *(f"  {name:<10} {text}" for name, text in family.items())])
        for title, family in FAMILIES.items()
    ]
    parser = Parser(
        prog="cubemine",
        usage="cubemine COMMAND [OPTIONS]",
        description="\n\n".join(["From sales exports to what is likely next.", *listing]),
        epilog="`cubemine COMMAND --help` gives a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cubemine {version('cubemine')}")
    return parser


def _import_command(name: str) -> ModuleType:
    """Only the chosen command is imported, which keeps every command quick to start.

    Modules live as long as the process, so searching them for garbage only slows a short command.
    """
    from cubemine.sql.garbage import collector_paused

    module = f"cubemine.cli.{name}"
    if module not in sys.modules:
        with collector_paused():
            import_module(module)
            gc.freeze()
    return sys.modules[module]
