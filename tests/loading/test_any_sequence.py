"""Any sequence of adds, corrections, late members, history changes and undos gives the cube that one
load of the latest accepted files gives, and that plain Python works out from those files."""

import os
import random
from collections import Counter
from decimal import Decimal

import pytest
from support import Project

import cubemine

MODEL = """
dimensions:
  market:
    source: stores/*.csv
    key: store
    history: changed
    on_change: replace
    levels: {region: region, store: store}
  product:
    levels: {product: {key: product, name: name}}
facts:
  sales:
    source: sales/*.csv
    time: day
    dimensions: {market: store, product: null}
    on_change: replace
    filter: amount <> 0
    measures: {amount: sum(amount), rows: count(*)}
"""
HEADERS = {"sales": "id,day,store,product,name,amount", "stores": "store,changed,region,file"}
SEEDS = range(int(os.environ.get("CUBEMINE_TEST_SEEDS", "2")))


class Story:
    """The files as they stand, each a list of rows, in the order in which they were last loaded."""

    def __init__(self, rng, keyed):
        self.rng = rng
        self.keyed = keyed
        self.files = {}
        self.serial = 0

    def write(self, folder):
        known = [name for name in self.files if name.startswith(folder)]
        self.serial += 1
        name = (
            self.rng.choice(known) if known and self.rng.random() < 0.5 else f"{folder}/{self.serial:03}.csv"
        )
        self.files.pop(name, None)
        self.files[name] = self._sales() if folder == "sales" else self._stores()

    def _day(self):
        return f"2024-0{self.rng.randint(1, 3)}-1{self.rng.randint(0, 2)}"

    def _sales(self):
        rng = self.rng
        ids = rng.sample(range(12), rng.randint(1, 6))
        return [
            (
                str(number) if self.keyed else f"{self.serial}-{number}",
                self._day(),
                rng.choice(["1", "2", "3", "4", ""]),
                rng.choice("pqr"),
                rng.choice(["", f"name {rng.randint(1, 3)}"]),
                Decimal(rng.choice([0, rng.randint(1, 10**6)])).scaleb(-rng.choice([0, 1, 2])),
            )
            for number in ids
        ]

    def _stores(self):
        versions = {(self.rng.choice("123"), self._day()) for _ in range(self.rng.randint(1, 4))}
        return [(store, day, self.rng.choice("NSE"), self.serial) for store, day in sorted(versions)]

    def rows(self, folder):
        return [
            (name, line, row)
            for name, rows in self.files.items()
            if name.startswith(folder)
            for line, row in enumerate(rows)
        ]

    def expected(self):
        sales = [
            each
            for each in {row[0]: (name, line, row) for name, line, row in self.rows("sales")}.values()
            if each[2][5]
        ]
        regions = {(store, day): region for _, _, (store, day, region, _) in self.rows("stores")}
        names = {
            row[3]: row[4] for _, _, row in sorted(sales, key=lambda each: (each[2][1], *each[:2])) if row[4]
        }
        cells = Counter()
        for _, _, (_, day, store, product, _, amount) in sales:
            changes = sorted(changed for known, changed in regions if known == store)
            as_of = max(
                (changed for changed in changes if changed <= day), default=min(changes, default=None)
            )
            cells[regions.get((store, as_of), ""), store, names.get(product, product), day] += amount
        return cells


def save(project, files):
    for name, rows in files.items():
        lines = [HEADERS[name.split("/")[0]], *(",".join(map(str, row)) for row in rows)]
        project.write(name, "\n".join(lines) + "\n")


def cells(project):
    found = Counter()
    for *members, amount in project.query("amount", by=["store", "product", "day"]):
        found[tuple(members)] += amount
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_loads_and_undos(project, tmp_path_factory, seed):
    rng = random.Random(seed)
    story = Story(rng, keyed=seed % 2)
    model = MODEL + ("    key: id\n" if story.keyed else "")
    project.model(model)
    story.write("stores")
    story.write("sales")
    earlier = []
    for step in range(9):
        if earlier and rng.random() < 0.3:
            receipt = cubemine.undo(project.model_path)
            story.files = earlier.pop()
        else:
            if step:
                earlier.append(dict(story.files))
                for folder in rng.choice([["sales"], ["stores"], ["sales", "stores"]]):
                    story.write(folder)
            save(project, story.files)
            receipt = project.load()
        expected, fact = story.expected(), receipt.facts["sales"]
        assert cells(project) == expected
        assert fact.read == fact.loaded + fact.replaced + fact.rejected + fact.filtered + fact.skipped
        assert (fact.rows, fact.totals["amount"].after) == (project.total("rows"), sum(expected.values()))

    fresh = Project(tmp_path_factory.mktemp("fresh"))
    fresh.model(model)
    # In one load a later path wins, so name the files in the order in which they were accepted.
    save(
        fresh,
        {name.replace("/", f"/{order:03}-"): rows for order, (name, rows) in enumerate(story.files.items())},
    )
    fresh.load()
    assert fresh.query("amount", "rows", by=["store", "day"]) == project.query(
        "amount", "rows", by=["store", "day"]
    )
