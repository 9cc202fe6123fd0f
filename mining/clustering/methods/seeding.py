"""Search a sample for good starting centres.

Each start is greedy k-means++ (Arthur and Vassilvitskii, 2007) and Lloyd's algorithm. The best is then
improved by moving a centre from where it is least missed to where the error is greatest.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cubemine.mining.clustering.points.labellers import group_means
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import SAME_POINT, Labels, least, least_product, squared_norms
from cubemine.mining.features import Floats

_MOST_STARTS, _FEWEST_STARTS = 16, 2
_WORK_FOR_STARTS = 8_000_000
_JUDGES = 25_000
_FAILED_MOVES = 3
_MOST_ROUNDS = 300
_ROUGH, _FINE = 1e-4, 2e-5
"""Lloyd's algorithm stops when a round lowers the inertia by less than this share."""


@dataclass(frozen=True)
class Fit:
    centres: Floats
    inertia: float


def search(sample: Sample, k: int, seed: int) -> Floats:
    """At most `k` centres: fewer if there are not that many distinct points."""
    rng = np.random.default_rng(seed)
    small = sample.thinned(max(3000, 100 * k))
    work = len(small.points) * k * (small.points.shape[1] + 20)
    starts = min(max(_WORK_FOR_STARTS // work, _FEWEST_STARTS), _MOST_STARTS)
    fits = [_lloyd(small, _plus_plus(small, k, rng), _ROUGH) for _ in range(starts)]
    fits.append(_with_moves(small, min(fits, key=lambda fit: fit.inertia), rng))
    if small is not sample and len(leaders := _leaders(fits)) > 1:
        # Near-equal starts differ on the small sample by chance, so a larger one judges them.
        judges = sample.thinned(_JUDGES)
        fits = [_lloyd(judges, fit.centres, math.inf) for fit in leaders]
    best = min(fits, key=lambda fit: fit.inertia)
    return _lloyd(sample, best.centres, 0 if sample.is_complete else _FINE).centres


def _nearest(sample: Sample, centres: Floats) -> Labels:
    return least_product(_weights(centres), sample.columns)


def _squared_distances(sample: Sample, centres: Floats) -> Floats:
    """A row for each centre, and a column for each point."""
    distances = _scores(sample, centres)
    distances += sample.norms
    distances *= distances > SAME_POINT * sample.norms
    return distances


def _scores(sample: Sample, centres: Floats) -> Floats:
    """The squared distances, less each point's own squared norm."""
    return _weights(centres) @ sample.columns


def _weights(centres: Floats) -> Floats:
    return np.column_stack([-2 * centres, squared_norms(centres)])


def _leaders(fits: list[Fit]) -> list[Fit]:
    distinct = {fit.inertia: fit for fit in fits}
    return [distinct[inertia] for inertia in sorted(distinct)[:6] if inertia <= 1.05 * min(distinct)]


def drawn(chances: Floats, count: int, rng: np.random.Generator) -> Labels:
    cumulative = np.cumsum(chances)
    return np.asarray(cumulative.searchsorted(rng.random(count) * cumulative[-1], side="right"))


def _plus_plus(sample: Sample, k: int, rng: np.random.Generator) -> Floats:
    centres = sample.points[drawn(sample.weights, 1, rng)]
    errors = _squared_distances(sample, centres)[0]
    while len(centres) < k and errors.any():
        centre, errors = _best_addition(sample, errors, 2 + int(math.log(k)), rng)
        centres = np.vstack([centres, centre])
    return centres


def _best_addition(
    sample: Sample, errors: Floats, trials: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Of a few points drawn by their errors, the best as a new centre, and the errors that it leaves."""
    candidates = sample.points[drawn(errors * sample.weights, trials, rng)]
    left = np.minimum(_squared_distances(sample, candidates), errors)
    best = (left @ sample.weights).argmin()
    return candidates[best], left[best]


def _lloyd(sample: Sample, centres: Floats, tolerance: float) -> Fit:
    """A centre that loses all its points stays where it is."""
    squares = float(sample.norms @ sample.weights)
    for _ in range(_MOST_ROUNDS):
        sizes, means = group_means(
            sample.columns[:-1].T, sample.weights, _nearest(sample, centres), len(centres)
        )
        means[sizes == 0] = centres[sizes == 0]
        inertia, gain = _inertia_and_gain(squares, sizes, means, centres)
        centres = means
        if not inertia or gain <= tolerance * inertia:
            break
    return Fit(centres, inertia)


def _inertia_and_gain(squares: float, sizes: Floats, means: Floats, centres: Floats) -> tuple[float, float]:
    """The inertia about the clusters' means, and how much higher it is about the centres."""
    inertia = squares - sizes @ np.square(means).sum(axis=1)
    return max(float(inertia), 0.0), float(sizes @ np.square(means - centres).sum(axis=1))


def _with_moves(sample: Sample, fit: Fit, rng: np.random.Generator) -> Fit:
    """Lloyd's algorithm cannot carry a centre across a gap, and with many clusters most starts need that."""
    failures = 0
    while failures < _FAILED_MOVES + len(fit.centres) // 16:
        errors = _squared_distances(sample, fit.centres).min(axis=0)
        if not errors.any():
            break
        added, _ = _best_addition(sample, errors, 16, rng)
        grown = _lloyd(sample, np.vstack([fit.centres, added]), 10 * _ROUGH).centres
        moved = _lloyd(sample, np.delete(grown, _least_missed(sample, grown), axis=0), _ROUGH)
        failures = 0 if moved.inertia < (1 - 10 * _ROUGH) * fit.inertia else failures + 1
        fit = moved if moved.inertia < fit.inertia else fit
    return fit


def _least_missed(sample: Sample, centres: Floats) -> int:
    """The centre whose points would lose least by going to their second nearest."""
    scores = _scores(sample, centres)
    labels = least(scores)
    own = labels, np.arange(len(labels))
    best, scores[own] = scores[own], np.inf
    return int(np.bincount(labels, (scores.min(axis=0) - best) * sample.weights, len(centres)).argmin())
