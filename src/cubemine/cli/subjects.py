"""What the commands that compare members or rows share: whom to compare, and by what."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from cubemine.cli.options import refuse_on_spark, warehouse_path
from cubemine.cli.output import check_output
from cubemine.cli.slicing import add_slice, sliced_cube
from cubemine.mining.stored_tables import StoredTable

SUBJECT_HELP = "a level, such as customer; `rows` for the facts themselves; or a file"
_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".jsonl", ".duckdb", ".gz", ".zip")


def add_subject(parser: argparse.ArgumentParser, *, on: bool = True) -> None:
    """The command adds the word `subject` itself, with `nargs="?"`."""
    if on:
        parser.add_argument(
            "--on",
            action="append",
            metavar="FEATURE",
            help="a measure, level or column; rfm, recency, frequency or tenure; or share:LEVEL, "
            "bought:LEVEL or MEASURE:LEVEL. Default: every measure, or a table's columns",
        )
    parser.add_argument("--table", metavar="NAME", help="use a table of the warehouse, or of a DuckDB file")
    parser.add_argument("--key", metavar="COLUMN", help="the column that names a file's or a table's rows")
    add_slice(parser)


def names_file(word: str | None) -> bool:
    """A level may have a dot in its name, as `market.city` has, so an ending alone does not tell."""
    if not word:
        return False
    path = Path(word).expanduser()
    return (path.is_file() and bool(path.suffix)) or len(path.parts) > 1 or path.suffix.lower() in _ENDINGS


def subject_of(arguments: argparse.Namespace, measures: Sequence[str] = ()) -> tuple[object, str | None]:
    """The data and the member, as the miners take them."""
    word = arguments.subject
    if not (arguments.table or names_file(word)):
        if not word:
            arguments.usage_error(f"name {SUBJECT_HELP}")
        if arguments.key:
            arguments.usage_error("--key names a column of a file or a --table")
        return sliced_cube(arguments, measures), word
    if arguments.where or arguments.cube or arguments.role is not None:
        arguments.usage_error("--where, --cube and --role slice a cube, not a file or a table")
    if word and not names_file(word):
        arguments.usage_error(f"with --table, {word!r} must be a DuckDB file. Name a key column with --key")
    refuse_on_spark(arguments, "Mining a file or a --table")
    check_output(arguments)
    if arguments.table:
        return StoredTable(word or warehouse_path(arguments), arguments.table), arguments.key
    return Path(word), arguments.key
