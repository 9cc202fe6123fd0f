"""The charts of clusters, read back from their specifications and drawn."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage

from cubemine import QueryError
from cubemine.mining import cluster

POINTS = np.random.default_rng(0).normal(size=(12, 3))
FRAME = pd.DataFrame(POINTS, columns=["a.b", "it's", "[c]"]).assign(name=list("ABCDEFGHIJKL"))


def test_a_dendrogram_has_scipys_heights_and_a_row_for_each_member():
    result = cluster(FRAME, "name", linkage="average", k=3, scale=False)

    tree, heat = result.chart()["hconcat"]

    joins = sorted(line["x"] for line in tree["data"]["values"] if line["y"] != line["y2"])
    assert joins == pytest.approx(linkage(POINTS, "average")[:, 2])
    rows = heat["encoding"]["y"]["scale"]["domain"]
    assert sorted(rows) == sorted(f"{number}: {name}" for name, number in result.fetch().values)
    standard = (FRAME.set_index("name") - POINTS.mean(axis=0)) / POINTS.std(axis=0)
    for cell in heat["data"]["values"]:
        assert cell["value"] == pytest.approx(standard.loc[cell["down"][-1], cell["across"]], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"method": "divisive", "k": 1}, "inertia"),
        ({"method": "kohonen", "k": 4}, "Neighbouring"),
        ({"similarity": "jaccard", "k": 2}, "[c]"),
    ],
)
def test_each_kind_can_be_drawn(settings, text, tmp_path):
    cluster(FRAME, "name", **settings).save_chart(tmp_path / "chart.svg")

    assert text in (tmp_path / "chart.svg").read_text()


def test_a_kind_that_the_method_does_not_give_is_refused():
    with pytest.raises(QueryError, match=r"no 'dendrogram'\. Choose from: scatter, heatmap"):
        cluster(FRAME, "name", k=2).chart(kind="dendrogram")
