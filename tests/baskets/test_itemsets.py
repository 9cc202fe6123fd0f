import random

import pytest
from basket_oracles import SEEDS, count_itemsets, found_itemsets, in_order, of_kind, random_baskets
from support import public_data

from cubemine import QueryError, mining
from cubemine.mining.baskets import scratch
from cubemine.mining.baskets.frequent import apriori, basket_lists, bitmaps, pairs

TEXTBOOK = [list(basket) for basket in ("ACD", "BCE", "ABCE", "BE")]
WIDE = [[f"item {n:02}" for n in range(30)]] * 2


def counts(baskets, **options):
    return {"".join(items): count for items, count in found_itemsets(mining.itemsets(baskets, **options))}


def test_the_textbook_case():
    assert list(counts(TEXTBOOK, min_support=0.5)) == ["B", "C", "E", "BE", "A", "AC", "BC", "CE", "BCE"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal"])
def test_each_kind_matches_brute_force(seed, kind):
    baskets = random_baskets(seed)
    least, longest = 1 + seed % 3 + len(baskets) // 60, [None, None, 2, 3][seed % 4]
    expected = of_kind(count_itemsets(baskets, least), kind)

    found = mining.itemsets(baskets, min_count=least, kind=kind, max_length=longest)

    assert found_itemsets(found) == [pair for pair in in_order(expected) if len(pair[0]) <= (longest or 99)]


@pytest.mark.parametrize("seed", SEEDS)
def test_top_itemsets_match_brute_force(seed):
    baskets, kind = random_baskets(seed + 20), ["frequent", "closed", "frequent"][seed % 3]
    top, shortest = [1, 5, 12, 40][seed % 4], 1 + (seed + seed // 3) % 3
    expected = [pair for pair in in_order(of_kind(count_itemsets(baskets), kind)) if len(pair[0]) >= shortest]

    assert found_itemsets(mining.itemsets(baskets, top=top, kind=kind, min_length=shortest)) == expected[:top]


@pytest.mark.parametrize("whole_bitmaps", [False, True])
def test_every_way_of_counting_gives_the_same_sets(monkeypatch, whole_bitmaps):
    """Shrinking the budgets sends a small input down the paths that only large ones take."""
    monkeypatch.setattr(basket_lists, "_LINES_AT_ONCE", 2000)
    monkeypatch.setattr(pairs, "ARRAY_SLOTS", 81)
    monkeypatch.setattr(pairs, "_PAIRS_AT_ONCE", 6000)
    monkeypatch.setattr(pairs, "_MOST_BUCKETS", 53)
    monkeypatch.setattr(pairs, "LISTING_COST", 10**6 if whole_bitmaps else 0)
    monkeypatch.setattr(apriori, "_PLACING_COST", 10**9 if whole_bitmaps else -(10**9))
    monkeypatch.setattr(apriori, "_WORTH_SPREADING", 0)
    monkeypatch.setattr(apriori, "_MEETINGS_WORTH_A_PASS", -(10**9))
    monkeypatch.setattr(bitmaps, "_WIDEST", 1)
    monkeypatch.setattr(bitmaps, "_PLANNING_COST_PER_COLUMN", 10**9)
    monkeypatch.setattr(apriori, "ARRAY_SLOTS", 150)
    monkeypatch.setattr(apriori, "_COST_AT_ONCE", 100_000)
    monkeypatch.setattr(scratch, "_ROWS_FOR_ONE_THREAD", 10)
    monkeypatch.setattr(scratch, "_STRIPE", 7)
    rng = random.Random(1)
    names = [f"i{n:02}" for n in range(20)]
    baskets = [rng.choices(names, range(1, 21), k=rng.randint(1, 8)) for _ in range(1200)]

    assert found_itemsets(mining.itemsets(baskets, min_count=6)) == in_order(count_itemsets(baskets, 6))


def test_thresholds_are_exact():
    baskets = [["A", "B"]] * 7 + [["C"]] * 93
    assert counts(baskets, min_support=0.07)["AB"] == counts(baskets, min_support="7%")["AB"] == 7
    assert "AB" not in counts(baskets, min_support="0.07000000000000000001")


def test_an_item_counts_once_in_a_basket():
    assert counts([list("AAAB"), ["A"], ["B"]], min_count=1) == {"A": 2, "B": 2, "AB": 1}


@pytest.mark.parametrize("slots", [4, 1000])
def test_a_basket_longer_than_the_list_of_frequent_items_still_counts(monkeypatch, slots):
    monkeypatch.setattr(pairs, "ARRAY_SLOTS", slots)
    baskets = [list("abcdee"), list("abcd")]
    assert found_itemsets(mining.itemsets(baskets, min_count=2)) == in_order(count_itemsets(baskets, 2))


def test_identical_baskets():
    assert counts([["x", "y"]] * 3, min_count=1) == {"x": 3, "y": 3, "xy": 3}
    assert counts([["x", "y"]] * 3, min_count=1, kind="closed") == {"xy": 3}


def test_an_explosion_is_refused_and_each_way_out_works():
    with pytest.raises(QueryError, match=r"More than 5,000,000 .*--max-length.*--closed"):
        mining.itemsets(WIDE, min_count=2)
    assert found_itemsets(mining.itemsets(WIDE, min_count=2, kind="closed")) == [(tuple(WIDE[0]), 2)]
    assert len(mining.itemsets(WIDE, min_count=2, max_length=2)) == 30 + 435
    assert len(mining.itemsets(WIDE, top=100)) == 100


def test_an_explosion_of_many_short_sets_is_refused_before_they_are_counted():
    baskets = [[f"{group}-{n}" for n in range(9) if n != gap] for group in range(8) for gap in range(18)]
    stages = []
    with pytest.raises(QueryError, match="More than 2,000 itemsets"):
        mining.itemsets(
            baskets, min_count=9, max_results=2000, progress=lambda stage, _: stages.append(stage)
        )
    assert stages[-1] == "Counting pairs"
    assert len(mining.itemsets(baskets, min_count=9, max_results=8 * 511)) == 8 * 511


def test_a_repeated_order_of_rare_items_is_refused_before_pairs_are_counted():
    rng = random.Random(0)
    baskets = [[*rng.sample(range(2000), 30), "bag"] for _ in range(200)]
    baskets += [[*WIDE[0], "x"], [*WIDE[0], "y"]]
    stages = []
    with pytest.raises(QueryError, match="More than 5,000,000 itemsets"):
        mining.itemsets(baskets, min_count=2, progress=lambda stage, _: stages.append(stage))
    assert "Counting pairs" not in stages


@pytest.mark.parametrize("seed", SEEDS)
def test_no_lower_bound_refuses_an_answer_that_just_fits(seed):
    baskets = random_baskets(seed + 40)
    for longest in (None, 2 + seed % 3):
        expected = sum(len(items) <= (longest or 99) for items in count_itemsets(baskets, 2))
        assert (
            len(mining.itemsets(baskets, min_count=2, max_length=longest, max_results=expected)) == expected
        )


def test_an_explosion_within_a_max_length_is_refused_before_pairs_are_counted():
    stages, fitting = [], 30 + 435 + 4060
    with pytest.raises(QueryError, match="More than 4,524 itemsets"):
        mining.itemsets(
            WIDE,
            min_count=2,
            max_length=3,
            max_results=fitting - 1,
            progress=lambda stage, _: stages.append(stage),
        )
    assert "Counting pairs" not in stages
    assert len(mining.itemsets(WIDE, min_count=2, max_length=3, max_results=fitting)) == fitting


def test_too_many_candidates_are_refused_and_each_way_out_works(monkeypatch):
    for name in ("MAX_RESULTS", "_MANY_TRIPLES", "_MOST_COST"):
        monkeypatch.setattr(apriori, name, 1)
    rng = random.Random(0)
    baskets = [rng.sample(range(30), 9) for _ in range(300)]
    with pytest.raises(QueryError, match=r"sets of three .*--max-length 2.*--max-results"):
        mining.itemsets(baskets, min_count=15, max_results=1000)
    assert len(mining.itemsets(baskets, min_count=15, max_results=1000, max_length=2)) > 400
    assert len(mining.itemsets(baskets, min_count=15, max_results=5000)) == len(
        count_itemsets(baskets, 15, 4)
    )


def test_an_item_counts_once_in_a_very_long_basket():
    assert counts([list("AB") * 300, ["A"]], min_count=1) == {"A": 2, "B": 1, "AB": 1}


def test_the_cap_is_on_the_number_of_itemsets():
    assert len(mining.itemsets(TEXTBOOK, min_count=2, max_results=9)) == 9
    with pytest.raises(QueryError, match="More than 8 itemsets"):
        mining.itemsets(TEXTBOOK, min_count=2, max_results=8)


@pytest.mark.parametrize("baskets", [[], [[]], [["a"], ["b"]]])
def test_finding_nothing_is_an_empty_result_with_a_note(baskets):
    found = mining.itemsets(baskets, min_count=2)
    assert list(found.to_pandas().columns) == ["items", "count", "support"]
    assert not len(found)
    assert found.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 5}, "as 0.05 or 5%"),
        ({"min_support": float("nan")}, "must be a number"),
        ({"min_count": 0.5}, "whole number"),
        ({"kind": "open"}, "frequent, closed or maximal"),
        ({"kind": "maximal"}, "Give a support"),
        ({"min_count": {"sku": 2}}, "the levels are item"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(QueryError, match=message):
        mining.itemsets(TEXTBOOK, **options)


@pytest.mark.parametrize(
    ("name", "itemsets_by_count"),
    [
        ("retail", {20: 57_697, 88: 7_712}),
        ("T10I4D100K", {100: 27_532}),
        ("chess", {1918: 254_944}),
        ("mushroom", {812: 574_513}),
    ],
)
def test_published_counts(name, itemsets_by_count):
    found = mining.itemsets(public_data() / "baskets" / f"{name}.dat", min_count=min(itemsets_by_count))
    counts = found.to_arrow()["count"].to_numpy()
    assert {least: (counts >= least).sum() for least in itemsets_by_count} == itemsets_by_count
