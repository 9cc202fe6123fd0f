import random
from datetime import date, timedelta

import pandas as pd
import pytest
from basket_oracles import SEEDS, count_sequences

from cubemine import QueryError, mining
from cubemine.mining.baskets import sequential
from cubemine.mining.baskets.suggestions import for_customer

START = date(2024, 1, 1)


def table(purchases):
    rows = [(customer, START + timedelta(day), item) for customer, day, item in purchases]
    return pd.DataFrame(rows, columns=["customer", "time", "item"])


def regulars(seed, customers=120, visits=10):
    """Each customer comes weekly for their own three favourites, and now and then something else."""
    rng = random.Random(seed)
    names = [f"p{n}" for n in range(40)]
    favourites = {f"C{customer}": rng.sample(names, 3) for customer in range(customers)}
    purchases = [
        (customer, 7 * visit, item)
        for customer, own in favourites.items()
        for visit in range(visits)
        for item in [*(each for each in own if rng.random() < 0.8), rng.choice(names)]
    ]
    return purchases, favourites


@pytest.mark.parametrize("seed", SEEDS)
def test_sequences_match_brute_force(seed):
    rng = random.Random(seed)
    purchases = [(rng.randrange(12), rng.randrange(20), rng.choice("aabbcde")) for _ in range(90)]
    within, least, longest = [None, 1, 3, 7][seed % 4], 1 + seed % 3, 2 + seed % 3
    counts = count_sequences(purchases, within, longest)

    found = (
        mining.sequences(table(purchases), min_count=least, within=within, max_length=longest).fetch().values
    )

    assert {tuple(row[0]): row[1] for row in found} == {
        s: n for s, n in counts.items() if n >= least and s[1:]
    }
    assert all(row[3] == row[1] / counts[tuple(row[0][:-1])] for row in found)


def test_a_sequence_by_hand():
    purchases = [(1, 0, "a"), (1, 0, "b"), (1, 4, "b"), (2, 0, "a"), (2, 10, "b"), (3, 0, "a"), (4, 0, "b")]
    assert mining.sequences(table(purchases), min_support=0.5).fetch().values == [
        (["a", "b"], 2, 0.5, 2 / 3, 7.0)
    ]


def test_too_much_work_is_refused(monkeypatch):
    monkeypatch.setattr(sequential, "MOST_MEETINGS", 100)
    with pytest.raises(QueryError, match="Raise --min-support"):
        mining.sequences(table(regulars(0)[0]), min_count=2)


