"""A feature is a recipe with its constants filled in, so it gives SQL that scales any later rows alike."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, replace

import numpy as np
import numpy.typing as npt

from cubemine.mining.features.variables import Variable, value_column
from cubemine.sql import literal

Floats = npt.NDArray[np.float64]

FAR_FROM_ZERO = 100
"""In standard deviations. Beyond it, sums of powers lose too many digits to cancellation."""
_STEADY_BITS = 30


@dataclass(frozen=True)
class Feature:
    name: str
    position: int
    """That of its variable. A category gives several features."""
    missing: int
    knee: float | None
    """For a skewed value, the size beyond which it counts by its logarithm: it becomes asinh(x / knee)."""
    centre: float
    spread: float
    """The standard deviation. It and the centre are taken after the logarithm."""
    unit: float
    """What a distance of 1 stands for: the spread, or that of its whole group, unless scaling is off."""
    squares: float
    """The sum of the squared scaled values."""
    category: str | None = None
    """The text for which the value is 1. For any other it is 0."""
    marks_missing: bool = False
    """Whether the value is 1 where the variable is missing, and 0 elsewhere."""
    is_guarded: bool = False
    """Whether it may meet values that are missing or not finite. Guards cost time."""

    @property
    def value(self) -> str:
        """SQL for the raw value, which is NULL where it is missing or not finite."""
        column = value_column(int(self.position))
        if self.category is not None:
            return f"CAST({column} = {literal(str(self.category))} AS DOUBLE)"
        if self.marks_missing:
            return f"CAST({finite(column)} IS NULL AS DOUBLE)"
        return finite(column) if self.is_guarded else column

    @property
    def scaled_or_missing(self) -> str:
        centred = f"({compressed(self.value, self.knee)} - {literal(float(self.centre))})"
        return f"{centred} * {literal(1 / self.unit)}"

    @property
    def scaled(self) -> str:
        """SQL for the scaled value. A missing one becomes the mean, which is 0."""
        return f"coalesce({self.scaled_or_missing}, 0)" if self.is_guarded else self.scaled_or_missing

    @property
    def is_linear(self) -> bool:
        """Whether the mean of scaled values follows, precisely enough, from the mean of raw ones."""
        return not self.knee and not self.is_guarded and abs(self.centre) <= FAR_FROM_ZERO * self.spread

    def in_original_units(self, scaled: Floats) -> Floats:
        values = scaled * self.unit + self.centre
        return self.knee * np.sinh(values) if self.knee else values


@dataclass(frozen=True)
class Features:
    all: tuple[Feature, ...]
    size: int
    """How many rows they were fitted on."""
    variables: tuple[Variable, ...]
    """Given as `on`, they describe other members, periods or tables in the same columns."""
    remarks: tuple[str, ...] = ()
    """Notes on how values were made comparable: those that are missing, long-tailed or rare."""

    @property
    def varying(self) -> list[Feature]:
        return [feature for feature in self.all if feature.spread]

    @property
    def squares(self) -> float:
        return sum(feature.squares for feature in self.all)

    def is_flag(self, feature: Feature) -> bool:
        """Whether its value is 0 or 1, so that its mean is a share of the members."""
        return feature.marks_missing or self.variables[feature.position].kind in ("category", "bought")

    def guarded(self) -> Features:
        """The same features, for rows other than those that they were fitted on."""
        return replace(self, all=tuple(replace(each, is_guarded=True) for each in self.all))

    def steadied(self, points: Floats) -> Floats:
        """Scaled points, rid of the last bits in which sums of floats differ from run to run."""
        grid = _grid(math.sqrt(self.squares / self.size))
        return np.round(points / grid) * grid

    def idle_notes(self) -> list[str]:
        """On the features that play no part."""
        return [
            f"{each.name} {'has no values' if each.missing == self.size else 'never varies'}, "
            "so it plays no part."
            for each in self.all
            if not each.spread
        ]

    def notes(self) -> list[str]:
        return [*self.idle_notes(), *self.remarks]

    def to_json(self) -> str:
        return json.dumps(asdict(self.guarded()))

    @classmethod
    def from_json(cls, text: str) -> Features:
        stored = json.loads(text)
        return cls(
            tuple(Feature(**each) for each in stored["all"]),
            stored["size"],
            tuple(Variable(**each) for each in stored["variables"]),
            tuple(stored["remarks"]),
        )


def finite(value: str) -> str:
    return f"if(isfinite({value}), {value}, NULL)"


def compressed(value: str, knee: float | None) -> str:
    """Like a logarithm far from zero, but defined for zero and for negative values."""
    return f"asinh({value} * {literal(1 / knee)})" if knee else value


def _grid(size: float) -> float:
    """A power of two far below `size`. Pi keeps round sizes, such as 1, off the edge between two powers."""
    return math.ldexp(1, math.frexp(size * math.pi)[1] - _STEADY_BITS)


def steadied(value: float, size: float | None = None) -> float:
    """Sums of floats vary in their last bits with threads and the order of rows. Round those bits away."""
    if size == 0:
        return value
    grid = _grid(size or value)
    return round(value / grid) * grid
