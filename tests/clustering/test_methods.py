"""Every method and similarity, against SciPy, scikit-learn and brute force."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score, silhouette_score

from cubemine import QueryError
from cubemine.mining import cluster
from cubemine.mining.clustering.methods import pieces
from cubemine.mining.clustering.points import partition

BY_K = [
    {"method": "kmeans"},
    *({"linkage": name} for name in ("single", "complete", "average", "ward")),
    {"method": "divisive"},
    {"method": "kohonen"},
]
BY_THRESHOLD = [{"method": "cast"}, {"method": "threshold"}]
METRICS = {"euclidean": "euclidean", "pearson": "correlation", "jaccard": "jaccard"}


def labels(result):
    return result.to_arrow()["cluster"].to_numpy()


def same_groups(ours, theirs):
    return len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


def planted(similarity, rows, k=3, seed=0):
    """Groups that only the given similarity is sure to find."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(k, size=rows)
    if similarity == "jaccard":
        return rng.random((rows, 10 * k)) < np.where(
            np.arange(10 * k) // 10 == groups[:, None], 0.8, 0.02
        ), groups
    points = 12 * np.eye(6)[groups] + rng.normal(size=(rows, 6))
    if similarity == "pearson":
        points = (points + rng.uniform(0, 30, (rows, 1))) * rng.uniform(1, 100, (rows, 1))
    return points, groups


def clustered(points, similarity="euclidean", **settings):
    return cluster(pd.DataFrame(points), similarity=similarity, scale=False, **settings)


@pytest.fixture
def few_are_many(monkeypatch):
    monkeypatch.setattr(pieces, "EXACT_UP_TO", 150)
    monkeypatch.setattr(pieces, "_MOST_MICRO_CLUSTERS", 30)


@pytest.mark.parametrize(
    ("settings", "similarity"),
    [pair for pair in product(BY_K + BY_THRESHOLD, METRICS) if pair != ({"linkage": "ward"}, "jaccard")],
    ids=str,
)
def test_planted_groups_are_found_and_their_silhouette_is_scikit_learns(settings, similarity):
    points, groups = planted(similarity, 45)

    result = clustered(points, similarity, k=3 if settings.get("method") == "kohonen" else None, **settings)

    assert same_groups(labels(result), groups)
    assert result.silhouette == pytest.approx(silhouette_score(points, groups, metric=METRICS[similarity]))
    np.testing.assert_allclose(result.partition.means, pd.DataFrame(points).groupby(labels(result)).mean())
    assert "Approximate" not in repr(result)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(
    ("name", "similarity"),
    [
        *((name, "euclidean") for name in ("single", "complete", "average", "ward")),
        *((name, "pearson") for name in ("single", "complete", "average")),
    ],
)
def test_linkage_is_scipys(name, similarity, repeats):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(80, 5))
    points = np.repeat(points, rng.integers(1, 6, 80), axis=0) if repeats else points
    merges = linkage(pdist(points, METRICS[similarity]), name)
    height = merges[-12:-10, 2].mean()

    by_k = clustered(points, similarity, linkage=name, k=6)
    by_height = clustered(
        points, similarity, linkage=name, threshold=height if similarity == "euclidean" else 1 - height
    )

    assert same_groups(labels(by_k), fcluster(merges, 6, "maxclust"))
    assert same_groups(labels(by_height), fcluster(merges, height, "distance"))
    np.testing.assert_allclose(by_k.findings.hierarchy.merges[:, 2], merges[-79:, 2], atol=1e-6)


@pytest.mark.parametrize(("similarity", "threshold"), [("euclidean", 2), ("pearson", 0.9), ("jaccard", 0.75)])
def test_a_threshold_joins_exactly_the_chains_of_near_neighbours(similarity, threshold):
    rng = np.random.default_rng(2)
    points = rng.random((70, 9)) < 0.5 if similarity == "jaccard" else rng.permuted([range(6)] * 70, axis=1)
    reach = threshold if similarity == "euclidean" else 1 - threshold
    count, groups = connected_components(squareform(pdist(points, METRICS[similarity])) <= reach + 1e-12)

    assert 3 < count < 65
    assert same_groups(labels(clustered(points, similarity, threshold=threshold)), groups)


