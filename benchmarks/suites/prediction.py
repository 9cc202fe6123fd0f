"""`train`, `predict` and `churn`: accuracy on public data, and scoring beside pandas with scikit-learn."""

import math
import time
from datetime import timedelta

from benchmarks.harness import ROOT, cache_folder, compare, measure, public_data, target

SETS = {
    "Pima": ("pima-indians-diabetes.csv", "accuracy", 0.76),
    "Wisconsin": ("breast-cancer-wisconsin.data", "accuracy", 0.96),
    "Glass": ("glass.data", "accuracy", 0.75),
    "Telco": ("Telco-Customer-Churn.csv", "auc", 0.84),
}
_FOLDS = 10
_NUMBERS = [f"x{at}" for at in range(8)]
_CUSTOMERS = """
CREATE TABLE customers AS
SELECT *, x0 + 2 * x1 * x2 - x3 + (plan = 'basic')::INT + 2 * random() > 2 AS churned
FROM (
    SELECT range AS customer_id, {numbers},
        ['basic', 'plus', 'family', 'trial'][1 + floor(4 * random())::INT] AS plan
    FROM range({rows})
)
"""


def _methods(kind):
    from cubemine.mining.prediction.learning.methods import METHODS

    return [*(name for name, method in METHODS.items() if getattr(method, kind)), "auto"]


def _scores(data, method, seed=0):
    from cubemine import mining

    started = time.process_time()
    scores = mining.train(data, method=method, folds=_FOLDS, seed=seed).scores
    shown = "  ".join(
        f"{name} {scores[name]:.4f}" for name in ("accuracy", "auc", "r2", "mae") if name in scores
    )
    print(f"  {method:<14} {shown}  {time.process_time() - started:5.1f} s of CPU", flush=True)
    return scores


def accuracy(name, folder, methods=None, seed=0):
    file, figure, least = SETS[name]
    print(f"{name}, {_FOLDS} folds, seed {seed}")
    for method in methods or _methods("for_classes"):
        scores = _scores(folder / "classification" / file, method, seed)
        if method == "auto":
            target(f"auto's {figure} on {name}", scores[figure], at_least=least)


def projectile():
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    v, g = rng.uniform(1, 10, 1000), rng.uniform(0.1, 1.5, 1000)
    print(f"x = 2 v^2 sin(g) cos(g) / g, {_FOLDS} folds")
    for method in _methods("for_numbers"):
        _scores(pd.DataFrame({"v": v, "g": g, "x": 2 * v**2 * np.sin(g) * np.cos(g) / g}), method)


def _public_cube(name, folder):
    import cubemine

    model = cache_folder(f"prediction/{name}") / "cubemine.yaml"
    text = (ROOT / "tests" / "models" / f"{name}.yaml").read_text()
    model.write_text(text.replace("$DATA", folder.as_posix()))
    cubemine.load(model)
    return cubemine.cube(model, "sales")


def churn_ranges(name, folder, window=30):
    """Run `churn` as of earlier days, and see what became of the customers that it listed."""
    from cubemine import QueryError, mining

    cube = _public_cube(name, folder)
    fact, misses, covered = cube.star.fact("sales"), [], 0
    step = max(window, (fact.last_day - fact.first_day).days // 16)
    for back in range(window, (fact.last_day - fact.first_day).days - 3 * window, step):
        day = fact.last_day - timedelta(back)
        try:
            listed = mining.churn(cube.dice(day=f"..{day}"), window=window, method="logistic", reasons=0)
        except QueryError:
            continue
        said = listed.to_pandas()[["lower", "probability", "upper"]].mean()
        seen = mining.churn_table(cube, day, window=window).to_pandas()["churned"].mean()
        misses.append(abs(said["probability"] - seen))
        covered += said["lower"] <= seen <= said["upper"]
    mean = 100 * sum(misses) / len(misses)
    print(f"{name}: the rate missed by {mean:.1f} points, and was in range {covered} times of {len(misses)}")


def retail_churn(folder):
    from cubemine import mining

    cube = _public_cube("online_retail", folder)
    for window in (30, 60, 90):
        found = mining.churn(cube, window=window)
        hindsight = next(note for note in found.notes if note.startswith("At "))
        evaluation = found.model.evaluation
        print(f"Online Retail, {window} days: {evaluation.rows:,} customers. {hindsight}")
        for name in ("auc", "top_tenth_lift", "brier", "calibration_error"):
            print("  {:<20} {:.3f}, recency alone {:.3f}".format(name, *evaluation.scores[name]))
        ours, recency = evaluation.scores["auc"]
        target(f"churn's AUC above recency's, {window} days", ours - recency, at_least=0)


def prepared(rows, method):
    """A table of customers, and a model of it."""
    import duckdb

    from cubemine import mining

    path = cache_folder("prediction") / f"customers_{rows}.duckdb"
    model = path.with_name(f"{method}_{rows}.skops")
    if not path.exists():
        numbers = ", ".join(f"random() AS {name}" for name in _NUMBERS)
        with duckdb.connect(path, config={"threads": 1}) as database:
            database.execute("SET enable_progress_bar = false; SELECT setseed(0)")
            database.execute(_CUSTOMERS.format(numbers=numbers, rows=rows))
    if not model.exists():
        mining.train(path, "churned", method=method, folds=2).save(model)
    return {"path": path, "model": model}


def ours(path, model, reasons):
    from cubemine import mining

    loaded = mining.load_model(model)
    if not loaded.card.has_formula:
        # The estimator is built on first use, which belongs to loading.
        _ = loaded.estimator
    return lambda: loaded.predict(path, reasons=reasons).to_arrow(), _totals


def with_pandas(path, model):
    """The same estimator, with the scaling written out in NumPy."""
    import duckdb
    import numpy as np

    from cubemine import mining

    loaded = mining.load_model(model)
    features, estimator = loaded.card.features, loaded.estimator

    def work():
        with duckdb.connect(path, read_only=True) as database:
            database.execute("SET enable_progress_bar = false")
            frame = database.sql("SELECT * EXCLUDE (churned) FROM customers").df()
        points = np.empty((len(frame), len(features.varying)), order="F")
        for at, each in enumerate(features.varying):
            raw = frame[features.variables[each.position].name]
            raw = raw if each.category is None else raw == each.category
            points[:, at] = (raw.to_numpy(float) - each.centre) * (1 / each.unit)
        chances = estimator.predict_proba(points)[:, 1]
        return frame[["customer_id"]].assign(prediction=chances > 0.5, probability=chances)

    return work, _totals


def _totals(table):
    return [int(table["prediction"].to_numpy().sum()), float(table["probability"].to_numpy().sum())]


def scoring(rows, method):
    files = prepared(rows, method)
    timings = [
        measure("cubemine", ours, repeats=1, reasons=0, **files),
        measure("pandas and scikit-learn", with_pandas, repeats=1, **files),
    ]
    if method != "boosting":
        timings.append(measure("cubemine, with reasons", ours, repeats=1, reasons=3, **files))
    compare(f"{method}, {rows:,} rows", timings, lambda a, b: a[0] == b[0] and math.isclose(a[1], b[1]))


def run(size):
    if folder := public_data():
        for name in SETS:
            accuracy(name, folder)
        retail_churn(folder)
        for name in ("online_retail", "superstore", "foodmart"):
            churn_ranges(name, folder)
        churn_ranges("classic_models", folder, window=90)
    projectile()
    for method in ("tree", "rules", "logistic", "additive", "boosting"):
        scoring(5_000_000 if size == "small" else 20_000_000, method)
