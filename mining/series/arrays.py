"""Many series side by side: a row for each period, a column for each series, NaN before a series starts."""

from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.floating[Any]]
Ints = npt.NDArray[np.integer[Any]]
Flags = npt.NDArray[np.bool_]


def quotient(top: Any, bottom: Any, otherwise: Any = 0.0) -> Floats:
    """`top / bottom`, or `otherwise` where `bottom` is zero."""
    nonzero = np.not_equal(bottom, 0)
    return np.asarray(np.where(nonzero, top / np.where(nonzero, bottom, 1), otherwise))


def lengths(history: Floats) -> Ints:
    counts: Ints = len(history) - np.isnan(history).sum(axis=0, dtype=np.int32)
    return counts


def zeroed(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def ages(history: Floats) -> Ints:
    """How many periods each series has had by each period, in a history without gaps."""
    return np.asarray(np.arange(1 - len(history), 1, dtype=np.int32)[:, None] + lengths(history)).clip(0)


def recent_mean(history: Floats, discount: float = 1.0) -> Floats:
    """Each series' mean, where a period counts `discount` times as much as the one after it."""
    weights = (discount ** np.arange(len(history))[::-1]).astype(history.dtype)
    missing = np.isnan(history)
    return quotient(weights @ np.where(missing, 0, history), weights @ ~missing)


def carried_forward(history: Floats) -> Floats:
    """Fill each gap with the value before it."""
    rows = np.where(np.isnan(history), 0, np.arange(len(history))[:, None])
    return np.take_along_axis(history, np.maximum.accumulate(rows, axis=0), axis=0)


def group_sums(values: Floats, groups: Ints, count: int) -> Floats:
    """Add up the columns of each group. A sum of nothing but NaN is NaN."""
    sums = np.full((len(values), count), np.nan)
    for row, total in zip(values, sums, strict=True):
        known = ~np.isnan(row)
        present = np.bincount(groups, known, count) > 0
        total[present] = np.bincount(groups, np.where(known, row, 0), count)[present]
    return sums


def median(values: Floats) -> Floats:
    """Down the first axis, skipping NaN. NumPy's own is many times slower."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    ordered, count = np.sort(values, axis=0), lengths(values)[None]
    middles = ((count - 1).clip(0) // 2, count // 2)
    return np.asarray(sum(np.take_along_axis(ordered, middle, axis=0)[0] for middle in middles) / 2)
