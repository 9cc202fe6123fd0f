"""Print a receipt or a status, for a person or for a scheduler."""

import argparse
from typing import Any, Protocol

from cubemine.cubes.results import json_value

STALE = 3
"""The exit code when all went well, but a freshness check fails."""


class Report(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["table", "json"], default="table")


def add_dry_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the receipt, but change nothing")


def print_report(report: Report, arguments: argparse.Namespace) -> None:
    print(json_value(report.to_dict()) if arguments.format == "json" else report)
