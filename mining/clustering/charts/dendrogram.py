"""Draw a hierarchy of clusters as a tree, beside a heat map of its branches."""

from __future__ import annotations

import numpy as np

from cubemine.cubes.charts.marks import GREY, Record, Spec
from cubemine.cubes.results import shown
from cubemine.mining.clustering.charts.maps import MOST_ROWS, cluster_colours, clustered_heat_map
from cubemine.mining.clustering.methods.linkage import Hierarchy, cut
from cubemine.mining.clustering.points.labellers import group_means
from cubemine.mining.clustering.points.spaces import Space
from cubemine.mining.features import Floats

_BRANCHES = 30
"""How many a dendrogram shows where members are too many to name."""
_ROW_HEIGHT = 16


def dendrogram(title: str, space: Space, hierarchy: Hierarchy, legend: list[str]) -> Spec:
    """The top of the tree, with a row of the heat map beside each branch."""
    merges, leaves = hierarchy.merges, len(hierarchy.sizes)
    count = min(leaves, MOST_ROWS if hierarchy.names else max(_BRANCHES, min(len(legend), MOST_ROWS)))
    tops = cut(merges, count)
    order = _in_order(merges, count, dict(zip(tops.tolist(), hierarchy.clusters.tolist(), strict=True)))
    place = np.zeros(2 * leaves, np.intp)
    place[order] = np.arange(count)
    rows = place[tops]
    sizes, means = group_means(hierarchy.means, hierarchy.sizes, rows, count)
    labels, branches = [], {}
    for row, node in enumerate(order):
        under = np.flatnonzero(rows == row)
        clusters = np.unique(hierarchy.clusters[under])
        names = [name for leaf in under for name in hierarchy.names.get(int(leaf), [])]
        members = ", ".join(map(shown, names)) or f"{sizes[row]:,.0f} member{'s' * (round(sizes[row]) != 1)}"
        text = f"{clusters[0] + 1}: {members}" if len(clusters) == 1 else members
        while text in labels:
            text += " "
        labels.append(text)
        branches[node] = (0.0, float(row), legend[clusters[0]] if len(clusters) == 1 else None)
    heat = clustered_heat_map(title, space, labels, means)
    frame = {key: heat.pop(key) for key in ("$schema", "title", "config")}
    heat["height"] = count * _ROW_HEIGHT
    heat["encoding"]["y"]["axis"] |= {"orient": "right", "labelLimit": 240}
    tree = _tree_panel(_lines(merges, branches), hierarchy.height, count, legend)
    return frame | {"hconcat": [tree, heat], "spacing": 4, "resolve": {"scale": {"color": "independent"}}}


def _in_order(merges: Floats, count: int, cluster_of: dict[int, int]) -> list[int]:
    """The nodes that are left when `count` are, so that no lines cross and low cluster numbers come first."""
    leaves = len(merges) + 1
    under = {node: [node] for node in cluster_of}
    for at in range(leaves - count, leaves - 1):
        sides = [under.pop(int(node)) for node in merges[at, :2]]
        first, second = sorted(sides, key=lambda nodes: min(map(cluster_of.__getitem__, nodes)))
        under[leaves + at] = first + second
    (order,) = under.values()
    return order


def _lines(merges: Floats, branches: dict[int, tuple[float, float, str | None]]) -> list[Record]:
    """`branches` has the height, row and cluster of the nodes at the foot of the tree."""
    leaves, lines = len(merges) + 1, []
    for at in range(leaves - len(branches), leaves - 1):
        height = float(merges[at, 2])
        first, second = (branches.pop(int(node)) for node in merges[at, :2])
        cluster = first[2] if first[2] == second[2] else None
        lines += [{"x": x, "x2": height, "y": y, "y2": y, "cluster": own} for x, y, own in (first, second)]
        lines.append({"x": height, "x2": height, "y": first[1], "y2": second[1], "cluster": cluster})
        branches[leaves + at] = (height, (first[1] + second[1]) / 2, cluster)
    return lines


def _tree_panel(lines: list[Record], height: str, rows: int, legend: list[str]) -> Spec:
    colours = cluster_colours(legend[:MOST_ROWS])
    colours["legend"] |= {"orient": "bottom", "direction": "vertical", "symbolLimit": 12, "labelLimit": 240}
    rule = {"type": "rule", "strokeWidth": 1.5, "strokeCap": "square"}
    rows_down = {"domain": [rows - 0.5, -0.5], "nice": False, "zero": False}
    return {
        "data": {"values": lines},
        "width": 240,
        "height": rows * _ROW_HEIGHT,
        "encoding": {
            "x": {"field": "x", "type": "quantitative", "title": height, "scale": {"reverse": True}}
            | {"axis": {"grid": False, "tickCount": 4}},
            "x2": {"field": "x2"},
            "y": {"field": "y", "type": "quantitative", "axis": None, "scale": rows_down},
            "y2": {"field": "y2"},
        },
        "layer": [
            {"mark": rule | {"color": GREY}},
            {"mark": rule, "transform": [{"filter": "datum.cluster"}], "encoding": {"color": colours}},
        ],
    }
