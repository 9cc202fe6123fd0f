"""Brute force for the basket miners, sharing no code with them."""

import os
import random
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations

SEEDS = range(int(os.environ.get("CUBEMINE_TEST_SEEDS", "4")))


def random_baskets(seed):
    """Few items and some repeated baskets, so that ties and items that always go together are common."""
    rng = random.Random(seed)
    names = "abcdefghij"[: rng.randint(3, 10)]
    weights = [rng.random() ** 2 + 0.02 for _ in names]
    baskets = [rng.choices(names, weights, k=rng.randint(1, 7)) for _ in range(rng.choice([6, 30, 300]))]
    baskets += rng.choices(baskets, k=4)
    return [basket + ["twin"] * ("a" in basket) + ["always"] * (seed % 4 == 0) for basket in baskets]


def count_itemsets(baskets, min_count=1, longest=None):
    counts = Counter()
    for basket in baskets:
        items = sorted(set(basket))
        for length in range(1, min(len(items), longest or len(items)) + 1):
            counts.update(combinations(items, length))
    return {items: count for items, count in counts.items() if count >= min_count}


def of_kind(itemsets, kind):
    def surpassed(items, count):
        return any(
            set(items) < set(other) and (kind == "maximal" or count == its) for other, its in itemsets.items()
        )

    return {items: n for items, n in itemsets.items() if kind == "frequent" or not surpassed(items, n)}


def in_order(itemsets):
    return sorted(itemsets.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))


def all_rules(itemsets, counts, min_confidence=0):
    """Each rule's count, and those of its sides."""
    return {
        (left, right): (count, counts[left], counts[right])
        for items, count in itemsets.items()
        for length in range(1, len(items))
        for left in combinations(items, length)
        for right in [tuple(item for item in items if item not in left)]
        if Fraction(count, counts[left]) >= Fraction(min_confidence)
    }


def count_sequences(purchases, within, longest):
    """Purchases are (customer, day, item). Gives each sequence's customers."""
    histories, buyers = defaultdict(set), defaultdict(set)
    for customer, day, item in purchases:
        histories[customer].add((day, item))

    def follow(customer, sequence, last):
        buyers[sequence].add(customer)
        for day, item in histories[customer]:
            if len(sequence) < longest and last < day <= last + (within or 10**6):
                follow(customer, (*sequence, item), day)

    for customer, history in histories.items():
        for day, item in history:
            follow(customer, (item,), day)
    return {sequence: len(customers) for sequence, customers in buyers.items()}


def found_itemsets(result):
    return [(tuple(items), count) for items, count, _ in result.fetch().values]


def found_rules(result):
    rows = result.to_arrow().to_pylist()
    rules = {(tuple(row["antecedent"]), tuple(row["consequent"])): row for row in rows}
    assert len(rules) == len(rows)
    return rules
