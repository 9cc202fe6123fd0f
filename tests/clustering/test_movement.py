"""Segment movement, against counting with pandas."""

import numpy as np
import pandas as pd
import pytest
from support import Project

from cubemine import mining
from cubemine.warehouse.access import Warehouse

MODEL = """
    facts:
      sales:
        source: sales.csv
        time: day
        customer: who
        measures: {revenue: sum(amount), mean: avg(amount)}
"""
MONTHS = pd.period_range("2024-01", "2024-07", freq="M")


@pytest.fixture(scope="module")
def states():
    """Each customer in each month: 0 buys nothing, 1 a lot and 2 a little. Most go round in a cycle."""
    rng = np.random.default_rng(0)
    rows = [rng.integers(3, size=300)]
    for _ in MONTHS[1:]:
        rows.append(np.where(rng.random(300) < 0.85, (rows[-1] + 1) % 3, rng.integers(3, size=300)))
    frame = pd.DataFrame(np.array(rows).T, index=[f"c{n:03}" for n in range(300)])
    return frame.where((frame > 0).cummax(axis=1))


@pytest.fixture(scope="module")
def shop(tmp_path_factory, states):
    project = Project(tmp_path_factory.mktemp("movement"))
    project.model(MODEL)
    lines = [
        f"{MONTHS[at]}-{1 + int(who[1:]) % MONTHS[at].days_in_month:02},{who},{100 if state == 1 else 10}"
        for (who, at), state in states.stack().items()
        if state > 0
    ]
    project.write("sales.csv", "\n".join(["day,who,amount", *lines, "2024-08-02,c001,5000", "2024-03-03,,9"]))
    project.load()
    yield project
    Warehouse.at(project.warehouse).release()


@pytest.fixture(scope="module")
def found(shop):
    return mining.movement(shop.cube(), "customer", on="revenue", k=2)


def test_transitions_are_the_moves_between_whole_periods(found, states):
    moves = pd.DataFrame(
        {"from": states.iloc[:, :-1].stack(), "to": states.shift(-1, axis=1).stack()}
    ).dropna()
    counts = moves.groupby(["from", "to"]).size()

    table = found.transitions.to_pandas().set_index(["from", "to"])

    assert table["moves"].to_dict() == counts.to_dict()
    np.testing.assert_allclose(table["share"], counts / counts.groupby("from").transform("sum"))
    assert "2024-08 is unfinished" in repr(found)


def test_each_member_has_a_likely_next_segment_and_spend(found, states):
    rows, now = found.to_pandas().set_index("customer"), states.iloc[:, -1].dropna()

    assert rows["cluster"].to_dict() == now.to_dict()
    assert (rows["next_cluster"] == (now + 1) % 3).all()
    assert rows["probability"].mean() == pytest.approx(0.9, abs=0.04)
    expected = {0: 90.5, 1: 14, 2: 5.5}
    assert rows.groupby("cluster")["next_spend"].mean().to_dict() == pytest.approx(expected, abs=3)


def test_the_backtest_stands_beside_staying_the_same(found, states):
    known = states[states[5].notna()]
    spend = known.replace({1: 100, 2: 10})

    assert found.backtest.members == len(known)
    assert found.backtest.same_accuracy == pytest.approx((known[5] == known[6]).mean())
    commonest = states.where(states.shift(axis=1).notna()).iloc[:, :-1].stack().mode()[0]
    assert found.backtest.commonest_accuracy == pytest.approx((known[6] == commonest).mean())
    assert found.backtest.same_error == pytest.approx((spend[5] - spend[6]).abs().mean())
    assert found.backtest.accuracy == pytest.approx(((known[5] + 1) % 3 == known[6]).mean())


def test_the_backtest_is_what_would_have_been_predicted_then(shop, found, states):
    then = mining.movement(shop.cube().dice(month="..2024-06"), "customer", on="revenue", k=2, every="month")

    rows = then.to_pandas().set_index("customer")
    errors = rows["next_spend"] - states[6].replace({1: 100, 2: 10})
    assert errors.abs().mean() == pytest.approx(found.backtest.error, abs=0.01)


def test_two_periods_give_transitions_but_no_backtest(shop):
    found = mining.movement(shop.cube(), "customer", on="rfm", every="quarter", linkage="ward", k=2)

    assert (found.periods, found.backtest) == (("2024-Q1", "2024-Q2", "2024-Q3"), None)
    assert found.to_pandas()["next_spend"].notna().all()
    assert "too few periods" in repr(found)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["customer", "--every", "year"], "two whole years"),
        (["customer", "--every", "fortnight"], "Periods cannot be"),
        (["customer", "--spend", "mean"], "Name a sum"),
        (["month"], "does not move"),
    ],
)
def test_a_bad_question_is_refused(shop, capsys, words, message):
    run = Project(shop.folder, capsys).cli("movement", *words, "--model", shop.model_path)

    assert (run.code, message in run.err) == (1, True), run.err


def test_the_segments_figures_are_of_the_periods_that_they_were_learnt_on(shop, states):
    segments = mining.movement(shop.cube(), "customer", on="revenue", k=1).segments
    rows = (states.iloc[:, :-1] > 0).sum().sum()

    assert (segments.partition.sizes.sum(), segments.inertia) == pytest.approx((rows, rows))


def test_periods_without_facts_are_named(shop):
    found = mining.movement(shop.cube().dice(month_of_year=[1, 2, 3, 4, 6, 7]), "customer", k=2)

    assert "no facts in 2024-05," in repr(found)
