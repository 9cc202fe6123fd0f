"""k-means on plain tables, against cases worked by hand and against scikit-learn."""

import doctest
import itertools
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.preprocessing import StandardScaler

from cubemine.mining import cluster
from cubemine.mining.clustering import segments
from cubemine.mining.clustering.methods.kmeans import converge
from cubemine.mining.clustering.points.spaces import Space
from cubemine.mining.features import fit_features, open_population


def labels(result):
    return result.to_arrow()["cluster"].to_numpy()


def blobs(seed, rows, features, k, apart):
    rng = np.random.default_rng(seed)
    groups = rng.integers(k, size=rows)
    points = rng.normal(0, apart, (k, features))[groups] + rng.normal(size=(rows, features))
    return pd.DataFrame(points * rng.uniform(1, 1000, features)), groups


def inertia(points, groups):
    return sum(np.square(points[groups == g] - points[groups == g].mean(axis=0)).sum() for g in set(groups))


def test_the_docstring_example_runs():
    assert doctest.testmod(segments) == (0, 2)


def test_a_case_worked_by_hand():
    result = cluster(pd.DataFrame({"spend": [1, 3, 10, 14]}), k=2, scale=False)

    assert list(labels(result)) == [2, 2, 1, 1]
    assert result.inertia == pytest.approx(1 + 1 + 4 + 4)
    assert result.explained == pytest.approx(1 - 10 / 110)
    high, low = ((8 - 4) / 8 + (12 - 4) / 12) / 2, ((11 - 2) / 11 + (9 - 2) / 9) / 2
    assert result.summary.fetch().values == [
        (1, 2, 12.0, pytest.approx(high), "high spend"),
        (2, 2, 2.0, pytest.approx(low), "low spend"),
    ]


def test_features_are_scaled():
    rng = np.random.default_rng(0)
    ages = np.repeat([20, 60], 40) + rng.integers(-2, 3, 80)
    people = pd.DataFrame({"age": ages, "income": rng.integers(50_000, 56_001, 80)})

    assert list(labels(cluster(people, k=2))) == [2] * 40 + [1] * 40
    assert adjusted_rand_score(ages > 40, labels(cluster(people, k=2, scale=False))) < 0.2


@pytest.mark.parametrize("copies", [1, 10_000])
def test_fewer_distinct_points_than_clusters(copies):
    result = cluster(pd.DataFrame({"x": [1, 1, 1, 9, 9] * copies}), k=3)

    assert list(labels(result)) == [2, 2, 2, 1, 1] * copies
    assert result.silhouette == pytest.approx(1)
    assert any("Only 2 clusters, not 3" in note for note in result.notes)


@pytest.mark.parametrize("values", [[5.0], [0.1] * 7, [None, None], [0.1 + 0.2, 0.3]])
def test_members_that_are_all_alike_are_one_cluster(values):
    result = cluster(pd.DataFrame({"x": values}, dtype=float), k=2)

    assert list(labels(result)) == [1] * len(values)
    assert "one cluster" in repr(result)


def test_one_cluster_and_a_cluster_for_each():
    frame = pd.DataFrame({"x": [4, 8, 6]})

    assert list(labels(cluster(frame, k=1))) == [1, 1, 1]
    assert list(labels(cluster(frame, k=3))) == [3, 1, 2]
    assert list(labels(cluster(frame, k=9))) == [3, 1, 2]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUBEMINE_TEST_SEEDS", "3"))))
def test_tiny_inputs_reach_the_optimum_found_by_brute_force(seed):
    points = np.random.default_rng(seed).normal(size=(7, 2))
    best = min(inertia(points, np.array((0, *rest))) for rest in itertools.product(range(3), repeat=6))

    assert inertia(points, labels(cluster(pd.DataFrame(points), k=3, scale=False))) == pytest.approx(best)


@pytest.mark.parametrize(
    ("rows", "features", "k", "apart"),
    [(300, 2, 3, 3), (500, 4, 6, 0), (1500, 6, 20, 3), (30_000, 5, 7, 2), (30_000, 3, 4, 0)],
)
def test_inertia_is_as_low_as_scikit_learns(rows, features, k, apart):
    frame, _ = blobs(rows, rows, features, k, apart)
    scaled = StandardScaler().fit_transform(frame)

    result = cluster(frame, k=k)

    assert result.inertia == pytest.approx(inertia(scaled, labels(result)))
    assert result.inertia <= 1.005 * KMeans(k, n_init=3, random_state=0).fit(scaled).inertia_
    summary, groups = result.summary.to_pandas(), frame.groupby(labels(result))
    assert list(summary["members"]) == list(groups.size())
    np.testing.assert_allclose(summary[[str(at) for at in range(features)]], groups.mean())


