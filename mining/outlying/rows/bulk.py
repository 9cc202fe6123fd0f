"""Scale each number by the bulk of its values, so that the outliers have no say in it."""

from dataclasses import dataclass, replace

import numpy as np

from cubemine.mining.features import Feature, Floats, Population
from cubemine.mining.features.scaling.moments import aggregated
from cubemine.mining.series.arrays import Flags

_LOPSIDED = 2.5
_LONG_TAILS = 5
"""The middle nine tenths over the middle half. A normal curve has 2.4."""
_LEAST_SHARE_OF_RANGE = 0.005
_LEAST_SHARE_OF_SIZE = 1e-9


@dataclass(frozen=True)
class Bulk:
    numbers: list[Feature]
    lowest: Floats
    """In the original units."""
    is_flag: Flags
    """Whether it runs from 0 to 1."""
    least_spreads: Floats
    """In scaled units. Where peers agree all but exactly, what is left is rounding and must not stand out."""


def bulk_of(sample: Population, numbers: list[Feature]) -> Bulk:
    """Outliers make a tail by themselves, and a logarithm that is taken for their sake would hide them."""
    values = [each.value for each in numbers]
    found = aggregated(sample, values, "quantile_cont({0}, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])")
    quantiles = np.array([each or [0] * 7 for (each,) in found], dtype=float)
    features, least_spreads = [], []
    for feature, (_, low, first, middle, third, high, _) in zip(numbers, quantiles.tolist(), strict=True):
        shorter, longer = sorted((middle - low, high - middle))
        is_lopsided = longer > _LOPSIDED * max(shorter, feature.knee or 0)
        has_long_tails = 0 < _LONG_TAILS * (third - first) < high - low
        if feature.knee and (is_lopsided or has_long_tails):
            features.append(feature)
            width = float(np.ptp(np.arcsinh(np.array([low, high]) / feature.knee))) / feature.unit
            least_spreads.append(_LEAST_SHARE_OF_RANGE * width)
        else:
            features.append(replace(feature, knee=None, centre=middle, unit=1.0))
            least_spreads.append(
                max(_LEAST_SHARE_OF_RANGE * (high - low), _LEAST_SHARE_OF_SIZE * abs(middle))
            )
    lowest, highest = quantiles[:, 0], quantiles[:, -1]
    return Bulk(features, lowest, (lowest == 0) & (highest == 1), np.array(least_spreads))
