"""Split rows into those to learn from and those to test on."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cubemine.mining.prediction.model.target import Array

_ENOUGH_ROWS, _ENOUGH_OF_CLASS = 8000, 500
Split = tuple[Array, Array]
"""The places of the training rows and of the test rows."""


@dataclass(frozen=True)
class Answers:
    """The known outcomes of some rows, in shuffled order, and what a fair split must respect."""

    actual: Array
    stratified: bool
    groups: Array | None = None
    """Rows of one member stay together, or a model could just recognise the member."""
    times: Array | None = None
    """Ranks. With them, a model is only ever tested on rows later than all that it learnt from."""

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: Array) -> Answers:
        groups, times = (None if each is None else each[rows] for each in (self.groups, self.times))
        return Answers(self.actual[rows], self.stratified, groups, times)

    def splits(self, folds: int) -> list[Split]:
        """Up to `folds` splits. One that leaves nothing to learn or to test is passed over."""
        if self.times is not None:
            masks = _by_time(self.times, folds)
        else:
            fold = self._places() % folds
            masks = [(fold != each, fold == each) for each in range(folds)]
        return [
            (np.flatnonzero(train), np.flatnonzero(test))
            for train, test in masks
            if test.any() and train.sum() > 2 and np.ptp(self.actual[train])
        ]

    def enough_of(self, splits: list[Split]) -> list[Split]:
        """The first splits, up to the point where testing on more would barely change the scores."""
        for count in range(1, len(splits)):
            tested = self.actual[np.concatenate([test for _, test in splits[:count]])]
            classes = (
                np.bincount(tested, minlength=self.actual.max() + 1) if self.stratified else [len(tested)]
            )
            if len(tested) >= _ENOUGH_ROWS and min(classes) >= _ENOUGH_OF_CLASS:
                return splits[:count]
        return splits

    def _places(self) -> Array:
        """Dealing rows out in this order gives each fold its share of each class."""
        groups = np.arange(len(self)) if self.groups is None else self.groups
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        order = np.lexsort((first, self.actual[first])) if self.stratified else np.argsort(first)
        return np.asarray(np.argsort(order)[group_of])


def _by_time(times: Array, folds: int) -> list[Split]:
    """The later half of the rows is tested in blocks. Rows of one time are never parted."""
    starts = np.quantile(times, np.linspace(0.5, 1, folds + 1)[:-1], method="higher")
    if (later := times[times > times.min()]).size:
        starts = np.maximum(starts, later.min())
    edges = [*np.unique(starts), np.inf]
    return [(times < start, (start <= times) & (times < end)) for start, end in pairwise(edges)]