def test_members_are_nearest_to_their_own_mean_and_silhouettes_are_scikit_learns():
    frame, _ = blobs(1, 400, 3, 5, 1)
    scaled = StandardScaler().fit_transform(frame)

    result = cluster(frame, k=5)

    means = pd.DataFrame(scaled).groupby(labels(result)).mean().to_numpy()
    assert list(np.square(scaled[:, None] - means).sum(axis=2).argmin(axis=1) + 1) == list(labels(result))
    widths = pd.Series(silhouette_samples(scaled, labels(result)))
    assert result.silhouette == pytest.approx(widths.mean())
    assert result.silhouettes == pytest.approx(list(widths.groupby(labels(result)).mean()))


@pytest.mark.parametrize(("rows", "k"), [(200, 2), (400, 4), (30_000, 7)])
def test_k_is_chosen_when_not_given(rows, k):
    frame, groups = blobs(k, rows, 6, k, 12)

    result = cluster(frame)

    assert adjusted_rand_score(groups, labels(result)) == 1
    assert f"Chose k = {k}" in repr(result)
    assert "are well separated" in repr(result)


def test_noise_is_not_called_separated():
    assert "no natural groups" in repr(cluster(blobs(0, 300, 8, 3, 0)[0], k=3))


@pytest.mark.parametrize("kind", ["sampled", "repeats", "ties"])
def test_threads_and_the_order_of_rows_change_nothing(kind, monkeypatch):
    frame = {
        "sampled": lambda: blobs(0, 300_000, 3, 4, 0)[0],
        "repeats": lambda: (blobs(0, 40_000, 2, 4, 0)[0] / 100).round(),
        "ties": lambda: pd.DataFrame(list(itertools.product(np.arange(6) / 10, repeat=2))),
    }[kind]()
    answers = []
    for threads, rows in (("1", frame), ("2", frame.sample(frac=1, random_state=1))):
        monkeypatch.setenv("CUBEMINE_THREADS", threads)
        answers.append(cluster(rows, k=5, seed=3).to_pandas().sort_index()["cluster"])

    assert answers[0].equals(answers[1])


def test_a_few_far_rows_among_many_get_their_own_cluster():
    values = np.concatenate([np.random.default_rng(0).normal(size=200_000), [5000, 5001]])

    result = cluster(pd.DataFrame({"x": values}), k=2, scale=False)

    assert list(result.summary.to_pandas()["members"]) == [2, 200_000]


def test_a_rare_value_that_the_sample_misses_still_gets_a_cluster():
    result = cluster(pd.DataFrame({"x": [1, 9] * 100_000 + [5]}), k=3)

    assert list(result.summary.to_pandas()["members"]) == [100_000, 1, 100_000]


@pytest.mark.parametrize("seed", range(3))
def test_one_value_shared_by_half_the_rows_has_its_true_weight(seed):
    points = np.concatenate([np.random.default_rng(0).uniform(-1, 1, 30_000), np.full(30_000, 0.3)])[:, None]

    result = cluster(pd.DataFrame(points), k=4, seed=seed, scale=False)

    assert result.inertia <= 1.005 * KMeans(4, n_init=3, random_state=0).fit(points).inertia_


def test_the_rounds_in_sql_recover_from_bad_centres():
    frame = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12, 20, 21, 22]})
    with open_population(frame, None, None) as population:
        features = fit_features(population, scale=False)
        partition = converge(population, Space(features, False), np.array([[-11.0], [-10.0], [500.0]]), 3)

    assert partition.means.ravel().tolist() == [21, 11, 1]
    assert partition.inertia == pytest.approx(6)


def test_clusters_with_the_same_words_are_told_apart():
    result = cluster(pd.DataFrame({"x": [0, 1, 20, 21] * 5}), k=4)

    assert result.descriptions[:2] == ["high x; higher x than cluster 2", "high x; lower x than cluster 1"]


def test_choosing_k_looks_past_a_stray():
    values = np.concatenate([np.random.default_rng(0).normal(np.repeat([0, 4], 100)), [150]])

    result = cluster(pd.DataFrame({"x": values}), scale=False)

    assert result.k == 3
    assert result.partition.means.ravel() == pytest.approx([150, 4, 0], abs=0.3)
