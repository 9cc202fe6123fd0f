"""Churn from facts."""

import numpy as np
import pandas as pd
import pytest
from prediction_support import MODEL, SALES, loaded
from scipy.special import logit
from scipy.stats import norm

import cubemine
from cubemine import QueryError, mining
from cubemine.mining.prediction.churning.customers import Customers
from cubemine.mining.prediction.churning.timeline import Timeline

ONE_SALE = {"region": "West", "quantity": 1, "amount": 5}


def test_features_and_labels_match_pandas(cube):
    cutoff, month = pd.Timestamp("2024-08-01"), pd.Timedelta(days=30)
    bought = SALES[SALES["quantity"] > 0]
    days = bought[bought["day"] <= cutoff].groupby("who")["day"]
    expected = pd.DataFrame(
        {
            "recency": (cutoff - days.max()).dt.days,
            "frequency": days.nunique(),
            "tenure": (cutoff - days.min()).dt.days,
            "revenue": SALES[SALES["day"] <= cutoff].groupby("who")["amount"].sum(),
            "recent frequency": days.agg(lambda each: each[each > cutoff - month].nunique()),
        }
    ).query("recency < 120")
    back = bought[(bought["day"] > cutoff) & (bought["day"] <= cutoff + month)]["who"]
    expected["churned"] = ~expected.index.isin(back)

    found = mining.churn_table(cube, "2024-08-01", window=30).to_pandas().set_index("customer")

    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, check_names=False)


def test_later_rows_change_no_feature_and_an_open_window_has_no_label(cube, project):
    def at_cutoff(sales):
        return mining.churn_table(sales, "2024-08-01", window=30, on="share:region").to_pandas()

    whole, cut = at_cutoff(cube), at_cutoff(loaded(project, SALES[SALES["day"] < "2024-08-31"]))

    pd.testing.assert_frame_equal(whole.drop(columns="churned"), cut.drop(columns="churned"))
    assert whole["churned"].notna().all() and cut["churned"].isna().all()


def test_an_unfinished_month_closes_no_window(project):
    project.model(MODEL.replace("time: day", "time: day\n    grain: month"))
    project.write("sales.csv", SALES[SALES["day"] < "2024-04-12"].to_csv(index=False))
    project.load()

    closed, unfinished = (
        mining.churn_table(project.cube(), day, window=30).to_pandas()["churned"]
        for day in ("2024-02-29", "2024-03-31")
    )

    assert closed.notna().all() and unfinished.isna().all() and len(unfinished)


def test_a_month_that_has_only_begun_makes_nobody_look_overdue(project):
    project.model(MODEL.replace("time: day", "time: day\n    grain: month"))
    project.write("sales.csv", SALES[SALES["day"] < "2024-11-04"].to_csv(index=False))
    project.load()
    shop = project.cube()

    found, whole = (
        mining.churn(each, window=30, method="logistic") for each in (shop, shop.dice(month="..2024-10"))
    )

    pd.testing.assert_frame_equal(found.to_pandas(), whole.to_pandas())
    assert "only begun" in found.notes[0] and "only begun" not in whole.notes[0]
    with pytest.raises(QueryError, match="such as 2024-05-31"):
        mining.churn_table(shop, pd.Timestamp("2024-06-10"), window=30)


def test_probabilities_beat_recency_and_come_true(cube):
    earlier = mining.churn(cube.dice(day="..2024-11-20"), window=30, method="additive")
    listed = earlier.to_pandas()
    later = mining.churn_table(cube, "2024-11-20", window=30).to_pandas().merge(listed, on="customer")

    ours, recency = earlier.model.evaluation.scores["auc"]
    assert ours > recency and "2024-10-21" in earlier.model.evaluation.scheme
    assert len(later) == len(listed) and listed["probability"].is_monotonic_decreasing
    for _, third in later.groupby(pd.qcut(later["probability"], 3), observed=True):
        assert third["churned"].mean() == pytest.approx(third["probability"].mean(), abs=0.12)


def test_probabilities_follow_last_years_season(project):
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", "2024-01-31")
    rates = rng.choice([0.02, 0.06], (300, 1)) * np.where(days.month == 12, 3, 1)
    who, day = np.nonzero(rng.random(rates.shape) < rates)
    sales = pd.DataFrame({"who": who, "day": days[day]}).assign(**ONE_SALE)
    seasonal = loaded(project, sales)

    found = mining.churn(seasonal.dice(day="..2023-11-30"), window=30, method="logistic").to_pandas()

    later = mining.churn_table(seasonal, "2023-11-30", window=30).to_pandas()
    assert found["probability"].mean() == pytest.approx(later["churned"].mean(), abs=0.06)