@pytest.fixture(scope="module")
def shop():
    """Half the customers buy a printer, and ink on their next visit. C1 has only just bought the printer."""
    purchases, favourites = regulars(1)
    for customer in range(0, 120, 2):
        day = 7 * (customer // 2 % 9)
        purchases += [(f"C{customer}", day, "printer"), (f"C{customer}", day + 7, "ink")]
    return [*purchases, ("C1", 63, "printer")], favourites


def test_the_short_list_has_the_planted_order_and_no_mere_habits(shop):
    assert [row[0] for row in mining.sequences(table(shop[0])).fetch().values] == [["printer", "ink"]]


def test_past_its_budget_the_short_list_tests_the_most_common_items(shop, monkeypatch):
    monkeypatch.setattr(sequential, "_SHORT_LIST_MEETINGS", 5000)
    monkeypatch.setattr(sequential, "_MEETINGS_PER_EVENT", 0)
    found = mining.sequences(table(shop[0]))
    assert [row[:2] for row in found.fetch().values] == [(["printer", "ink"], 60)]
    assert "most common of 42 items" in found.notes[0]


def test_coming_late_in_the_calendar_is_no_sequence(shop):
    trees = [(f"C{customer}", 70, "tree") for customer in range(120)]
    assert [row[0] for row in mining.sequences(table(shop[0] + trees)).fetch().values] == [["printer", "ink"]]


def test_a_customers_next_basket_blends_habits_and_sequences(shop):
    purchases, favourites = shop
    found = mining.next_items(table(purchases), customer="C1", top=4).to_pandas().set_index("item")

    assert set(found.index) == {*favourites["C1"], "ink"}
    assert found["reason"]["ink"].startswith("follows printer")
    times = len({day for customer, day, item in purchases if (customer, item) == ("C1", favourites["C1"][0])})
    assert found["reason"][favourites["C1"][0]].startswith(f"in {times} of 10 own baskets")
    assert set(found["expected"]) == {START + timedelta(70)}


def test_all_customers_get_what_each_would_alone_whatever_the_order_of_rows(shop, monkeypatch):
    monkeypatch.setattr(for_customer, "_ROWS_AT_ONCE", 20_000)
    everyone = mining.next_items(table(shop[0]), top=5).fetch().values
    alone = mining.next_items(table(shop[0][::-1]), customer="C7", top=5).fetch().values
    assert [row[0] for row in everyone] == sorted([f"C{n}" for n in range(120)] * 5)
    assert [row[1:] for row in everyone if row[0] == "C7"] == alone


def test_a_sample_of_customers_teaches_the_same_whoever_is_asked_about(shop, monkeypatch):
    monkeypatch.setattr(for_customer, "_PANEL_AT_MOST", 30)
    purchases = shop[0] + [(f"C{n}", 7 * week, f"own {n}") for n in range(120) for week in range(10)]
    everyone = mining.next_items(table(purchases), top=5)
    rows = everyone.fetch().values

    assert "sample of 30 customers" in everyone.notes[0]
    assert all(row[1] == f"own {row[0][1:]}" for row in rows if row[1].startswith("own"))
    assert sum(row[1].startswith("own") for row in rows) == 120
    for customer in ("C7", "C8"):
        alone = mining.next_items(table(purchases[::-1]), customer=customer, top=5).fetch().values
        assert [row[1:] for row in rows if row[0] == customer] == alone


def test_similar_customers_and_popularity_fill_in():
    purchases = [
        (f"{kind}{n}", 0, item)
        for kind in ("cat", "dog")
        for n in range(9)
        for item in (kind, f"{kind} food")
    ]
    found = (
        mining.next_items(table([*purchases, ("new", 0, "cat")]), customer="new")
        .to_pandas()
        .set_index("item")
    )
    assert list(found.index) == ["cat", "cat food", "dog", "dog food"]
    assert "similar customers" in found["reason"]["cat food"]
    assert found["reason"]["dog"].startswith("popular")


def test_the_backtest_matches_counting_by_hand_and_never_sees_the_last_basket():
    purchases = [(c, day, item) for c in range(30) for day, item in enumerate(["a", "a", f"only {c}"])]
    purchases += [(c, 2, "a") for c in range(6)] + [("short", 0, "z"), ("short", 1, "z")]
    purchases = [(str(customer), day, item) for customer, day, item in purchases]

    found = mining.backtest_next(table(purchases), top=40)

    assert {row[1] for row in found.fetch().values} == {6 * 0.5 / 30}
    assert "30 customers" in found.notes[0]


def test_what_to_add_to_a_basket():
    baskets = [["pasta", "sauce"]] * 60 + [["pasta", "wine", "cheese"]] * 30 + [["wine"], ["bread"]] * 200
    baskets += [["truffle", "oil"]]

    def suggested(*basket, **options):
        return mining.next_items(baskets, basket=basket, **options).to_pandas().set_index("item")

    assert list(suggested("pasta").index) == ["sauce", "cheese", "wine"]
    assert list(suggested("pasta", min_confidence=0.5).index) == ["sauce"]
    assert list(suggested("pasta", "truffle").index[:1]) == ["sauce"]
    assert suggested("wine", "pasta")["reason"].iloc[0].startswith("in 30 of 30 baskets with pasta and wine")
    assert suggested("bread")["reason"].iloc[0].startswith("popular")


def test_a_basket_rung_up_over_two_minutes_is_one_visit():
    rows = [(1, "a", "2024-01-01 10:00"), (1, "b", "2024-01-01 10:01"), (2, "c", "2024-01-01 15:00")]
    lines = pd.DataFrame(rows, columns=["basket", "item", "time"]).assign(customer="C1")
    found = mining.sequences(lines, min_count=1).to_arrow()["sequence"].to_pylist()
    assert found == [["a", "c"], ["b", "c"]]


def test_a_note_says_when_longer_sequences_may_be_missing():
    lines = pd.DataFrame({"customer": "C1", "item": list("abcd"), "time": pd.date_range("2024", periods=4)})
    assert "stopped at 3 steps" in mining.sequences(lines, min_count=1).notes[-1]
    assert not mining.sequences(lines, min_count=1, max_length=5).notes