@pytest.mark.parametrize("seed", range(3))
def test_cast_keeps_members_within_reach_and_leaves_no_cluster_able_to_grow(seed):
    points = np.random.default_rng(seed).normal(size=(120, 2)).round(1)

    found = labels(clustered(points, method="cast", threshold=0.9))

    mean_distances = pd.DataFrame(cdist(points, points)).groupby(found).mean().to_numpy()
    assert (mean_distances[found - 1, np.arange(120)] <= 0.9 + 1e-6).all()
    # A cluster may be within reach only of members that an earlier one took.
    wanted = pd.DataFrame(mean_distances.T <= 0.9).groupby(found).any().to_numpy()
    assert connected_components(wanted, connection="strong")[0] == found.max() > 3


def test_a_chosen_threshold_gives_the_same_clusters_when_it_is_given():
    points, _ = planted("pearson", 60)
    for settings in BY_THRESHOLD:
        chosen = clustered(points, "pearson", **settings)
        again = clustered(points, "pearson", threshold=chosen.threshold, **settings)

        assert "Chose threshold" in repr(chosen)
        assert list(labels(again)) == list(labels(chosen))


def test_divisive_cuts_nest_and_each_is_the_best_in_one_dimension():
    points = np.array([0, 1, 4, 5, 30, 31, 50, 52.0])[:, None]

    found = [list(labels(clustered(points, method="divisive", k=k))) for k in (2, 3, 4)]

    assert found == [[2, 2, 2, 2, 1, 1, 1, 1], [3, 3, 3, 3, 2, 2, 1, 1], [4, 4, 3, 3, 2, 2, 1, 1]]


def test_a_kohonen_map_lays_a_sheet_out_in_order():
    points = np.random.default_rng(0).uniform(size=(1500, 2)) * [4, 3]

    cells = clustered(points, method="kohonen", k=12).summary.to_pandas()

    assert abs(cells["column"].corr(cells["0"])) > 0.98
    assert abs(cells["row"].corr(cells["1"])) > 0.98
    assert (cells["row"].max(), cells["column"].max()) == (3, 4)


def test_under_pearson_members_correlate_best_with_their_own_clusters_mean_shape():
    points = np.random.default_rng(0).normal(size=(200, 5))

    found = labels(clustered(points, "pearson", k=4))

    shapes = (points - points.mean(axis=1, keepdims=True)) / points.std(axis=1, keepdims=True)
    centres = pd.DataFrame(shapes).groupby(found).mean()
    assert list(cdist(points, centres, "correlation").argmin(axis=1) + 1) == list(found)


def test_flat_profiles_and_empty_sets_are_a_cluster_of_their_own():
    shapes = cluster(
        pd.DataFrame([[1, 2, 3], [10, 20, 30], [3, 2, 1], [7, 7, 7], [0, 0, 0]]), similarity="pearson", k=5
    )
    sets = cluster(pd.DataFrame({"a": [2, 1, 0, 0, None], "b": [0, 0, 5, 0, -1]}), similarity="jaccard", k=5)

    assert list(labels(shapes)) == [3, 3, 1, 2, 2]
    assert shapes.descriptions[:2] == ["highest in 0; lowest in 2", "flat: the same in all"]
    assert list(labels(sets)) == [1, 1, 2, 3, 3]
    assert sets.descriptions == ["100% a", "100% b", "next to nothing"]


@pytest.mark.parametrize(
    ("settings", "similarity"),
    [
        *((settings, "euclidean") for settings in BY_K[1:5] + BY_THRESHOLD),
        ({"linkage": "average"}, "jaccard"),
        ({"method": "cast"}, "pearson"),
    ],
    ids=str,
)
def test_many_members_go_through_micro_clusters_and_the_result_says_so(settings, similarity, few_are_many):
    points, groups = planted(similarity, 600)

    result = clustered(points, similarity, **settings)

    assert adjusted_rand_score(labels(result), groups) > 0.99
    assert "Approximate" in repr(result)
    assert list(result.partition.sizes) == list(np.bincount(labels(result))[1:])


@pytest.mark.parametrize("settings", BY_K + BY_THRESHOLD, ids=str)
def test_every_method_scales_and_copes_with_few_distinct_values(settings):
    rng = np.random.default_rng(0)
    ages = np.repeat([20, 60], 40) + rng.integers(-2, 3, 80)
    people = pd.DataFrame({"age": ages, "income": rng.integers(50_000, 56_001, 80)})
    by_k = settings in BY_K

    split = cluster(
        people, **settings, **{"k": 2} if by_k else {"threshold": 1.8 if "cast" in settings.values() else 1}
    )
    few = cluster(pd.DataFrame({"x": [1, 1, 1, 9, 9]}), k=3 if by_k else None, **settings)

    if settings == {"linkage": "complete"}:
        scaled = (people - people.mean()) / people.std()
        assert same_groups(labels(split), fcluster(linkage(scaled, "complete"), 2, "maxclust"))
    else:
        assert adjusted_rand_score(labels(split), ages > 40) > 0.8
    assert list(labels(few)) == [2, 2, 2, 1, 1]
    assert not by_k or "Only 2 clusters, not 3" in repr(few)


