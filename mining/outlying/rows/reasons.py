"""Say what makes a row odd: the fewest values without which it would be ordinary, and what they should be."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2

from cubemine.mining.features import Features, Floats
from cubemine.mining.outlying.rows.judge import Judge
from cubemine.mining.words import Unit, decimals

_MOST_REASONS = 3
_NOTABLE = 9.0
"""A squared standard score."""


@dataclass
class _Departure:
    """A row's departure from each group's mean, as its values are set aside one by one."""

    gaps: Floats
    precisions: Floats

    def pulls(self) -> Floats:
        return np.asarray(np.einsum("gij,gj->gi", self.precisions, self.gaps))

    def distances(self) -> Floats:
        return np.asarray((self.pulls() * self.gaps).sum(axis=1))

    def distances_without_each(self) -> Floats:
        own = np.maximum(np.diagonal(self.precisions, axis1=1, axis2=2), 1e-12)
        return np.asarray((self.distances()[:, None] - self.pulls() ** 2 / own).min(axis=0))

    def set_aside(self, at: int) -> None:
        column = self.precisions[:, :, at].copy()
        self.precisions -= column[:, :, None] * column[:, None, :] / column[:, at, None, None]
        self.precisions[:, at, :] = self.precisions[:, :, at] = self.gaps[:, at] = 0


def reasons(judge: Judge, features: Features, row: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each odd feature's name, with words. `row` is one of `judge.points`."""
    point = np.array([row[f"z{at}"] for at in range(len(judge.numbers))], dtype=float)
    found = []
    for at, expected in _expected(judge, point).items():
        feature = judge.numbers[at]
        scaled = expected * judge.spreads[at] + judge.middles[at] + row[f"median{at}"]
        usual = max(float(feature.in_original_units(np.array(scaled))), float(judge.lowest[at]))
        actual = row[f"x{feature.position}"]
        if features.is_flag(feature):
            words = feature.name if actual else f"never {feature.name}"
        else:
            words = f"{feature.name} {_against(actual, usual)}"
        found.append((feature.name, words))
    for position, surprises in judge.surprises.items():
        name, text = features.variables[position].name, row[f"x{position}"]
        if surprises.get(text, surprises[None]) >= _NOTABLE or not found:
            found.append((name, f"{name} {text or '(empty)'}, which is rare"))
    return found


def _against(actual: float, usual: float) -> str:
    """Both to enough places to show their difference."""
    places, unit = decimals(actual - usual) - 1, Unit()
    shown = unit.rounded(actual, 0 if float(actual).is_integer() else max(places, decimals(actual), 0))
    about = unit.rounded(usual, max(places, min(decimals(usual) - 1, places + 2)))
    return f"{shown}, where about {about} is usual"


def _expected(judge: Judge, point: Floats) -> dict[int, float]:
    """For each odd value, what the rest of the row would lead one to expect."""
    width, joint = len(point), judge.joint
    means = np.zeros((len(judge.usual.means), width))
    covariances = np.tile(np.eye(width), (len(means), 1, 1))
    means[:, :joint], covariances[:, :joint, :joint] = judge.usual.means, judge.usual.covariances
    departure = _Departure(np.nan_to_num(point - means), np.asarray(np.linalg.inv(covariances), dtype=float))
    for at in np.flatnonzero(np.isnan(point)).tolist():
        departure.set_aside(at)
    left = set(np.flatnonzero(~np.isnan(point)).tolist())
    odd: list[int] = []
    while left and len(odd) < _MOST_REASONS and departure.distances().min() > chi2.ppf(0.995, len(left)):
        without = departure.distances_without_each()
        # Where two values contradict each other, either could go. The one farther out is likelier wrong.
        odd.append(min(left, key=lambda at: without[at] - 0.1 * point[at] ** 2))
        left.remove(odd[-1])
        departure.set_aside(odd[-1])
    group = departure.distances().argmin()
    expected = means[group] + covariances[group] @ departure.pulls()[group]
    return {at: float(expected[at]) for at in odd}
