"""Group members by k-means: scale their measures, find centres on a sample, and finish on every member."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from cubemine.mining.clustering.kmeans import converge
from cubemine.mining.clustering.result import Clustering
from cubemine.mining.clustering.sample import draw_sample
from cubemine.mining.clustering.seeding import search
from cubemine.mining.clustering.silhouette import MOST_CHOSEN, Silhouettes
from cubemine.mining.features import Population, fit_features, open_population
from cubemine.sql.errors import QueryError

MOST_CLUSTERS = 200
MOST_MEASURES = 200
MOST_COORDINATES = 10_000
"""Clusters times measures. Each is a constant in the statement."""


def cluster(
    data: object,
    member: str | None = None,
    *,
    on: str | Sequence[str] | None = None,
    k: int | None = None,
    seed: int = 0,
    scale: bool = True,
) -> Clustering:
    """Group the members of a cube's level, or the rows of a DataFrame or Arrow table, by k-means.

    `member` is the level, or the table's key column. `on` names measures or columns, by default all.
    Without `k`, the best separated of 2 to 10 clusters is chosen. `scale=False` compares raw values.

    >>> import pyarrow as pa
    >>> cluster(pa.table({"spend": [1, 2, 30, 31]}), k=2).to_arrow()["cluster"].to_pylist()
    [2, 2, 1, 1]
    """
    k, seed = None if k is None else _whole("k", k), _whole("seed", seed) % 2**64
    if k is not None and not 1 <= k <= MOST_CLUSTERS:
        raise QueryError(f"k must be from 1 to {MOST_CLUSTERS}, not {k:,}.")
    with open_population(data, member, on) as population:
        measures = len(population.names)
        if measures > MOST_MEASURES or measures * (k or MOST_CHOSEN) > MOST_COORDINATES:
            raise QueryError(
                f"{measures:,} measures are too many: the limits are {MOST_MEASURES} measures, and "
                f"{MOST_COORDINATES:,} for k times measures. Name fewer with `on`, or lower k."
            )
        return _clustered(population, k, seed, scale)


def _whole(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise QueryError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def _clustered(population: Population, k: int | None, seed: int, scale: bool) -> Clustering:
    features = fit_features(population, scale=scale)
    notes = [*population.notes, *features.notes()]
    if not features.varying:
        partition = converge(population, features, np.empty((1, 0)), 1)
        notes.append("Nothing tells the members apart, so there is one cluster.")
        table = population.labelled("cluster")
        return Clustering(
            table, tuple(notes), member=population.member, features=features, partition=partition
        )

    sample = draw_sample(population, features, max(20_000, 1000 * min(k or 0, 50)), seed)
    silhouettes, by_k = Silhouettes(sample), {}
    if k is None:
        by_k = silhouettes.by_k(seed)
        k = max(by_k, key=by_k.__getitem__, default=2)
        if len(by_k) > 1:
            tried = f"{min(by_k)} to {max(by_k)}"
            notes.append(f"Chose k = {k}, the best separated of {tried}. Set k for more or fewer.")
    partition = converge(population, features, search(sample, k, seed), k)
    if (found := len(partition.sizes)) < k:
        notes.append(
            f"Only {found} clusters, not {k}: the members have only {found} distinct sets of values."
        )
    overall, each = silhouettes.of(partition.centres)
    return Clustering(
        population.labelled("cluster"),
        tuple(notes),
        member=population.member,
        features=features,
        partition=partition,
        sample=silhouettes.sample,
        silhouette=overall,
        silhouettes=each,
        silhouette_by_k=by_k,
    )
