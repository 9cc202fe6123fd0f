"""Draw clusters as a scatter chart, in original units."""

import math
from itertools import combinations

import numpy as np

from cubemine.cubes.charts.marks import Spec, spec
from cubemine.mining.clustering.charts.maps import cluster_colours
from cubemine.mining.features import Feature, Floats
from cubemine.sql.errors import QueryError, suggest

_CANDIDATES = 12


def best_axes(names: list[str], centres: Floats, x: str | None, y: str | None) -> list[int]:
    """Fill in the axes that were not named, so that clusters hide each other least."""
    for name in (x, y):
        if name is not None and name not in names:
            raise QueryError(f"The clusters were not made on {name!r}. {suggest(name, names)}")
    first, second = np.triu_indices(len(centres), 1)
    gaps = np.square(centres[first] - centres[second])
    named = [names.index(name) for name in (x, y) if name is not None]
    widest = np.argsort(-gaps.sum(axis=0), kind="stable")[:_CANDIDATES]
    spare = sorted(int(at) for at in widest if at not in named)
    choices = combinations(spare, min(2 - len(named), len(spare)))
    chosen = min(choices, key=lambda more: np.sum(1 / (0.01 + gaps[:, [*named, *more]].sum(axis=1))))
    return [*chosen, *named] if x is None else [*named, *chosen]


def scatter(axes: list[tuple[Feature, Floats]], clusters: list[int], legend: list[str], title: str) -> Spec:
    """`axes` holds one or two features with the points' scaled values. With one, each cluster has a row."""
    points: list[dict[str, object]] = [{"cluster": legend[cluster]} for cluster in clusters]
    encoding: Spec = {
        "y": {"field": "cluster", "type": "nominal", "sort": legend, "axis": None},
        "color": cluster_colours(legend),
    }
    for field, (feature, scaled) in zip("xy", axes, strict=False):
        # Scaling leaves a zero a hair below zero, which would stretch the axis.
        values = feature.in_original_units(scaled)
        values[np.abs(values) < 1e-7 * values.std()] = 0
        for point, value in zip(points, values, strict=True):
            point[field] = float(f"{value:.7g}")
        encoding[field] = {"field": field, "type": "quantitative", "axis": {}, **_scale(feature, values)}
        encoding[field]["axis"]["title"] = feature.name
    subtitle = "A missing value is drawn at the mean" if any(each.missing for each, _ in axes) else ""
    mark = {"type": "circle", "opacity": 0.6}
    return spec(title, points, subtitle=subtitle, mark=mark, encoding=encoding, width=480, height=320)


def _scale(feature: Feature, values: Floats) -> Spec:
    if not feature.knee:
        return {"scale": {"zero": False}}
    # Vega would space the ticks evenly, leaving most of a logarithmic axis without any.
    powers = range(round(math.log10(feature.knee)), math.ceil(math.log10(np.abs(values).max())) + 1)
    ticks = [0, *(sign * step * 10.0**power for power in powers for step in (1, 3) for sign in (1, -1))]
    return {
        "scale": {"type": "symlog", "constant": feature.knee, "nice": False},
        "axis": {"values": sorted(ticks), "format": ",~r"},
    }
