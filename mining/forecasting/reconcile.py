"""Make forecasts add up, with each forecast moved as far as it is uncertain.

A pass up the tree pools forecasts as the variance-scaled form of MinT does (Wickramasuriya, Athanasopoulos
and Hyndman 2019), and a pass down shares out what is left, so no matrix is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubemine.mining.series.arrays import Flags, Floats, Ints, group_sums, quotient

_MOST_SWEEPS = 300
_MOST_WORK = 100_000_000
_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    variance: Floats

    def summed(self, groups: Ints, count: int, correlation: Floats) -> "Estimate":
        """Members err together, as they share the swings of their market, so errors cancel only in part."""
        apart = group_sums(self.variance, groups, count)
        together = group_sums(np.sqrt(self.variance), groups, count) ** 2
        return Estimate(group_sums(self.mean, groups, count), apart + correlation * (together - apart))


@dataclass(frozen=True)
class Margin:
    """What the series of each group must add up to."""

    groups: Ints
    totals: Floats


def pooled(own: Estimate, others: Sequence[tuple[Estimate, Flags]]) -> Estimate:
    """Weigh a series' own forecast against the sums of its children's, where those are to be heard."""
    # Each sum is made of the same facts, so several of them know little more than one.
    voices = np.maximum(np.sum([heard for _, heard in others], axis=0), 1)
    weights = [1 / own.variance, *(heard / voices / other.variance for other, heard in others)]
    means = [own.mean, *(other.mean for other, _ in others)]
    precision = np.sum(weights, axis=0)
    return Estimate(np.sum(np.multiply(weights, means), axis=0) / precision, 1 / precision)


def fitted_to(estimate: Estimate, margins: Sequence[Margin], signed: Flags) -> Floats:
    """The nearest forecasts that add up to every margin, and stay at or above zero unless `signed`.

    Sparse cells can make that impossible. Then the last margin holds, and the others nearly do.
    """
    values = estimate.mean.copy()
    floor, spread = np.where(signed, -np.inf, 0), np.sqrt(estimate.variance)
    # A sparse series strays far from a rate that is itself well known, so none gives more than its size.
    give = np.where(signed, spread, np.minimum(spread, np.abs(values) + 1e-6 * spread))
    for _ in range(int(np.clip(_MOST_WORK // values.size, 10, _MOST_SWEEPS))):
        gaps = [_close_gaps(values, give, margin, floor) for margin in margins]
        if max(gaps) <= _TOLERANCE:
            break
    for _ in range(20):
        if _close_gaps(values, give, margins[-1], floor) <= _TOLERANCE:
            break
    # Dust would make a ratio out of nothing.
    return np.where(np.abs(values) < 1e-15 * np.abs(values).max(), 0, values)


def _close_gaps(values: Floats, give: Floats, margin: Margin, floor: Floats) -> float:
    """Move `values` towards one margin, and return the largest gap that there was, as a share."""
    count = margin.totals.shape[1]
    gaps = margin.totals - group_sums(values, margin.groups, count)
    largest = float(quotient(np.abs(gaps).max(), np.abs(margin.totals).max() + np.abs(values).max()))
    if largest > _TOLERANCE:
        gap = gaps[:, margin.groups]
        weights = give * ((values > floor) | (gap > 0))
        values += gap * quotient(weights, group_sums(weights, margin.groups, count)[:, margin.groups])
        # A group that must make a loss cannot keep its floor.
        np.maximum(values, np.where(margin.totals[:, margin.groups] < 0, -np.inf, floor), out=values)
    return largest
