"""Outliers among members and rows: planted ones are found, for the right reason, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cubemine import QueryError, mining
from cubemine.mining.outlying.rows import judge, peers

MODEL = """
    dimensions:
      product: {levels: [product]}
    facts:
      sales:
        source: sales.csv
        time: day
        dimensions: [product]
        customer: customer
        measures: {units: sum(quantity), revenue: sum(amount), lines: count(*)}
"""


def related(size, seed=0):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, size)
    weight = 70 + (height - 170) + rng.normal(0, 2, size)
    return pd.DataFrame({"height": height, "weight": weight, "age": rng.normal(40, 8, size)})


def test_scores_are_the_mahalanobis_distances_of_the_true_distribution():
    frame = related(3000)

    scores = mining.outliers(frame, score_all=True).to_pandas()["score"]

    precision = np.linalg.inv([[100, 100, 0], [100, 104, 0], [0, 0, 64]])
    expected = cdist(frame, [[170, 70, 40]], "mahalanobis", VI=precision)[:, 0]
    np.testing.assert_allclose(scores, expected, rtol=0.06, atol=0.1)


def test_values_that_are_ordinary_alone_can_contradict_each_other():
    frame = related(500)
    frame.loc[7] = [172, 92, 40]

    (row,) = mining.outliers(frame).to_arrow().to_pylist()

    assert (row["row"], row["features"]) == (7, ["weight"])
    assert row["reason"] == "weight 92, where about 72 is usual"


def test_a_point_between_two_groups_is_odd():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 2)) + 20 * rng.integers(2, size=(600, 1)), columns=["a", "b"])
    frame.loc[3] = [10, 10]

    assert list(mining.outliers(frame).to_pandas().row) == [3]


@pytest.mark.parametrize("count", [1, 10, 30])
def test_outliers_do_not_hide_each_other(count):
    rng = np.random.default_rng(count)
    values = rng.normal(size=(1000, 3))
    values[:count, 0] = rng.uniform(10, 1000, count)

    found = mining.outliers(pd.DataFrame(values), top=100).to_pandas()

    assert sorted(found.row) == list(range(count))


@pytest.mark.parametrize("size", [12, 60, 700])
def test_false_alarms_are_rare(size):
    assert sum(mining.outliers(related(size, seed)).count > 0 for seed in range(8)) <= 1


def test_a_missing_value_is_not_odd_and_hides_nothing():
    frame = related(400)
    frame.loc[frame.height > 190, "weight"] = np.nan
    frame["bonus"] = np.where(np.arange(400) % 3, np.nan, frame.age)
    frame.loc[5] = [170, np.nan, 400, np.nan]
    frame.loc[9, "bonus"] = 900

    found = mining.outliers(frame).to_pandas()

    assert {row.row: list(row.features) for row in found.itertuples()} == {5: ["age"], 9: ["bonus"]}


def test_a_rare_category_adds_to_the_score_and_a_column_may_be_called_score():
    frame = related(2000).rename(columns={"age": "score"}).assign(kind="it's usual")
    frame.loc[4] = [170, 70, 85, "<odd>"]

    result = mining.outliers(frame, on=list(frame))

    (row,) = result.to_arrow().to_pylist()
    assert (row["score_"], row["features"]) == (85, ["score", "kind"])
    assert "<odd>" not in result._repr_html_()
    assert result.chart()["data"]["values"][0]["value"] == row["score"]


def test_a_rare_yes_is_not_an_extreme_value():
    assert mining.outliers(related(2000).assign(returned=(np.arange(2000) % 40 == 0) * 1)).count == 0


def test_rounding_among_peers_that_agree_is_not_odd():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"item": rng.integers(30, size=3000), "units": rng.integers(1, 8, 3000)})
    frame["price"] = (frame.units * (5 + frame.item) * 0.99).round(2) / frame.units
    frame.loc[11, "price"] *= 1.1

    assert list(mining.outliers(frame, on=["price", "units"], by="item").to_pandas().row) == [11]


def test_a_lone_departure_from_equal_peers_is_found_in_any_unit_though_the_sample_misses_it(monkeypatch):
    monkeypatch.setattr(judge, "_SAMPLE", 100)
    frame = pd.DataFrame({"item": np.arange(3000) % 30})
    frame["rate"] = (5 + frame.item) / 1000
    frame.loc[11, "rate"] *= 1.2

    assert list(mining.outliers(frame, on="rate", by="item").to_pandas().row) == [11]


def test_every_row_with_enough_peers_is_judged_though_large_groups_are_sampled(monkeypatch):
    monkeypatch.setattr(peers, "_MOST_FOR_MEDIAN", 200)
    frame = related(2000).assign(group=np.r_[np.arange(500) // 5, 100, [101] * 1499])
    frame["age"] += 1000 * (frame.group == 101)
    frame.loc[1500, "age"] = 40
    result = mining.outliers(frame, on=["height", "age"], by="group", score_all=True)

    scores = result.to_pandas().score
    assert (list(scores.index[scores.isna()]), scores.idxmax()) == ([500], 1500)
    assert "Of 1,999 rows" in result.summary


@pytest.fixture
def shop(project):
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(8, size=900), rng.integers(1, 4, 900)
    lines = pd.DataFrame(
        {
            "day": "2024-05-01",
            "product": [f"p{each}" for each in product],
            "customer": [f"c{each}" for each in rng.integers(50, size=900)],
            "quantity": quantity,
            "amount": (quantity * 2.0**product * rng.uniform(0.95, 1.05, 900)).round(2),
        }
    )
    lines.loc[100] = ["2024-05-02", "p1", "c1", 1, 60]
    lines.loc[200] = ["2024-05-02", "new", "c1", 1, 5]
    extra = pd.DataFrame([["2024-05-03", "p0", "dealer", 2, 2]] * 150, columns=lines.columns)
    project.model(MODEL)
    project.write("sales.csv", pd.concat([lines, extra]).to_csv(index=False))
    project.load()
    return project


def test_members_and_fact_rows_of_a_cube(shop):
    customers = shop.cli("outliers", "customer", "--format", "json")
    among_all = shop.cli("outliers", "rows", "--format", "json")
    among_peers = shop.cli("outliers", "rows", "--by", "product", "--format", "json")

    assert [row["customer"] for row in customers.json] == ["dealer"]
    assert among_all.json == []
    assert [(row["product"], row["line"], row["features"]) for row in among_peers.json] == [
        ("p1", 102, ["revenue"])
    ]
    assert "Not judged, having under 4 peers: 1." in among_peers.err


def test_a_file_from_the_command_line(project):
    frame = related(200)
    frame.loc[7, "age"] = 400
    project.write("people.csv", frame.to_csv(index=False))

    assert [row["row"] for row in project.cli("outliers", "people.csv", "--format", "json").json] == [8]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (related(5), {}, "only 5"),
        (pd.DataFrame({"x": [1.5] * 20}), {}, "No number varies"),
        (related(20), {"every": "day"}, "over time"),
        (related(20), {"by": "age", "on": "height"}, "peers"),
        (related(20), {"top": 0}, "top"),
    ],
)
def test_a_question_without_an_answer_is_refused(frame, options, message):
    with pytest.raises(QueryError, match=message):
        mining.outliers(frame, **options)
