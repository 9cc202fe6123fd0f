"""`cubemine init`."""

import argparse
import sys

from cubemine.cli.options import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, globs, folders or database URLs")
    add_model(parser)
    settings = parser.add_argument_group("for what the data cannot decide")
    settings.add_argument("--sheet", help="only this sheet, or those that a glob matches")
    settings.add_argument("--encoding", help="such as shift_jis")
    settings.add_argument("--delimiter", help="one character, or `tab`")
    settings.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    settings.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")


def run(arguments: argparse.Namespace) -> None:
    from cubemine.warehouse.propose import init

    proposal = init(
        arguments.files,
        model=arguments.model,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        delimiter=arguments.delimiter,
        date_format=arguments.date_format,
        decimal=arguments.decimal,
    )
    print(f"{proposal.summary} Check it, then run `cubemine load`.")
    for warning in proposal.warnings:
        print(f"warning: {warning}", file=sys.stderr)
