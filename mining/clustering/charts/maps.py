"""Draw clusters as a heat map, a Kohonen map, or a table of transitions."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np

from cubemine.cubes.charts.axes import distinct_labels
from cubemine.cubes.charts.marks import PALETTE, TIP, Spec, first_of, heat_map, spec
from cubemine.mining.clustering.points.spaces import Labels, Space
from cubemine.mining.features import Floats

MOST_ROWS = 60
_MOST_COLUMNS = 30
_CELL_SIZE = 150
_COLOUR_MEANS = {
    "euclidean": "Colour is standard deviations from the mean of all members",
    "pearson": "Colour is standard deviations from the mean of a member's own profile",
    "jaccard": "Colour is the share of members that have the item",
}


def cluster_colours(legend: list[str]) -> Spec:
    colours = {"range": PALETTE} if len(legend) <= len(PALETTE) else {"scheme": "tableau20"}
    return {
        "field": "cluster",
        "type": "nominal",
        "scale": {"domain": legend, **colours},
        "legend": {"title": None, "labelLimit": 420},
    }


def clustered_heat_map(title: str, space: Space, labels: list[str], means: Floats) -> Spec:
    """A row for each of `means`. Features that rise and fall together stand side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    values = space.deviations(means[:MOST_ROWS])
    columns = np.sort(np.argsort(-values.var(axis=0), kind="stable")[:_MOST_COLUMNS])
    # A profile, such as one over months, has an order of its own.
    is_profile = all(each.kind == "amount" for each in space.features.variables)
    if len(columns) > 2 and space.name != "pearson" and not is_profile:
        columns = columns[leaves_list(linkage(values[:, columns].T, "average", optimal_ordering=True))]
    down = distinct_labels(labels[:MOST_ROWS])
    across = distinct_labels([space.axes[at].name for at in columns])
    style = ".0%" if space.name == "jaccard" else "+.1f"
    records = [
        # One stray would wash out every other colour.
        {"down": row, "across": column, "value": float(np.clip(value, -3, 3)), "text": f"{value:{style}}"}
        | {"tip": f"{row}, {column}: {value:{style}}"}
        for row, line in zip(down, values[:, columns], strict=True)
        for column, value in zip(across, line, strict=True)
    ]
    parts = [first_of(len(down), len(labels), "clusters"), _COLOUR_MEANS[space.name]]
    if len(columns) < len(space.axes):
        parts.append(f"The {len(columns)} features that differ most, of {len(space.axes)}")
    shares = "0%" if space.name == "jaccard" else None
    chart = heat_map(
        title, records, down=down, across=across, style=shares, subtitle=". ".join(filter(None, parts))
    )
    chart["encoding"]["y"]["axis"] |= {"labelLimit": 420}
    return chart


def kohonen_map(title: str, cells: Labels, sizes: Floats, legend: list[str]) -> Spec:
    size = min(_CELL_SIZE, 900 // (int(cells.max()) + 1))
    records: list[dict[str, Any]] = []
    for number, ((row, column), members, words) in enumerate(
        zip(cells.tolist(), sizes, legend, strict=True), 1
    ):
        lines = textwrap.wrap(words, size // 6, max_lines=size // 20) if size >= 80 else [str(number)]
        records.append(
            {"row": row, "column": column, "members": members, "lines": [*lines, f"({members:,.0f})"]}
            | {"tip": f"{words} ({members:,.0f} members)"}
        )
    shade = {"field": "members", "type": "quantitative", "scale": {"range": ["#eef4fa", "#8db4dc"]}}
    places = {
        channel: {"field": field, "type": "ordinal", "axis": None, "scale": {"domain": list(range(most + 1))}}
        for channel, field, most in zip("yx", ("row", "column"), cells.max(axis=0).tolist(), strict=True)
    }
    text = {"type": "text", "color": "black", "baseline": "top", "dy": 8 - size * 0.4}
    layers = [
        {"mark": {"type": "rect", "stroke": "white"}, "encoding": {"color": shade}},
        {"mark": text, "encoding": {"text": {"field": "lines", "type": "nominal"}}},
    ]
    return spec(
        title,
        records,
        subtitle="Neighbouring cells hold similar members",
        encoding=places | TIP,
        layer=layers,
        width={"step": size},
        height={"step": size * 0.8},
    )


def transition_map(title: str, descriptions: list[str], shares: Floats, moves: Floats) -> Spec:
    down = [f"{number}: {words}" for number, words in enumerate(descriptions[:_MOST_COLUMNS])]
    across = [f"to {number}" for number in range(len(down))]
    records = [
        {"down": start, "across": end, "value": float(share), "text": f"{share:.0%}"}
        | {"tip": f"{start} {end}: {count:,.0f} moves, {share:.1%}"}
        for start, row, counts in zip(down, shares, moves, strict=False)
        for end, share, count in zip(across, row, counts, strict=False)
        if not np.isnan(share)
    ]
    subtitle = first_of(len(down), len(descriptions), "segments") or "Each row adds up to 100%"
    chart = heat_map(title, records, down=down, across=across, style="0%", subtitle=subtitle)
    chart["encoding"]["y"]["axis"] |= {"labelLimit": 420}
    return chart
