"""Models of cubes, and models that are kept in the warehouse or in files."""

import re
from dataclasses import replace

import numpy as np
import pytest
from prediction_support import MODEL, SALES, loaded

import cubemine
from cubemine import QueryError, mining
from cubemine.mining.prediction.model import packing
from cubemine.mining.prediction.model.packing import pack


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
    assert "No model is saved" in project.cli("predict").err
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
    offer = ["--offer-cost", 5, "--worth", 50, "--report", "m.html"]
    run = project.cli("train", "people.csv", "--method", "tree", "--folds", 2, "--save", "m", *offer)

    page = (project.folder / "m.html").read_text()
    assert len(re.findall("<h2>", page)) == 6 and page.count("<svg") == 5
    assert not re.search(r"<b>|<script|src=|href=", page)
    found = project.cli("predict", "m", "people.csv", "--format", "json", "--limit", 200).json
    assert np.mean([row["prediction"] for row in found] == frame["left"][:200]) > 0.8
    assert run.out.startswith(project.cli("predict", "m.skops", "--describe").out)


class Stranger:
    def __setstate__(self, state):
        raise SystemExit("built")


def test_files_that_are_no_honest_model_are_refused(cube, tmp_path):
    model = mining.train(cube, "revenue", "customer", on=["units"], method="tree", folds=2)
    path, card = tmp_path / "model.skops", model.card

    def refused(content, message):
        path.write_bytes(content)
        with pytest.raises(QueryError, match=message):
            mining.predict(path, cube)

    refused(model.packed()[:-200], "not a cubemine model")
    formula = replace(card.features, variables=(replace(card.features.variables[0], source="units + 1"),))
    refused(pack(replace(card, features=formula), model.estimator), "cannot bring formulas")
    text = replace(card.features, all=(replace(card.features.all[0], centre="0) + (1"),))
    refused(pack(replace(card, features=text), model.estimator), "not a cubemine model")
    listed = replace(card.features, variables=(replace(card.features.variables[0], key=["a", "b"]),))
    for wrong in ({"features": listed}, {"odds": None}, {"evaluation": replace(card.evaluation, scores={})}):
        refused(pack(replace(card, **wrong), model.estimator), "damaged")
    without_formula = replace(card, leaves=())
    refused(pack(without_formula, Stranger()), "was not loaded")
    model.estimator.tree_.children_left[0] = 10**6
    refused(pack(without_formula, model.estimator), "damaged")


def test_a_name_in_a_stored_model_is_never_run(project, tmp_path):
    shop = loaded(project, SALES.head(500))
    model = mining.train(shop, "revenue", "customer", on="recency", method="linear", folds=2)
    features = model.card.features
    sum_ = replace(features, variables=(replace(features.variables[0], source="1 + 1"),))
    path = tmp_path / "model.skops"
    path.write_bytes(pack(replace(model.card, features=sum_, meanings={}), model.estimator))
    cubemine.save(mining.load_model(path), "copied", project.model_path)

    with pytest.raises(cubemine.CubemineError):
        mining.predict("copied", project.cube())


@pytest.mark.parametrize("classes", [("1", "02"), (False, True), (0, 1), (0.5, 1.5)])
def test_a_card_keeps_the_types_of_its_values(people, tmp_path, classes):
    frame = people().assign(calls=lambda rows: rows["calls"].astype(str) + "e1", empty=np.nan)
    frame["left"] = frame["left"].map(dict(zip(("No", "Yes"), classes, strict=True)))
    model = mining.train(frame, "left", ignore=["mood", "spend"], method="tree", folds=2)
    model.save(tmp_path / "model.skops")

    assert mining.load_model(tmp_path / "model.skops").card.to_json() == model.card.to_json()


def test_only_a_model_without_a_formula_needs_its_release_of_scikit_learn(people, tmp_path, monkeypatch):
    models = [
        mining.train(people(), "left", on="age", method=method, folds=2) for method in ("additive", "bayes")
    ]
    for model in models:
        model.save(tmp_path / f"{model.method}.skops")
    monkeypatch.setattr(packing, "version", lambda _: "9.0.0")

    assert mining.predict(tmp_path / "additive.skops", people()).table == models[0].predict(people()).table
    with pytest.raises(QueryError, match=r"this is 9\.0"):
        mining.predict(tmp_path / "bayes.skops", people())


def test_a_model_of_customers_scores_no_other_level(cube):
    model = mining.train(cube, "revenue", "customer", on="units", method="linear", folds=2)
    with pytest.raises(QueryError, match="cannot score region"):
        model.predict(cube, "region")
