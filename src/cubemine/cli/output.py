"""Where a command's result goes: the screen, a file, a chart or the warehouse."""

import argparse
import logging
import sys
from pathlib import Path

import cubemine
from cubemine.cli.options import positive_int, warehouse_path
from cubemine.cubes.results import Result
from cubemine.cubes.results.files import FORMATS, TEXT_FORMATS, as_text, format_of
from cubemine.sql.errors import ModelError

ROWS_AT_A_TERMINAL = 1000
_ROWS_ON_SCREEN = 100
_log = logging.getLogger("cubemine")


def add_output(parser: argparse.ArgumentParser) -> None:
    output = parser.add_argument_group("the result")
    output.add_argument(
        "--format", choices=FORMATS, default="table", help="default: table, or as the name of --output ends"
    )
    output.add_argument("--output", type=Path, metavar="FILE", help="write the result here, not to stdout")
    output.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw it: .png, .svg, .pdf, .html or .json"
    )
    output.add_argument("--save", metavar="NAME", help="keep the result in the warehouse as result_NAME")
    parser.set_defaults(origin=None)


def add_limit(parser: argparse.ArgumentParser) -> None:
    help = f"show the first N rows; default: {_ROWS_ON_SCREEN} in a table, and all as data"
    parser.add_argument("--limit", type=positive_int, metavar="N", help=help)


def row_limit(arguments: argparse.Namespace) -> int | None:
    """For listings, which are cut short in any printed table."""
    limit: int | None = arguments.limit or (_ROWS_ON_SCREEN if _prints_table(arguments) else None)
    return limit


def terminal_limit(arguments: argparse.Namespace) -> int | None:
    """For answers, which are cut short only where a person would have to scroll through them."""
    is_watched = _prints_table(arguments) and sys.stdout.isatty()
    return getattr(arguments, "limit", None) or (ROWS_AT_A_TERMINAL if is_watched else None)


def _prints_table(arguments: argparse.Namespace) -> bool:
    return arguments.format == "table" and not (arguments.output or arguments.save)


def keeps_types(arguments: argparse.Namespace) -> bool:
    return bool(arguments.save) or arguments.format == "parquet"


def check_output(arguments: argparse.Namespace) -> None:
    """Settle the format, and refuse before any work a result that could not be written."""
    if arguments.output:
        asked = None if arguments.format == "table" else arguments.format
        arguments.format = format_of(arguments.output, asked)
        _refuse_overwriting_input(arguments, "--output", arguments.output)
    elif arguments.format not in TEXT_FORMATS:
        arguments.usage_error(f"--format {arguments.format} needs --output FILE")
    if arguments.plot:
        from cubemine.cubes.charts.saving import chart_format

        chart_format(arguments.plot)
        _refuse_overwriting_input(arguments, "--plot", arguments.plot)
        if arguments.output and arguments.output.resolve() == arguments.plot.resolve():
            arguments.usage_error("--plot and --output need different files")


def _refuse_overwriting_input(arguments: argparse.Namespace, option: str, path: Path) -> None:
    """A result among the sources would replace an export, or be loaded as one."""
    from cubemine.warehouse.model.file import read_model
    from cubemine.warehouse.sources.files import would_find

    try:
        model = read_model(arguments.model)
    except ModelError:
        # A file or a --warehouse needs no model.
        model = None
    target = path.expanduser().resolve()
    given = [getattr(arguments, name, None) for name in ("subject", "file", "warehouse")]
    for read in filter(None, [*given, model.warehouse if model else None]):
        if Path(read).expanduser().resolve() == target:
            arguments.usage_error(f"{path} holds the data to be read. Name another {option}.")
    if model is None:
        return
    for each in model.inputs():
        if would_find(each.source, model.folder, target):
            arguments.usage_error(
                f"The model reads {path} as a source of {each.owner!r}. "
                f"Give {option} a file in another folder, or of another kind."
            )


def show(result: Result, arguments: argparse.Namespace, drawn: Result | None = None) -> None:
    """Data goes to stdout, a file or the warehouse; notes to stderr. A chart is of `drawn`, if given."""
    result = result.computed(typed=keeps_types(arguments))
    if arguments.save:
        cubemine.save(result.coming_from(arguments.origin), arguments.save, warehouse_path(arguments))
        _log.info("Saved result_%s.", arguments.save)
    if arguments.output:
        result.write(arguments.output, arguments.format)
    elif _prints_table(arguments):
        print(result.to_text(terminal_limit(arguments)))
    elif not arguments.save:
        print(as_text(result, arguments.format))
    for note in result.fetch(0).notes:
        print(note, file=sys.stderr)
    if arguments.plot:
        (result if drawn is None else drawn).save_chart(arguments.plot)
