"""Pick the few rules worth acting on.

Large baskets hold a little of everything, so even shuffled lines give pairs with a significant lift. A rule
must therefore beat what basket sizes alone would give, and a longer rule must beat each of its shorter forms.
"""

from __future__ import annotations

import math
from itertools import permutations

import numpy as np
import numpy.typing as npt

from cubemine.mining.baskets.association.tables import SIGNIFICANCE, log_rules_tried
from cubemine.mining.baskets.items import Items, sql_list
from cubemine.mining.features.batches import one_blas_thread
from cubemine.sql import steps

Floats = npt.NDArray[np.float64]
Columns = dict[str, npt.NDArray[np.int64]]

_SQL = steps("rules")
_LEAST_ODDS_RATIO = 1.3
_SIZE_CLASSES_PER_DOUBLING = 6


def keep_short_list(items: Items, most: int) -> None:
    """Cut the table `rules` down to the best, and give it their `evidence`."""
    attributes = items.attribute_items()
    rules: Columns = items.engine.numpy(
        _SQL["finalists"].fill(significance=SIGNIFICANCE, attributes=attributes)
    )
    chosen: list[int] = []
    if len(rules["id"]):
        with one_blas_thread():
            evidence = _evidence(items, rules)
        chosen = _one_of_each_kind(items, rules, evidence, most)
    ids = sql_list([int(rules["id"][row]) for row in chosen], "BIGINT")
    items.scratch.keep(
        "rules",
        f"SELECT *, -list_position({ids}, rowid) AS evidence FROM rules WHERE list_contains({ids}, rowid)",
    )


class _Shuffled:
    """Baskets of the same sizes, filled at random so that each item keeps its count."""

    def __init__(self, items: Items) -> None:
        found = items.engine.numpy(_SQL["basket_sizes"].fill(held=items.held(0)))
        order = np.argsort(found["size"])
        size, baskets = found["size"][order], found["baskets"][order]
        _, classes = np.unique(np.round(np.log2(size) * _SIZE_CLASSES_PER_DOUBLING), return_inverse=True)
        self._sizes = np.bincount(classes, size * baskets) / np.bincount(classes, baskets)
        self._shares = np.bincount(classes, baskets) / baskets.sum()
        self._baskets = items.baskets
        self._attributes = items.engine.column(f"SELECT unnest({items.attribute_items()})")

    def lift(self, *members: tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]) -> Floats:
        """The lift, at least 1, that sizes alone give to sets of items, each given with its count."""
        together = np.ones((len(members[0][0]), len(self._sizes)))
        taken = np.zeros(len(together), np.intp)
        lines_left = np.maximum(self._sizes - np.arange(len(members))[:, None], 0)
        for item, count in members:
            # Items are far fewer than rules, so each one's gain is worked out once.
            counts, positions = np.unique(count, return_inverse=True)
            chances = 1 - self._miss(counts)[:, None, None] ** lines_left
            gains = chances * self._baskets / counts[:, None, None]
            takes_a_line = ~np.isin(item, self._attributes)
            np.multiply(together, gains[positions, taken], out=together, where=takes_a_line[:, None])
            taken += takes_a_line
        lifts: Floats = np.maximum(together @ self._shares, 1.0)
        return lifts

    def _miss(self, counts: npt.NDArray[np.int64]) -> Floats:
        """The chance that one line is not the item, found by bisection."""
        low, high = np.zeros(len(counts)), np.ones(len(counts))
        for _ in range(36):
            middle = (low + high) / 2
            too_common = (1 - middle[:, None] ** self._sizes) @ self._shares > counts / self._baskets
            low, high = np.where(too_common, middle, low), np.where(too_common, high, middle)
        return low


def _evidence(items: Items, rules: Columns) -> Floats:
    """How far each rule's weakest test is past significance, on a log scale. Above zero, it passes."""
    shuffled = _Shuffled(items)
    first, second, consequent = (
        (rules[name], rules[f"{name}_count"]) for name in ("first", "second", "consequent")
    )
    longer = rules["first"] != rules["second"]
    pair_lift = {"first": shuffled.lift(first, consequent), "second": shuffled.lift(second, consequent)}
    triple_lift = shuffled.lift(first, second, consequent) / shuffled.lift(first, second)
    size_lift = np.maximum(np.where(longer, triple_lift, pair_lift["first"]), 1)
    surprise = _surprise(rules, rules["consequent_count"] / items.baskets * size_lift, items.baskets)
    for name, lift in pair_lift.items():
        baskets = rules[f"{name}_count"]
        expected = rules[f"{name}_rule_count"] / baskets * np.maximum(size_lift / lift, 1)
        surprise = np.where(longer, np.minimum(surprise, _surprise(rules, expected, baskets)), surprise)
    tried = np.where(longer, log_rules_tried(items.count, 3), log_rules_tried(items.count, 2))
    return surprise - tried + math.log(SIGNIFICANCE)


def _surprise(rules: Columns, expected: Floats, population: npt.NDArray[np.int64] | int) -> Floats:
    """Minus the log of the chance of such a confidence, by Chernoff's bound; 0 if the gain is slight."""
    trials = rules["antecedent_count"]
    seen, expected = (np.clip(share, 1e-12, 1 - 1e-12) for share in (rules["count"] / trials, expected))
    divergence = seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
    # The antecedent's baskets are drawn from the population without replacement.
    undrawn = np.maximum(1 - trials / population, 0.5)
    worthwhile = seen / (1 - seen) >= _LEAST_ODDS_RATIO * expected / (1 - expected)
    return np.where(worthwhile, trials * divergence / undrawn, 0.0)


def _one_of_each_kind(items: Items, rules: Columns, evidence: Floats, most: int) -> list[int]:
    """The rows with most evidence: one direction of each set, at the levels where it shows most clearly."""
    kin = dict(items.engine.rows("SELECT item, kin FROM kin")) if items.has_kin else {}

    def members(row: int) -> frozenset[int]:
        return frozenset(int(rules[name][row]) for name in ("first", "second", "consequent"))

    def alike(one: frozenset[int], other: frozenset[int]) -> bool:
        return len(one) == len(other) and any(
            all(a == b or b in kin.get(a, ()) for a, b in zip(one, order, strict=True))
            for order in permutations(other)
        )

    directions: dict[frozenset[int], list[int]] = {}
    for row in np.argsort(-evidence.round(6), kind="stable")[: (evidence > 0).sum()].tolist():
        directions.setdefault(members(row), []).append(row)
    chosen: dict[frozenset[int], int] = {}
    for itemset, rows in directions.items():
        if len(chosen) < most and not (kin and any(alike(itemset, other) for other in chosen)):
            chosen[itemset] = min(rows, key=lambda row: (rules["antecedent_count"][row], row))
    return list(chosen.values())
