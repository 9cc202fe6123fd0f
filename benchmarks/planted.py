"""Seeded, noisy cubes with a known cause of change, or with none."""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import cache_folder

# Each dimension's levels, coarse to fine, with how many members each has.
SHAPES = {
    "small": {"product": {"category": 4}, "market": {"region": 5}, "channel": {"channel": 3}},
    "nested": {
        "product": {"category": 4, "product": 16},
        "market": {"region": 3, "city": 12},
        "channel": {"channel": 3},
    },
    "wide": {
        "product": {"category": 8},
        "market": {"region": 6},
        "channel": {"channel": 4},
        "buyer": {"buyer": 5},
    },
    "large": {
        "product": {"category": 6, "product": 30},
        "market": {"region": 4, "city": 20},
        "channel": {"channel": 4},
    },
}
NOISES = ("5%", "15%", "counts", "orders")
_MULTIPLIERS = (0.3, 0.5, 1.7, 2.5)


def _cells(shape):
    leaves = [list(levels.values())[-1] for levels in shape.values()]
    numbers = np.array(list(product(*map(range, leaves))))
    return pd.DataFrame(
        {
            level: [f"{level} {number}" for number in column * count // leaf_count]
            for levels, column, leaf_count in zip(shape.values(), numbers.T, leaves, strict=True)
            for level, count in levels.items()
        }
    )


def _rows(random, expected, noise):
    """The cell and the value of each row. Cells have a row a quarter, or a row for each order."""
    if noise == "orders":
        cells = np.repeat(np.arange(len(expected)), random.poisson(expected))
        return cells, random.lognormal(3, 0.6, len(cells)).round(2)
    cells = np.tile(np.arange(len(expected)), 4)
    if noise == "counts":
        return cells, random.poisson(expected[cells])
    return cells, (expected[cells] * random.lognormal(0, float(noise[:-1]) / 100, len(cells))).round(2)


def _trial(random, shape, cells, noise, depth):
    """Rows for 2023 and 2024, and the members of the cause, which has `depth` of them."""
    typical = 8000 / len(cells) + 40 if noise == "orders" else 100
    sizes = typical * random.lognormal(-0.25, 0.7, len(cells))
    levels = [random.choice(list(shape[name])) for name in random.choice(list(shape), depth, replace=False)]
    example = cells.iloc[random.integers(len(cells))]
    cause = {str(level): example[level] for level in levels}
    inside = (cells[list(cause)] == example[list(cause)]).all(axis=1).to_numpy() & bool(cause)
    growth = random.uniform(0.9, 1.25) * np.where(inside, random.choice(_MULTIPLIERS), 1)
    years = []
    for year, expected in ((2023, sizes), (2024, sizes * growth)):
        which, values = _rows(random, expected, noise)
        days = np.array([f"{year}-{month:02}-01" for month in (1, 4, 7, 10)])[
            np.arange(len(which)) * 4 // len(which)
        ]
        years.append(
            cells.iloc[which].assign(
                day=random.permutation(days) if noise == "orders" else days, sales=values
            )
        )
    return pd.concat(years), cause


def planted_cubes(shape_name, noise, depths, seed):
    """A cube for each depth, with its cause. At depth 0 every cell moves alike."""
    import cubemine

    shape, folder = SHAPES[shape_name], cache_folder(f"planted/{shape_name}-{noise[:2]}-{seed}-{len(depths)}")
    random, cells = np.random.default_rng([seed, NOISES.index(noise), len(shape_name)]), _cells(shape)
    trials = [_trial(random, shape, cells, noise, depth) for depth in depths]
    if not (folder / "sales.csv").exists():
        rows = pd.concat([frame.assign(trial=number) for number, (frame, _) in enumerate(trials)])
        rows.to_csv(folder / "sales.csv", index=False)
    dimensions = {name: {"levels": list(levels)} for name, levels in shape.items()} | {
        "trial": {"levels": ["trial"]}
    }
    fact = {
        "source": "sales.csv",
        "time": "day",
        "dimensions": list(dimensions),
        "measures": {"sales": "sum(sales)"},
    }
    (folder / "cubemine.yaml").write_text(str({"dimensions": dimensions, "facts": {"sales": fact}}))
    cubemine.load(folder / "cubemine.yaml")
    cube = cubemine.cube(folder / "cubemine.yaml")
    return [(cube.slice(trial=number), cause) for number, (_, cause) in enumerate(trials)]
