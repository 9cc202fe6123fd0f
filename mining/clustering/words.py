"""Describe clusters in words."""

from collections import Counter, defaultdict

import numpy as np

from cubemine.mining.clustering.methods.silhouette import is_lopsided
from cubemine.mining.clustering.points.spaces import Space
from cubemine.mining.features import Floats

_MOST_TRAITS = 3
_MOST_TWINS = 200
_SLIGHT, _NOTABLE, _STRIKING = 0.2, 0.4, 1.5
"""In standard deviations from the mean of all members."""
_SEPARATION = (
    (0.7, "are well separated"),
    (0.5, "are fairly well separated"),
    (0.25, "overlap, so read them as convenient cuts more than as natural groups"),
    (-1.0, "barely separate, so these measures show no natural groups"),
)
"""Kaufman and Rousseeuw's bands for the mean silhouette."""


def descriptions(space: Space, sizes: Floats, means: Floats) -> list[str]:
    """Words for each cluster, from the `means` of its coordinates."""
    names, deviations = [each.name for each in space.axes], space.deviations(means)
    if space.name == "pearson":
        brief = _without_common_start(names)
        plain = [_shape(brief, row, flat) for row, flat in zip(deviations, means[:, -1], strict=True)]
    elif space.name == "jaccard":
        plain = [_items(names, row, np.average(deviations, axis=0, weights=sizes)) for row in deviations]
    else:
        shares = [
            each.in_original_units(column) if space.features.is_flag(each) else None
            for each, column in zip(space.axes, means.T, strict=True)
        ]
        # That a cluster lacks one of several categories says less than which it has.
        kinds = Counter(each.position for each in space.axes if each.category is not None)
        is_one_of_several = [kinds[each.position] > 1 for each in space.axes]
        plain = [
            _traits(
                names,
                np.where(is_one_of_several, row.clip(0), row),
                [None if each is None else each[at] for each in shares],
            )
            for at, row in enumerate(deviations)
        ]
    alike = defaultdict(list)
    for at, words in enumerate(plain):
        alike[words].append(at)
    described = []
    for at, words in enumerate(plain):
        twins = [other for other in alike[words][:_MOST_TWINS] if other != at]
        described.append(f"{words}; {_contrast(names, deviations, at, twins)}" if twins else words)
    return described


def _strongest(sizes: Floats, least: float) -> list[int]:
    sizes = sizes.round(6)
    return [at for at in np.argsort(-sizes, kind="stable")[:_MOST_TRAITS] if sizes[at] >= least]


def _traits(names: list[str], deviations: Floats, shares: list[float | None]) -> str:
    """`shares` has, for each feature of 0 or 1, the share of the cluster's members with a 1."""
    strongest = _strongest(np.abs(deviations), _NOTABLE) or _strongest(np.abs(deviations), _SLIGHT)
    traits = [
        f"{_degree(deviations[at])} {names[at]}"
        if (share := shares[at]) is None
        else _share(share, names[at])
        for at in sorted(strongest)
    ]
    return ", ".join(traits) or "about average"


def _share(share: float, name: str) -> str:
    return f"{abs(share):.0%} {name}"


def _without_common_start(names: list[str]) -> list[str]:
    """Of `revenue of May` and `revenue of June`, the months say enough."""
    starts = {name.partition(" of ")[0] for name in names}
    return [name.partition(" of ")[2] or name for name in names] if len(starts) == 1 else names


def _shape(names: list[str], deviations: Floats, flat: float) -> str:
    if flat > 0.5:
        return "flat: the same in all"
    ends = {"highest in": _strongest(deviations, _NOTABLE), "lowest in": _strongest(-deviations, _NOTABLE)}
    parts = [f"{end} {', '.join(names[at] for at in found[:2])}" for end, found in ends.items() if found]
    return "; ".join(parts) or "no common shape"


def _items(names: list[str], shares: Floats, overall: Floats) -> str:
    strongest = _strongest(shares - overall, 0.05) or _strongest(shares, 0.05)
    return ", ".join(_share(shares[at], names[at]) for at in strongest) or "next to nothing"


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


def separation(silhouette: float, sizes: Floats) -> str:
    """A silhouette flatters a few strays, and is 0 for a member that is alone."""
    if is_lopsided(sizes):
        return "One cluster holds nearly all members, so the others are strays more than segments"
    if sizes.max() == 1:
        return "Each member is a cluster of its own"
    return "The clusters " + next(words for least, words in _SEPARATION if silhouette >= least)


def fewer(found: int, wanted: int, reason: str) -> str:
    return f"Only {found} cluster{'s' * (found > 1)}, not {wanted}: {reason}."
