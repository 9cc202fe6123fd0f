"""`cubemine why`."""

import argparse

from cubemine.cli.answers import add_answer, add_measure, show_answer
from cubemine.cli.options import positive_int
from cubemine.cli.slicing import sliced_cube
from cubemine.mining.explaining import why
from cubemine.mining.explaining.sides import Choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_measure(parser)
    for option, name, example, default in (
        ("--from", "before", "2023", "the period before --to"),
        ("--to", "after", "2024", "the latest year, month or day"),
    ):
        text = f"a period, as in {example}, or LEVEL=MEMBER, which may be repeated; default: {default}"
        parser.add_argument(option, dest=name, action="append", metavar="SIDE", help=text)
    parser.add_argument("--top", type=positive_int, default=5, metavar="N", help="most segments; default: 5")
    parser.add_argument(
        "--depth", type=int, choices=range(1, 5), default=3, help="most members in one; default: 3"
    )
    add_answer(parser, "before and after, and a ratio's mix and rate,")


def _side(words: list[str] | None, arguments: argparse.Namespace) -> Choice | None:
    if not words:
        return None
    if len(words) == 1:
        return words[0]
    members: dict[str, list[str]] = {}
    for word in words:
        level, equals, member = word.partition("=")
        if not equals:
            arguments.usage_error(f"beside other members, write the period {word} as LEVEL={word}")
        members.setdefault(level.strip(), []).append(member)
    return members


def run(arguments: argparse.Namespace) -> None:
    before, after = _side(arguments.before, arguments), _side(arguments.after, arguments)
    answer = why(
        sliced_cube(arguments, [arguments.measure]),
        arguments.measure,
        before,
        after,
        top=arguments.top,
        depth=arguments.depth,
    )
    show_answer(answer, arguments)
