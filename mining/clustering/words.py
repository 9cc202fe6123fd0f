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
        plain = [_traits(space, row, mean) for row, mean in zip(deviations, means, strict=True)]
    alike = defaultdict(list)
    for at, words in enumerate(plain):
        alike[words].append(at)
    described = []
    for at, words in enumerate(plain):
        twins = [other for other in alike[words][:_MOST_TWINS] if other != at]
        described.append(f"{words}; {_contrast(space, deviations, at, twins)}" if twins else words)
    return described


def _strongest(sizes: Floats, least: float) -> list[int]:
    sizes = sizes.round(6)
    return [at for at in np.argsort(-sizes, kind="stable")[:_MOST_TRAITS] if sizes[at] >= least]


def _traits(space: Space, deviations: Floats, means: Floats) -> str:
    # That a cluster lacks one of several categories says less than which it has.
    kinds = Counter(each.position for each in space.axes if each.category is not None)
    sizes = np.where([kinds[each.position] > 1 for each in space.axes], deviations, np.abs(deviations))
    traits = []
    for at in sorted(_strongest(sizes, _NOTABLE) or _strongest(sizes, _SLIGHT)):
        feature = space.axes[at]
        if space.features.is_flag(feature):
            traits.append(_share(feature.in_original_units(means[at : at + 1])[0], feature.name))
        else:
            variable = space.features.variables[feature.position]
            traits.append(_adverb(sizes[at]) + variable.trait(is_high=deviations[at] > 0))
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


def _adverb(deviation: float) -> str:
    size = round(deviation, 6)
    return "very " if size >= _STRIKING else "" if size >= _NOTABLE else "slightly "


def _contrast(space: Space, deviations: Floats, cluster: int, twins: list[int]) -> str:
    """What tells a cluster from the nearest one that earned the same words."""
    gaps = (deviations[cluster] - deviations[twins]).round(6)
    closest = int(np.square(gaps).sum(axis=1).argmin())
    at = int(np.abs(gaps[closest]).argmax())
    feature, is_high = space.axes[at], gaps[closest, at] > 0
    degree, _, name = space.features.variables[feature.position].trait(is_high=is_high).partition(" ")
    # As in "higher revenue", "longer time since last purchase" and "lower region=West".
    name = feature.name if space.features.is_flag(feature) else name
    return f"{degree}er {name} than cluster {twins[closest] + 1}"


def separation(silhouette: float, sizes: Floats) -> str:
    """A silhouette flatters a few strays, and is 0 for a member that is alone."""
    if is_lopsided(sizes):
        return "One cluster holds nearly all members, so the others are strays more than segments"
    if sizes.max() == 1:
        return "Each member is a cluster of its own"
    return "The clusters " + next(words for least, words in _SEPARATION if silhouette >= least)


def fewer(found: int, wanted: int, reason: str) -> str:
    return f"Only {found} cluster{'s' * (found > 1)}, not {wanted}: {reason}."
