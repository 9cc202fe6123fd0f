"""What is usual: a mixture of Gaussians, fitted on a sample so that the outliers cannot hide in it.

Rows are trimmed and the rest refitted, as in Rousseeuw and Van Driessen's minimum covariance determinant
(1999). A mixture lets a point between two groups be odd, though it is near the mean.
"""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2, f
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from cubemine.mining.features import Floats
from cubemine.mining.series.arrays import Flags

_NORMAL_DECILES = 2.563
_FAR = 3.5
_TRIMMED_SHARE = 0.03
_KEPT_SHARE = 0.999
_SMALLEST_GROUP = 0.02
_MOST_GROUPS = 6
_MOST_TERMS = 10_000
"""Groups times features squared. Half as many constants go into the statement."""
_LEAST_VARIANCE = 1e-3
_ROWS_PER_FEATURE = 15
_FEW_VALUES = 0.2
_TAIL = 0.2
_ROWS_BEYOND = 3
_DOUBTFUL, _MOST_RAISED = 1.5, 2


@dataclass(frozen=True)
class Usual:
    means: Floats
    """One row for each group."""
    covariances: Floats

    @property
    def whitenings(self) -> Floats:
        """Lower triangular matrices that turn a departure from a mean into independent standard scores."""
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariances)), dtype=float)

    def squared_distances(self, points: Floats) -> Floats:
        """Mahalanobis's, to the nearest group."""
        groups = zip(self.means, self.whitenings, strict=True)
        each = [np.square((points - mean) @ whitening.T).sum(axis=1) for mean, whitening in groups]
        return np.asarray(np.min(each, axis=0))


def middles_and_spreads(points: Floats) -> tuple[Floats, Floats]:
    """Of each column, by measures that a few far values cannot move. NaN is missing."""
    low, middle, high = np.nanquantile(points, [0.1, 0.5, 0.9], axis=0)
    spreads = (high - low) / _NORMAL_DECILES
    # Where nearly all values are one, only the others can give a scale.
    return middle, np.where(spreads > 0, spreads, np.nanstd(points, axis=0))


def smoothed(points: Floats, is_flag: Flags, rng: np.random.Generator) -> Floats:
    """Spread repeated values over the gaps between them, so that 2 is not infinitely far from many 1s.

    A wide gap is left open, unless it lies between no and yes: a rare yes is not an extreme value.
    """
    result = points.copy()
    for column, widest in zip(result.T, np.where(is_flag, np.inf, 2), strict=True):
        present = ~np.isnan(column)
        values, which, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        common = values[counts > 1]
        if len(common) > 1 and len(values) <= max(_FEW_VALUES * present.sum(), 5):
            gaps = np.diff(common)
            widths = np.zeros(len(values))
            widths[counts > 1] = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
            column[present] += np.minimum(widths[which], widest) * rng.uniform(-0.5, 0.5, present.sum())
    return result


def fit_usual(points: Floats, seed: int) -> Usual:
    """`points` are complete, and in robust standard units."""
    # On such small matrices, threads only wait for each other.
    with threadpool_limits(1):
        return _trimmed_mixture(points, seed)


def _trimmed_mixture(points: Floats, seed: int) -> Usual:
    count, width = points.shape
    sizes = np.abs(points).max(axis=1)
    most_trimmed = min(max(round(_TRIMMED_SHARE * count), 3), count // 4)
    kept = sizes <= max(_FAR, np.sort(sizes)[count - most_trimmed - 1])
    usual = _best_mixture(points[kept], seed)
    distances = usual.squared_distances(points)
    # Among few rows an outlier drags the fit towards itself, so a fixed share is set aside first.
    usual = _best_mixture(points[distances <= np.sort(distances)[count - most_trimmed - 1]], seed)
    distances = usual.squared_distances(points)
    limit = chi2.ppf(_KEPT_SHARE, width) * max(np.median(distances) / chi2.median(width), 1)
    return _best_mixture(points[distances <= limit * (1 + 4 * width / count)], seed)


def _best_mixture(points: Floats, seed: int) -> Usual:
    """Add groups for as long as the Bayesian information criterion gains."""
    count, width = points.shape
    most = min(_MOST_GROUPS, count // (_ROWS_PER_FEATURE * width), _MOST_TERMS // width**2)
    best, least = None, np.inf
    for groups in range(1, max(most, 1) + 1):
        mixture = GaussianMixture(groups, reg_covar=_LEAST_VARIANCE, tol=0.01, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            criterion = mixture.fit(points).bic(points)
        if criterion < least:
            best, least = mixture, criterion
        elif best is not None and groups > best.n_components + 1:
            break
    assert best is not None
    members = best.weights_ * count
    # A handful of rows that are alike are outliers together, and no group.
    real = (members >= max(_SMALLEST_GROUP * count, 2 * width + 4)) | (members == members.max())
    # Few rows show correlations that are not there.
    doubt = np.minimum(np.square(width / members[real]), 1)[:, None, None]
    covariances = best.covariances_[real]
    return Usual(best.means_[real], covariances * (1 - doubt + doubt * np.eye(width)))


def outlier_limit(distances: Floats, width: int, population: int, false_alarms: float) -> float:
    """The squared distance that no row should pass by chance. A long tail raises it, within bounds."""
    chance = false_alarms / population
    gaussian = math.sqrt(_gaussian_limit(distances, width, chance))
    scores = np.sqrt(distances)
    # Rows that are far beyond any doubt must not pass for a tail, and so excuse each other.
    tail = _tail_limit(scores[scores < _DOUBTFUL * gaussian], chance)
    return min(max(gaussian, tail), _MOST_RAISED * gaussian) ** 2


def _gaussian_limit(distances: Floats, width: int, chance: float) -> float:
    """Chi-squared, but for the F distribution's allowance for a fit to few rows."""
    freedom = max((len(distances) - width) / 2, 4)
    unit = max(np.median(distances) / f.median(width, freedom), width * (freedom - 2) / freedom)
    return float(unit * f.isf(chance, width, freedom))


def _tail_limit(scores: Floats, chance: float) -> float:
    """Sales have longer tails than a Gaussian. See how far each halving of the chance takes the score."""
    halvings = int(np.log2(_TAIL * len(scores) / _ROWS_BEYOND))
    if halvings < 2:
        return 0.0
    quantiles = np.quantile(scores, 1 - _TAIL / 2 ** np.arange(halvings + 1))
    step = np.quantile(np.diff(quantiles), 0.75)
    return float(quantiles[0] + step * np.log2(_TAIL / chance))
