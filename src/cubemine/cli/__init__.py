"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cubemine.cli.parsing import COMMANDS, CommandParser, split_command

__all__ = ["COMMANDS", "main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Refused data or a bad model exits 1, and bad usage 2."""
    name, words = split_command(sys.argv[1:] if argv is None else argv)
    parser = CommandParser(name)
    arguments = parser.read(words)
    _prepare_streams(trace=getattr(arguments, "trace", False))

    from cubemine.sql.errors import CubemineError

    try:
        code: int | None = parser.command.run(arguments)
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


def _prepare_streams(*, trace: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logger = logging.getLogger("cubemine")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.DEBUG if trace else logging.INFO)
