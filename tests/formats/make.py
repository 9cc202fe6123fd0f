"""Make the sample warehouse of a new storage format: `python tests/formats/make.py FOLDER`.

The folder holds the model, and gets the compressed warehouse, one of its source files and `expected.json`.
Totals are worked out here from the generated rows, not by cubemine. A released format's sample is never
made again, since it stands for the files that users have.
"""

import json
import lzma
import random
import shutil
import sys
import tempfile
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import cubemine
from cubemine import mining

HEADER = ["id", "order", "day", "store", "customer", "category", "product", "quantity", "amount", "note"]
CATEGORIES = {"tea": "Drinks", "café": "Drinks", "rye": "Bread", "012": "Bread"}
FIRST_COSTS = {"tea": "1.25", "café": "2.10", "rye": "0.80", "012": "3"}
LATER_COSTS = FIRST_COSTS | {"tea": "1.75"}
MOVE = "2024-01-16"
STORES = [
    ["1", "2023-01-01", "West"],
    ["2", "2023-01-01", "East"],
    ["2", MOVE, "West"],
    ["3", "2023-01-01", "East"],
]


def sales(rng, month, ids):
    rows = []
    for number in ids:
        order, product, quantity = number // 2, rng.choice(list(CATEGORIES)), rng.randint(1, 5)
        day = f"2024-{month:02}-{order % 28 + 1:02}"
        amount = Decimal(quantity * rng.randint(300, 900)).scaleb(-2)
        cells = [number, order, day, order % 3 + 1, f"C{order % 40}", CATEGORIES[product], product]
        rows.append([*map(str, [*cells, quantity, amount]), rng.choice(["gift", "007", "1.50"])])
    return rows


def write(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(",".join(row) + "\n" for row in [header, *rows]).encode())


def totals(*loads):
    """By region, category and month. Each load is its rows and the costs of the time; the last id wins."""
    latest = {row[0]: (row, costs) for rows, costs in loads for row in rows}
    cells = defaultdict(lambda: [Decimal(0), 0, Decimal(0), set()])
    for (_, order, day, store, _, category, product, quantity, amount, _), costs in latest.values():
        region = [region for key, since, region in STORES if key == store and since <= day][-1]
        cell = cells[region, category, day[:7]]
        cell[0] += Decimal(amount)
        cell[1] += int(quantity)
        cell[2] += Decimal(amount) - int(quantity) * Decimal(costs[product])
        cell[3].add(order)
    return [[*path, *map(str, sums), str(len(orders))] for path, (*sums, orders) in sorted(cells.items())]


def build(folder):
    rng = random.Random(1)
    january, february = sales(rng, 1, range(200)), sales(rng, 2, range(200, 400))
    unreadable = [*january[0][:7], "three", *january[0][8:]]
    unreadable[0] = "999"
    write(folder / "stores.csv", ["store", "since", "region"], STORES)
    write(folder / "costs.csv", ["product", "cost"], FIRST_COSTS.items())
    write(folder / "sales/01.csv", HEADER, [*january, unreadable])
    write(folder / "sales/02.csv", HEADER, february)
    cubemine.load(folder)

    # February is corrected in every row, and March restates ten of January's keys.
    corrected = [[*row[:8], str(Decimal(row[8]) + 1), row[9]] for row in february]
    march = sales(rng, 3, [*range(10), *range(400, 440)])
    write(folder / "costs.csv", ["product", "cost"], LATER_COSTS.items())
    write(folder / "sales/02.csv", HEADER, corrected)
    write(folder / "sales/03.csv", HEADER, march)
    cubemine.load(folder)

    cube = cubemine.cube(folder)
    segments = mining.cluster(cube, "customer", on=["revenue", "units"], k=3)
    model = mining.train(cube, "revenue", "customer", on=["units", "orders"], method="linear")
    for name, result in {
        "by_month": cube.select("revenue").by("month"),
        "tier": segments,
        "spend": model,
    }.items():
        cubemine.save(result, name, folder)
    return {
        "first load": totals((january + february, FIRST_COSTS)),
        "second load": totals((january, FIRST_COSTS), (corrected + march, LATER_COSTS)),
        "source rows": {"sales/01.csv": january[10:13], "sales/02.csv": corrected[-3:]},
        "clusters": {row["customer"]: row["cluster"] for row in segments.to_arrow().to_pylist()},
        "predictions": {
            row["customer"]: row["prediction"] for row in model.predict(cube).to_arrow().to_pylist()
        },
    }


if __name__ == "__main__":
    sample = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(sample / "cubemine.yaml", folder)
        expected = build(folder)
        assert not (folder / "warehouse.duckdb.wal").exists()
        (sample / "warehouse.xz").write_bytes(lzma.compress((folder / "warehouse.duckdb").read_bytes()))
        shutil.copy(folder / "sales/03.csv", sample)
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (sample / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
