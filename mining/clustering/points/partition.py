"""The pass that labels every row, and gives each cluster's exact size and means."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubemine.mining.clustering.points.labellers import Labeller, Nearest
from cubemine.mining.clustering.points.spaces import squared_norms
from cubemine.mining.features import Floats, Population
from cubemine.sql import steps

MOST_IN_SQL = 64
"""Centres times coordinates, or a tree's clusters. DuckDB runs a loop for each term, so NumPy wins beyond."""
_SQL = steps("clustering")


@dataclass(frozen=True)
class Partition:
    """The clusters that have members, in order."""

    labeller: Labeller
    clusters: list[int]
    """Their numbers, from 0."""
    sizes: Floats
    scaled_means: Floats
    """Of the coordinates."""
    means: Floats
    """In original units, of every feature, over the rows that have a value."""

    @property
    def squares(self) -> float:
        return self.labeller.space.squares(self.sizes, self.scaled_means)

    @property
    def variation(self) -> float:
        """The inertia if all were one cluster."""
        return self.squares - float(np.square(self.sizes @ self.scaled_means).sum() / self.sizes.sum())

    @property
    def inertia(self) -> float:
        return max(self.squares - float(self.sizes @ squared_norms(self.scaled_means)), 0.0)


def label(population: Population, labeller: Labeller) -> Partition:
    """The population keeps the labels, until it is labelled again."""
    space, engine = labeller.space, population.engine
    values = [each.value for each in space.features.all]
    inputs = space.inputs
    wanted = list(dict.fromkeys([*values, *(each.sql for each in inputs)]))
    held = population.held(wanted)
    is_nearest = isinstance(labeller, Nearest)
    has_many = (labeller.centres.size if is_nearest else labeller.k) > MOST_IN_SQL and not engine.on_cluster
    if has_many or (held and is_nearest):
        from cubemine.mining.clustering.points.streaming import label_in_batches

        labels, sizes, *averages = label_in_batches(population, labeller, wanted, held)
    else:
        with population.labelling(str(labeller.query(population.rows))) as labelled:
            step = _SQL["cluster_means"].fill(
                means=", ".join(f"avg({sql})" for sql in wanted), labelled=space.points(labelled)
            )
            labels, sizes, *averages = np.array(engine.rows(step), dtype=float).T
    mean_of = dict(zip(wanted, averages, strict=True))
    scaled = np.array([(mean_of[each.sql] - each.origin) * each.factor for each in inputs])
    means = np.array([mean_of[value] for value in values]).T
    return Partition(
        labeller, [int(each) - 1 for each in labels], sizes, scaled.reshape(-1, len(sizes)).T, means
    )
