"""The bounded sample that a model learns from, and its features for any split of it."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.mining.features import Features, On, Population, Variable, fit_features, open_population
from cubemine.mining.features.cube.meanings import meanings
from cubemine.mining.features.scaling.features import finite
from cubemine.mining.features.variables import VISITS
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.preparing.folds import Answers
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

SQL = steps("prediction")
MOST_COLUMNS = 250
MOST_FEATURES = 1000
MOST_CELLS = 100_000_000
"""Sampled rows times features: 800 MB."""
FEWEST_ROWS = 10
_NUMBER_TYPES = ("INT", "DECIMAL", "DOUBLE", "FLOAT")
Names = str | Sequence[str]


def whole(name: str, value: object, least: int, most: int = 2**31) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise QueryError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def names_in(given: Names | None) -> list[str]:
    if isinstance(given, str | int):
        return [str(given)]
    return [] if given is None else [str(name) for name in given]


def refuse_formulas(cube: Cube, variables: Sequence[Variable]) -> None:
    """A file may come from anywhere, so the names in it may only be names."""
    with cube.open() as bound:
        known = {"", *VISITS, *bound.fact.measures, *bound.fact.columns}
        for source in (each.source for each in variables):
            if not (source in known or bound.levels.get(source)):
                raise QueryError(
                    f"The model needs {source!r}, which is no measure or level of cube {cube.fact!r}. "
                    "A model's file cannot bring formulas: keep such a model in the warehouse."
                )


def meanings_in(data: object, variables: Sequence[Variable]) -> dict[str, str]:
    if not isinstance(data, Cube):
        return {}
    with data.open() as bound:
        bound.engine.refuse_on_cluster("Prediction")
        return meanings(bound, variables)


@contextmanager
def opened(
    data: object,
    member: str | None,
    on: On,
    carry: Sequence[str],
    keep: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> Iterator[Population]:
    if isinstance(data, Cube):
        with data.open() as bound:
            bound.engine.refuse_on_cluster("Prediction")
    carry = list(dict.fromkeys(carry))
    with open_population(data, member, on, carry=carry, categories=True, keep=keep, ignore=ignore) as rows:
        yield rows


def carried_type(population: Population, name: str) -> str:
    return population.engine.types(f"SELECT * FROM {population.rows}")[population.carried[name]]


def is_number_type(kind: str) -> bool:
    return kind != "INTERVAL" and any(word in kind for word in _NUMBER_TYPES) and not kind.startswith("ENUM")


def outcome(population: Population, name: str) -> str:
    """SQL for a carried target, which is NULL where it is not known."""
    column, kind = population.carried[name], carried_type(population, name)
    if kind.startswith(("DATE", "TIME", "INTERVAL", "STRUCT", "MAP", "BLOB")) or kind.endswith("]"):
        raise QueryError(f"{name} holds {kind}. A target must hold numbers or the names of classes.")
    if is_number_type(kind):
        return finite(f"CAST({column} AS DOUBLE)")
    return column if kind == "BOOLEAN" else f"nullif(CAST({column} AS VARCHAR), '')"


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

    def without(self, names: Sequence[str]) -> Examples:
        """The same rows, described by the other variables."""
        kept = [at for at, name in enumerate(self.sample.names) if name not in names]
        narrow = copy.copy(self.sample)
        narrow.variables = tuple(self.sample.variables[at] for at in kept)
        values = (f"{self.sample.values[at]} AS {new}" for at, new in zip(kept, narrow.values, strict=True))
        columns = ", ".join(["code", "draw", *values, *self.sample.carried.values()])
        narrow.rows = f"(SELECT {columns} FROM {self.sample.rows})"
        return replace(self, sample=narrow)

    def points(self, train: Array) -> tuple[Features, Array]:
        """Features fitted on the training rows alone, and their values for all rows."""
        import pyarrow as pa

        with self._engine_turn:
            (codes,) = drawn(self.sample, "code")
            with self.sample.engine.viewing("training", pa.table({"code": codes[train]})):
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
