"""Each basket as a list of its items' ranks."""

import math

from cubemine.mining.baskets.items import Items
from cubemine.sql import steps

FEW_COPIES = 5
"""A floor so low that repeated orders alone may meet it."""

_SQL = steps("basket_lists")
# Lists cannot spill to disk while they are being gathered.
_LINES_AT_ONCE = 20_000_000
_BASKETS_COMPARED = 10_000
_COMPARISONS = 2_000_000


def pairs_of(count: int) -> int:
    return count * (count - 1) // 2


class BasketLists:
    """The table `baskets`."""

    def __init__(self, items: Items) -> None:
        self.scratch = items.scratch
        lines = items.engine.value("SELECT coalesce(sum(lines), 0) FROM items")
        shares = max(math.ceil(lines / _LINES_AT_ONCE), 1)
        for share in range(shares):
            condition = f"hash(basket) % {shares} = {share}" if shares > 1 else "true"
            step = _SQL["baskets"].fill(occurrences=items.occurrences(), share=condition)
            (self.scratch.append if share else self.scratch.keep)("baskets", step)
            self.scratch.report("Reading baskets", lines // shares)
        self._measure()

    def _measure(self) -> None:
        self.sizes: list[tuple[int, ...]] = self.scratch.engine.rows(_SQL["sizes"])
        self.longest = max((size for size, _ in self.sizes), default=2)
        self.lines = sum(size * baskets for size, baskets in self.sizes)
        self.pairs = sum(pairs_of(size) * baskets for size, baskets in self.sizes)

    def at_least(self, items: int) -> int:
        """How many baskets list so many items."""
        return sum(baskets for size, baskets in self.sizes if size >= items)

    def trim(self, ranks: int) -> None:
        """Keep only the items below a rank."""
        self.scratch.keep("baskets", _SQL["trimmed_baskets"].fill(ranks=ranks))
        self._measure()

    def share_a_set(self, length: int, floor: int) -> bool:
        """Whether a greedy look finds so many items that `floor` baskets all hold."""
        if self.at_least(length) < floor:
            return False
        long = f"FROM baskets WHERE len(ranks) >= {length}"
        if self._narrows_to_a_set(self.scratch.keep("probe", long), length, floor):
            return True
        if not 1 < floor <= FEW_COPIES:
            return False
        # The items of a repeated order need not be common.
        self.scratch.keep("probe", f"{long} ORDER BY len(ranks) DESC LIMIT {_BASKETS_COMPARED}")
        copies = _SQL["near_copies"].fill(others=floor - 1, budget=_COMPARISONS, length=length)
        return self._narrows_to_a_set(self.scratch.keep("probe", copies), length, floor)

    def _narrows_to_a_set(self, baskets: int, length: int, floor: int) -> bool:
        """Keep those baskets of the table `probe` that hold its commonest item, again and again."""
        commonest = _SQL["commonest"].fill(floor=floor, top=length)
        while len(counts := self.scratch.engine.rows(commonest)) == length:
            missed = [rank for rank, count in counts if count < baskets]
            if not missed:
                return True
            baskets = self.scratch.keep("probe", f"FROM probe WHERE list_contains(ranks, {missed[0]})")
        return False
