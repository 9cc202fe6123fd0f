"""What the basket commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cubemine.cli.options import positive_int, refuse_on_spark
from cubemine.cli.output import check_output, show
from cubemine.cli.progress import progress_on_terminal
from cubemine.cli.slicing import add_slice, sliced_cube
from cubemine.cubes.results import Result
from cubemine.mining.baskets.frequent.tree import MAX_RESULTS
from cubemine.mining.baskets.lines.opening import Data
from cubemine.mining.baskets.lines.table import Transactions
from cubemine.mining.baskets.thresholds import exact
from cubemine.sql.errors import QueryError

_COLUMNS = ("basket", "customer", "time", "quantity")


def number(most: int) -> Callable[[str], str]:
    """A number stays text, so that it stays exact."""

    def checked(text: str) -> str:
        try:
            exact("the value", text, most)
        except QueryError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        return text

    return checked


def _for_level(read: Callable[[str], object]) -> Callable[[str], tuple[str, object]]:
    def split(text: str) -> tuple[str, object]:
        level, _, value = text.rpartition("=")
        return level, read(value)

    return split


def add_baskets(
    parser: argparse.ArgumentParser,
    counted: str = "baskets",
    top: str = "all that meet the thresholds, or with none 20",
) -> None:
    """`counted` is what a support is a share of, and `top` is how many rows there are by default."""
    parser.add_argument(
        "--level",
        action="append",
        help="the level or column of the items; default: the finest of the products",
    )
    for flag, read, unit, text in (
        ("--min-support", number(1), "SHARE", f"the least share of {counted}, as 0.01 or 1%%"),
        ("--min-count", positive_int, "N", f"the least number of {counted}"),
    ):
        parser.add_argument(
            flag, type=_for_level(read), action="append", default=[], metavar=f"[LEVEL=]{unit}", help=text
        )
    parser.add_argument("--top", type=positive_int, metavar="N", help=f"keep the best N; default: {top}")
    add_slice(parser)
    plain = parser.add_argument_group("mining a file, with no warehouse")
    plain.add_argument(
        "--file",
        type=Path,
        help="one basket on each line; or a table with a row for each item, such as CSV, Excel or DuckDB",
    )
    plain.add_argument("--table", metavar="NAME", help="the table of a DuckDB file")
    for name in _COLUMNS:
        plain.add_argument(f"--{name}-column", metavar="COLUMN", help=f"default: {name}")


def add_confidence(parser: argparse.ArgumentParser) -> None:
    help = "the least share of the antecedent's baskets that have the consequent, as 0.5 or 50%%"
    parser.add_argument("--min-confidence", type=number(1), metavar="SHARE", help=help)


def add_search(parser: argparse.ArgumentParser, longest: str = "no limit") -> None:
    help = f"at most N items in all; default: {longest}"
    parser.add_argument("--max-length", type=positive_int, metavar="N", help=help)
    parser.add_argument(
        "--max-results",
        type=positive_int,
        default=MAX_RESULTS,
        metavar="N",
        help=f"refuse to find more than N; default: {MAX_RESULTS:,}",
    )


def add_attributes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--attribute",
        dest="attributes",
        action="append",
        default=[],
        metavar="LEVEL",
        help="let this level, or weekday or hour, join in as items",
    )


def _threshold(given: list[tuple[str, object]], levels: list[str]) -> object:
    by_level = dict(given)
    for_all = by_level.pop("", None)
    if by_level and for_all is not None:
        return dict.fromkeys(levels, for_all) | by_level
    return by_level or for_all


def _data(arguments: argparse.Namespace) -> Data:
    columns = {name: column for name in _COLUMNS if (column := getattr(arguments, f"{name}_column"))}
    if not arguments.file:
        if columns or arguments.table:
            arguments.usage_error("--table and the columns describe a --file")
        return sliced_cube(arguments)
    if arguments.where or arguments.cube:
        arguments.usage_error("--where and --cube slice a warehouse, not a --file")
    refuse_on_spark(arguments, "Mining a --file")
    check_output(arguments)
    return Transactions(arguments.file, table=arguments.table, **columns)


def mine(miner: Callable[..., Result], arguments: argparse.Namespace, *options: str) -> None:
    """Run a miner with the shared options and those named, and print its answer."""
    settings: dict[str, Any] = {name: getattr(arguments, name) for name in ("top", *options)}
    for name in ("min_support", "min_count"):
        settings[name] = _threshold(getattr(arguments, name), arguments.level or [])
    given = {name: value for name, value in settings.items() if value is not None}
    data = _data(arguments)
    with progress_on_terminal() as progress:
        result = miner(data, arguments.level, progress=progress, **given)
    show(result, arguments)
