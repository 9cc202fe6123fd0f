"""`cubemine cluster`."""

import argparse
import logging
from dataclasses import replace
from typing import Any

from cubemine.cli.options import positive_int, refuse_on_spark
from cubemine.cli.output import show
from cubemine.cli.slicing import warehouse_of
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.cubes.roles.restricting import newest_star
from cubemine.mining.clustering import cluster, settings

_log = logging.getLogger("cubemine")


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", "--k", type=positive_int, help="how many clusters; default: the best of 2 to 10")
    add(
        "--method", choices=settings.METHODS, help="default: kmeans, or what --linkage or --threshold implies"
    )
    add("--similarity", choices=settings.SIMILARITIES, default="euclidean", help="default: euclidean")
    add("--linkage", choices=settings.LINKAGES, help="default: ward, or average for other similarities")
    add(
        "--threshold",
        type=float,
        help="in place of k: the greatest distance within a cluster's reach, or the least similarity",
    )
    add("--seed", type=int, default=0, help="the same seed gives the same clusters")
    add(
        "--scale",
        action=argparse.BooleanOptionalAction,
        help="standardise the features; default: for Euclidean distance only",
    )


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("on", "k", "method", "similarity", "linkage", "threshold", "seed", "scale")
    return {name: getattr(arguments, name) for name in names}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="?", metavar="LEVEL", help=SUBJECT_HELP)
    add_settings(parser)
    parser.add_argument("--chart", choices=settings.CHARTS, help="what --plot draws; default: by the method")
    parser.add_argument("--drop", metavar="NAME", help="only remove the level that --save NAME made")
    add_subject(parser)
    parser.epilog = (
        "The table is a summary. With --format csv or json, there is one row per member. "
        "--save NAME also makes a level, as in `cubemine query --by NAME`."
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.drop:
        return _drop(arguments)
    chosen = settings_of(arguments)
    checked = settings.checked(**{name: value for name, value in chosen.items() if name != "on"})
    if (checked.method, checked.similarity) != ("kmeans", "euclidean"):
        refuse_on_spark(arguments, "Clustering other than Euclidean k-means")
    clustering = cluster(*subject_of(arguments), **chosen)
    show(replace(clustering, default_chart=arguments.chart), arguments)
    if arguments.save and clustering.source:
        _log.info("%s is now a level, for --by and --where.", arguments.save)
    return None


def _drop(arguments: argparse.Namespace) -> None:
    from cubemine.warehouse.saved import drop_level

    if arguments.subject or arguments.save:
        arguments.usage_error("--drop removes a saved level, and takes no LEVEL or --save")
    refuse_on_spark(arguments, "--drop")
    warehouse = warehouse_of(arguments)
    newest_star(warehouse, arguments.role).refuse_if_limited("saved levels")
    drop_level(warehouse, arguments.drop)
    _log.info("Removed the level %s.", arguments.drop)
