"""How every command that asks a question chooses its slice of a cube."""

import argparse
from collections.abc import Sequence

from cubemine.cli.options import Options, add_engine, add_warehouse, on_spark, warehouse_path
from cubemine.cli.output import add_output, check_output
from cubemine.cubes.cube import Cube
from cubemine.cubes.levels import Levels
from cubemine.cubes.opening import open_cube
from cubemine.cubes.roles.restricting import newest_star
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.origin import Origin


def condition(text: str) -> tuple[str, str, bool]:
    """The level and member of `LEVEL=MEMBER`, and whether it was `!=`. `>=` and `<=` give open ranges."""
    level, equals, member = text.partition("=")
    level, sign = (level[:-1].strip(), level[-1]) if level.endswith(tuple("!<>")) else (level.strip(), "")
    if not (equals and level):
        raise argparse.ArgumentTypeError(f"{text!r} is not LEVEL=MEMBER, as in region=West")
    if sign in ("<", ">"):
        return f"{level}{sign}", member, False
    return level, member, sign == "!"


def add_cube(parser: argparse.ArgumentParser) -> Options:
    """Returns the group of options that choose the data."""
    data = parser.add_argument_group("the data")
    add_warehouse(data)
    add_engine(data)
    data.add_argument("--cube", metavar="FACT", help="the fact to use, where there are several")
    data.add_argument("--role", metavar="NAME", help="see only what this role of the model may")
    add_output(parser)
    return data


def add_slice(parser: argparse.ArgumentParser) -> None:
    add_cube(parser).add_argument(
        "--where",
        type=condition,
        action="append",
        default=[],
        metavar="LEVEL=MEMBER",
        help="keep these facts; repeats mean 'or' on one level and 'and' across levels. "
        "Also FIRST..LAST, LEVEL!=MEMBER, LEVEL>=MEMBER and 'time=last 3 months'",
    )


def warehouse_of(arguments: argparse.Namespace) -> Warehouse:
    check_output(arguments)
    if arguments.engine == "spark":
        return on_spark(arguments)
    # Kept, so that saving need not read the model again.
    arguments.warehouse = warehouse_path(arguments)
    warehouse = locate_warehouse(arguments.warehouse)
    if arguments.save:
        newest_star(warehouse, arguments.role).refuse_if_limited("saving")
        # Taken first, so that a load during the work leaves the result stale.
        arguments.origin = Origin.now(warehouse)
    return warehouse


def sliced_cube(arguments: argparse.Namespace, measures: Sequence[str] = ()) -> Cube:
    """Without `--cube`, the cube is the only one, or the one that has the first of `measures`."""
    cube = open_cube(warehouse_of(arguments), arguments.cube, arguments.role, measures)
    levels = Levels.of(cube.star, cube.star.fact(cube.fact))
    chosen: dict[tuple[str, bool], list[str]] = {}
    for name, member, excluded in arguments.where:
        if name.endswith(("<", ">")):
            cube = cube.dice(**{name[:-1]: f"..{member}" if name.endswith("<") else f"{member}.."})
        else:
            level = levels.get(name)
            chosen.setdefault((level.field if level else name, excluded), []).append(member)
    for (name, excluded), members in chosen.items():
        cube = (cube.exclude if excluded else cube.dice)(**{name: members})
    return cube
