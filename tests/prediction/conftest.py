import numpy as np
import pandas as pd
import pytest
from prediction_support import SALES, loaded
from support import Project


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("CUBEMINE_THREADS", "1")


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
