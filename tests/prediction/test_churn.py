"""Churn from facts, and models that are kept in the warehouse."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from support import Project

import cubemine
from cubemine import QueryError, mining
from cubemine.mining.prediction.model.packing import pack

MODEL = """
warehouse: warehouse.duckdb
dimensions:
  market: {levels: [region]}
facts:
  sales:
    source: sales*.csv
    time: day
    dimensions: [market]
    customer: who
    quantity: quantity
    measures: {revenue: sum(amount), units: sum(quantity), price: revenue / units}
roles:
  west: {where: {region: West}}
"""


def purchases():
    """Each customer buys at a rate of their own, until they quit."""
    rng, rows = np.random.default_rng(0), []
    for who in range(400):
        start, rate = rng.integers(0, 200), rng.choice([0.015, 0.05, 0.2])
        days = np.arange(start, min(360, start + rng.exponential(500)), dtype=int)
        for day in days[rng.random(len(days)) < rate]:
            quantity = rng.choice([-1, 1, 2, 3], p=[0.1, 0.3, 0.3, 0.3])
            rows.append((f"C{who}", day, ["East", "West"][who % 2], quantity, quantity * (5 + who % 7)))
    frame = pd.DataFrame(rows, columns=["who", "day", "region", "quantity", "amount"])
    return frame.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["day"], unit="D"))


SALES = purchases()


def loaded(project, sales):
    project.model(MODEL)
    project.write("sales.csv", sales.to_csv(index=False))
    project.load()
    return project.cube()


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return loaded(Project(tmp_path_factory.mktemp("churn")), SALES)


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


def test_probabilities_beat_recency_and_come_true(cube):
    earlier = mining.churn(cube.dice(day="..2024-11-20"), window=30, method="additive")
    listed = earlier.to_pandas()
    later = mining.churn_table(cube, "2024-11-20", window=30).to_pandas().merge(listed, on="customer")

    ours, recency = earlier.model.evaluation.scores["auc"]
    assert ours > recency and "2024-10-21" in earlier.model.evaluation.scheme
    assert len(later) == len(listed) and listed["probability"].is_monotonic_decreasing
    for _, third in later.groupby(pd.qcut(later["probability"], 3)):
        assert third["churned"].mean() == pytest.approx(third["probability"].mean(), abs=0.12)


def test_probabilities_follow_last_years_season(project):
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", "2024-01-31")
    rates = rng.choice([0.02, 0.06], (300, 1)) * np.where(days.month == 12, 3, 1)
    who, day = np.nonzero(rng.random(rates.shape) < rates)
    sales = pd.DataFrame({"who": who, "day": days[day], "region": "West", "quantity": 1, "amount": 5})
    seasonal = loaded(project, sales)

    found = mining.churn(seasonal.dice(day="..2023-11-30"), window=30, method="logistic").to_pandas()

    later = mining.churn_table(seasonal, "2023-11-30", window=30).to_pandas()
    assert found["probability"].mean() == pytest.approx(later["churned"].mean(), abs=0.06)


def test_the_command_lists_whom_to_contact_and_writes_a_report(cube, project):
    offer = ["--offer-cost", 5, "--worth", "revenue", "--success", 0.5, "--report", "churn.html"]
    run = project.cli("churn", "--warehouse", cube.warehouse.path, "--window", 90, "--format", "json", *offer)

    listed, spent = pd.DataFrame(run.json), SALES.groupby("who")["amount"].sum()
    np.testing.assert_allclose(
        listed["gain"], listed["probability"] * 0.5 * spent[listed["customer"]].values - 5
    )
    assert set(listed["action"]) == {"contact", "leave alone"}
    assert f"Contact {(listed['gain'] > 0).sum()} of {len(listed)}" in run.err
    page = (project.folder / "churn.html").read_text()
    assert len(re.findall("<h2>", page)) == 6 and page.count("<svg") == 5
    assert not re.search(r"<script|src=|href=", page)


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


def test_a_model_outlives_loads_model_changes_and_undo(project):
    loaded(project, SALES[SALES["day"] < "2024-07-01"])
    words = ["customer", "--target", "revenue", "--on", "units", "--on", "region", "--method", "linear"]
    assert project.cli("train", *words, "--folds", 2, "--save", "spend").code == 0
    before = project.cli("predict", "spend", "--format", "json").json

    project.model(MODEL.replace("sum(quantity)", "sum(quantity * 12)"))
    project.load()
    assert "defines units differently" in project.cli("predict", "spend").err
    project.model(MODEL)
    project.load()

    project.write("sales2.csv", SALES[SALES["day"] >= "2024-07-01"].to_csv(index=False))
    project.model(MODEL.replace("units: sum", "lines: count(*), units: sum"))
    project.load()
    assert len(mining.predict("spend", project.cube())) == SALES["who"].nunique() > len(before)
    cubemine.undo(project.model_path)

    assert project.cli("predict", "spend", "--format", "json").json == before
    assert project.cli("predict", "--format", "json").json[0]["target"] == "revenue"
    for hidden in (["predict"], ["predict", "spend"], ["train", *words, "--save", "mine"]):
        run = project.cli(*hidden, "--role", "west")
        assert (run.code, run.out) == (1, "")
    assert project.cli("train", "--table", "fact_sales", "--role", "west").code == 2
    assert project.cli("forget", "spend").code == 0
    assert "no model 'spend'" in project.cli("predict", "spend").err


def test_fact_rows_can_be_learnt_from_and_tested_by_month(cube):
    model = mining.train(
        cube, "revenue", "rows", on=["units", "region"], method="tree", time="month", folds=2
    )
    found = model.predict(cube.slice(region="East")).to_pandas()
    assert model.scores["r2"] > 0.7 and len(found) == (SALES["region"] == "East").sum()


def test_a_model_keeps_every_kind_of_feature_and_holds_rows_out_by_customer(cube):
    on = ["rfm", "share:region", "bought:region", "units:month", "region"]
    assert len(mining.train(cube, "units", "customer", on=on, method="tree", folds=2).predict(cube))
    by_row = mining.train(cube, "revenue", "rows", on="units", method="tree", folds=2)
    assert "same customer were held out together" in by_row.notes[0]


def test_a_measure_that_is_defined_from_the_target_is_a_leak(cube):
    assert mining.train(cube, "revenue", "customer", method="linear", folds=2).card.sources == ["units"]


def test_without_a_warehouse_a_model_is_a_file(project, people):
    frame = people().rename(columns={"plan": "<b>plan</b>"}).drop(columns=["mood", "spend"])
    project.write("people.csv", frame.to_csv(index=False))
    run = project.cli("train", "people.csv", "--method", "tree", "--save", "m", "--report", "m.html")

    assert run.code == 0 and "<b>" not in (project.folder / "m.html").read_text()
    found = project.cli("predict", "m", "people.csv", "--format", "json").json
    assert np.mean([row["prediction"] for row in found] == frame["left"]) > 0.8
    assert project.cli("predict", "m.skops", "--describe").out == run.out


class Stranger:
    def __setstate__(self, state):
        raise SystemExit("built")


def test_files_that_are_no_honest_model_are_refused(cube, tmp_path):
    model = mining.train(cube, "revenue", "customer", on=["units"], method="tree", folds=2)
    path, honest = tmp_path / "model.skops", pack(model.card, model.estimator)

    def refused(content, message):
        path.write_bytes(content)
        with pytest.raises(QueryError, match=message):
            mining.predict(path, cube)

    refused(honest[:-200], "not a cubemine model")
    refused(pack(model.card, Stranger()), "was not loaded")
    head, inner = skops.io.loads(honest)
    refused(skops.io.dumps([json.dumps(json.loads(head) | {"scikit-learn": "0.9"}), inner]), "Train it again")
    features = model.card.features
    formula = replace(features, variables=(replace(features.variables[0], source="units + 1"),))
    refused(pack(replace(model.card, features=formula), model.estimator), "cannot bring formulas")
    text = replace(features, all=(replace(features.all[0], centre="0) + (1"),))
    refused(pack(replace(model.card, features=text), model.estimator), "not a cubemine model")
    model.estimator.tree_.children_left[0] = 10**6
    refused(pack(model.card, model.estimator), "damaged")
