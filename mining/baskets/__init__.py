"""Itemsets, rules and sequences."""

from cubemine.mining.baskets.association import rules
from cubemine.mining.baskets.backtest import backtest_next
from cubemine.mining.baskets.frequent import itemsets
from cubemine.mining.baskets.sequential import sequences
from cubemine.mining.baskets.suggestions import next_items
from cubemine.mining.baskets.table_lines import Transactions

next = next_items

__all__ = ["Transactions", "backtest_next", "itemsets", "next", "next_items", "rules", "sequences"]
