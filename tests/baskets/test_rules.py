import math
import random
from fractions import Fraction
from itertools import accumulate

import pandas as pd
import pytest
from basket_oracles import SEEDS, all_rules, count_itemsets, found_rules, random_baskets
from scipy.stats import hypergeom

from cubemine import QueryError, mining


def noise(seed, baskets, sizes=(1, 2, 3, 4), items=40):
    rng = random.Random(seed)
    names = [f"n{n}" for n in range(items)]
    weights = list(accumulate(1 / (n + 3) for n in range(items)))
    return [rng.choices(names, cum_weights=weights, k=rng.choice(sizes)) for _ in range(baskets)]


@pytest.mark.parametrize("seed", SEEDS)
def test_rules_and_their_measures_match_brute_force(seed):
    baskets = random_baskets(seed)
    total, least = len(baskets), 2 + len(baskets) // 25
    confidence, lift = ["0", "0.4", "0.5", "1"][seed % 4], ["0", "1", "1.25"][seed % 3]
    counts = count_itemsets(baskets, least)
    expected = {
        rule: (both, left, right)
        for rule, (both, left, right) in all_rules(counts, counts, confidence).items()
        if Fraction(both * total, left * right) >= Fraction(lift)
    }

    found = found_rules(mining.rules(baskets, min_count=least, min_confidence=confidence, min_lift=lift))

    assert found.keys() == expected.keys()
    for rule, (both, left, right) in expected.items():
        conviction = (1 - right / total) / (1 - both / left) if both < left else math.inf
        leverage = both / total - left * right / total**2
        wanted = [both, both / total, both / left, both * total / left / right, leverage, conviction]
        names = ["count", "support", "confidence", "lift", "leverage", "conviction"]
        assert all(math.isclose(found[rule][n], w, abs_tol=1e-12) for n, w in zip(names, wanted, strict=True))


@pytest.mark.parametrize("scale", [1, 10, 200])
def test_the_p_value_is_fishers_times_the_rules_tried(scale):
    extra = round(4.5 * math.sqrt(scale))
    baskets = [["a", "b"]] * (5 * scale + extra) + [["a"], ["b"], ["c"]] * (5 * scale)
    both, each = 5 * scale + extra, 10 * scale + extra
    fisher = hypergeom.sf(both - 1, len(baskets), each, each)

    rule = found_rules(mining.rules(baskets, min_count=1))[("a",), ("b",)]

    assert rule["p_value"] == pytest.approx(min(1, fisher * 3 * 2), rel=1e-6)


def test_filters_on_each_side():
    baskets = random_baskets(3)
    counts = count_itemsets(baskets, 3)
    expected = {
        (left, right)
        for left, right in all_rules(counts, counts)
        if {"a", "d"} & set(left) and "c" in right and len(right) <= 2
    }
    options = {"antecedent": ["a", "d"], "consequent": "c", "max_consequent": 2}
    assert expected
    assert found_rules(mining.rules(baskets, min_count=3, **options)).keys() == expected
    with pytest.raises(QueryError, match="Did you mean 'twin'"):
        mining.rules(baskets, min_count=3, consequent="twim")


def test_a_confidence_alone_gives_every_rule():
    baskets = [list(basket) for basket in ("ACD", "BCE", "ABCE", "BE")]
    counts = count_itemsets(baskets)
    assert (
        found_rules(mining.rules(baskets, min_confidence=0.5)).keys()
        == all_rules(counts, counts, "0.5").keys()
    )


def test_a_confidence_alone_reaches_a_single_basket_among_many_itemsets():
    baskets = [[f"n{n}" for n in range(210)]] * 2 + [["x", "y"]]
    found = mining.rules(baskets, min_confidence=0.5, max_length=2).to_pandas()
    assert found["count"].value_counts().to_dict() == {2: 210 * 209, 1: 2}