@pytest.mark.parametrize("settings", BY_K[3:] + BY_THRESHOLD, ids=str)
@pytest.mark.parametrize("rows", [50, 300])
def test_threads_and_the_order_of_rows_change_nothing(settings, rows, monkeypatch, few_are_many):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)).round(1))
    size = {"k": 5} if settings in BY_K else {"threshold": 0.7}
    answers = []
    for threads, each in (("1", frame), ("2", frame.sample(frac=1, random_state=1))):
        monkeypatch.setenv("CUBEMINE_THREADS", threads)
        answers.append(cluster(each, seed=3, **settings, **size).to_pandas().sort_index()["cluster"])

    assert answers[0].equals(answers[1])


def test_many_rows_of_few_values_are_linked_exactly():
    result = cluster(pd.DataFrame({"x": [1, 2, 10] * 10_000 + [30]}), linkage="average", k=3, scale=False)

    assert list(result.partition.sizes) == [1, 10_000, 20_000]
    assert result.findings.hierarchy.merges[:2, 2] == pytest.approx([1, 8.5])
    assert "Approximate" not in repr(result)


@pytest.mark.parametrize("similarity", METRICS)
def test_sql_and_the_matrix_product_give_the_same_labels_and_means(similarity, monkeypatch, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(600, 7)) - 1).mask(lambda x: x > 12)
    frame.rename(columns=str).to_parquet(tmp_path / "rows.parquet")
    results = []
    for most in (0, 10**6):
        monkeypatch.setattr(partition, "MOST_IN_SQL", most)
        results.append(cluster(tmp_path / "rows.parquet", k=12, similarity=similarity))

    assert list(labels(results[0])) == list(labels(results[1]))
    for result in results:
        np.testing.assert_allclose(result.partition.means, frame.groupby(labels(result)).mean())


@pytest.mark.parametrize("similarity", METRICS)
def test_sql_and_numpy_send_rows_down_a_tree_alike(similarity, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(3, 9, size=(40, 7)))
    results = []
    for most in (0, 10**6):
        monkeypatch.setattr(partition, "MOST_IN_SQL", most)
        results.append(cluster(frame, method="divisive", k=9, similarity=similarity))

    assert list(labels(results[0])) == list(labels(results[1]))
    np.testing.assert_allclose(results[0].partition.means, frame.groupby(labels(results[0])).mean())


def test_a_table_in_memory_gets_the_clusters_that_sql_gives_its_file(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(25_000, 3)), columns=list("abc"))
    frame.to_parquet(tmp_path / "rows.parquet")

    held, stored = (cluster(rows, k=5) for rows in (frame, tmp_path / "rows.parquet"))

    assert list(labels(held)) == list(labels(stored))
    assert held.inertia == pytest.approx(stored.inertia)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "kohonnen"}, "Did you mean 'kohonen'"),
        ({"similarity": "cosine"}, "Choose from: euclidean"),
        ({"method": "cast", "linkage": "ward"}, "for the agglomerative"),
        ({"linkage": "ward", "similarity": "jaccard"}, "use average"),
        ({"method": "cast", "k": 3}, "Leave k = 3 out"),
        ({"method": "kmeans", "threshold": 1}, "takes k"),
        ({"threshold": float("nan")}, "from 0 up"),
        ({"threshold": "1"}, "from 0 up"),
        ({"threshold": 2, "similarity": "jaccard"}, "from 0 to 1"),
        ({"similarity": "pearson"}, "at least 3 values"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(QueryError, match=message):
        cluster(pd.DataFrame({"x": [1, 2, 3], "y": [3, 1, 2]}), **settings)


def test_a_chosen_threshold_does_not_shatter_members_that_have_no_groups():
    baskets = np.random.default_rng(0).random((150, 10)) < 0.45

    sizes = np.sort(clustered(baskets, "jaccard", method="cast").partition.sizes)

    assert sizes[-10:].sum() >= 0.9 * 150


def test_strays_are_not_called_well_separated():
    text = repr(clustered(np.append(np.arange(99), 1e4)[:, None], linkage="single", k=2))

    assert "strays" in text
    assert "well separated" not in text
