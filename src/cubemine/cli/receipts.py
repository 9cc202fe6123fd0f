"""Print a receipt or a status, for a person or for a scheduler."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from cubemine.cubes.results import json_value
from cubemine.sql.errors import CubemineError

STALE = 3
"""The exit code when all went well, but a freshness check fails."""


class Report(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["table", "json"], default="table")


def add_dry_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the receipt, but change nothing")


@contextmanager
def refusal_as_json(arguments: argparse.Namespace) -> Iterator[None]:
    """A scheduler that asked for JSON gets it whatever happens."""
    try:
        yield
    except CubemineError as error:
        if arguments.format == "json":
            print(json_value({"status": "refused", "error": str(error)}))
        raise


def print_report(report: Report, arguments: argparse.Namespace) -> None:
    print(json_value(report.to_dict()) if arguments.format == "json" else report)
