"""Which period comes next, and what is learnt from an unfinished one."""

import numpy as np
import pandas as pd
import pytest
from small_cubes import cube_of, monthly

from cubemine import QueryError, mining


def daily(first, last, units=10):
    return pd.DataFrame({"day": pd.date_range(first, last), "store": "a", "units": units})


def first_row(cube, measure="units", **settings):
    return mining.forecast(cube, measure, **settings).details.to_pandas().iloc[0]


def test_an_unfinished_month_is_completed_and_not_learnt_as_a_collapse():
    answer = mining.forecast(cube_of(daily("2021-03-11", "2024-03-10")), "units", horizon=11)

    rows = answer.to_pandas()
    assert list(rows.columns) == ["period", "forecast", "lower", "upper"]
    assert list(rows.period[:2]) == ["2024-04", "2024-05"]
    assert list(rows.forecast) == pytest.approx(
        [300, 310, 300, 310, 310, 300, 310, 300, 310, 310, 280], abs=0.5
    )
    assert "100 up to 10 March 2024, heading for 310" in answer.summary


def test_what_happens_in_the_unfinished_month_does_not_move_the_forecast():
    rows = daily("2022-01-01", "2024-03-10")
    rows.loc[rows.day >= "2024-03-01", "units"] = 1
    assert first_row(cube_of(rows)).forecast == pytest.approx(300)


def test_a_nearly_whole_month_is_made_up_in_proportion():
    answer = mining.forecast(cube_of(daily("2024-01-01", "2024-03-29")), "units")
    assert answer.fetch().values[0][:2] == ("2024-04", pytest.approx(300))
    assert "290 up to 29 March 2024, heading for 310" in answer.summary


def test_a_rush_at_each_month_end_is_expected_of_the_unfinished_month():
    rows = daily("2022-01-01", "2024-03-29")
    rows.loc[rows.day.dt.is_month_end, "units"] = 310
    assert first_row(cube_of(rows)).forecast == pytest.approx(600, rel=0.03)


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("2024-03-01", lambda day: day.day == 1),
        ("2024-03-15", lambda day: day.day in (1, 15)),
        ("2024-03-30", lambda day: day.day != 31),
        ("2024-03-29", lambda day: day.weekday() < 5),
        ("2024-03-25", lambda day: day.weekday() == 0),
    ],
    ids=["dated the 1st", "twice a month", "closed on the 31st", "closed at weekends", "weekly"],
)
def test_a_month_is_whole_by_the_datas_own_rhythm(last, kept):
    rows = daily("2022-01-01", last)
    rows = rows[rows.day.map(kept)]
    answer = mining.forecast(cube_of(rows), "units")

    assert f"March 2024 ({rows[rows.day >= '2024-03-01'].units.sum()})" in answer.summary
    april = 10 * sum(map(kept, pd.date_range("2024-04-01", "2024-04-30")))
    assert answer.fetch().values[0][:2] == ("2024-04", pytest.approx(april, rel=0.03))


def test_empty_months_count_as_zero_up_to_the_cubes_last_date():
    days = ["2024-01-10", "2024-03-10", "2024-05-10", "2024-06-30"]
    cube = cube_of({"day": days, "store": ["a", "a", "a", "b"], "units": [6, 6, 6, 1]})
    answer = mining.forecast(cube.slice(store="a"), "units")

    assert list(answer.course.values[:-1]) == [6, 0, 6, 0, 6, 0]
    assert "3 of 6 months were empty" in answer.summary
    assert answer.fetch().values[0][:2] == ("2024-07", pytest.approx(3, abs=1))


@pytest.mark.parametrize(
    ("every", "period", "expected"),
    [
        ("day", "2025-01-01", 10),
        ("week", "2025-W02", 70),
        ("quarter", "2025-Q1", 900),
        ("year", "2025", 3650),
    ],
)
def test_every_length_of_period(every, period, expected):
    row = first_row(cube_of(daily("2022-01-01", "2024-12-31")), every=every)
    assert (row.period, row.forecast) == (period, pytest.approx(expected))


def test_weekdays_shape_days_and_months():
    rows = daily("2023-01-01", "2024-05-31")
    rows["units"] = np.array([10, 10, 10, 10, 20, 60, 0])[rows.day.dt.day_of_week]
    cube = cube_of(rows[rows.units > 0])

    days = mining.forecast(cube, "units", every="day", horizon=3).details.to_pandas()
    assert list(days.forecast) == pytest.approx([60, 0, 10], abs=1)
    assert days.calendar[0] == pytest.approx(60 - 120 / 7, abs=1)
    # June 2024 has four whole weeks, a Saturday and a Sunday.
    assert first_row(cube).forecast == pytest.approx(4 * 120 + 60, rel=0.01)


def test_days_ahead_follow_the_years_season():
    rows = daily("2021-01-01", "2024-09-30")
    rows["units"] = np.where(rows.day.dt.month >= 11, 200, 100)
    found = mining.forecast(cube_of(rows), "units", every="day", horizon=70).to_pandas()
    assert (found.forecast.iloc[5], found.forecast.iloc[-1]) == pytest.approx((100, 200), rel=0.1)


def test_a_day_that_ends_in_the_morning_is_unfinished():
    hours = pd.date_range("2024-01-01", "2024-02-10 08:00", freq="h")
    row = first_row(cube_of({"day": hours, "store": "a", "units": 1}), every="day")
    assert (row.period, row.forecast) == ("2024-02-11", pytest.approx(24))


def test_a_few_days_are_enough_for_a_pace():
    answer = mining.forecast(cube_of(daily("2024-03-04", "2024-03-13")), "units")
    assert answer.fetch().values[0][:2] == ("2024-04", pytest.approx(300, rel=0.02))
    assert "Trust: low" in answer.summary


@pytest.mark.parametrize("settings", [{}, {"grain": "quarter"}])
def test_quarterly_rows_are_forecast_by_quarter(settings):
    days = pd.date_range("2020-01-01", periods=16, freq="QS")
    cube = cube_of({"day": days, "store": "a", "units": [10, 20, 30, 40] * 4}, **settings)

    row = first_row(cube)
    assert (row.period, row.forecast) == ("2024-Q1", pytest.approx(10, abs=0.1))
    assert first_row(cube, every="year").forecast == pytest.approx(100)
    with pytest.raises(QueryError, match="once a quarter"):
        mining.forecast(cube, "units", every="month")


def test_a_slice_of_time_gives_the_view_from_its_end():
    cube = cube_of(monthly(a=[5] * 24 + [500] * 12))
    answer = mining.forecast(cube.slice(year="..2023"), "units")

    assert answer.fetch().values[0][:2] == ("2024-01", 5)
    assert "31 December 2023" in answer.notes[0]
    with pytest.raises(QueryError, match="unbroken"):
        mining.forecast(cube.dice(year=[2022, 2024]), "units")


def test_a_stray_early_date_is_not_decades_of_zeros():
    rows = pd.concat([daily("1970-01-01", "1970-01-01"), daily("2023-01-01", "2024-03-31")])
    assert first_row(cube_of(rows)).forecast == pytest.approx(300)
