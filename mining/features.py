"""Turn raw values into features. Scale, skew and missing values are dealt with here, once for all miners.

A feature is a recipe with its constants filled in, so it gives SQL that scales any later rows alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from cubemine.mining.population import Population
from cubemine.sql import literal, steps
from cubemine.sql.errors import QueryError

Floats = npt.NDArray[np.float64]

SKEW_LIMIT = 2.0
"""The skewness of an exponential distribution. A longer tail would leave most members in one cluster."""
_FAR_FROM_ZERO = 100
"""In standard deviations. Beyond it, sums of powers lose too many digits to cancellation."""
_ROUNDING_NOISE = 1e-13
_STEADY_BITS = 30
_SQL = steps("features")


@dataclass(frozen=True)
class Feature:
    name: str
    value: str
    """SQL for the raw value, which is NULL where it is missing or not finite."""
    missing: int
    knee: float | None
    """For a skewed value, the size beyond which it counts by its logarithm: it becomes asinh(x / knee)."""
    centre: float
    spread: float
    """The standard deviation. It and the centre are taken after the logarithm."""
    unit: float
    """What a distance of 1 stands for: the spread, unless scaling is off."""
    squares: float
    """The sum of the squared scaled values."""

    @property
    def scaled(self) -> str:
        """SQL for the scaled value. A missing one becomes the mean, which is 0."""
        sql = f"({_compressed(self.value, self.knee)} - {literal(self.centre)}) * {literal(1 / self.unit)}"
        return f"coalesce({sql}, 0)" if self.missing else sql

    @property
    def is_linear(self) -> bool:
        """Whether the mean of scaled values follows, precisely enough, from the mean of raw ones."""
        return not self.knee and not self.missing and abs(self.centre) <= _FAR_FROM_ZERO * self.spread

    def in_original_units(self, scaled: Floats) -> Floats:
        values = scaled * self.unit + self.centre
        return self.knee * np.sinh(values) if self.knee else values


@dataclass(frozen=True)
class Features:
    all: tuple[Feature, ...]
    size: int
    """How many rows they were fitted on."""

    @property
    def varying(self) -> list[Feature]:
        return [feature for feature in self.all if feature.spread]

    @property
    def squares(self) -> float:
        return sum(feature.squares for feature in self.all)

    def steadied(self, points: Floats) -> Floats:
        """Scaled points, rid of the last bits in which sums of floats differ from run to run."""
        grid = _grid(math.sqrt(self.squares / self.size))
        return np.round(points / grid) * grid

    def notes(self) -> list[str]:
        notes = []
        for feature in self.all:
            if feature.missing == self.size:
                notes.append(f"{feature.name} has no values, so it plays no part.")
            elif not feature.spread:
                notes.append(f"{feature.name} never varies, so it plays no part.")
            elif feature.missing:
                notes.append(
                    f"{feature.name} is missing for {feature.missing:,} of {self.size:,}; "
                    "they count as average in it."
                )
        if skewed := [feature.name for feature in self.all if feature.knee]:
            notes.append(f"Compared on a log scale, because of a long tail: {', '.join(skewed)}.")
        return notes


@dataclass(frozen=True)
class _Moments:
    value: str
    count: int
    mean: float
    variance: float
    skewness: float

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.mean + self.variance + self.skewness)


def fit_features(population: Population, *, scale: bool = True) -> Features:
    """Learn each value's centre and spread. Without `scale`, values are only centred."""
    raw = _finite_moments(population)
    knees = _knees(population, raw) if scale else {}
    logged = _moments(population, [_compressed(raw[at].value, knee) for at, knee in knees.items()])
    # A logarithm cures a tail. Skew that it cannot halve comes from a group that lies apart, which is news.
    helped = {
        at: moments
        for at, moments in zip(knees, logged, strict=True)
        if abs(moments.skewness) < abs(raw[at].skewness) / 2
    }
    features = []
    for at, name in enumerate(population.names):
        moments = helped.get(at, raw[at])
        spread = _steadied(math.sqrt(moments.variance))
        centre = _steadied(moments.mean, spread)
        unit = spread if scale and spread else 1.0
        squares = moments.count * (moments.variance + (moments.mean - centre) ** 2) / unit**2
        missing, knee = population.size - moments.count, knees[at] if at in helped else None
        features.append(Feature(name, raw[at].value, missing, knee, centre, spread, unit, squares))
    return Features(tuple(features), population.size)


