"""What `why` looks at in each cell: the measure as a sum over cells, or a ratio's rate and its mix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cubemine.mining.explaining.pairs import Pairs
from cubemine.mining.series.arrays import Floats, quotient, zeroed
from cubemine.mining.series.formula import Formula, Kind

PAIRED_SHARE = 0.8
"""Where this share of the cells has facts on both sides, cells can be compared one by one."""
_LEAST_MIX_SHARE = 0.1


@dataclass(frozen=True)
class Signal:
    """Its first arrays are by side and cell, in the measure's own units."""

    value: Floats
    size: Floats
    squares: Floats
    other_size: Floats | None = None
    """For a ratio, a second sense in which cells can move alike: by a share, rather than by points."""
    leverage: Floats | float = 1.0
    """How far the measure moves when a cell's value does."""
    least_effect: float = 0.0


Reader = Callable[[Formula, Pairs], Signal]


def readers(formula: Formula, pairs: Pairs) -> list[Reader]:
    if any(part.kind is Kind.STATISTIC for part in formula.parts):
        return [_weighted_mean]
    # Taken together, the swings of each cell's weight would drown a small change of rate.
    if formula.ratio and pairs.rows.all(axis=0).mean() > PAIRED_SHARE:
        return [_rate, _mix]
    return [_linear]


def _weighted_mean(formula: Formula, pairs: Pairs) -> Signal:
    measured = zeroed(formula(pairs.values.swapaxes(0, 1)))
    mean = np.average(measured, weights=pairs.rows)
    return Signal(
        (measured - mean) * pairs.rows, (abs(mean) or 1) * pairs.rows, (measured**2 + mean**2) * pairs.rows
    )


def _slopes(formula: Formula, pairs: Pairs) -> Floats:
    """How the measure answers to each part, midway between the sides."""
    parts = pairs.values.sum(axis=2).mean(axis=0)
    nudges = 1e-6 * (np.abs(parts) + (parts == 0))
    return zeroed((formula(parts[:, None] + np.diag(nudges)) - formula(parts)) / nudges)[:, None]


def _linear(formula: Formula, pairs: Pairs) -> Signal:
    slopes = _slopes(formula, pairs)
    terms, squares = slopes * pairs.values, (slopes**2 * pairs.squares).sum(axis=1)
    if formula.ratio is None:
        return Signal(terms.sum(axis=1), np.abs(terms).sum(axis=1), squares)
    tops, bottoms = np.abs(terms[:, formula.ratio[0]]), np.abs(pairs.values[:, formula.ratio[1]])
    # Sizes go by the bottom, on a scale that holds even where the tops cancel out, as profits can.
    return Signal(terms.sum(axis=1), bottoms * quotient(tops.sum(), bottoms.sum()), squares, tops)


def _rate(formula: Formula, pairs: Pairs) -> Signal:
    """Each cell's own ratio, with its weight held the same on both sides."""
    whole = _linear(formula, pairs)
    assert whole.other_size is not None
    weight = quotient(2 * whole.size.prod(axis=0), whole.size.sum(axis=0))
    held = quotient(weight, whole.size)
    return Signal(whole.value * held, whole.size * held, whole.squares * held**2, whole.other_size * held)


def _mix(formula: Formula, pairs: Pairs) -> Signal:
    """Each cell's weight, which matters as far as its ratio is from the whole's."""
    assert formula.ratio
    whole, bottom = _linear(formula, pairs), formula.ratio[1]
    squares = (
        pairs.squares[:, bottom] * quotient(whole.size.sum(), np.abs(pairs.values[:, bottom]).sum()) ** 2
    )
    before, after = formula(pairs.values.sum(axis=2).T)
    least = _LEAST_MIX_SHARE * float(zeroed(abs(after - before)))
    leverage = quotient(whole.value.sum(axis=0), whole.size.sum(axis=0))
    return Signal(whole.size, whole.size, squares, leverage=leverage, least_effect=least)