def test_a_confidence_alone_is_refused_where_every_rule_is_too_many():
    baskets = [[f"n{n}" for n in range(30)]] + [["x", "y"]] * 3
    with pytest.raises(QueryError, match=r"no support given.*--min-support"):
        mining.rules(baskets, min_confidence=0.5)


@pytest.mark.parametrize("sort", ["leverage", "count", "lift"])
def test_the_top_rules_without_a_support_are_the_first_of_all(monkeypatch, sort):
    monkeypatch.setattr("cubemine.mining.baskets.association.search._FIRST_ITEMSETS", 60)
    baskets = noise(6, 150, items=10) + [["x", "y"]] * 30 + [["rare", "rarer"]] * 3
    every = mining.rules(baskets, min_confidence=0.3, min_count=1, sort=sort).to_arrow().to_pylist()
    for top in (2, 12) if sort != "lift" else (12,):
        found = mining.rules(baskets, min_confidence=0.3, sort=sort, top=top)
        assert found.to_arrow().to_pylist() == every[:top]


def test_too_many_rules_are_refused():
    with pytest.raises(QueryError, match=r"More than 1,000 rules.*--max-consequent"):
        mining.rules([list("abcdefgh")] * 2, min_count=2, max_results=1000)


@pytest.mark.parametrize("confidence", ["0", "0.3", "0.9"])
def test_the_cap_on_rules_is_exact(confidence):
    baskets = [list("abcdefg"), list("abcde"), list("abch"), list("abc"), list("ah")]
    counts = count_itemsets(baskets)
    expected = len(all_rules(counts, counts, confidence))

    assert len(mining.rules(baskets, min_confidence=confidence, max_results=expected)) == expected
    with pytest.raises(QueryError, match="itemsets or rules"):
        mining.rules(baskets, min_confidence=confidence, max_results=expected - 1)


def test_the_short_list_prunes_a_longer_rule_that_adds_nothing():
    rng = random.Random(0)
    baskets = noise(0, 2000)
    for basket in baskets:
        basket += (
            ["b", "e"] * (rng.random() < 0.1) + ["a"] * (rng.random() < 0.4) + ["e"] * (rng.random() < 0.1)
        )
    assert list(found_rules(mining.rules(baskets))) == [(("b",), ("e",))]


def test_the_short_list_keeps_a_longer_rule_that_adds_much():
    rng = random.Random(1)
    baskets = noise(1, 3000)
    for basket in baskets:
        basket += [item for item in "ab" if rng.random() < 0.3]
        basket += ["e"] * (rng.random() < (0.9 if {"a", "b"} <= set(basket) else 0.1))
    assert {"a", "b", "e"} in [{*left, *right} for left, right in found_rules(mining.rules(baskets))]


@pytest.mark.parametrize("sizes", [(1, 2, 3), (1, 1, 1, 1, 2, 3, 25)])
def test_shuffled_baskets_give_no_findings_whatever_their_sizes(sizes):
    found = mining.rules(noise(2, 12_000, sizes, items=60))
    assert not len(found)
    assert "Nothing stands out" in found.notes[-1]


def test_a_high_lift_on_five_orders_is_no_finding():
    baskets = noise(3, 5000, items=200) + [["x", "y"]] * 5 + [["x"], ["y"]] * 42
    assert (
        found_rules(mining.rules(baskets, min_count=5, min_lift=11, max_length=2))[("x",), ("y",)]["lift"]
        > 11
    )
    assert not len(mining.rules(baskets))


def test_revenue_is_that_of_the_rules_items_net_of_returns():
    rows = [
        (1, "a", 2, 10.1),
        (1, "a", -1, -5.05),
        (1, "b", 1, 1),
        (1, "c", 1, 100),
        (2, "a", 1, 7),
        (2, "b", 1, 2),
    ]
    rows += [(3, "a", 1, 50), (3, "b", 1, 9), (3, "b", -1, -9), (4, "a", 1, 70), (4, "b", -1, -3)]
    lines = pd.DataFrame(rows, columns=["basket", "item", "quantity", "revenue"])
    found = mining.rules(lines, min_count=1, sort="revenue").to_pandas()
    revenues = {("".join(row.antecedent), "".join(row.consequent)): row.revenue for row in found.itertuples()}
    assert (revenues["a", "b"], revenues["c", "ab"]) == (15.05, 106.05)
    assert found["revenue"].is_monotonic_decreasing


