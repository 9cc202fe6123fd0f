"""How far each cell moved, and how far cells like it move by chance.

The noise is learnt from the cells themselves, so it suits both steady monthly totals and lumpy order lines.
"""

from statistics import NormalDist

import numpy as np

from cubemine.mining.explaining.signals import PAIRED_SHARE, Signal
from cubemine.mining.series.arrays import Flags, Floats, Ints, quotient

_CELLS_IN_BAND = 300
_MOST_CELLS_FOR_CURVE = 20_000
_FEWEST_KIN = 10
_MOST_BANDS = 12
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-10, np.e
"""Against that of rows that come independently. The ceiling keeps real causes from passing for noise."""
_STEADY_MOVE = 0.6
_FAR = 3.5
FEW_CELLS = 20
_FAR_AMONG_FEW = 1000


class Noise:
    """A fit in which group 0 moves together, and each other group moves in a way of its own."""

    def __init__(self, signal: Signal, groups: Ints) -> None:
        self.move, self.size, residuals, squares = _fitted(signal, groups)
        telling, self.freedom = _telling(squares, groups)
        self._residuals, self._squares, self._telling = residuals, squares, telling
        self._relative = _relative_variance(residuals, squares, telling)
        variance = squares * self._relative
        self.is_steady = bool(
            telling.any() and np.median(quotient(np.abs(residuals), self.size, 2)[telling]) < _STEADY_MOVE
        )
        # Where cells come and go, their own sizes are noise too, and would be poor weights.
        lumpy = (variance > (_STEADY_MOVE * self.size) ** 2) | (not self.is_steady)
        alike = quotient(self.size[lumpy].sum(), variance[lumpy].sum()) * (squares > 0)
        weights = np.where(lumpy, alike, quotient(self.size, variance))
        self.pull, self.weight, self.noise = weights * self.move, weights * self.size, weights**2 * variance

    @property
    def relative_variance(self) -> float:
        """The usual variance, against that of rows that come independently."""
        return float(self._relative.mean())

    @property
    def is_at_ceiling(self) -> bool:
        return self.relative_variance > 0.8 * _MOST_VARIANCE

    @property
    def understatement(self) -> float:
        """How many times larger the variance may be, where it is learnt from few cells.

        Some of those often agree by chance, and the others then only seem to be far out.
        """
        if not 0 < self.freedom < FEW_CELLS:
            return 1.0
        scores = quotient(self._residuals**2, self._squares * self._relative)[self._telling]
        near = scores[scores <= (_FAR + _FAR_AMONG_FEW / self.freedom**2) ** 2]
        return max(float(quotient(near.sum(), len(near))) * len(scores) / self.freedom, 1.0)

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

    def unrest(self, inside: Flags, kin: Flags) -> float:
        """How many times more variance some cells clearly have, going by their `kin` alone."""
        count = int(self._telling[kin].sum())
        if count < _FEWEST_KIN:
            return 1.0
        own = _relative_variance(self._residuals[kin], self._squares[kin], self._telling[kin])
        ratio = np.average((own / self._relative[kin])[inside[kin]], weights=self.noise[inside & kin])
        return max(float(ratio) / (1 + 2 / count**0.5), 1.0)

    def peer_scores(self, peers: Ints, rest: Flags) -> Floats:
        """The squared standard score of each peer group among the `rest`."""
        pull, weight, noise = (
            np.bincount(peers[rest], each[rest]) for each in (self.pull, self.weight, self.noise)
        )
        if not (weight > 0).any():
            return np.zeros(0)
        usual = np.median(quotient(pull, weight)[weight > 0])
        return quotient((pull - usual * weight) ** 2, noise)[weight > 0]


def fits_exactly(signal: Signal, groups: Ints) -> bool:
    """Whether the groups leave nothing unexplained, in enough cells for that to be no accident."""
    _, size, residuals, squares = _fitted(signal, groups)
    return bool((np.abs(residuals) <= 1e-9 * size).all()) and _telling(squares, groups)[1] > 2


def _fitted(signal: Signal, groups: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Each cell's move beyond the usual growth, its size, its residual and its squares."""
    growth = _growth(signal.size[:, groups == 0])
    scaling = np.array([[growth], [1.0]])
    move = signal.value[1] - growth * signal.value[0]
    squares = (scaling**2 * signal.squares).sum(axis=0)
    sizes = [(scaling * each).mean(axis=0) for each in (signal.size, signal.other_size) if each is not None]
    fits = [(size, _residuals(move, size, groups)) for size in sizes]
    size, residuals = min(fits, key=lambda fit: quotient(np.abs(fit[1]), np.sqrt(squares)).mean())
    return move, size, residuals, squares


def _telling(squares: Floats, groups: Ints) -> tuple[Flags, int]:
    """The cells that say something of the noise, as a group of one does not, and their degrees of freedom."""
    telling = (squares > 0) & (np.bincount(groups)[groups] > 1)
    return telling, int(telling.sum() - np.count_nonzero(np.bincount(groups[telling])))


def _growth(size: Floats) -> float:
    """The middle cell's growth, where most have facts on both sides; else the growth of them all."""
    both = (size > 0).all(axis=0)
    if both.any() and both.mean() > PAIRED_SHARE:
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
    cells = np.flatnonzero(telling)
    if len(cells) > _MOST_CELLS_FOR_CURVE:
        cells = np.random.default_rng(0).choice(cells, _MOST_CELLS_FOR_CURVE, replace=False)
    known, found = logs[cells], residuals[cells] ** 2 / squares[cells]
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
    return np.asarray(np.exp(np.clip(curve + slope * logs, np.log(_LEAST_VARIANCE), np.log(_MOST_VARIANCE))))


def _typical(squares: Floats) -> float:
    """The mean of squared errors, without those that are far out."""
    # Many cells may not move at all, so with enough of them the yardstick is a high quantile.
    share = 0.5 if len(squares) < 40 else 0.8
    yardstick = np.quantile(squares, share) / NormalDist().inv_cdf((1 + share) / 2) ** 2
    return max(float(squares[squares <= _FAR**2 * yardstick].mean()), _LEAST_VARIANCE)
