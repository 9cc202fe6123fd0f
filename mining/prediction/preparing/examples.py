"""The bounded sample that a model learns from, and its features for any split of it."""

from __future__ import annotations

import threading
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cubemine.mining.features import Features, Population, fit_features
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.preparing.folds import Answers
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

SQL = steps("prediction")
MOST_COLUMNS = 250
MOST_FEATURES = 1000
MOST_CELLS = 100_000_000
"""Sampled rows times features: 800 MB."""


def sampled(population: Population, most: int, seed: int) -> Population:
    if (count := len(population.variables)) > MOST_COLUMNS:
        raise QueryError(f"{count:,} columns are too many: the limit is {MOST_COLUMNS}. Name fewer (--on).")
    return population.sample(most, seed)


def drawn(sample: Population, *columns: str) -> list[Array]:
    """Some SQL's values for each row of a sample, in the order of the draw. A missing number is NaN."""
    named = ", ".join(f"{sql} AS v{at}" for at, sql in enumerate(columns))
    table = sample.engine.arrow(SQL["in_drawn_order"].fill(columns=named, rows=sample.rows))
    return [column.to_numpy() for column in table.columns]


def ranks(sample: Population, column: str) -> Array:
    return drawn(sample, f"dense_rank() OVER (ORDER BY {column})")[0]


@dataclass(frozen=True)
class Examples:
    sample: Population
    answers: Answers
    _engine_turn: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def codes(self) -> Array:
        return drawn(self.sample, "code")[0]

    def only(self, names: Collection[str]) -> Examples:
        return replace(self, sample=self.sample.only(names))

    def points(self, train: Array) -> tuple[Features, Array]:
        """Features fitted on the training rows alone, and their values for all rows."""
        import pyarrow as pa

        with self._engine_turn:
            with self.sample.engine.viewing("training", pa.table({"code": self.codes[train]})):
                training = self.sample.where("code IN (SELECT code FROM training)")
                # A number often rises in step with a long-tailed column, a line that a logarithm would bend.
                features = fit_features(training, mark_missing=True, logs=self.answers.stratified)
            self._check(len(features.varying))
            return features, np.column_stack(drawn(self.sample, *(each.scaled for each in features.varying)))

    def _check(self, count: int) -> None:
        if not count:
            raise QueryError("No column varies among the rows, so there is nothing to predict from.")
        if count > MOST_FEATURES:
            raise QueryError(
                f"The columns make {count:,} features, and the limit is {MOST_FEATURES:,}. Name fewer (--on)."
            )
        if count * self.sample.size > MOST_CELLS:
            raise QueryError(
                f"{count:,} features of {self.sample.size:,} rows are too many to hold. "
                f"Lower the sample (--sample) to {MOST_CELLS // count:,}."
            )
