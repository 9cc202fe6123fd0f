"""Group members or rows: describe them by features, search on a sample, and finish on every one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.mining.clustering.methods.search import MEMBERS_NAMED, Findings, Search
from cubemine.mining.clustering.points.labellers import Nearest
from cubemine.mining.clustering.points.partition import label
from cubemine.mining.clustering.points.similarities import SPACES
from cubemine.mining.clustering.points.spaces import Space
from cubemine.mining.clustering.result import Clustering, Source
from cubemine.mining.clustering.settings import MOST_CHOSEN, NOT_ON_SPARK, Settings, checked
from cubemine.mining.features import On, Population, fit_features, open_population
from cubemine.mining.features.batches import one_blas_thread
from cubemine.sql.errors import QueryError
from cubemine.warehouse.origin import Origin

MOST_MEASURES = 200
MOST_COORDINATES = 10_000
"""Clusters times features."""
_OUTWEIGHS = 0.9


def cluster(
    data: object,
    member: str | None = None,
    *,
    on: On = None,
    k: int | None = None,
    method: str | None = None,
    similarity: str = "euclidean",
    linkage: str | None = None,
    threshold: float | None = None,
    seed: int = 0,
    scale: bool | None = None,
) -> Clustering:
    """Group the members of a cube's level, its fact `"rows"`, or the rows of a table or a file.

    `member` is the level, or the table's key column. `on` names features, by default all measures or numbers.
    `method` is kmeans, agglomerative (with a `linkage`), divisive, kohonen, cast or threshold.
    `similarity` is euclidean, pearson or jaccard. Without `k` or a `threshold`, the best is chosen.
    `scale` standardises the features, and is on for Euclidean distance.

    >>> import pyarrow as pa
    >>> cluster(pa.table({"spend": [1, 2, 30, 31]}), k=2).to_arrow()["cluster"].to_pylist()
    [2, 2, 1, 1]
    """
    settings = checked(
        method=method,
        similarity=similarity,
        linkage=linkage,
        k=k,
        threshold=threshold,
        seed=seed,
        scale=scale,
    )
    return cluster_data(data, member, on, settings)


def cluster_data(
    data: object, member: str | None, on: On, settings: Settings, *, only_summary: bool = False
) -> Clustering:
    """With `only_summary`, members get no rows unless it lists them. Naming millions is most of the work."""
    source = None
    if isinstance(data, Cube):
        source = Source(data, str(member), Origin.now(data.warehouse))
    with open_population(data, member, on) as population:
        clustering = cluster_population(population, settings)
        if only_summary and population.size > MEMBERS_NAMED:
            return clustering
        return replace(clustering, table=population.labelled("cluster"), source=source)


def cluster_population(population: Population, settings: Settings) -> Clustering:
    """The clusters, without a row for each member. The population keeps its labels."""
    import pyarrow as pa

    if not settings.runs_on_spark:
        population.engine.refuse_on_cluster(NOT_ON_SPARK)
    _refuse_too_many(len(population.names), settings)
    features = fit_features(population, scale=settings.scale)
    _refuse_too_many(len(features.all), settings)
    notes = [*population.notes, *features.notes()]
    shared: dict[str, Any] = {"member": population.member, "settings": settings}
    if not features.varying:
        partition = label(population, Nearest.among(Space(features, settings.scale), np.empty((1, 0))))
        notes.append("Nothing tells the members apart, so there is one cluster.")
        return Clustering(pa.table({}), tuple(notes), partition=partition, findings=Findings(), **shared)

    space = SPACES[settings.similarity](features, settings.scale)
    if space.name == "pearson":
        notes += _profile_notes(space)
    with one_blas_thread():
        search = Search(population, space, settings)
        partition = search.run()
        overall, each = search.silhouettes.of(partition.labeller)
    return Clustering(
        pa.table({}),
        (*notes, *search.found.notes),
        partition=partition,
        findings=search.found,
        sample=search.silhouettes.sample,
        silhouette=overall,
        silhouettes=each,
        **shared,
    )


def _refuse_too_many(measures: int, settings: Settings) -> None:
    if measures > MOST_MEASURES or measures * (settings.k or MOST_CHOSEN) > MOST_COORDINATES:
        raise QueryError(
            f"{measures:,} measures are too many: the limits are {MOST_MEASURES} measures, and "
            f"{MOST_COORDINATES:,} for k times measures. Name fewer with `on`, or lower k."
        )


def _profile_notes(space: Space) -> list[str]:
    if len(space.axes) < 3:
        raise QueryError(
            f"A correlation needs at least 3 values for each member, and here there are {len(space.axes)}. "
            "Name more, or a profile such as revenue:month."
        )
    sizes = np.array([each.spread**2 + each.centre**2 for each in space.axes])
    if space.scale or sizes.max() < _OUTWEIGHS * sizes.sum():
        return []
    return [
        f"{space.axes[sizes.argmax()].name} is so much larger than the rest that all profiles look alike. "
        "If the features differ in their units, scale them (--scale)."
    ]
