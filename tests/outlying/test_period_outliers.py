import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest
from small_cubes import cube_of, cubes_of, monthly

from cubemine import QueryError, mining

SHAPE = {"goods": ["category", "product"], "market": ["city"]}


def months(seed, noise="steady"):
    """Four years with growth and a December that doubles."""
    random = np.random.default_rng(seed)
    days = pd.date_range("2021-01-01", periods=48, freq="MS")
    rows = pd.DataFrame(product(days, range(6), "abcd"), columns=["day", "number", "city"])
    usual = (
        (50 + 30 * rows.number) * np.where(rows.day.dt.month == 12, 2, 1) * 1.1 ** (rows.day.dt.year - 2021)
    )
    units = {
        "steady": usual * random.lognormal(0, 0.05, len(rows)),
        "counts": random.poisson(usual / 30),
        "lumpy": random.poisson(usual / 300) * random.lognormal(3, 1, len(rows)),
    }[noise]
    return rows.assign(
        product=[f"p{each}" for each in rows.number],
        category=[f"k{each // 3}" for each in rows.number],
        units=units.round(),
    )


NOISES = ("steady", "counts", "lumpy")
calm_cube = cubes_of({noise: months(1, noise) for noise in NOISES}, dimensions=SHAPE)


@pytest.mark.parametrize("noise", NOISES)
def test_trend_season_and_noise_raise_no_alarm(noise):
    answer = mining.outliers(calm_cube(noise), "units")

    assert len(answer) == 0
    assert "nothing departs" in repr(answer)
    assert list(answer.to_pandas().columns) == ["segment", "period", "actual", "expected", "impact", "score"]


def test_each_event_is_told_once_at_its_own_level_with_the_largest_first(project):
    rows = months(2)
    calm = rows.units.copy()
    events = [
        ({}, "2022-03", rows.day == "2022-03-01", 2),
        ({"city": "b"}, "2024-12", (rows.day == "2024-12-01") & (rows.city == "b"), 0),
        (
            {"product": "p4", "city": "c"},
            "2023-07",
            (rows.day == "2023-07-01") & (rows.city == "c") & (rows.number == 4),
            4,
        ),
    ]
    for *_, chosen, factor in events:
        rows.loc[chosen, "units"] *= factor
    cube = cube_of(rows[rows.units > 0], dimensions=SHAPE, project=project)
    answer = mining.outliers(cube, "units")

    found = answer.to_pandas()
    assert list(zip(found.segment, found.period, strict=True)) == [event[:2] for event in events]
    assert list(found.actual) == [rows.units[chosen].sum() for *_, chosen, _ in events]
    assert list(found.expected) == pytest.approx([calm[chosen].sum() for *_, chosen, _ in events], rel=0.1)
    assert list(mining.outliers(cube.slice(year=2023), "units").to_pandas().period) == ["2023-07"]
    assert mining.outliers(cube, "units", by="product", top=1).fetch().values[0][0].keys() == {"product"}

    explained = answer.why(1)
    assert explained.after == 0
    command = shlex.split(answer.details.to_pandas().why[1])
    assert project.cli(*command[1:], "--format", "json").json == [{"segment": {}, "effect": explained.change}]
    assert project.cli("outliers", "units", "--format", "json").json[1]["segment"] == {"city": "b"}
    assert answer.plot().to_dict()["layer"]


def test_closed_sundays_yearly_holidays_and_an_unfinished_month_are_expected():
    days = pd.date_range("2022-01-01", "2024-03-10")
    units = np.random.default_rng(3).poisson(np.array([100, 100, 100, 100, 150, 300, 0])[days.day_of_week])
    units[(days.month == 12) & (days.day == 26)] = 0
    units[days == "2023-05-10"] = 400
    cube = cube_of(pd.DataFrame({"day": days, "store": "a", "units": units})[units > 0])

    assert list(mining.outliers(cube, "units", every="day").to_pandas().period) == ["2023-05-10"]
    by_month = mining.outliers(cube, "units")
    assert "2024-03" not in list(by_month.to_pandas().period)
    assert "March 2024 is unfinished" in by_month.notes[0]


def test_a_lasting_step_is_one_outlier():
    values = np.where(np.arange(48) < 30, 100, 200) + np.random.default_rng(4).normal(0, 2, 48)
    assert list(mining.outliers(cube_of(monthly(a=values)), "units").to_pandas().period) == ["2023-07"]


def test_a_ratio_is_judged_by_its_effect_on_the_whole():
    rows = months(5)
    rows["amount"] = (rows.units * np.random.default_rng(5).normal(5, 0.05, len(rows))).round(2)
    chosen = (rows.day == "2023-05-01") & (rows.city == "d")
    rows.loc[chosen, "amount"] = rows.units * 3
    found = mining.outliers(cube_of(rows, {"price": "sum(amount) / sum(units)"}, SHAPE), "price").to_pandas()

    assert (list(found.segment), found.actual[0]) == ([{"city": "d"}], 3)
    assert found.impact[0] == pytest.approx(-2 / 4, rel=0.1)


def test_too_little_history_is_said_and_bad_settings_are_refused():
    cube = cube_of(monthly(a=[1, 100, 1]))
    answer = mining.outliers(cube, "units")

    assert "too few whole months" in answer.summary
    for ask in (
        answer.why,
        lambda: mining.outliers(cube, "stor"),
        lambda: mining.outliers(cube, "units", score_all=True),
        lambda: mining.outliers(cube, "units", top=0),
        lambda: mining.outliers(cube, "units", false_alarms=5),
    ):
        with pytest.raises(QueryError):
            ask()


@pytest.mark.parametrize("months", [20, 24, 30])
def test_a_spike_does_not_raise_its_own_expectation_in_a_short_history(months):
    cube = cube_of(monthly(a=[100] * (months - 3) + [300, 100, 100]))
    ((_, period, actual, expected, *_),) = mining.outliers(cube, "units").fetch().values

    assert (period, actual, expected) == ("2024-10", 300, pytest.approx(100))
