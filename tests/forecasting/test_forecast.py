import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from small_cubes import cube_of, monthly

from cubemine import QueryError, mining

SEASON = np.array([0.6, 0.7, 0.9, 1.0, 1.0, 1.1, 1.2, 1.1, 1.0, 0.9, 1.0, 1.5])


def by_store(cube, measure="units", **settings):
    return mining.forecast(cube, measure, by="store", **settings).details.to_pandas().set_index("store")


def test_awkward_series_get_a_sensible_forecast_and_a_word_on_trust():
    lumpy = [0, 0, 6] * 4
    cube = cube_of(monthly(new=[5, 6, 7], zeros=[0] * 12, nines=[9] * 12, lumpy=lumpy))
    rows = by_store(cube)

    assert rows.forecast["new"] == pytest.approx(7.5, abs=1)
    assert (rows.forecast["zeros"], rows.forecast["nines"]) == (0, pytest.approx(9))
    assert rows.forecast["lumpy"] == pytest.approx(2, abs=1)
    assert rows.lower["lumpy"] == 0
    assert rows.trust.to_dict() == {
        "lumpy": "low: intermittent",
        "new": "low: short history",
        "nines": "fair",
        "zeros": "none: always zero",
    }
    assert "It rests on 3 whole months" in mining.forecast(cube.slice(store="new"), "units").summary


def test_units_stop_at_zero_but_a_profit_may_become_a_loss():
    cube = cube_of(monthly(a=[50, 40, 30, 20, 10]), {"units": "sum(units)", "profit": "sum(units)"})
    units, profit = (mining.forecast(cube, name, horizon=6).to_pandas() for name in ("units", "profit"))

    assert units.forecast[0] < 10
    assert (units.lower >= 0).all()
    assert units.forecast.iloc[-1] == 0
    assert profit.forecast.iloc[-1] < 0


def test_a_subtraction_within_a_sum_may_go_negative_under_any_name():
    differences = {"net": "sum(units - cost)", "spread": "sum(gap * 2)", "each": "avg(units - cost)"}
    amounts = {"paid": "sum(units * (1 - cost / 100))", "off": "sum(abs(units - cost))"}
    rows = monthly(a=[55, 45, 35, 25, 15]).assign(cost=5)
    cube = cube_of(rows, differences | amounts, columns={"gap": "units - cost"})
    last = {
        name: mining.forecast(cube, name, horizon=6).fetch().values[-1][1] for name in differences | amounts
    }

    assert [name for name, value in last.items() if value < 0] == list(differences)
    assert (last["paid"], last["off"]) == (0, 0)


def test_a_member_that_is_always_negative_stays_so():
    rows = by_store(cube_of(monthly(sales=[100] * 12, discounts=[-8] * 12)))
    assert rows.forecast.to_dict() == pytest.approx({"discounts": -8, "sales": 100})


def test_a_closed_store_is_not_expected_back():
    rows = by_store(cube_of(monthly(open=[50] * 36, closed=[100] * 26 + [None] * 10)))
    assert rows.forecast.to_dict() == pytest.approx({"closed": 0, "open": 50}, abs=5)


def test_the_reasons_are_the_planted_ones_and_add_up():
    values = (1000 + 10 * np.arange(60)) * np.tile(SEASON, 5)
    rows = mining.forecast(cube_of(monthly(a=values)), "units", horizon=12).details.to_pandas()

    assert list(rows.forecast) == pytest.approx((1600 + 10 * np.arange(12)) * SEASON, rel=0.03)
    assert list(rows.level + rows.trend + rows.season + rows.calendar) == pytest.approx(list(rows.forecast))
    assert rows.level[0] == pytest.approx(1590, rel=0.02)
    assert rows.trend[11] == pytest.approx(120, rel=0.25)
    assert rows.season[0] == pytest.approx(-0.4 * 1600, rel=0.05)
    assert list(rows.last_year) == pytest.approx(values[-12:])


def test_the_member_that_grows_carries_the_change():
    answer = mining.forecast(cube_of(monthly(flat=[500] * 36, growing=100 + 10 * np.arange(36))), "units")

    assert [(each.member, round(each.change, -1)) for each in answer.carriers] == [("growing", 120)]
    assert "Among stores it comes mainly from growing (+1" in answer.summary


def test_a_young_store_borrows_its_parents_season():
    cube = cube_of(monthly(old=1000 * np.tile(SEASON, 4), young=100 * SEASON[-5:]))
    answer = mining.forecast(cube.slice(store="young"), "units")

    assert answer.fetch().values[0][1] == pytest.approx(60, rel=0.1)
    assert "season is borrowed" in answer.summary


def test_one_year_of_steady_growth_is_not_taken_for_a_season():
    cube = cube_of(monthly(a=10 * np.arange(1, 13)))
    assert mining.forecast(cube, "units").fetch().values[0][1] == pytest.approx(130, rel=0.06)


