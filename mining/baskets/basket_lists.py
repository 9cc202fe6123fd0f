"""Each basket as a list of its items' ranks."""

import math

from cubemine.mining.baskets.items import Items
from cubemine.sql import steps

_SQL = steps("basket_lists")
# Lists cannot spill to disk while they are being gathered.
_LINES_AT_ONCE = 20_000_000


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
        baskets = self.scratch.keep("probe", f"FROM baskets WHERE len(ranks) >= {length}")
        commonest = _SQL["commonest"].fill(floor=floor, top=length)
        while len(counts := self.scratch.engine.rows(commonest)) == length:
            missed = [rank for rank, count in counts if count < baskets]
            if not missed:
                return True
            baskets = self.scratch.keep("probe", f"FROM probe WHERE list_contains(ranks, {missed[0]})")
        return False