@pytest.fixture(scope="module")
def markets():
    """Tea goes with lemon only in the East, and chips with dip only in March. The West buys more milk."""
    rng, rows = random.Random(4), []
    for number, basket in enumerate(noise(4, 4500)):
        region, month = rng.choice(["East", "North", "West"]), rng.randint(1, 3)
        for left, right, linked in ("tea", "lemon", region == "East"), ("chips", "dip", month == 3):
            has_left = rng.random() < 0.15
            basket += [left] * has_left + [right] * (rng.random() < (0.7 if has_left and linked else 0.1))
        basket += ["milk"] * (rng.random() < (0.6 if region == "West" else 0.2))
        rows += [(number, item, region, f"2024-0{month}-15") for item in basket]
    return pd.DataFrame(rows, columns=["basket", "item", "region", "time"])


def contrasts(result, level):
    rows = result.to_arrow().to_pylist()
    return {
        (*sorted(row["antecedent"] + row["consequent"]), row[level]): row["contrast"]
        for row in rows
        if row["contrast"]
    }


def test_where_a_rule_is_strong(markets):
    found = contrasts(mining.rules(markets, by="region"), "region")
    assert found["lemon", "tea", "East"] == "stronger"
    assert {key[:2] for key in found} == {("lemon", "tea")}


def test_what_is_emerging(markets):
    compared = mining.rules(markets, by="month")
    assert contrasts(compared, "month") == {("chips", "dip", "2024-03"): "emerging"}
    assert compared.chart()["title"]["text"] == "Lift by month"


def test_compared_counts_match_brute_force(markets):
    counts = {
        region: count_itemsets(part.groupby("basket")["item"].agg(list), longest=2)
        for region, part in markets.groupby("region")
    }
    rows = mining.rules(markets, by="region", min_count=100, max_length=2).to_arrow().to_pylist()

    frequent = {
        items for part in counts.values() for items, n in part.items() if n >= 100 and len(items) == 2
    }
    assert frequent <= {(*row["antecedent"], *row["consequent"]) for row in rows}
    for row in rows:
        part = counts[row["region"]]
        assert row["count"] == part[tuple(sorted(row["antecedent"] + row["consequent"]))]
        assert row["confidence"] == pytest.approx(row["count"] / part[tuple(row["antecedent"])])


def test_the_short_list_gives_a_link_at_the_level_where_it_lies():
    """Any tea goes with any lemon, but only one kind of chips with one kind of dip."""
    rng, rows = random.Random(5), []
    for number, basket in enumerate(noise(5, 4000)):
        basket += [f"tea {rng.randrange(3)}", f"lemon {rng.randrange(3)}"] * (rng.random() < 0.1)
        basket += ["chips 0", "dip 0"] * (rng.random() < 0.05)
        basket += [f"{kind} {rng.randrange(3)}" for kind in ("tea", "chips", "dip") if rng.random() < 0.1]
        rows += [(number, item, item.split()[0] if " " in item else "other") for item in basket]
    lines = pd.DataFrame(rows, columns=["basket", "item", "kind"])

    found = found_rules(mining.rules(lines, ["item", "kind"]))

    assert {frozenset(left + right) for left, right in found} == {
        frozenset({"tea", "lemon"}),
        frozenset({"chips 0", "dip 0"}),
    }


def test_rules_have_a_plot():
    chart = mining.rules([["a", "b"], ["a"]], min_count=1).chart()
    assert {bar["label"]: bar["value"] for bar in chart["data"]["values"]} == {"a → b": 1.0, "b → a": 1.0}
