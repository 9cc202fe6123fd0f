from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pytest
from small_cubes import cube_of, cubes_of, monthly

from cubemine import QueryError, mining
from cubemine.mining.explaining import lattice

SHAPE = {"goods": ["category", "product"], "market": ["region", "city"], "channel": ["channel"]}
MEASURES = {
    "revenue": "sum(amount)",
    "units": "sum(units)",
    "profit": "sum(amount) - sum(cost)",
    "margin": {"sql": "profit / revenue", "format": "percent"},
    "buyers": "count(distinct buyer)",
    "largest": "max(amount)",
}


def sales(seed, noise=0.05):
    """Two years in which everything grows by a tenth. The first category and region are much the largest."""
    random = np.random.default_rng(seed)
    cells = pd.DataFrame(product(range(12), range(8), "xyz"), columns=["p", "c", "channel"])
    cells = cells.assign(
        product=[f"p{each}" for each in cells.p],
        category=[f"k{each // 3}" for each in cells.p],
        city=[f"c{each}" for each in cells.c],
        region=[f"r{each // 2}" for each in cells.c],
        size=random.lognormal(5, 0.5, len(cells)) * np.where(cells.p < 3, 5, 1) * np.where(cells.c < 2, 5, 1),
    )
    rows = pd.concat(
        [cells.assign(day="2023-06-01"), cells.assign(day="2024-06-01", size=cells["size"] * 1.1)]
    )
    units = (rows["size"] * random.lognormal(0, noise, len(rows))).round().astype(int)
    cost = (units * (1 + rows.p // 3) * random.lognormal(0, noise / 5, len(rows))).round(2)
    return rows.assign(
        units=units, amount=units * 5.0, cost=cost, buyer=np.arange(len(rows)) % 200
    ).reset_index()


def within(rows, segment):
    return (rows[list(segment)] == pd.Series(segment, dtype=object)).all(axis=1)


def planted(rows, segment, **factors):
    chosen = within(rows, segment) & (rows.day > "2024")
    for column, factor in factors.items():
        rows.loc[chosen, column] = (rows[column] * factor).round()[chosen]
    return rows


def change(rows, column="amount"):
    return rows[rows.day > "2024"][column].sum() - rows[rows.day < "2024"][column].sum()


def without_r1(rows):
    return rows[~(within(rows, {"region": "r1"}) & (rows.day > "2024"))].copy()


SEGMENTS = {
    "one": {"city": "c5"},
    "two": {"category": "k2", "channel": "y"},
    "three": {"product": "p7", "region": "r3", "channel": "x"},
    "one cell": {"product": "p10", "city": "c6", "channel": "z"},
}
GRIDS = {
    **{name: planted(sales(len(each)), each, amount=0.5) for name, each in SEGMENTS.items()},
    **{f"noise {noise}": sales(7, noise) for noise in (0, 0.05, 0.3)},
    "fine": planted(sales(0), {"product": "p4", "city": "c3"}, amount=4),
    "overlapping": planted(planted(sales(3), {"category": "k1"}, amount=2), {"city": "c0"}, amount=0.4),
    "dearer": planted(sales(4), {"product": "p4", "channel": "x"}, cost=1.8),
    "region gone": planted(without_r1(sales(5)), {"city": "c0"}, amount=3),
}
grid = cubes_of(GRIDS, MEASURES, SHAPE)


@pytest.mark.parametrize("case", SEGMENTS)
def test_a_small_segment_that_moved_unlike_the_rest_comes_first(case):
    rows, segment = GRIDS[case], SEGMENTS[case]
    answer = mining.why(grid(case), "revenue", "2023", "2024")

    inside = within(rows, segment)
    assert answer.fetch().values == [(segment, change(rows[inside])), ({}, change(rows[~inside]))]
    assert answer.change == change(rows)


def test_a_cause_finer_than_the_first_search_is_found_inside_its_parent(monkeypatch):
    monkeypatch.setattr(lattice, "MOST_WORK", 1000)
    segment = {"product": "p4", "city": "c3"}
    monkeypatch.setattr(lattice, "FEW_ROWS", 0)
    rows = GRIDS["fine"]
    first, _ = mining.why(grid("fine"), "revenue", "2023", "2024").fetch().values
    assert first == (segment, change(rows[within(rows, segment)]))


@pytest.mark.parametrize("noise", [0, 0.05, 0.3])
def test_nothing_stands_out_when_all_moved_alike(noise):
    rows, cube = GRIDS[f"noise {noise}"], grid(f"noise {noise}")
    answer = mining.why(cube, "revenue", 2023, 2024)

    assert answer.fetch().values == [({}, change(rows))]
    assert "Nothing stands out" in answer.summary
    assert len(mining.why(cube, "margin", 2023, 2024)) == 1


def test_a_fact_in_two_segments_counts_once():
    rows = GRIDS["overlapping"]
    found = mining.why(grid("overlapping"), "revenue", "2023", "2024").fetch().values

    assert {"category": "k1"} in [segment for segment, _ in found]
    assert {"city": "c0"} in [segment for segment, _ in found]
    for segment, effect in found:
        assert effect == change(rows[within(rows, segment)])
        rows = rows[~within(rows, segment)]


def two_years(**stores):
    return [
        {"day": day, "store": store, "units": value}
        for store, values in stores.items()
        for day, value in zip(("2023-06-01", "2024-06-01"), values, strict=True)
        if value is not None
    ]


BY_HAND = {
    "one of two rose": (two_years(a=(100, 100), b=(100, 150)), [({"store": "b"}, 50), ({}, 0)]),
    "one of three fell": (
        two_years(a=(100, 102), b=(100, 98), c=(100, 40)),
        [({"store": "c"}, -60), ({}, 0)],
    ),
    "one fell among unsteady others": (
        two_years(a=(100, 105), b=(80, 78), c=(120, 84)),
        [({"store": "c"}, -36), ({}, 3)],
    ),
    "one fell a little": (
        two_years(a=(100, 101), b=(100, 99), c=(100, 85)),
        [({"store": "c"}, -15), ({}, 0)],
    ),
    "all wobbled": (two_years(a=(100, 110), b=(80, 75), c=(120, 122)), [({}, 7)]),
    "one stood still": (two_years(a=(100, 200), b=(10, 20), c=(50, 50)), [({"store": "c"}, 0), ({}, 110)]),
    "one is new": (two_years(a=(100, 110), b=(200, 220), c=(None, 80)), [({"store": "c"}, 80), ({}, 30)]),
    "both alike": (two_years(a=(100, 110), b=(200, 220)), [({}, 30)]),
    "no change": (two_years(a=(5, 5)), [({}, 0)]),
}
SMALL_SALES = two_years(a=(10, 11), b=(12, 12)) * 20
LARGE_SALE = {"day": "2024-03-05", "store": "b", "units": 900}
stores = cubes_of(
    {name: rows for name, (rows, _) in BY_HAND.items()}
    | {"new and lost": two_years(kept=(100, 100), opened=(None, 30), closed=(20, None))}
    | {"cancelled": [*SMALL_SALES, LARGE_SALE, LARGE_SALE | {"units": -900}]}
)


@pytest.mark.parametrize("case", BY_HAND)
def test_cases_small_enough_to_work_by_hand(case):
    assert mining.why(stores(case), "units", "2023", "2024").fetch().values == BY_HAND[case][1]


def test_a_ratio_splits_into_mix_and_rate():
    # Each store keeps its margin, of 10% and of 50%, but the poor one goes from a fifth of sales to a half.
    rows = pd.DataFrame(two_years(poor=(100, 400), rich=(400, 400))).assign(gain=[10, 40, 200, 200])
    answer = mining.why(cube_of(rows, {"margin": "sum(gain) / sum(units)"}), "margin", "2023", "2024")

    (split,) = answer.findings.mix_and_rate
    assert (answer.before, answer.after, split.mix, split.rate) == pytest.approx((0.42, 0.3, -0.12, 0))
    assert answer.to_pandas().effect.sum() == pytest.approx(-0.12)


def test_a_segment_whose_rate_fell_explains_a_ratio():
    rows = GRIDS["dearer"]
    answer = mining.why(grid("dearer"), "margin", "2023", "2024")

    found, totals = answer.details.to_pandas(), rows.groupby("day")[["cost", "amount"]].sum()
    assert found.segment[0] == {"product": "p4", "channel": "x"}
    assert found.rate[0] == pytest.approx(found.effect[0], rel=0.05)
    assert list(found.mix + found.rate) == pytest.approx(list(found.effect))
    assert found.effect.sum() == pytest.approx(-(totals.cost / totals.amount).diff().iloc[1])
    assert " points" in answer.summary


def test_revenue_splits_into_price_volume_and_mix():
    rows = pd.DataFrame(two_years(cheap=(10, 10), dear=(10, 30))).rename(columns={"store": "product"})
    cube = cube_of(rows.assign(amount=[10, 20, 50, 150]), {"revenue": "sum(amount)", "units": "sum(units)"})
    split = mining.why(cube, "revenue", "2023", "2024").findings.price_volume_mix

    # Twice the units at the old average price; 10 units dearer by 1; the rest from the shift to `dear`.
    assert (split.volume, split.price, split.mix) == pytest.approx((60, 10, 40))


def test_new_and_lost_members_are_named():
    summary = mining.why(stores("new and lost"), "units", 2023, 2024).summary
    assert "New in 2024: opened (+30). Lost since 2023: closed (-20)." in summary


def test_one_large_row_is_pointed_out_unless_it_was_cancelled():
    summary = mining.why(cube_of([*SMALL_SALES, LARGE_SALE]), "units", 2023, 2024).summary

    assert (
        "A single row of 900 makes 98% of the change: 5 March 2024, store b (sales.csv, line 82)" in summary
    )
    assert "single row" not in mining.why(stores("cancelled"), "units", 2023, 2024).summary


def test_measures_that_do_not_add_up_still_reconcile():
    rows, cube = GRIDS["region gone"], grid("region gone")

    def moved(rows, column, how):
        return rows.groupby("day")[column].agg(how).diff().iloc[1]

    for measure, column, how in (("buyers", "buyer", "nunique"), ("largest", "amount", "max")):
        found = mining.why(cube, measure, "2023", "2024").to_pandas()
        assert found.effect.sum() == moved(rows, column, how)
        assert found.effect[0] == moved(rows, column, how) - moved(
            rows[~within(rows, found.segment[0])], column, how
        )


def test_a_balance_is_compared_at_each_periods_close():
    rows = [*two_years(a=(10, 10), b=(10, 4), c=(7, 7)), {"day": "2024-01-01", "store": "a", "units": 999}]
    cube = cube_of(rows, {"stock": {"sql": "sum(units)", "over_time": "last"}})
    assert mining.why(cube, "stock", "2023", "2024").fetch().values == [({"store": "b"}, -6), ({}, 0)]


def test_half_a_year_is_compared_with_half_a_year():
    cube = cube_of({"day": pd.date_range("2022-01-01", "2023-06-30"), "store": "a", "units": 1})
    answer = mining.why(cube, "units", "2022", "2023")

    assert (answer.before, answer.after) == (181, 181)
    assert "2022 up to 30 June" in answer.summary


def test_a_daily_trade_that_lacks_a_months_last_days_has_not_fallen():
    cube = cube_of({"day": pd.date_range("2022-03-01", "2023-03-29"), "store": "a", "units": 1})
    assert mining.why(cube, "units", "2022-03", "2023-03").change == 0


def test_a_side_that_is_left_out_is_the_latest_period_or_the_one_before():
    cube = cube_of({"day": pd.date_range("2022-01-01", "2023-06-30"), "store": "a", "units": 1})

    def sides(cube, **given):
        first, *_, last = mining.why(cube, "units", **given).waterfall.bars
        return first.label, last.label

    assert sides(cube) == ("2022", "2023")
    assert sides(cube.slice(year=2022)) == ("November 2022", "December 2022")
    assert sides(cube, after="2023-Q1") == ("2022-Q4", "2023-Q1")
    assert sides(cube, before="2022-06") == ("June 2022", "June 2023")
    for given, option in (({"after": "store=a"}, "--from"), ({"before": "2022-01..2022-03"}, "--to")):
        with pytest.raises(QueryError, match=option):
            sides(cube, **given)


def test_default_sides_have_facts_and_do_not_begin_before_the_data():
    cube = cube_of({"day": pd.bdate_range("2023-10-02", "2024-12-31"), "store": "a", "units": 1})
    for days, expected in {
        "2023-10-01..2024-10-31": (21, 23),  # September and October, as 2023 is mostly missing
        "2024-01-01..2024-12-31": (21, 22),  # A leap year is still one year
        "2024-01-01..2024-01-31": (1, 1),
        "2024-01-01..2024-01-15": (1, 1),  # Friday and Monday
    }.items():
        answer = mining.why(cube.slice(day=days), "units")
        assert (answer.before, answer.after) == expected
    with pytest.raises(QueryError, match="All facts are of one day"):
        mining.why(cube.slice(day="2024-01-15"), "units")
    quarters = cube_of({"day": ["2024-01-01", "2024-04-01"], "store": "a", "units": [1, 3]}, grain="quarter")
    assert mining.why(quarters, "units").change == 2


def test_two_slices_are_compared_on_the_other_dimensions(project):
    rows = sales(6)
    rows["amount"] = np.where(within(rows, {"region": "r3", "category": "k1"}), 20.0, 100.0)
    cube = cube_of(rows, MEASURES, SHAPE, project=project)

    expected = [({"category": "k1"}, -80 * 18), ({}, 0)]
    assert (
        mining.why(cube.slice(year=2024), "revenue", {"region": "r2"}, "region=r3").fetch().values == expected
    )
    words = ["--from", "region=r2", "--from", "year=2024", "--to", "region=r3", "--to", "year=2024"]
    rows = project.cli("why", "revenue", *words, "--format", "json").json
    assert rows == [{"segment": segment, "effect": effect} for segment, effect in expected]


def test_a_namesake_is_told_apart_so_that_its_segment_is_a_slice():
    rows = pd.DataFrame(two_years(a=(50, 50), b=(60, 60), c=(70, 70), d=(80, 10)))
    rows["state"] = rows.store.map({"a": "Ohio", "b": "Ohio", "c": "Iowa", "d": "Iowa"})
    rows["city"] = rows.store.map({"a": "Akron", "b": "Springfield", "c": "Ames", "d": "Springfield"})
    answer = mining.why(cube_of(rows, dimensions={"market": ["state", "city"]}), "units", 2023, 2024)

    assert answer.fetch().values[0] == ({"state": "Iowa", "city": "Springfield"}, -70)
    assert answer.plot().to_dict()["layer"]


def test_a_name_that_is_another_members_key_is_marked_so_that_its_segment_is_a_slice():
    rows = pd.DataFrame(two_years(a=(50, 50), b=(60, 60), c=(80, 10)))
    rows["sign"] = rows.store.map({"a": "Main", "b": "Mall", "c": "a"})
    cube = cube_of(rows, dimensions={"market": {"store": {"key": "store", "name": "sign"}}})
    (segment, _), _ = mining.why(cube, "units", 2023, 2024).fetch().values

    assert segment == {"store": "name:a"}
    assert mining.why(cube.slice(**segment), "units", 2023, 2024).change == -70


def test_bad_sides_are_refused():
    cube = stores("both alike")
    for before, message in [
        ("last spring", "not fit|no level"),
        ("March", "neither a period"),
        ("2024", "Both sides"),
        ("2019", "no facts for 2019"),
        ("store=z", "no store"),
    ]:
        with pytest.raises(QueryError, match=message):
            mining.why(cube, "units", before, "2024")


def test_effects_add_up_to_the_last_decimal_on_superstore(public):
    store = public("superstore")
    rows = mining.why(store.cube(), "profit", "region=West", "region=Central").fetch().values

    assert all(isinstance(effect, Decimal) for _, effect in rows)
    assert sum(effect for _, effect in rows) == store.total("profit", region="Central") - store.total(
        "profit", region="West"
    )


def test_looking_closer_at_sparse_rows_does_not_lose_a_cause(monkeypatch):
    monkeypatch.setattr(lattice, "_MOST_CELLS", 1000)
    monkeypatch.setattr(lattice, "_MOST_ROLLED_UP_CELLS", 150)
    random = np.random.default_rng(0)
    item, store = random.integers(0, 400, (2, 20_000))
    rows = pd.DataFrame({"product": item, "category": item % 8, "city": store, "region": store % 5})
    rows = rows.assign(day=random.choice(["2023-06-01", "2024-06-01"], len(rows)), units=100)
    rows = planted(rows, {"category": 3, "region": 2}, units=0.4)
    cube = cube_of(rows, dimensions={name: SHAPE[name] for name in ("goods", "market")})

    assert mining.why(cube, "units", 2023, 2024).fetch().values[0][0] == {"category": "3", "region": "2"}


def three_stores(changed):
    """Three stores of different sizes, each with two items."""
    return [
        {"day": day, "store": store, "item": item, "units": value}
        for size, (store, item) in enumerate(product("abc", "xy"), 1)
        for day, value in (("2023-06-01", 20 * size**2), ("2024-06-01", changed(store, 20 * size**2)))
    ]


items = cubes_of(
    {
        "same amount": three_stores(lambda store, units: units + 50),
        "up and down": three_stores(lambda store, units: units * {"a": 23, "b": 20, "c": 17}[store] // 20),
    }
)


def test_cells_that_all_gained_the_same_amount_moved_alike():
    cube = items("same amount")
    assert mining.why(cube, "units", "2023", "2024").fetch().values == [({}, 300)]


def test_one_of_three_stores_rose_and_one_fell():
    cube = items("up and down")
    *found, rest = mining.why(cube, "units", "2023", "2024").fetch().values

    assert {segment["store"]: effect for segment, effect in found} == {"a": 15, "c": -183}
    assert rest == ({}, 0)


def test_a_year_that_lacks_its_last_month_has_not_fallen():
    days = pd.date_range("2022-03-01", "2024-11-01", freq="MS")
    cube = cube_of({"day": days, "store": "a", "units": 100})

    assert mining.why(cube, "units", "2023", "2024").change == 0
    assert "part of 2022 is missing" in mining.why(cube, "units", "2022", "2023").notes[0]
    with pytest.raises(QueryError, match="no facts for 2022 within the slice"):
        mining.why(cube.slice(year=2023), "units", "2022", "2023")


def test_chance_among_a_few_cells_seldom_stands_out():
    random = np.random.default_rng(5)
    cube = cube_of(monthly(**{store: random.poisson(400, 12) for store in "abcd"}))
    answers = [mining.why(cube, "units", f"2024-{n:02}", f"2024-{n + 1:02}") for n in range(1, 12)]

    assert sum(len(answer) > 1 for answer in answers) <= 1


def test_a_few_cells_learn_their_noise_from_their_days():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(product(pd.date_range("2024-03-01", "2024-04-30"), "abcd"), columns=["day", "store"])
    april = rows.store.map({"a": 1.02, "b": 1, "c": 0.98, "d": 1.18}).where(rows.day >= "2024-04-01", 1)
    cube = cubes_of(
        {
            "steady": rows.assign(units=random.poisson(1000 * april)),
            "one odd day": rows.assign(
                units=np.where(rows.index == 203, 1000 * 30 * 0.18, 0) + 1000 * april.clip(0, 1.02)
            ),
        }
    )

    assert mining.why(cube("steady"), "units", "2024-03", "2024-04").fetch().values[0][0] == {"store": "d"}
    assert len(mining.why(cube("one odd day"), "units", "2024-03", "2024-04")) == 1


@pytest.mark.parametrize("products", [200, 3], ids=["in cells of their own", "sharing cells"])
def test_the_lines_of_one_order_are_not_separate_evidence(products):
    random = np.random.default_rng(0)
    orders = pd.DataFrame({"order": range(1200), "region": random.integers(4, size=1200)})
    orders["day"] = random.choice(pd.date_range("2024-01-01", periods=6, freq="MS"), len(orders))
    rows = orders.loc[orders.index.repeat(20)].assign(product=random.integers(products, size=24_000), units=1)
    rows.loc[(rows.region == 2) & (rows.day == "2024-06-01"), "units"] = 4
    cube = cube_of(rows, dimensions={"region": ["region"], "product": ["product"]}, basket="order")
    *calm, last = (mining.why(cube, "units", after=f"2024-{month:02}") for month in range(2, 7))

    assert [len(answer) for answer in calm] == [1] * 4
    assert last.fetch().values[0][0] == {"region": "2"}


def test_a_change_of_price_shows_though_the_orders_are_too_few_to_tell():
    random = np.random.default_rng(0)
    orders = pd.DataFrame({"order": range(320), "region": random.integers(4, size=320)})
    orders["day"] = random.choice(["2023-06-01", "2024-06-01"], len(orders))
    rows = orders.loc[orders.index.repeat(15)].reset_index()
    rows = rows.assign(product=random.integers(100, size=len(rows)), units=random.integers(10, 20, len(rows)))
    dimensions = {"region": ["region"], "product": ["product"]}
    cube = cube_of(planted(rows, {"region": 1}, units=1.7), dimensions=dimensions, basket="order")

    assert [row[0] for row in mining.why(cube, "units").fetch().values] == [{"region": "1"}, {}]


def test_a_change_of_price_shows_among_few_lines_without_baskets():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.integers(8, size=600).astype(str) for name in "abcdef"})
    rows["day"] = random.choice(["2023-06-01", "2024-06-01"], len(rows))
    rows["units"] = random.integers(10, 30, len(rows))
    cube = cubes_of({"calm": rows, "dearer": planted(rows.copy(), {"e": "3"}, units=2)})

    assert [row[0] for row in mining.why(cube("dearer"), "units").fetch().values] == [{"e": "3"}, {}]
    assert len(mining.why(cube("calm"), "units")) == 1


def test_a_member_of_one_of_many_dimensions_is_found_though_the_cells_cannot_hold_them_all(monkeypatch):
    monkeypatch.setattr(lattice, "_MOST_FIRST_CELLS", 400)
    monkeypatch.setattr(lattice, "_MOST_CELLS", 400)
    monkeypatch.setattr(lattice, "_MOST_ROLLED_UP_CELLS", 400)
    random = np.random.default_rng(1)
    dimensions = {name: [f"{name}_group", f"{name}_member"] for name in "abcdef"}
    rows = pd.DataFrame({member: random.integers(40, size=10_000) for _, member in dimensions.values()})
    rows = rows.assign(**{group: rows[member] % 4 for group, member in dimensions.values()})
    rows = rows.assign(day=random.choice(["2023-06-01", "2024-06-01"], len(rows)), units=100)
    cube = cube_of(planted(rows, {"f_member": 7}, units=0.3), dimensions=dimensions)

    assert mining.why(cube, "units", 2023, 2024).fetch().values[0][0] == {"f_member": "7"}


def test_monthly_facts_are_compared_up_to_the_end_of_their_last_month(project):
    project.model("facts: {plan: {source: plan.csv, time: month, grain: month, measures: {units: sum(n)}}}")
    months = [f"{year}-{month:02}" for year in (2023, 2024) for month in range(1, 13)][:16]
    project.write("plan.csv", "month,n\n" + "".join(f"{month},{month[3]}\n" for month in months))
    project.load()

    answer = mining.why(project.cube(), "units", "2023", "2024")

    assert (answer.before, answer.after) == (12, 16)
    assert "2023 up to 30 April" in answer.summary
