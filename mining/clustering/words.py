"""Describe clusters in words."""

import numpy as np

from cubemine.mining.features import Floats

_MOST_TRAITS = 3
_SLIGHT, _NOTABLE, _STRIKING = 0.2, 0.4, 1.5
"""In standard deviations from the mean of all members."""
_SEPARATION = (
    (0.7, "are well separated"),
    (0.5, "are fairly well separated"),
    (0.25, "overlap, so read them as convenient cuts more than as natural groups"),
    (-1.0, "barely separate, so these measures show no natural groups"),
)
"""Kaufman and Rousseeuw's bands for the mean silhouette."""


def descriptions(names: list[str], deviations: Floats) -> list[str]:
    """Words for each row of `deviations`, which has a cluster's mean of each feature in standard units."""
    plain = [_traits(names, row) for row in deviations]
    described = []
    for at, words in enumerate(plain):
        twins = [other for other, theirs in enumerate(plain) if theirs == words and other != at]
        described.append(f"{words}; {_contrast(names, deviations, at, twins)}" if twins else words)
    return described


def _traits(names: list[str], deviations: Floats) -> str:
    sizes = np.abs(deviations).round(6)
    strongest = sorted(np.argsort(-sizes, kind="stable")[:_MOST_TRAITS])
    least = _NOTABLE if (sizes >= _NOTABLE).any() else _SLIGHT
    traits = [f"{_degree(deviations[at])} {names[at]}" for at in strongest if sizes[at] >= least]
    return ", ".join(traits) or "about average"


def _degree(deviation: float) -> str:
    size = round(abs(deviation), 6)
    adverb = "very " if size >= _STRIKING else "" if size >= _NOTABLE else "slightly "
    return adverb + ("high" if deviation > 0 else "low")


def _contrast(names: list[str], deviations: Floats, cluster: int, twins: list[int]) -> str:
    """What tells a cluster from the nearest one that earned the same words."""
    gaps = (deviations[cluster] - deviations[twins]).round(6)
    closest = int(np.square(gaps).sum(axis=1).argmin())
    feature = int(np.abs(gaps[closest]).argmax())
    direction = "higher" if gaps[closest, feature] > 0 else "lower"
    return f"{direction} {names[feature]} than cluster {twins[closest] + 1}"


def separation(silhouette: float) -> str:
    return next(words for least, words in _SEPARATION if silhouette >= least)