def _compressed(value: str, knee: float | None) -> str:
    """Like a logarithm far from zero, but defined for zero and for negative values."""
    return f"asinh({value} * {literal(1 / knee)})" if knee else value


def _knees(population: Population, raw: list[_Moments]) -> dict[int, float]:
    skewed = [at for at, moments in enumerate(raw) if abs(moments.skewness) > SKEW_LIMIT]
    if not skewed:
        return {}
    values = _numbered([raw[at].value for at in skewed])
    sizes = population.engine.row(_SQL["typical_sizes"].fill(values=values, rows=population.rows))
    return {at: _steadied(size) for at, size in zip(skewed, sizes, strict=True)}


def _finite_moments(population: Population) -> list[_Moments]:
    """Guards cost time, so only the values that turn out to need one are read again."""
    moments = _redone(
        _moments(population, population.values),
        lambda each: not each.is_finite,
        lambda bad: _moments(population, [f"if(isfinite({m.value}), {m.value}, NULL)" for m in bad]),
    )
    for name, each in zip(population.names, moments, strict=True):
        if not each.is_finite:
            raise QueryError(f"{name!r} has values too large to compare. Divide it by a constant first.")
    return moments


def _moments(population: Population, values: Sequence[str]) -> list[_Moments]:
    return _redone(
        _moments_about(population, values, [0.0] * len(values)),
        lambda each: abs(each.mean) > _FAR_FROM_ZERO * math.sqrt(each.variance),
        lambda far: _moments_about(population, [m.value for m in far], [m.mean for m in far]),
    )


def _redone(
    moments: list[_Moments],
    is_poor: Callable[[_Moments], bool],
    redo: Callable[[list[_Moments]], list[_Moments]],
) -> list[_Moments]:
    better = iter(redo([each for each in moments if is_poor(each)]))
    return [next(better) if is_poor(each) else each for each in moments]


def _moments_about(population: Population, values: Sequence[str], origins: list[float]) -> list[_Moments]:
    if not values:
        return []
    shifted = [f"{sql} - {literal(at)}" if at else sql for sql, at in zip(values, origins, strict=True)]
    row = population.engine.row(_SQL["moments"].fill(values=_numbered(shifted), rows=population.rows))
    return [_from_sums(sql, origins[at], *row[at :: len(values)]) for at, sql in enumerate(values)]


def _from_sums(value: str, origin: float, count: int, first: float, second: float, third: float) -> _Moments:
    if not count:
        return _Moments(value, 0, 0.0, 0.0, 0.0)
    if not math.isfinite(first + second + third):
        return _Moments(value, count, math.nan, math.nan, math.nan)
    offset = first / count
    mean, variance = origin + offset, second / count - offset**2
    if variance <= (_ROUNDING_NOISE * mean) ** 2:
        return _Moments(value, count, mean, 0.0, 0.0)
    cubes = third / count - 3 * offset * variance - offset**3
    return _Moments(value, count, mean, variance, cubes / variance / math.sqrt(variance))


def _numbered(values: Sequence[str]) -> str:
    return ", ".join(f"{sql} AS v{at}" for at, sql in enumerate(values))


def _grid(size: float) -> float:
    """A power of two far below `size`. Pi keeps round sizes, such as 1, off the edge between two powers."""
    return math.ldexp(1, math.frexp(size * math.pi)[1] - _STEADY_BITS)


def _steadied(value: float, size: float | None = None) -> float:
    """Sums of floats vary in their last bits with threads and the order of rows. Round those bits away."""
    if size == 0:
        return value
    grid = _grid(size or value)
    return round(value / grid) * grid
