"""The raw values of members and of fact rows, against pandas."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from support import Project

import cubemine
from cubemine import QueryError
from cubemine.mining.features import Features, fit_features, open_population
from cubemine.mining.features.cube import profiles

MODEL = """
    dimensions:
      market: {levels: [state, city]}
      product: {levels: [category, item]}
    facts:
      sales:
        source: sales.csv
        time: day
        dimensions: [market, product]
        customer: customer
        quantity: units
        measures:
          sold: sum(units)
          revenue: sum(amount)
          price: revenue / sold
          lines: count(*)
          typical: median(amount)
      mart:
        source: sales.csv
        time: day
        customer: customer
        measures: {unit_sales: sum(units), sales_cost: sum(amount / 2), store_sales: sum(amount)}
"""


@pytest.fixture(scope="module")
def lines():
    rng = np.random.default_rng(0)
    size = 400
    units = rng.choice([-1, 1, 2, 3], size, p=[0.15, 0.35, 0.3, 0.2])
    item = rng.integers(6, size=size)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(500, size=size), "D"),
            "state": rng.choice(["Ohio", "Utah", "Iowa"], size),
            "city": "Springfield",
            "category": np.array(["Fresh", "O'Dry", "Drinks"])[item % 3],
            "item": [f"i{each}" for each in item],
            "customer": [f"c{each:02}" for each in rng.integers(60, size=size)],
            "units": units,
            "amount": units * rng.integers(1, 40, size),
        }
    )


@pytest.fixture(scope="module")
def sales(tmp_path_factory, lines):
    project = Project(tmp_path_factory.mktemp("features"))
    project.model(MODEL)
    project.write("sales.csv", lines.to_csv(index=False))
    project.load()
    return project.cube("sales")


def described(data, member, on, **options):
    with open_population(data, member, on, **options) as population:
        columns = [*population.values, *population.carried.values()]
        frame = population.answer(f"SELECT code, {', '.join(columns)} FROM {population.rows}").to_pandas()
        names = [*population.names, *population.carried]
    frame = frame.rename(columns=dict(zip(columns, names, strict=True)))
    return frame.set_index(member) if member in frame else frame


def visits(lines, now):
    days = lines[lines.units > 0].groupby("customer").day
    found = {"recency": (now - days.max()).dt.days, "frequency": days.nunique()}
    frame = pd.DataFrame({**found, "tenure": (now - days.min()).dt.days})
    return frame.reindex(sorted(set(lines.customer))).fillna({"frequency": 0})


def test_recency_frequency_and_tenure_count_days_with_a_purchase(sales, lines):
    found = described(sales, "customer", ["rfm", "tenure"])

    assert list(found) == ["recency", "frequency", "revenue", "tenure"]
    np.testing.assert_array_equal(found.drop(columns="revenue"), visits(lines, lines.day.max()))
    np.testing.assert_array_equal(found.revenue, lines.groupby("customer").amount.sum())


def test_recency_runs_to_the_end_of_the_slice_or_to_a_cutoff(sales, lines):
    on, end = ["recency", "frequency", "tenure"], pd.Timestamp("2024-03-31")
    expected = visits(lines[lines.day <= end], end)

    np.testing.assert_array_equal(described(sales.slice(quarter="2024-Q1"), "customer", on), expected)
    np.testing.assert_array_equal(described(sales, "customer", on, as_of=date(2024, 3, 31)), expected)


def test_profiles_over_another_level(sales, lines):
    spend, units = (
        lines.pivot_table(column, "customer", "category", aggfunc="sum") for column in ("amount", "units")
    )
    spent = spend.fillna(0).clip(lower=0)

    amounts = described(sales, "customer", "revenue:category")
    shares = described(sales, "customer", "share:category")

    assert list(amounts) == ["revenue of Drinks", "revenue of Fresh", "revenue of O'Dry"]
    np.testing.assert_array_equal(amounts, spend.fillna(0))
    np.testing.assert_allclose(shares, spent.div(spent.sum(axis=1), axis=0))
    np.testing.assert_array_equal(described(sales, "customer", "bought:category"), units > 0)
    np.testing.assert_allclose(
        described(sales, "customer", "price:category"), spend / units.replace(0, np.nan)
    )


def test_spend_is_money_and_not_units(sales):
    assert (
        described(cubemine.cube(sales.warehouse.path, "mart"), "customer", "rfm").columns[-1] == "store_sales"
    )


def test_shares_of_the_largest_members_are_of_all_spend(sales, lines, monkeypatch):
    monkeypatch.setattr(profiles, "MOST_MEMBERS", 2)
    spent = lines.pivot_table("amount", "customer", "item", aggfunc="sum").fillna(0).clip(lower=0)

    found = described(sales, "customer", "share:item").rename(columns=lambda name: name.split()[-1])

    assert found.shape[1] == 2
    np.testing.assert_allclose(found, spent.div(spent.sum(axis=1), axis=0)[found.columns])


def test_members_of_one_name_stay_apart(sales):
    assert list(described(sales, "customer", "bought:city")) == [
        f"bought {state} > Springfield" for state in ("Iowa", "Ohio", "Utah")
    ]


def test_a_level_gives_each_members_usual_one(sales, lines):
    usual = lines.groupby("customer").state.agg(lambda states: states.mode()[0])

    found = described(sales, "customer", "state", carry=["lines"])

    assert list(found.state) == list(usual)
    assert list(found.lines) == list(lines.groupby("customer").size())


def test_a_category_or_a_profile_weighs_as_much_as_one_measure(sales):
    with open_population(sales, "customer", ["revenue", "state", "share:category"]) as population:
        features = fit_features(population)
        scaled = ", ".join(each.scaled for each in features.all)
        points = np.array(population.engine.rows(f"SELECT {scaled} FROM {population.rows}"))

    variances = points.var(axis=0)
    assert [variances[0], variances[1:4].sum(), variances[4:].sum()] == pytest.approx([1, 1, 1], abs=0.04)
    assert features.squares == pytest.approx(np.square(points).sum())


def test_stored_features_describe_another_slice_in_the_same_columns(sales, lines):
    with open_population(sales, "customer", ["share:category", "state"]) as population:
        stored = Features.from_json(fit_features(population).to_json())

    later = described(sales.slice(category="Fresh"), "customer", stored.variables)

    assert list(later) == [each.name for each in stored.variables]
    assert set(later["revenue share of Fresh"].dropna()) == {1}
    assert set(later["revenue share of Drinks"].dropna()) == {0}


def test_fact_rows_have_their_own_values_and_say_where_they_came_from(sales, lines):
    found = described(sales.slice(state="Utah"), "rows", ["price", "amount", "category"], carry=["sold"])

    source = lines.loc[found.line - 2]
    assert len(found) == (lines.state == "Utah").sum()
    assert found.time.is_monotonic_increasing
    assert list(found.item) == list(source.item)
    np.testing.assert_allclose(found.price, source.amount / source.units)
    assert [list(found[name]) for name in ("amount", "category", "sold")] == [
        list(source[name]) for name in ("amount", "category", "units")
    ]
    assert list(described(sales, "rows", None))[-3:] == ["sold", "revenue", "price"]


def test_a_sample_is_seeded_and_bounded(sales):
    with open_population(sales, "rows", None) as population:
        first, again, other = (
            set(population.engine.column(f"SELECT code FROM {population.sample(50, seed).rows}"))
            for seed in (1, 1, 2)
        )

    assert len(first) == 50
    assert first == again != other


@pytest.mark.parametrize(
    ("member", "on", "message"),
    [
        ("customer", "share:categry", "Did you mean 'category'"),
        ("customer", "price.share:category", "does not add up"),
        ("customer", "bought:customer", "by itself"),
        ("rows", "typical", "no value for a single row"),
        ("rows", "revenue.rank", "no value for a single row"),
        ("customer", "revenue + 'a'", "number"),
        ("rows", "revenue.yoy", "no value for a single row"),
    ],
)
def test_a_feature_without_a_meaning_is_refused(sales, member, on, message):
    with pytest.raises(QueryError, match=message):
        described(sales, member, on)