def test_ranges_hold_the_share_that_was_asked_for():
    random = np.random.default_rng(0)
    walks = 100 * np.exp(random.normal(0, 0.03, (300, 54)).cumsum(axis=1) + random.normal(0, 0.05, (300, 54)))
    cube = cube_of(monthly(**{f"s{number:03}": walk[:48] for number, walk in enumerate(walks)}))

    for interval in (0.5, 0.8, 0.95):
        rows, actual = by_store(cube, horizon=6, interval=interval), walks[:, 48:].ravel()
        assert ((rows.lower <= actual) & (actual <= rows.upper)).mean() == pytest.approx(interval, abs=0.04)


def test_ranges_of_small_counts_hold_their_empty_periods():
    counts = np.random.default_rng(0).poisson(1.8, (200, 54))
    cube = cube_of(monthly(**{f"s{number:03}": each[:48] for number, each in enumerate(counts)}))
    rows, actual = by_store(cube, horizon=6, interval=0.9), counts[:, 48:].ravel()

    assert ((rows.lower <= actual) & (actual <= rows.upper)).mean() == pytest.approx(0.9, abs=0.03)


def test_products_that_come_and_go_do_not_overrule_their_total():
    random = np.random.default_rng(0)
    dropped = {f"old{number}": [1] * 3 + [None] * 9 for number in range(25)}
    rows = monthly(**dropped, **{f"new{number}": random.poisson(50, 3 + number % 10) for number in range(30)})
    total, alone = (mining.forecast(cube_of(each), "units") for each in (rows, rows.assign(store="all")))

    assert total.fetch().values[0][1] == pytest.approx(alone.fetch().values[0][1], rel=1e-4)


@pytest.fixture(scope="module")
def retail():
    random = np.random.default_rng(1)
    days = pd.date_range("2022-01-01", periods=36, freq="MS")
    rows = pd.DataFrame(product(days, range(6), range(4)), columns=["day", "city", "product"])
    units = random.poisson((2 + rows.city * rows["product"] * 4) * SEASON[rows.day.dt.month - 1])
    return rows.assign(
        region=[f"r{each % 2}" for each in rows.city],
        category=[f"k{each % 2}" for each in rows["product"]],
        units=units,
        amount=units * random.uniform(4, 6, len(rows)).round(2),
        buyer=random.integers(0, 15, len(rows)),
    )


SHAPE = {"goods": ["category", "product"], "market": ["region", "city"]}
MEASURES = {
    "units": "sum(units)",
    "revenue": "sum(amount)",
    "lines": "count(*)",
    "price": {"sql": "revenue / units", "format": "$0.00"},
    "mean": "avg(amount)",
    "buyers": "count(distinct buyer)",
    "largest": "max(units)",
}


def test_children_add_up_to_their_parents_however_they_are_asked_for(retail):
    cube = cube_of(retail, MEASURES, SHAPE)

    def forecasts(cube, by, keys):
        rows = mining.forecast(cube, "units", by=by, horizon=3).to_pandas()
        assert ((rows.lower >= 0) & (rows.lower <= rows.forecast) & (rows.forecast <= rows.upper)).all()
        return rows.groupby([*keys, "period"]).forecast.sum().to_dict()

    for keys in ([], ["region"], ["city"], ["product"], ["category", "region"]):
        assert forecasts(cube, ["city", "product"], keys) == pytest.approx(forecasts(cube, keys, keys))
    in_city = {
        period: value for (city, period), value in forecasts(cube, "city", ["city"]).items() if city == "3"
    }
    assert forecasts(cube.slice(city=3), [], []) == pytest.approx(in_city)
    assert forecasts(cube.slice(city=3).by("category"), [], []) == pytest.approx(in_city)


def test_each_kind_of_measure_is_forecast_as_what_it_is(retail):
    cube = cube_of(retail, MEASURES, SHAPE)
    answers = {name: mining.forecast(cube, name, by="region") for name in MEASURES}
    found = {name: answer.to_pandas().forecast for name, answer in answers.items()}
    past = retail.groupby(["region", "day"]).agg(buyers=("buyer", "nunique"), largest=("units", "max"))

    assert list(found["price"]) == pytest.approx(list(found["revenue"] / found["units"]))
    assert list(found["mean"]) == pytest.approx(list(found["revenue"] / found["lines"]))
    assert list(found["buyers"]) == pytest.approx(list(past.buyers.groupby("region").mean()), rel=0.15)
    assert list(answers["buyers"].details.to_pandas().last_year) == list(
        past.buyers.xs("2024-01-01", level="day")
    )
    assert list(found["largest"]) == pytest.approx(list(past.largest.xs("2024-01-01", level="day")), rel=0.35)
    assert mining.forecast(cube, "buyers").fetch().values[0][1] <= 15
    assert "expect about $" in answers["price"].summary
    assert "do not add up" in answers["buyers"].summary
    typed = mining.forecast(cube, "100 * revenue / units", by="region").to_pandas()
    assert list(typed.forecast) == pytest.approx(list(100 * found["price"]))


