"""How far each cell moved, and how far cells like it move by chance.

The noise is learnt from the cells themselves, so it suits both steady monthly totals and lumpy order lines.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from cubemine.mining.forecasting.arrays import Flags, Floats, Ints, quotient, zeroed
from cubemine.mining.forecasting.cells import Pairs
from cubemine.mining.forecasting.formula import Formula, Kind

_CELLS_IN_BAND = 300
_MOST_BANDS = 12
_LEAST_VARIANCE = 1e-10
_STEADY_MOVE = 0.6
_FAR = 3.5


@dataclass(frozen=True)
class Signal:
    """The measure as a sum over cells, which near its actual value it is. Each array starts with the side."""

    value: Floats
    size: Floats
    squares: Floats
    other_size: Floats | None = None
    """For a ratio, a second sense in which cells can move alike: by a share, rather than by points."""
    mix_squares: Floats | None = None
    """For a ratio, by cell alone: the further its ratio is from the whole's, the more its weight counts."""

    @classmethod
    def of(cls, formula: Formula, pairs: Pairs) -> "Signal":
        if any(part.kind is Kind.STATISTIC for part in formula.parts):
            measured = zeroed(formula(pairs.values.swapaxes(0, 1)))
            mean = np.average(measured, weights=pairs.rows)
            squares = (measured**2 + mean**2) * pairs.rows
            return cls((measured - mean) * pairs.rows, (abs(mean) or 1) * pairs.rows, squares)
        slopes = _slopes(formula, pairs.values.sum(axis=2).mean(axis=0))[:, None]
        terms, squares = slopes * pairs.values, (slopes**2 * pairs.squares).sum(axis=1)
        if formula.ratio is None:
            return cls(terms.sum(axis=1), np.abs(terms).sum(axis=1), squares)
        top, bottom = (np.abs(terms[:, part]) for part in formula.ratio)
        # Sizes go by the bottom, on a scale that holds even where the tops cancel out, as profits can.
        plain = np.abs(pairs.values[:, formula.ratio[1]])
        value, size = terms.sum(axis=1), plain * quotient(max(top.sum(), bottom.sum()), plain.sum())
        return cls(value, size, squares, top, quotient(value**2, pairs.rows).min(axis=0))


def _slopes(formula: Formula, parts: Floats) -> Floats:
    nudges = 1e-6 * (np.abs(parts) + (parts == 0))
    return zeroed((formula(parts[:, None] + np.diag(nudges)) - formula(parts)) / nudges)


class Noise:
    """A fit in which group 0 moves together, and each other group moves in a way of its own."""

    def __init__(self, signal: Signal, groups: Ints) -> None:
        rest = groups == 0
        growth = _growth(signal.size[:, rest])
        scaling = np.array([[growth], [1.0]])
        self.move = signal.value[1] - growth * signal.value[0]
        squares = (scaling**2 * signal.squares).sum(axis=0)
        sizes = [
            (scaling * each).mean(axis=0) for each in (signal.size, signal.other_size) if each is not None
        ]
        fits = [(size, _residuals(self.move, size, groups)) for size in sizes]
        self.size, residuals = min(fits, key=lambda fit: quotient(np.abs(fit[1]), np.sqrt(squares)).mean())
        squares = _best_yardstick(squares, signal.mix_squares, residuals)
        # A group of one cell fits itself, and says nothing of the noise.
        telling = (squares > 0) & (np.bincount(groups)[groups] > 1)
        self.freedom = int(telling.sum()) - len(np.unique(groups[telling]))
        variance = squares * _relative_variance(residuals, squares, telling)
        self._surprises = np.where(telling, quotient(residuals**2, variance), np.nan)
        steady = (
            telling.any() and np.median(quotient(np.abs(residuals), self.size, 2)[telling]) < _STEADY_MOVE
        )
        # Where most cells come and go, their own sizes are noise too, and would be poor weights.
        weights = quotient(self.size, variance) if steady else 1.0 * (squares > 0)
        self.pull, self.weight, self.noise = weights * self.move, weights * self.size, weights**2 * variance

    def contrast(self, inside: Flags, rest: Flags) -> tuple[float, float]:
        """How much more some cells moved than others, as a share of their size, and its standard error."""
        (pull, weight, noise), (other_pull, other_weight, other_noise) = (
            [float(each[cells].sum()) for each in (self.pull, self.weight, self.noise)]
            for cells in (inside, rest)
        )
        if not (weight > 0 and other_weight > 0):
            return 0.0, 1.0
        return pull / weight - other_pull / other_weight, (
            noise / weight**2 + other_noise / other_weight**2
        ) ** 0.5

    def unrest(self, cells: Flags) -> float:
        """How many times the usual variance some cells clearly have, if more. Members differ in noise."""
        surprises = self._surprises[cells & ~np.isnan(self._surprises)]
        return max(_typical(surprises) / (1 + 2 / len(surprises) ** 0.5), 1) if len(surprises) >= 10 else 1

    def peer_scores(self, peers: Ints, rest: Flags) -> Floats:
        """The squared standard score of each peer group among the `rest`."""
        pull, weight, noise = (
            np.bincount(peers[rest], each[rest]) for each in (self.pull, self.weight, self.noise)
        )
        if not (weight > 0).any():
            return np.zeros(0)
        usual = np.median(quotient(pull, weight)[weight > 0])
        return quotient((pull - usual * weight) ** 2, noise)[weight > 0]


