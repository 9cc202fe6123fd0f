"""Evaluations must be honest, and bad columns and bad requests must be caught."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import public_data

from cubemine import QueryError, mining
from cubemine.mining.prediction.learning.evaluation import Baseline, evaluate
from cubemine.mining.prediction.model.target import Target
from cubemine.mining.prediction.preparing.folds import Answers

ON = ["age", "income", "plan", "calls"]
QUICK = {"method": "logistic", "folds": 2}


def test_scores_of_a_case_worked_by_hand():
    actual = np.array([1, 1, 0, 1, 0, 0, 0, 0, 0, 0])
    chances = np.array([0.9, 0.8, 0.7, 0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.1])
    naive = Baseline("naive", np.tile([0.7, 0.3], (10, 1)))

    found = evaluate("", Target("y", (0, 1), 1), actual, np.column_stack([1 - chances, chances]), naive, ())

    assert found.confusion == ((6, 1), (1, 2))
    assert found.scores["accuracy"] == (0.8, 0.7)
    assert found.scores["auc"] == pytest.approx((20 / 21, 0.5))
    assert found.scores["top_tenth_lift"] == pytest.approx((10 / 3, 1))
    assert found.scores["brier"][0] == pytest.approx(metrics.brier_score_loss(actual, chances))
    assert found.gains[10] == pytest.approx((0.2, 2 / 3, 0.2))


def test_folds_test_each_row_once_and_respect_classes_members_and_time():
    rng = np.random.default_rng(0)
    actual, keys = (rng.random(200) < 0.1).astype(int), rng.integers(0, 40, 200)

    tests = [test for _, test in Answers(actual, True).splits(5)]
    assert sorted(np.concatenate(tests)) == list(range(200))
    assert np.ptp([actual[test].sum() for test in tests]) <= 1
    for train, test in Answers(actual, True, groups=keys).splits(5):
        assert not set(keys[train]) & set(keys[test])
    by_time = Answers(actual, True, times=keys).splits(5)
    assert len(by_time) == 5 and all(keys[train].max() < keys[test].min() for train, test in by_time)


def test_auto_finds_a_curve_and_chooses_again_in_each_fold(few_trees):
    rng = np.random.default_rng(0)
    v, g = rng.uniform(1, 10, 200), rng.uniform(0.1, 1.5, 200)
    frame = pd.DataFrame({"v": v, "g": g, "x": 2 * v**2 * np.sin(g) * np.cos(g) / g})

    model = mining.train(frame, folds=2)

    assert model.scores["r2"] > 0.97 and len(model.evaluation.choices) == 2
    assert {"linear", "additive"}.isdisjoint([model.method, *model.evaluation.choices])


def test_noise_is_not_passed_off_as_skill():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 12))).assign(y=rng.integers(0, 2, 150))
    model = mining.train(frame, method="neighbours")
    assert model.scores["auc"] < 0.6 and "no better than the baseline" in " ".join(model.to_text().split())


def test_where_the_choice_does_worse_than_the_mean_the_mean_is_the_model(few_trees):
    x = np.random.default_rng(0).normal(size=60)
    frame = pd.DataFrame({"x": x, "day": range(60), "y": np.where(np.arange(60) < 30, x, -x)})

    model = mining.train(frame, on="x", time="day", folds=2)

    assert model.method == "baseline" and "did worse than the mean" in " ".join(model.notes)
    np.testing.assert_allclose(model.predict(frame).to_pandas()["prediction"], frame["y"].mean())


def test_a_large_sample_is_tested_on_fewer_folds_unless_a_class_is_rare():
    def folds(share):
        answers = Answers((np.arange(50_000) % 1000 < 1000 * share).astype(int), True)
        return len(answers.enough_of(answers.splits(5)))

    assert [folds(0.3), folds(0.02), folds(0.001)] == [1, 3, 5]


@pytest.mark.parametrize(
    ("column", "prefix", "key"), [("who", "", "who"), ("order_id", "", None), ("Client", "C", None)]
)
def test_rows_of_one_member_cannot_vouch_for_each_other(column, prefix, key):
    rng = np.random.default_rng(0)
    members = pd.DataFrame(rng.normal(size=(60, 3))).assign(y=rng.integers(0, 2, 60))
    members[column] = [f"{prefix}{at}" if prefix else at for at in range(60)]
    frame = pd.concat([members] * 4, ignore_index=True)
    frame[0] += rng.normal(size=240) / 100
    settings = {"on": ["0", "1", "2"], "method": "neighbours", "folds": 4}
    assert mining.train(frame.drop(columns=column), "y", **settings).scores["accuracy"] > 0.95
    assert mining.train(frame, "y", key, **settings).scores["accuracy"] < 0.7


def test_copies_of_a_row_are_held_out_with_it_but_rows_that_are_merely_alike_are_not():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 3))).assign(y=rng.random(150) < 0.2)
    oversampled = pd.concat([frame, *[frame[frame["y"]]] * 3])
    assert mining.train(oversampled, method="neighbours", folds=4).scores["auc"] < 0.65

    towns = rng.integers(0, 12, 150)
    alike = pd.DataFrame({"town": towns.astype(str), "people": towns**2, "y": towns % 2})
    assert mining.train(alike, on=["town", "people"], **QUICK).scores["accuracy"] > 0.95


def test_testing_by_time_shows_a_rule_that_has_turned_round():
    rng = np.random.default_rng(0)
    x, days = rng.normal(size=300), pd.date_range("2024-01-01", periods=300)
    frame = pd.DataFrame({"x": x, "day": days, "y": (x > 0) != (np.arange(300) >= 225)})
    assert mining.train(frame, **QUICK).scores["accuracy"] > 0.65
    later = mining.train(frame.sample(frac=1, random_state=0), time="day", **QUICK)
    assert later.evaluation.rows == 150 and later.scores["accuracy"] < 0.6
    with pytest.raises(QueryError, match="not in order of time"):
        mining.train(frame.assign(day=days.strftime("%d/%m/%Y")), time="day", **QUICK)


def test_the_sample_is_bounded_and_the_seed_decides_it(people, monkeypatch):
    frame = people(2000)
    frame.loc[:99, "left"] = None
    first = mining.train(frame, "left", on=ON, sample=200, **QUICK)
    monkeypatch.setenv("CUBEMINE_THREADS", "2")
    again, other = (mining.train(frame, "left", on=ON, sample=200, seed=seed, **QUICK) for seed in (0, 1))

    assert "200 of 1,900 rows" in first.to_text() and "100 rows without a value" in first.notes[0]
    assert first.scores == again.scores != other.scores


def test_ids_and_leaks_are_left_out(people):
    rng, frame = np.random.default_rng(1), people().drop(columns=["mood", "spend"])
    gone = frame["left"] == "Yes"
    frame = frame.assign(
        ticket=rng.permutation(len(frame)) + 5000,
        why=np.where(gone, rng.choice(["price", "moved"], len(frame)), None),
        survey=np.where(gone & (rng.random(len(frame)) < 0.5), "answered", None),
        refund=np.where(gone, rng.uniform(1, 9, len(frame)), np.nan),
    )

    model = mining.train(frame, "left", **QUICK)

    left_out = {column.name: column.left_out for column in model.card.columns if column.left_out}
    assert left_out == {"ticket": "id", "why": "leak", "survey": "leak", "refund": "leak"}
    assert len(model.predict(frame[ON])) == len(frame) and model.scores["accuracy"] < 0.95
    kept = mining.train(frame, "left", keep="refund", ignore="age", **QUICK)
    assert kept.scores["accuracy"] == 1 and "age" not in kept.card.sources
    assert any("refund" in note and "all the same" in note for note in kept.notes)


def test_any_column_of_a_table_can_be_kept_or_ignored(people, tmp_path):
    frame = people().drop(columns=["mood", "spend"])
    frame = frame.assign(
        zip_code=frame["calls"] % 3,
        day=pd.date_range("2024-01-01", periods=240),
        band=pd.cut(frame["age"], 2),
    )
    plain = mining.train(frame, "left", **QUICK)
    assert {"zip_code", "day", "band"} & set(plain.card.sources) == {"band"}
    assert "as ids: zip_code" in plain.notes[0] and "nor text: day" in plain.notes[1]

    frame.assign(calls=["many", *frame["calls"][1:]]).to_csv(tmp_path / "people.csv", index=False)
    model = mining.train(tmp_path / "people.csv", "left", keep=["zip_code", "day"], ignore="calls", **QUICK)
    assert {"zip_code", "day", "calls"} & set(model.card.sources) == {"zip_code", "day"}


def test_a_category_that_looks_like_a_number_in_a_later_file_is_still_known(people, tmp_path):
    frame = people().replace({"plan": {"basic": "1.50"}})
    model, later = mining.train(frame, "left", on=ON, **QUICK), frame[frame["plan"] == "1.50"]
    later.to_csv(tmp_path / "later.csv", index=False)
    chances = (model.predict(rows).to_pandas()["probability"] for rows in (later, tmp_path / "later.csv"))
    np.testing.assert_allclose(*chances)


def test_a_number_in_other_units_is_a_leak(people):
    frame = people().drop(columns=["left", "mood"]).assign(cents=lambda rows: np.exp(rows["spend"] / 50))
    assert "cents" not in mining.train(frame, "spend", method="linear", folds=2).card.sources


@pytest.mark.parametrize("method", ["discriminant", "svm", "bayes", "additive", "rules"])
def test_a_class_of_one_row_breaks_no_method(people, method):
    frame = people(40)
    frame.loc[0, "left"] = "Maybe"
    model = mining.train(frame, "left", on=ON, method=method, folds=2)
    assert np.sum(model.evaluation.confusion, axis=1)[0] == 1 and len(model.predict(frame)) == 40


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"method": "tre"}, "Did you mean 'tree'"),
        ({}, {"method": "linear"}, "holds classes"),
        ({}, {"task": "numbers"}, "holds text"),
        ({}, {"positive": "yes!"}, "no class"),
        ({}, {"costs": {"Yes": -1}}, "zero or more"),
        ({}, {"costs": [1, 5]}, "each class's cost"),
        ({}, {"folds": 1}, "folds must be"),
        ({}, {"on": ["age", "left"]}, "predict itself"),
        ({}, {"ignore": "agee"}, "Did you mean 'age'"),
        ({}, {"offer_cost": 5}, "needs both"),
        ({}, {"offer_cost": 5, "worth": 9, "success": 30}, "from 0 to 1"),
        ({}, {"offer_cost": 5, "worth": "plan", **QUICK}, "does not hold numbers"),
        ({"left": ["Yes", "yes", "No"] * 80}, {}, "both 'Yes' and 'yes'"),
        ({"left": "No"}, {}, "always No"),
        ({"left": ["Yes"] + ["No"] * 239}, {}, "At most one class"),
        ({"left": np.arange(240) * 1e200}, {}, "rescale"),
        ({"left": None}, {}, "Only 0 rows"),
        ({"left": [f"name {at}" for at in range(240)]}, {}, "limit is 50 classes"),
        ({"age": 1}, {"on": "age"}, "No column varies"),
    ],
)
def test_bad_requests_are_refused(people, change, settings, message):
    with pytest.raises(QueryError, match=message):
        mining.train(people().assign(**change), "left", **{"on": ON, **settings})


def test_an_offer_goes_to_those_for_whom_it_pays(people):
    frame = people().assign(value=lambda rows: rows["income"] / 100)
    frame.loc[:19, "left"] = None
    model = mining.train(frame, "left", on=ON, method="neighbours", offer_cost=20, worth="value", success=0.5)

    listed = model.contacts.to_pandas()

    np.testing.assert_allclose(listed["worth"], frame["value"][listed["row"]])
    np.testing.assert_allclose(listed["gain"], listed["probability"] * 0.5 * listed["worth"] - 20)
    assert list(listed["action"] == "contact") == list(listed["gain"] > 0)
    assert len(listed) == 240 and listed["gain"].is_monotonic_decreasing
    assert f"{listed['gain'].clip(lower=0).sum():,.2f}" in " ".join(model.contacts.notes)
    # Neighbours would find each training row itself, and be sure of it.
    known = listed.dropna(subset="actual")
    auc = metrics.roc_auc_score(known["actual"] == "Yes", known["probability"])
    assert auc == pytest.approx(model.scores["auc"]) and auc < 0.99


@pytest.mark.parametrize(
    ("file", "rows", "columns", "missing", "least"),
    [
        ("pima-indians-diabetes.csv", 768, 8, 0, 0.74),
        ("breast-cancer-wisconsin.data", 699, 9, 16, 0.95),
        ("glass.data", 214, 9, 0, 0.55),
        ("Telco-Customer-Churn.csv", 7043, 19, 11, 0.79),
    ],
)
def test_public_sets_work_as_they_are(file, rows, columns, missing, least):
    model = mining.train(public_data() / "classification" / file, **QUICK)
    gaps = sum(each.missing for each in model.card.columns)
    assert (model.card.rows, len(model.card.features.variables), gaps) == (rows, columns, missing)
    assert model.scores["accuracy"] > least


def test_common_rows_do_not_tie_every_customer_into_one_fold():
    chance = np.random.default_rng(0)
    item = chance.integers(0, 400, 2000)
    customers = [f"C{each}" for each in chance.integers(0, 40, 2000)]
    lines = pd.DataFrame(
        {"customer_id": customers, "size": item, "weight": item % 17, "price": item * 1.5 + 0.25}
    )

    model = mining.train(lines, "price", method="linear", keep=["size"])

    assert model.scores["r2"] == pytest.approx(1, abs=1e-3)
    assert any("same customer_id" in note for note in model.notes)
