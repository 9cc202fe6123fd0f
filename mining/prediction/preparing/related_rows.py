"""Find the rows that must share a fold. Apart, one would give away the other's answer."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cubemine.mining.features import Population
from cubemine.mining.features.table.columns import names_customers
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.preparing.examples import Examples, drawn, ranks

_FEWEST_OWNERS = 30
"""An id with fewer values stands for a kind of thing, such as a store, that later rows will have too."""
_NOTABLE = 0.01
"""The share of the rows that must repeat others for it to matter."""
_MOST_COPIES = 10
"""Of the average row. With more, the columns just allow few kinds of row."""
_LARGEST_CHAIN = 0.2
"""Of the rows. Equal rows that tie so many owners together are just common, and leave no fair split."""


def related_rows(examples: Examples, key: str | None, *, may_be_copies: bool) -> tuple[Array, list[str]]:
    """A group for each row, with notes. Without a `key`, any carried columns after the target are ids."""
    sample, notes = examples.sample, []
    links = [np.arange(sample.size)]
    if owner := key or _recurring_id(sample):
        links.append(_owners(sample, owner))
        notes += [] if key else [f"Rows with the same {owner} were held out together."]
    if may_be_copies and (copies := _copies(examples)) is not None:
        groups = _joined([*links, copies])
        if not owner or np.bincount(groups).max() <= _LARGEST_CHAIN * sample.size:
            notes.append(f"{_repeats(copies):,} rows are copies of others, and were held out with them.")
            return groups, notes
    return _joined(links), notes


def _recurring_id(sample: Population) -> str | None:
    """The customer's, or else the finest."""
    counts = {name: len(np.unique(_owners(sample, name))) for name in sample.carried_names[1:]}
    recurring = [name for name, count in counts.items() if _FEWEST_OWNERS <= count < sample.size]
    return max(recurring, key=lambda name: (names_customers(name), counts[name]), default=None)


def _owners(sample: Population, name: str) -> Array:
    """A row without an id is on its own."""
    text = f"nullif(CAST({sample.carried[name]} AS VARCHAR), '')"
    return ranks(sample, f"{text}, if({text} IS NULL, code, NULL)")


def _copies(examples: Examples) -> Array | None:
    """A hash of each row's values, if rows repeat with their answers far more than by coincidence."""
    sample = examples.sample
    columns = drawn(sample, *(f"hash(hash({value}, {at}))" for at, value in enumerate(sample.values)))
    rows: Array = np.sum(columns, axis=0)
    # The rows are in random order, so turning each column by its own step makes the columns independent.
    by_chance = np.sum([np.roll(column, at) for at, column in enumerate(columns)], axis=0)
    answers = np.unique(examples.answers.actual, return_inverse=True)[1].astype(rows.dtype)
    repeats = _repeats(rows)
    are_copies = (
        _NOTABLE <= repeats / len(rows) <= 1 - 1 / _MOST_COPIES
        and repeats > 2 * _repeats(by_chance)
        and _repeats(rows + answers) > 0.9 * repeats
    )
    return rows if are_copies else None


def _repeats(values: Array) -> int:
    return len(values) - len(np.unique(values))


def _joined(links: list[Array]) -> Array:
    """Rows are in one group if a chain of equal values, in any of the arrays, leads from one to the other."""
    size, firsts = len(links[0]), []
    for values in links:
        _, first, which = np.unique(values, return_index=True, return_inverse=True)
        firsts.append(first[which])
    ends = np.tile(np.arange(size), len(links)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1])