def _best_yardstick(squares: Floats, mix_squares: Floats | None, residuals: Floats) -> Floats:
    """The blend of the two sources of noise under which the residuals are likeliest."""
    known = squares > 0
    if mix_squares is None or not known.any():
        return squares

    def misfit(blend: Floats) -> float:
        return float(np.log(blend[known]).mean() + np.log(_typical(residuals[known] ** 2 / blend[known])))

    return min((squares + weight * mix_squares for weight in (0, 30, 300, 3000)), key=misfit)


def _growth(size: Floats) -> float:
    """The middle cell's growth, where most have facts on both sides; else the growth of them all."""
    both = (size > 0).all(axis=0)
    if both.any() and both.mean() > 0.8:
        return float(np.exp(np.median(np.log(size[1, both] / size[0, both]))))
    before, after = size.sum(axis=1)
    return float(after / before) if before and after else 1.0


def _residuals(move: Floats, size: Floats, groups: Ints) -> Floats:
    residuals = move.copy()
    for group in range(int(groups.max(initial=0)) + 1):
        cells = (groups == group) & (size > 0)
        if cells.any():
            shares = move[cells] / size[cells]
            usual = np.median(shares)
            if np.median(np.abs(shares - usual)) >= _STEADY_MOVE or abs(usual) > 1.99:
                usual = move[cells].sum() / size[cells].sum()
            residuals[cells] -= usual * size[cells]
    return residuals


def _relative_variance(residuals: Floats, squares: Floats, telling: Flags) -> Floats:
    """Variance over `squares`, as a curve in them: small counts stray further, in proportion, than large."""
    if not telling.any():
        return np.full(len(squares), _LEAST_VARIANCE)
    logs = np.log(np.where(squares > 0, squares, 1))
    logs -= logs[telling].mean()
    known, found = logs[telling], residuals[telling] ** 2 / squares[telling]
    order = np.argsort(known)
    halves = np.array_split(order, 2) if len(order) >= 16 else [order, order]
    (small, low), (large, high) = ((known[half].mean(), _typical(found[half])) for half in halves)
    slope = (
        float(np.clip(quotient(np.log(high / low), large - small), -1, 0)) * len(order) / (len(order) + 20)
    )
    flattened = found / np.exp(slope * known)
    bands = np.array_split(order, int(np.clip(len(order) // _CELLS_IN_BAND, 1, _MOST_BANDS)))
    curve = np.interp(
        logs, [known[band].mean() for band in bands], [np.log(_typical(flattened[band])) for band in bands]
    )
    return np.asarray(np.exp(np.clip(curve + slope * logs, np.log(_LEAST_VARIANCE), 1)))


def _typical(squares: Floats) -> float:
    """The mean of squared errors, without those that are far out."""
    # Many cells may not move at all, so with enough of them the yardstick is a high quantile.
    share = 0.5 if len(squares) < 40 else 0.8
    yardstick = np.quantile(squares, share) / NormalDist().inv_cdf((1 + share) / 2) ** 2
    return max(float(squares[squares <= _FAR**2 * yardstick].mean()), _LEAST_VARIANCE)
