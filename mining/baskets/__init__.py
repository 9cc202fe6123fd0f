"""Itemsets, rules and sequences."""

from cubemine.mining.baskets.association import rules
from cubemine.mining.baskets.frequent import itemsets
from cubemine.mining.baskets.suggestions import next_items

next = next_items

__all__ = ["itemsets", "next", "next_items", "rules"]
