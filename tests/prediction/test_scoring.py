"""What the database computes must be what scikit-learn predicts."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, Ridge

from cubemine import QueryError, mining
from cubemine.mining.prediction.learning.methods import METHODS
from cubemine.mining.prediction.model.leaves import double_threshold
from cubemine.mining.prediction.model.target import Target
from cubemine.mining.prediction.scoring.boosted import MaskedTrees

pytestmark = pytest.mark.usefixtures("few_trees")
ON = ["age", "income", "plan", "calls"]
CASES = [
    (name, target)
    for name, method in METHODS.items()
    for target in ("left", "mood", "spend")
    if (method.for_numbers if target == "spend" else method.for_classes)
]


def points_by_hand(model, frame):
    columns = []
    for feature in model.card.features.varying:
        raw = frame[model.card.features.variables[feature.position].name]
        if feature.category is not None:
            raw = raw == feature.category
        raw = (raw.isna() if feature.marks_missing else raw).to_numpy(float)
        raw = np.arcsinh(raw / feature.knee) if feature.knee else raw
        columns.append(np.nan_to_num((raw - feature.centre) * (1 / feature.unit)))
    return np.column_stack(columns)


@pytest.mark.parametrize(("method", "target"), CASES)
def test_a_saved_model_scores_new_rows_as_scikit_learn_does(people, tmp_path, method, target):
    model = mining.train(people(160), target, on=ON, method=method, folds=2)
    new = people(60, seed=1)
    new.loc[:5, "plan"], new.loc[3:9, "calls"] = "unheard of", np.nan
    points, loaded = points_by_hand(model, new), model
    if target == ("mood" if method in ("logistic", "discriminant", "bayes") else "spend") or method == "svm":
        model.save(tmp_path / "model.skops")
        loaded = mining.load_model(tmp_path / "model.skops")
        assert (loaded.to_text(), loaded.scores) == (model.to_text(), model.scores)

    found = loaded.predict(new, reasons=0).to_pandas()

    expected = model.estimator.predict(points)
    if target == "spend":
        np.testing.assert_allclose(found["prediction"], expected, rtol=1e-9)
        assert model.scores["r2"] > 0.3
    else:
        chances = model.estimator.predict_proba(points)
        assert list(found["prediction"]) == [sorted(set(new[target]))[at] for at in expected]
        shown = chances[:, 1] if target == "left" else chances.max(axis=1)
        np.testing.assert_allclose(found["probability"], shown, atol=1e-9)
        assert model.scores["auc"] > 0.7


def test_masks_agree_with_full_trees_on_and_beside_their_thresholds():
    rng = np.random.default_rng(0)
    points, actual = rng.normal(size=(400, 3)), rng.choice([0, 2, 3], 400)
    boosted = HistGradientBoostingClassifier(max_iter=3, max_leaf_nodes=32, min_samples_leaf=2)
    edges = rng.choice(boosted.fit(points, actual)._predictors[0][0].nodes["num_threshold"], (200, 3))
    points = np.vstack([points, edges, np.nextafter(edges, np.inf)])

    found = MaskedTrees(boosted, Target("y", (0, 1, 2, 3))).outputs(points)

    assert MaskedTrees.suits(boosted) and not found[:, 1].any()
    np.testing.assert_allclose(found[:, [0, 2, 3]], boosted.predict_proba(points))


def test_thresholds_part_doubles_where_float32_does():
    rng = np.random.default_rng(0)
    floats = rng.normal(size=300).astype(np.float32).astype(float)
    for threshold in [0.0, *floats, *rng.normal(size=300)]:
        edge = double_threshold(threshold)
        assert float(np.float32(edge)) <= threshold < float(np.float32(np.nextafter(edge, np.inf)))


def test_a_tree_agrees_on_values_a_hair_from_its_thresholds(people):
    model = mining.train(people(), "spend", on=["age"], method="tree", folds=2)
    age, tree = model.card.features.varying[0], model.estimator.tree_
    edges = age.in_original_units(tree.threshold[tree.feature == 0])
    new = pd.DataFrame({"age": np.outer(edges, 1 + np.linspace(-1e-7, 1e-7, 41)).ravel()})

    found = model.predict(new).to_pandas()["prediction"]

    assert list(found) == list(model.estimator.predict(points_by_hand(model, new)))


def test_linear_regression_is_least_squares_even_on_a_long_tail(people):
    frame = people().assign(bill=lambda rows: 0.02 * rows["income"] + rows["spend"])
    model = mining.train(frame, "bill", on=["income", "calls"], method="linear", folds=2)
    plain = LinearRegression().fit(frame[["income", "calls"]], frame["bill"])

    found = model.predict(frame).to_pandas()["prediction"]

    np.testing.assert_allclose(found, plain.predict(frame[["income", "calls"]]), rtol=1e-6)
    assert f"{plain.coef_[1]:.2f}" in model.to_text()


@pytest.mark.parametrize(("noise", "penalty"), [(0.01, 1), (20, 1000)])
def test_a_wide_additive_model_is_ridge_with_a_penalty_to_suit_the_noise(noise, penalty):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=2100), rng.random((2100, 100)) < 0.5])
    actual = np.abs(points[:, 0]) + points[:, 1] + noise * rng.normal(size=2100)

    hinges, ridge = METHODS["additive"].fit(points, actual, Target("y"), 0, None)

    terms = hinges.transform(points)
    assert ridge.alpha_ == penalty
    np.testing.assert_allclose(ridge.predict(terms), Ridge(ridge.alpha_).fit(terms, actual).predict(terms))


@pytest.mark.parametrize("method", ["tree", "logistic"])
def test_the_printed_query_runs_without_cubemine(people, method):
    frame = people().rename(columns={"plan": 'the "plan"; --'})
    model = mining.train(frame, "left", on=["age", 'the "plan"; --'], method=method, folds=2)

    found = duckdb.connect().register("new rows", frame).sql(model.sql("new rows")).df()

    assert list(found.columns) == [*frame.columns, "prediction", "probability"]
    np.testing.assert_allclose(found["probability"], model.predict(frame).to_pandas()["probability"])


def test_printed_rules_are_the_rules_that_score(people):
    frame = people().dropna()
    model = mining.train(frame, "left", on=["age", "calls"], method="rules", folds=2)
    rules = [line for line in model.to_text().splitlines() if line.startswith(("if", "else", "otherwise"))]

    def by_reading(row):
        for rule in rules[:-1]:
            test, verdict = rule.removeprefix("else ").removeprefix("if ").split(" then ")
            if eval(test, {}, row):
                return verdict.split()[0]
        return rules[-1].split()[1]

    assert len(rules) > 2
    found = model.predict(frame).to_pandas()["prediction"]
    assert list(found) == [by_reading(row) for row in frame.to_dict("records")]


@pytest.mark.parametrize("method", ["logistic", "additive", "tree", "boosting"])
@pytest.mark.parametrize("positive", ["Yes", "No"])
def test_reasons_name_what_sets_a_row_apart(method, positive):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"late": rng.uniform(0, 10, 400), "noise": rng.normal(size=400)})
    frame["left"] = np.where(frame["late"] + rng.logistic(size=400) > 5, "Yes", "No")
    model = mining.train(frame, method=method, folds=2, positive=positive)

    high, low = model.predict(pd.DataFrame({"late": [9.5, 1], "noise": 0}), reasons=1).to_pandas()["reasons"]

    raised, lowered = (high, low) if positive == "Yes" else (low, high)
    assert raised.startswith("raised by") and lowered.startswith("lowered by")
    assert "late" in high and "late" in low and "noise" not in high + low
    assert method == "tree" or (high.endswith("late = 9.5") and low.endswith("late = 1"))


def test_linear_reasons_are_the_largest_effects_in_order(people):
    model = mining.train(people(), "mood", on=ON, method="logistic", folds=2)
    new = people(40, seed=2)
    weights = model.estimator.coef_ - model.estimator.coef_.mean(axis=0)
    points = points_by_hand(model, new)
    terms = pd.DataFrame(points * weights[model.estimator.predict(points)], columns=model.card.sources)
    effects = terms.T.groupby(level=0).sum().T

    for text, (_, row) in zip(model.predict(new).to_pandas()["reasons"], effects.iterrows(), strict=True):
        pushes = (row * np.sign(row.sum())).sort_values(ascending=False)
        named = [reason.split(" = ")[0] for reason in text.split(" by ", 1)[1].split("; ")]
        assert named == list(pushes[pushes >= 0.03 * row.abs().sum()].index[:3])


def test_costs_move_the_decision_to_the_cheaper_bet(people):
    frame = people()
    model = mining.train(frame, "left", on=ON, method="logistic", costs={"Yes": 9}, folds=2)

    found = model.predict(frame).to_pandas()

    assert list(found["prediction"] == "Yes") == list(found["probability"] > 0.1)
    (_, false_alarms), (missed, _) = model.evaluation.confusion
    assert model.scores["cost_per_row"] == pytest.approx((false_alarms + 9 * missed) / len(frame))


def test_new_rows_in_other_units_or_spellings_are_pointed_out(people):
    model, new = mining.train(people(), "left", on=ON, method="logistic", folds=2), people(100, seed=1)

    months, capitals = model.predict(
        new.assign(age=12 * new["age"], plan=new["plan"].replace("plus", "Plus"))
    ).notes[:2]

    assert months.startswith(f"In {new['age'].notna().sum()}% of the rows, age is outside")
    assert capitals.startswith(f"In {(new['plan'] == 'plus').sum()}% of the rows") and "'Plus'" in capitals
    assert len(model.predict(new).notes) == 1


def test_new_rows_that_do_not_fit_are_refused(people):
    model = mining.train(people(), "left", on=ON, method="neighbours", folds=2)
    with pytest.raises(QueryError, match="no column 'calls'"):
        model.predict(people().drop(columns="calls"))
    with pytest.raises(QueryError, match="no formula in SQL"):
        model.sql("people")
    assert (
        model.predict(people(3).assign(age=[np.inf, 1e300, -1e300])).to_pandas()["probability"].notna().all()
    )
