"""Seeded, noisy cubes with a known cause of change, or with none."""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import cache_folder

# Each dimension's levels, coarse to fine, with how many members each has.
SHAPES = {
    "few": {"market": {"region": 4}},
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
NOISES = ("5%", "15%", "counts", "orders", "baskets")
_LINES_IN_BASKET = 8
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


def _rows(random, expected, noise, dates):
    """The cell and the value of each row. Cells have a row for each date, or a row for each order."""
    if noise in ("orders", "baskets"):
        cells = np.repeat(np.arange(len(expected)), random.poisson(expected))
        return cells, random.lognormal(3, 0.6, len(cells)).round(2)
    cells = np.tile(np.arange(len(expected)), dates)
    if noise == "counts":
        return cells, random.poisson(expected[cells])
    return cells, (expected[cells] * random.lognormal(0, float(noise[:-1]) / 100, len(cells))).round(2)


def _cause(random, shape, cells, depth):
    """Members of `depth` dimensions, and the cells within them."""
    levels = [random.choice(list(shape[name])) for name in random.choice(list(shape), depth, replace=False)]
    example = cells.iloc[random.integers(len(cells))]
    cause = {str(level): example[level] for level in levels}
    return cause, (cells[list(cause)] == example[list(cause)]).all(axis=1).to_numpy() & bool(cause)


def _sales(random, cells, noise, expected, days):
    which, values = _rows(random, expected, noise, len(days))
    spread = np.array(days)[np.arange(len(which)) * len(days) // len(which)]
    is_lumpy = noise in ("orders", "baskets")
    rows = cells.iloc[which].assign(day=random.permutation(spread) if is_lumpy else spread, sales=values)
    return _in_baskets(random, rows) if noise == "baskets" else rows


def _in_baskets(random, lines):
    """Redraw the lines as whole baskets, each of one day, city and channel, in about the same numbers."""
    baskets = []
    for _, pool in lines.groupby(["day", "city", "channel"]):
        sizes = random.geometric(1 / _LINES_IN_BASKET, random.poisson(len(pool) / _LINES_IN_BASKET))
        numbers = np.repeat(random.integers(10**12, size=len(sizes)), sizes)
        baskets.append(pool.sample(len(numbers), replace=True, random_state=random).assign(basket=numbers))
    return pd.concat(baskets)


def two_years(random, shape, cells, noise, depth):
    """Rows for 2023 and 2024, in which the cause moves unlike the rest."""
    typical = 8000 / len(cells) + 40 if noise in ("orders", "baskets") else 100
    sizes = typical * random.lognormal(-0.25, 0.7, len(cells))
    cause, inside = _cause(random, shape, cells, depth)
    growth = random.uniform(0.9, 1.25) * np.where(inside, random.choice(_MULTIPLIERS), 1)
    years = [
        _sales(random, cells, noise, expected, [f"{year}-{month:02}-01" for month in (1, 4, 7, 10)])
        for year, expected in ((2023, sizes), (2024, sizes * growth))
    ]
    return pd.concat(years), cause


def one_odd_month(random, shape, cells, noise, depth):
    """Three years of months with trend and season. In one month the cause falls to 0.3, or rises to 2.5."""
    sizes = (20 if noise == "orders" else 100) * random.lognormal(-0.25, 0.7, len(cells))
    cause, inside = _cause(random, shape, cells, depth)
    odd, multiplier = random.integers(1, 36), random.choice(_MULTIPLIERS[::3])
    season, trend = random.lognormal(0, 0.2, 12), random.normal(0.005, 0.005, len(cells))
    labels = [str(np.datetime64("2022-01") + month) for month in range(36)]
    months = []
    for month, label in enumerate(labels):
        expected = (
            sizes
            * season[month % 12]
            * np.exp(trend * month)
            * np.where(inside & (month == odd), multiplier, 1)
        )
        months.append(_sales(random, cells, noise, expected, [f"{label}-01"]))
    return pd.concat(months), (cause, labels[odd])


def planted_cubes(trial, shape_name, noise, depths, seed):
    """A cube for each depth, with what `trial` planted in it. At depth 0 nothing is planted."""
    import cubemine

    shape = SHAPES[shape_name]
    folder = cache_folder(f"planted/{trial.__name__}-{shape_name}-{noise[:2]}-{seed}-{len(depths)}")
    random, cells = np.random.default_rng([seed, NOISES.index(noise), len(shape_name)]), _cells(shape)
    trials = [trial(random, shape, cells, noise, depth) for depth in depths]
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
    } | ({"basket": "basket"} if noise == "baskets" else {})
    (folder / "cubemine.yaml").write_text(str({"dimensions": dimensions, "facts": {"sales": fact}}))
    cubemine.load(folder / "cubemine.yaml")
    cube = cubemine.cube(folder / "cubemine.yaml")
    return [(cube.slice(trial=number), planted) for number, (_, planted) in enumerate(trials)]