def test_a_range_comes_from_how_the_rate_has_moved(cube):
    found = mining.churn(cube.dice(day="..2024-06-28"), window=30, method="logistic").to_pandas()

    days = ["2024-02-29", "2024-03-30", "2024-04-29", "2024-05-29"]
    labels = [mining.churn_table(cube, day, window=30).to_pandas()["churned"] for day in days]
    moves = np.diff([np.log((each.sum() + 0.5) / ((~each).sum() + 0.5)) for each in labels])
    reach = norm.ppf(0.9) * np.sqrt(np.mean(np.square([*moves, 0.4, 0.4])))
    np.testing.assert_allclose(logit(found["upper"]), logit(found["probability"]) + reach, atol=1e-6)
    np.testing.assert_allclose(logit(found["lower"]), logit(found["probability"]) - reach, atol=1e-6)


def test_recency_is_the_model_where_nothing_learnt_does_better(project, few_trees):
    """Small spenders stop until the test, and from then on large ones do."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=90)
    is_small = np.arange(200)[:, None] % 2 == 0
    is_away = np.where(is_small, np.arange(90) // 30 == 1, np.arange(90) // 30 == 2)
    who, day = np.nonzero(rng.random((200, 90)) < np.where(is_away, 0.01, 0.1))
    sales = pd.DataFrame({"who": who, "day": days[day]}).assign(**ONE_SALE).assign(amount=5 + who % 2 * 500)
    shop = loaded(project, sales)

    found = mining.churn(shop, window=30)

    assert found.model.card.sources == ["recency"] and "did worse than recency alone" in found.notes[1]
    known = found.to_pandas().merge(mining.churn_table(shop, days[-1].date(), window=30).to_pandas())
    assert abs(known["probability"].corr(known["recency"], method="spearman")) == pytest.approx(1)


@pytest.mark.parametrize("on", [["share:region", "region", "units"], ["revenue.rank"]])
def test_a_draw_of_customers_has_the_values_that_all_of_them_have(cube, on):
    with cube.open() as bound:
        timeline = Timeline.of(bound, 30)
        customers = Customers(timeline, "customer", on, ["units"], timeline.last)
        cutoffs = [timeline.last - 30, timeline.last - 100]
        every, some = (
            set(bound.engine.rows(f"SELECT * FROM {customers.drawn_at(cutoffs, share, 0).rows}"))
            for share in (1, 0.3)
        )
    assert some < every and len(some) / len(every) == pytest.approx(0.3, abs=0.06)


def test_the_command_lists_whom_to_contact(cube, project):
    offer = ["--offer-cost", 5, "--worth", "revenue", "--success", 0.5, "--method", "logistic"]
    run = project.cli("churn", "--warehouse", cube.warehouse.path, "--window", 90, "--format", "json", *offer)

    listed, spent = pd.DataFrame(run.json), SALES.groupby("who")["amount"].sum()
    np.testing.assert_allclose(
        listed["gain"], listed["probability"] * 0.5 * spent[listed["customer"]].values - 5
    )
    assert set(listed["action"]) == {"contact", "leave alone"}
    assert f"Contact {(listed['gain'] > 0).sum()} of {len(listed)}" in run.err
    assert (listed["lower"] < listed["probability"]).all() and (listed["probability"] < listed["upper"]).all()


@pytest.mark.parametrize(
    ("slice", "window", "message"),
    [
        ({}, 150, "three times as much history"),
        ({"month": ["2024-01", "2024-06"]}, 10, "gaps in time"),
        ({"year": "2030"}, 10, "no facts"),
        ({"customer": "C2"}, 30, "Widen it|widen the slice"),
    ],
)
def test_what_cannot_show_churn_is_refused(cube, slice, window, message):
    with pytest.raises(QueryError, match=message):
        mining.churn(cube.dice(**slice), window=window)


def test_periods_do_not_churn(cube):
    with pytest.raises(QueryError, match="cannot stop buying"):
        mining.churn(cube, "month")


def test_saved_segments_would_give_the_future_away(project):
    shop = loaded(project, SALES.head(500))
    cubemine.save(mining.cluster(shop, "customer", on="revenue", k=2), "tier", project.model_path)
    shop = project.cube()
    one_tier = shop.dice(tier=project.query("revenue", by="tier")[0][0])
    for sales, on in [(shop, "tier"), (shop, "share:tier"), (shop, "units:tier"), (one_tier, ())]:
        with pytest.raises(QueryError, match="give the future away"):
            mining.churn(sales, on=on)