def test_a_balance_is_forecast_as_a_level():
    days = pd.date_range("2023-01-01", "2024-06-10")
    rows = pd.DataFrame(product(days[days.month != 2], "ab"), columns=["day", "store"]).assign(units=40)
    cube = cube_of(rows, {"stock": {"sql": "sum(units)", "over_time": "last"}})
    assert list(mining.forecast(cube, "stock", horizon=3).to_pandas().forecast) == pytest.approx([80] * 3)


def test_the_order_of_loading_changes_nothing(retail, project):
    first = mining.forecast(cube_of(retail, MEASURES, SHAPE), "units", by="city")
    cube_of(retail[retail.city == 5], dimensions=SHAPE, project=project)
    again = mining.forecast(cube_of(retail[::-1], dimensions=SHAPE, project=project), "units", by="city")

    pd.testing.assert_frame_equal(first.to_pandas(), again.to_pandas(), rtol=1e-4)


def test_bad_questions_are_refused_with_a_remedy():
    cube = cube_of(monthly(a=[1, 2, 3], b=[4, 5, 6]))
    cases = [
        ({"measure": "unit"}, "Did you mean 'units'"),
        ({"measure": "units.yoy"}, "derived from"),
        ({"by": "month"}, "--every month"),
        ({"every": "fortnight"}, "Choose from"),
        ({"horizon": 0}, "from 1 to 400"),
        ({"horizon": 2.0}, "from 1 to 400"),
        ({"interval": 80}, "such as 0.8"),
        ({"cube": cube.slice(year=2030)}, "no history"),
    ]
    for settings, message in cases:
        with pytest.raises(QueryError, match=message):
            mining.forecast(**{"cube": cube, "measure": "units"} | settings)


def test_a_slice_without_facts_gets_a_word_and_no_rows():
    cube = cube_of(monthly(a=[1, 2, 3], b=[4, 5, 6]))
    empty = cube.slice(store="a").slice(store="b")
    answer, usual = (mining.forecast(each, "units", by="store") for each in (empty, cube))

    assert (len(answer), answer.details.to_arrow().schema) == (0, usual.details.to_arrow().schema)
    assert "the slice has no facts" in repr(answer)
    assert "the slice has no facts" in answer._repr_html_()
    assert "the slice has no facts" in mining.outliers(empty, "units").summary


def test_a_cube_without_dates_is_refused():
    with pytest.raises(QueryError, match="no dates"):
        mining.forecast(cube_of({"store": ["a"], "units": [1]}), "units")


def test_the_command_prints_words_or_data(project):
    cube_of(monthly(a=[9] * 24, b=[1] * 24), project=project)

    data = project.cli("forecast", "units", "--by", "store", "--format", "json", "--plot", "chart.json")
    assert data.json[0] == {"store": "a", "period": "2025-01", "forecast": 9, "lower": 9, "upper": 9}
    assert "expect about 10 in January 2025" in data.err
    assert json.loads((project.folder / "chart.json").read_text())["layer"]
    text = project.cli("forecast", "units", "--where", "store!=b").out
    assert text.startswith("Units for all but store b: expect about 9 in January 2025")
    assert "season" in project.cli("forecast", "units", "--details", "--format", "csv").out
    assert project.cli("forecast", "units", "--interval", "80").code == 2
    assert project.cli("forecast", "units", "--plot", "chart.gif").code == 1


def test_names_stay_text_in_html():
    cube = cube_of(monthly(**{"<script>x</script>": [1, 2, 3, 9], "b": [4] * 4}))
    for answer in (
        mining.forecast(cube, "units", by="store"),
        mining.why(cube, "units", "2024-11", "2024-12"),
    ):
        page = answer._repr_html_()
        assert "<svg" in page
        assert "&lt;script&gt;" in page
        assert "<script" not in page


def test_sparse_boston_in_classic_models(public):
    answer = mining.forecast(public("classic_models").cube().slice(city="Boston"), "units")
    ((period, forecast, lower, upper),) = answer.fetch().values

    assert (period, lower) == ("2005-06", 0)
    assert 30 < forecast < 200 < upper
    assert "13 of 18 months were empty" in answer.summary


def test_quarterly_trips_add_up_from_regions_to_the_total(public):
    cube = public("tourism").cube()
    total, regions = (mining.forecast(cube, "trips", by=by).to_pandas() for by in ([], ["region"]))

    assert list(total.period) == ["2018-Q1"]
    assert len(regions) == 76
    assert regions.forecast.sum() == pytest.approx(total.forecast[0])
    assert 26_000 < total.forecast[0] < 30_000
