"""Itemsets, rules and sequences."""

from cubemine.mining.baskets.association.rules import rules
from cubemine.mining.baskets.frequent.itemsets import itemsets
from cubemine.mining.baskets.lines.table import Transactions
from cubemine.mining.baskets.sequential import sequences
from cubemine.mining.baskets.suggestions.backtest import backtest_next
from cubemine.mining.baskets.suggestions.next_items import next_items

__all__ = ["Transactions", "backtest_next", "itemsets", "next_items", "rules", "sequences"]
