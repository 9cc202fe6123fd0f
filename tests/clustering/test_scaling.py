"""Scale, skew and missing values, and the tables that they come from."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from cubemine import QueryError
from cubemine.mining import cluster
from cubemine.mining.features import fit_features, open_population


def scaled(frame):
    with open_population(frame, None, None) as population:
        features = fit_features(population)
        columns = ", ".join(each.scaled for each in features.varying)
        return features, np.array(population.engine.rows(f"SELECT {columns} FROM {population.rows}"))


def labels(result):
    return result.to_arrow()["cluster"].to_pylist()


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e12, 1000), (0, 1e-30), (-50, 1), (0, 1e60)])
def test_scaling_is_scikit_learns_with_missing_values_at_the_mean(offset, unit):
    values = offset + unit * np.random.default_rng(0).normal(size=(200, 2))
    values[::7, 1] = np.nan

    features, points = scaled(pd.DataFrame(values))

    np.testing.assert_allclose(points, np.nan_to_num(StandardScaler().fit_transform(values)), atol=1e-6)
    assert features.squares == pytest.approx(np.square(points).sum())
    assert features.notes() == ["1 is missing for 29 of 200; they count as average in it."]


def test_infinity_and_nan_are_missing():
    result = cluster(pa.table({"x": [1, 2, 10, 11, np.inf, np.nan], "y": [0, 0, 5, 5, 0, 5]}), k=2)

    assert labels(result) == [2, 2, 1, 1, 2, 1]
    assert list(result.summary.to_pandas()["x"]) == [10.5, 1.5]


def test_a_long_tail_does_not_take_the_clusters():
    rng = np.random.default_rng(0)
    busy = np.arange(600) % 2
    frame = pd.DataFrame({"spend": rng.lognormal(3 + 3 * busy, 0.4), "noise": rng.normal(busy, 0.6)})
    frame.loc[1, "spend"], frame.loc[0, "spend"] = 1e6, -5

    result = cluster(frame, k=2)

    assert adjusted_rand_score(busy, labels(result)) > 0.8
    assert any("log scale" in note and "spend" in note for note in result.notes)
    assert result.summary.to_pandas()["spend"][0] == pytest.approx(
        frame["spend"][np.array(labels(result)) == 1].mean()
    )


def test_a_logarithm_is_used_only_where_it_helps_and_can_be_undone():
    tail = np.random.default_rng(0).lognormal(0, 1.5, 500)
    frame = pd.DataFrame({"tail": tail, "flag": np.arange(500) < 9, "capped": 1e4 - tail})

    features, points = scaled(frame)

    assert [bool(each.knee) for each in features.all] == [True, False, False]
    np.testing.assert_allclose(features.all[0].in_original_units(points[:, 0]), tail)


def test_a_constant_plays_no_part():
    result = cluster(pd.DataFrame({"fee": [0.1] * 4, "x": [1, 2, 8, 9]}), k=2)

    assert labels(result) == [2, 2, 1, 1]
    assert result.notes == ("fee never varies, so it plays no part.",)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, lambda data: pa.table(data).to_reader()])
def test_a_table_gives_its_members_in_its_own_order(convert):
    data = {"who": ["d", None, "a", "", "b"], "town": list("vwxyz"), "x": [9, 50, 1, 60, 2]}

    result = cluster(convert(data), "who", k=2)

    with_index = [("d", 0, 1), ("a", 2, 2), ("b", 4, 2)]
    assert result.fetch().values == (
        with_index if convert is pd.DataFrame else [("d", 1), ("a", 2), ("b", 2)]
    )
    assert result.notes == ("2 rows without a who are left out.",)


def test_a_frame_keeps_its_index():
    frame = pd.DataFrame({"id": [7, None, 8, 9], "x": [1, 5, 9, 2], "mixed": [1, "a", 2.0, None]})

    assert cluster(frame, "id", k=2).to_pandas()["cluster"].to_dict() == {0: 2, 2: 1, 3: 2}
    named = frame.set_axis(list("pqrs")).drop("q")
    assert cluster(named, on="x", k=2).to_pandas().to_dict() == {
        "id": {"p": 7, "r": 8, "s": 9},
        "cluster": {"p": 2, "r": 1, "s": 2},
    }


@pytest.mark.parametrize("kind", [pa.uint8(), pa.float16(), pa.decimal128(25, 2), pa.decimal256(50, 2)])
def test_any_numeric_type_will_do(kind):
    assert labels(cluster(pa.table({"x": pa.array([1, 2, 200, 201]).cast(kind)}), k=2)) == [2, 2, 1, 1]


def test_awkward_names_and_decimals_in_a_frame():
    money = [Decimal(each) for each in ("1.10", "1.20", "9.10", "9.20")]
    frame = pd.DataFrame({'a "b" <i>': money, "members": [1, 1, 2, 2], "Members": [True, True, False, False]})

    result = cluster(frame, k=2)

    assert labels(result) == [2, 2, 1, 1]
    assert result.summary.fetch().columns[1:4] == ("members", 'a "b" <i>', "mean members")
    assert "<i>" not in result._repr_html_()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"spend": [1, 2]}, {"on": ["spent"]}, "Did you mean 'spend'"),
        ({"x": [1, 2]}, {"member": "id"}, "no column 'id'"),
        ({"x": [[1], [2]]}, {"on": ["x"]}, "not numbers"),
        ({"x": ["a", "b"]}, {}, "no numeric column"),
        ({"x": [1, "b"]}, {"on": ["x"]}, "one type"),
        ({"x": np.array([], dtype=float)}, {}, "no rows"),
        ({"x": [1, 2]}, {"on": []}, "at least one"),
        ({"x": [1, 2]}, {"k": 0}, "k must be"),
        ({"x": [1, 2]}, {"k": 2.5}, "k must be"),
        ({"x": [1, 2]}, {"k": 201}, "from 1 to 200"),
        ({"x": [1, 2]}, {"seed": "a"}, "seed must be"),
        ({"x": [1e200, 2]}, {}, "too large"),
        ({"x": [1, 2], "cluster": [1, 2]}, {}, "Rename"),
        ({f"x{at}": [1, 2] for at in range(60)}, {"k": 200}, "too many"),
    ],
)
def test_bad_input_is_refused_with_the_cause(data, options, message):
    with pytest.raises(QueryError, match=message):
        cluster(pd.DataFrame(data), **options)


def test_something_that_is_no_table_is_refused():
    with pytest.raises(QueryError, match="Cannot mine a list"):
        cluster([1, 2, 3])


def test_the_plot_shows_members_in_original_units():
    frame = pd.DataFrame({"noise": [3, 1, 2, 2], "a.b": [1, 2, 80, 90], "c": [5, 6, 50, 51]})
    result = cluster(frame, k=2)

    chart = result.plot().to_dict()

    assert {chart["encoding"][axis]["axis"]["title"] for axis in "xy"} == {"a.b", "c"}
    points = result.chart("a.b", "noise")["data"]["values"]
    shown = sorted((point["x"], point["y"], int(point["cluster"][0])) for point in points)
    assert shown == list(zip(frame["a.b"], frame["noise"], labels(result), strict=True))
    assert cluster(frame, on="c", k=2).plot().to_dict()["encoding"]["y"]["field"] == "cluster"
    with pytest.raises(QueryError, match="not made on 'd'"):
        result.plot("d")


def test_small_groups_far_out_are_not_taken_for_a_tail():
    groups = np.repeat([3, 2, 1], [900, 50, 50])
    spend = np.array([0, 1500, 1000, 100])[groups] + np.random.default_rng(0).normal(0, 30, 1000)

    assert labels(cluster(pd.DataFrame({"spend": spend}), k=3)) == list(groups)


def test_huge_orders_and_their_refunds_do_not_take_the_clusters():
    groups = np.arange(2000) % 2
    spend = np.random.default_rng(0).lognormal(1 + 3 * groups, 0.3)
    spend[:2] = 1e6, -1e6

    assert adjusted_rand_score(groups, labels(cluster(pd.DataFrame({"spend": spend}), k=2))) > 0.95


def test_a_zero_is_plotted_at_zero_and_a_missing_value_is_owned_up_to():
    chart = cluster(pd.DataFrame({"days": [0, 7, 100, 331, None]}), k=2).chart()

    assert min(point["x"] for point in chart["data"]["values"]) == 0
    assert "missing" in chart["title"]["subtitle"]
