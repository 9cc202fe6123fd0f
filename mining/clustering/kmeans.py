"""Lloyd's algorithm over every row, in SQL. From good centres, one round is usually enough."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubemine.mining.clustering.sample import scaled_columns, squared_norm
from cubemine.mining.clustering.seeding import SAME_POINT, inertia_and_gain
from cubemine.mining.features import Features, Floats, Population
from cubemine.sql import Step, steps

TOLERANCE = 0.0015
"""Stop when moving the centres to their clusters' means would lower the inertia by less than this share."""
_MOST_ROUNDS = 50
_FLOATS_PAY_FROM = 16
"""With fewer centres, casting to FLOAT costs more than its faster arithmetic saves."""
_SQL = steps("kmeans")


@dataclass(frozen=True)
class Partition:
    """Clusters 1, 2, ... in that order."""

    centres: Floats
    """Scaled. Every row is in the cluster of its nearest centre."""
    sizes: Floats
    scaled_means: Floats
    means: Floats
    """In original units, of every feature, over the rows that have a value."""
    inertia: float


def converge(population: Population, features: Features, centres: Floats, k: int) -> Partition:
    """Label the population, starting from `centres`. They are topped up to `k` while distinct points last."""
    rounds = 0
    while True:
        rounds += 1
        if rounds < _MOST_ROUNDS:
            centres = _topped_up(population, features, centres, k)
        k = len(centres)
        partition = _labelled(population, features, _in_order(features.steadied(centres)))
        centres = partition.scaled_means
        _, gain = inertia_and_gain(features.squares, partition.sizes, centres, partition.centres)
        settled = gain <= TOLERANCE * partition.inertia + SAME_POINT * features.squares
        none_empty = len(centres) == k
        if none_empty and (settled or rounds >= _MOST_ROUNDS):
            return partition


def _in_order(centres: Floats) -> Floats:
    """Highest first in the first feature, so that numbers mean the same whatever the seed."""
    return centres[np.lexsort(-centres.T[::-1])] if centres.size else centres


def _topped_up(population: Population, features: Features, centres: Floats, k: int) -> Floats:
    """Add the farthest point as a centre until there are `k`: a sample can miss rare values."""
    while len(centres) < k:
        statement = _SQL["farthest_point"].fill(
            scores=_scores(population, features, centres, "DOUBLE"),
            squared_norm=squared_norm(features),
            coordinates=", ".join(f"z{at}" for at in range(centres.shape[1])),
        )
        distance, *point = population.engine.row(statement)
        if distance <= SAME_POINT * (np.square(point).sum() + features.squares / features.size):
            break
        centres = np.vstack([centres, features.steadied(np.array(point))])
    return centres


def _labelled(population: Population, features: Features, centres: Floats) -> Partition:
    indirect = [each for each in features.varying if not each.is_linear]
    values = [each.value for each in features.all] + [each.scaled for each in indirect]
    with population.labelling(nearest_centres(population, features, centres)) as labelled:
        columns = ", ".join(f"{sql} AS v{at}" for at, sql in enumerate(values))
        rows = population.engine.rows(_SQL["cluster_means"].fill(values=columns, labelled=labelled))
    labels, sizes, *averages = np.array(rows, dtype=float).T
    mean_of = dict(zip(values, averages, strict=True))
    scaled_means = np.zeros((len(labels), len(features.varying)))
    for at, each in enumerate(features.varying):
        linear = (mean_of[each.value] - each.centre) / each.unit
        scaled_means[:, at] = linear if each.is_linear else mean_of[each.scaled]
    centres = centres[labels.astype(int) - 1]
    inertia, _ = inertia_and_gain(features.squares, sizes, scaled_means, centres)
    return Partition(centres, sizes, scaled_means, np.array(averages[: len(features.all)]).T, inertia)


def nearest_centres(population: Population, features: Features, centres: Floats) -> str:
    """A query for the population's rows with the `label` of the nearest centre. The lowest wins a tie."""
    if len(centres) == 1:
        return f"SELECT *, 1 AS label FROM {population.rows}"
    choices = " ".join(f"WHEN s{at} THEN {at + 1}" for at in range(len(centres)))
    scores = _scores(population, features, centres, "FLOAT" if _floats_will_do(centres) else "DOUBLE")
    return str(_SQL["nearest_centres"].fill(choices=choices, scores=scores))


def _floats_will_do(centres: Floats) -> bool:
    """Whether 24 bits tell the two closest centres apart with ample room."""
    if len(centres) < _FLOATS_PAY_FROM:
        return False
    norms = np.square(centres).sum(axis=1)
    gaps = norms[:, None] + norms - 2 * centres @ centres.T
    np.fill_diagonal(gaps, np.inf)
    return bool((gaps.min(axis=1) > 0.01 * norms).all() and 1e-12 < norms.max() < 1e12)


def _scores(population: Population, features: Features, centres: Floats, sql_type: str) -> Step:
    def constant(value: float) -> str:
        # An exponent makes it a DOUBLE. Thousands of casts would slow the planner.
        return f"{value:.16e}" if sql_type == "DOUBLE" else f"{value:.8e}::FLOAT"

    def score(centre: Floats) -> str:
        terms = (f"z{at} * {constant(-value)}" for at, value in enumerate(centre))
        return " + ".join([*terms, constant(np.square(centre).sum() / 2)])

    return _SQL["scores"].fill(
        rows=population.rows,
        scaled=scaled_columns(features, sql_type),
        scores=", ".join(f"{score(centre)} AS s{at}" for at, centre in enumerate(centres)),
        score_names=", ".join(f"s{at}" for at in range(len(centres))),
    )
