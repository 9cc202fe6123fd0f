"""A shop whose customers come and go."""

import numpy as np
import pandas as pd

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
