from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from prediction_support import SALES, loaded
from support import Project
from threadpoolctl import ThreadpoolController

from cubemine.mining.prediction.learning.methods import METHODS

_POOLS = ThreadpoolController()


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("CUBEMINE_THREADS", "1")
    with _POOLS.limit(limits=1):
        yield


@pytest.fixture
def few_trees(monkeypatch):
    """Ensembles of 15 trees, for tests that are not about accuracy."""
    for name, setting in {"forest": "n_estimators", "boosting": "max_iter"}.items():
        method = METHODS[name]

        def make(job, full=method.for_classes, setting=setting):
            return full(job).set_params(**{setting: 15})

        monkeypatch.setitem(METHODS, name, replace(method, for_classes=make, for_numbers=make))


@pytest.fixture(scope="session")
def cube(tmp_path_factory):
    return loaded(Project(tmp_path_factory.mktemp("churn")), SALES)


@pytest.fixture
def people():
    """people(rows, seed) has a gap, a long tail and a category to predict from, and three kinds of target."""

    def make(rows=240, seed=0):
        rng = np.random.default_rng(seed)
        age, plan = rng.uniform(18, 80, rows), rng.choice(["basic", "plus", "o'neil"], rows)
        calls = rng.poisson(2, rows)
        risk = (45 - age) / 10 + 2 * (plan == "basic") + (calls - 3) / 2 + rng.logistic(size=rows) / 2
        return pd.DataFrame(
            {
                "age": np.where(rng.random(rows) < 0.05, np.nan, age),
                "income": rng.lognormal(10, 1.2, rows),
                "plan": plan,
                "calls": calls,
                "left": np.where(risk > 0, "Yes", "No"),
                "mood": np.array(["calm", "wary", "angry"])[np.digitize(risk, [-1.5, 1])],
                "spend": 100 + 20 * risk,
            }
        )

    return make
