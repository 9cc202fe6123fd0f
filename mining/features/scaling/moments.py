"""The mean, variance, skewness and kurtosis of many values, from one pass where the numbers allow it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cubemine.mining.features.batches import in_parallel, numbers
from cubemine.mining.features.population import Population
from cubemine.mining.features.scaling.features import FAR_FROM_ZERO, Floats, finite
from cubemine.sql import Step, literal
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

_ROUNDING_NOISE = 1e-13


@dataclass(frozen=True)
class Moments:
    value: str
    count: int
    mean: float
    variance: float
    skewness: float
    kurtosis: float = 0.0

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.mean + self.variance + self.skewness)


def finite_moments(population: Population, positions: Sequence[int]) -> list[Moments]:
    """Guards cost time, so only the values that turn out to need one are read again."""
    moments = _redone(
        moments_of(population, [population.values[at] for at in positions]),
        lambda each: not each.is_finite,
        lambda bad: moments_of(population, [finite(m.value) for m in bad]),
    )
    for at, each in zip(positions, moments, strict=True):
        if not each.is_finite:
            name = population.names[at]
            raise QueryError(f"{name!r} has values too large to compare. Divide it by a constant first.")
    return moments


def moments_of(population: Population, values: Sequence[str]) -> list[Moments]:
    return _redone(
        _moments_about(population, values, [0.0] * len(values)),
        lambda each: abs(each.mean) > FAR_FROM_ZERO * math.sqrt(each.variance),
        lambda far: _moments_about(population, [m.value for m in far], [m.mean for m in far]),
    )


def _redone(
    moments: list[Moments],
    is_poor: Callable[[Moments], bool],
    redo: Callable[[list[Moments]], list[Moments]],
) -> list[Moments]:
    better = iter(redo([each for each in moments if is_poor(each)]))
    return [next(better) if is_poor(each) else each for each in moments]


def _moments_about(population: Population, values: Sequence[str], origins: list[float]) -> list[Moments]:
    if not values:
        return []
    shifted = [f"{sql} - {literal(at)}" if at else sql for sql, at in zip(values, origins, strict=True)]
    if held := population.held(shifted):
        sums = np.sum(list(in_parallel(population.engine, _power_sums, held)), axis=0).tolist()
    else:
        powers = (f"sum({' * '.join(['{0}'] * power)})" for power in range(1, 5))
        sums = aggregated(population, shifted, "count({0})", *powers)
    return [
        _from_sums(sql, origin, int(count), *row)
        for sql, origin, (count, *row) in zip(values, origins, sums, strict=True)
    ]


@np.errstate(all="ignore")
def _power_sums(batch: pa.RecordBatch) -> Floats:
    """For each column, its count and the sums of its first four powers."""
    sums, spare = [], np.empty(len(batch))
    for column in batch.columns:
        values = numbers(column.drop_null() if column.null_count else column)
        squares = np.square(values, out=spare[: len(values)])
        sums.append([len(values), values.sum(), values @ values, squares @ values, squares @ squares])
    return np.array(sums, float)


def _from_sums(value: str, origin: float, count: int, *sums: float) -> Moments:
    first, second, third, fourth = sums
    if not count:
        return Moments(value, 0, 0.0, 0.0, 0.0)
    if not math.isfinite(first + second + third):
        return Moments(value, count, math.nan, math.nan, math.nan)
    offset = first / count
    mean, variance = origin + offset, second / count - offset**2
    if variance <= (_ROUNDING_NOISE * mean) ** 2:
        return Moments(value, count, mean, 0.0, 0.0)
    cubes = third / count - 3 * offset * variance - offset**3
    square = offset * offset
    quartic = fourth / count - 4 * offset * cubes - 6 * square * variance - square * square
    kurtosis = quartic / variance / variance if math.isfinite(quartic) else 0.0
    return Moments(value, count, mean, variance, cubes / variance / math.sqrt(variance), kurtosis)


def aggregated(population: Population, values: Sequence[str], *aggregates: str) -> list[tuple[Any, ...]]:
    """For each value, each of the aggregates, in which `{0}` stands for it."""
    numbered = ", ".join(f"{sql} AS v{at}" for at, sql in enumerate(values))
    wanted = ", ".join(each.format(f"v{at}") for at in range(len(values)) for each in aggregates)
    query = f"SELECT {wanted} FROM (SELECT {numbered} FROM {population.rows})"
    row = population.engine.row(Step("features.aggregated", query))
    return [row[start : start + len(aggregates)] for start in range(0, len(row), len(aggregates))]
