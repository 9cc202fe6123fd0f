"""`cubemine cluster`."""

import argparse
import logging
from dataclasses import replace
from typing import Any

from cubemine.cli.options import positive_int, refuse_on_spark
from cubemine.cli.output import show
from cubemine.cli.subjects import SUBJECT_HELP, add_subject, subject_of
from cubemine.mining.clustering import settings
from cubemine.mining.clustering.segments import cluster_data

_log = logging.getLogger("cubemine")


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", "--k", type=positive_int, metavar="N", help="how many clusters; default: the best of 2 to 10")
    add(
        "--method", choices=settings.METHODS, help="default: kmeans, or what --linkage or --threshold implies"
    )
    add("--similarity", choices=settings.SIMILARITIES, default="euclidean", help="default: euclidean")
    add("--linkage", choices=settings.LINKAGES, help="default: ward, or average for other similarities")
    add(
        "--threshold",
        type=float,
        metavar="DISTANCE",
        help="in place of k: the greatest distance within a cluster's reach, or the least similarity",
    )
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same clusters")
    add(
        "--scale",
        action=argparse.BooleanOptionalAction,
        help="standardise the features; default: for Euclidean distance only",
    )


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("k", "method", "similarity", "linkage", "threshold", "seed", "scale")
    return {name: getattr(arguments, name) for name in names}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="?", metavar="DATA", help=SUBJECT_HELP)
    add_settings(parser)
    parser.add_argument("--chart", choices=settings.CHARTS, help="what --plot draws; default: by the method")
    add_subject(parser)
    parser.epilog = (
        "The table is a summary. With --format csv or json, there is one row per member. "
        "--save NAME also makes a level, as in `cubemine query --by NAME`."
    )


def run(arguments: argparse.Namespace) -> None:
    chosen = settings.checked(**settings_of(arguments))
    if not chosen.runs_on_spark:
        refuse_on_spark(arguments, settings.NOT_ON_SPARK)
    if arguments.chart and not (arguments.plot and arguments.chart in chosen.charts):
        arguments.usage_error(f"--chart needs --plot FILE, and here one of: {', '.join(chosen.charts)}")
    data, member = subject_of(arguments)
    only_summary = arguments.format == "table" and not arguments.save
    clustering = cluster_data(data, member, arguments.on, chosen, only_summary=only_summary)
    show(replace(clustering, default_chart=arguments.chart), arguments)
    if arguments.save and clustering.source:
        _log.info("%s is now a level, for --by and --where.", arguments.save)
