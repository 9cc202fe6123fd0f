"""The counts of pairs."""

from __future__ import annotations

import math

from cubemine.mining.baskets.frequent.basket_lists import BasketLists, pairs_of
from cubemine.mining.baskets.frequent.bitmaps import Layout
from cubemine.mining.baskets.scratch import ARRAY_SLOTS, lookup
from cubemine.sql import Step, steps

LISTING_COST = 22

_SQL = steps("basket_pairs")
# A counter takes longer to set up and read than a pair takes to count.
_PAIRS_PER_COUNTER = 8
_FEW_COUNTERS = 500_000
_PAIRS_AT_ONCE = 20_000_000
# Within what DuckDB joins by indexing an array.
_MOST_BUCKETS = 999_983


class PairCounter:
    """Gives queries for the frequent pairs among the items below a rank."""

    def __init__(self, baskets: BasketLists, ranks: int) -> None:
        self._baskets = baskets
        self._scratch = baskets.scratch
        self.ranks = ranks
        counters = min(max(baskets.pairs // _PAIRS_PER_COUNTER, _FEW_COUNTERS), ARRAY_SLOTS)
        self.common_ranks = (
            ranks if pairs_of(ranks) <= min(2 * counters, ARRAY_SLOTS) else math.isqrt(counters)
        )
        """Every pair of this many items has a counter in one array."""

    def common(self, floor: int) -> Step:
        ranks = self.common_ranks
        longest, large = self._longest_to_list(ranks)
        counted = [self._listed("UINTEGER", longest, range(ranks))] if longest > 1 else []
        if large:
            layout = Layout.best([(pairs_of(ranks), large)])
            layout.map_items(self._scratch, "large_baskets", ranks, longest + 1, large)
            bitmaps = self._scratch.spread("large_baskets")
            counted.append(_SQL["mapped_cells"].fill(bitmaps=bitmaps, shared_bits=layout.shared_bits))
        cells = _SQL["common_cells"].fill(
            # A count takes a quarter of the memory of a sum, which tells in so large an array.
            total="sum(shared)" if large else "count(*)",
            cells=pairs_of(ranks),
            counted=" UNION ALL ".join(f"({each})" for each in counted),
            floor=floor,
        )
        return _SQL["pairs"].fill(cells=cells)

    def _longest_to_list(self, ranks: int) -> tuple[int, int]:
        """The size above which a basket is cheaper on bitmaps, and how many baskets are larger."""
        best, saving, listing, large = (self._baskets.longest, 0), 0, 0, 0
        for size, baskets in self._baskets.sizes:
            large += baskets
            listing += baskets * pairs_of(size) * LISTING_COST * ranks // self.ranks
            meetings = [(pairs_of(ranks), large)]
            if (saved := listing - Layout.best(meetings).cost(meetings)) > saving:
                best, saving = (size - 1, large), saved
        return best

    def _listed(self, kind: str, longest: int, roots: range, share: str = "true") -> Step:
        return _SQL["listed_cells"].fill(
            baskets=self._scratch.spread("baskets"),
            type=kind,
            longest=longest,
            first_root=roots.start,
            last_root=roots.stop,
            share=share,
        )

    def rare_shares(self, floor: int) -> int:
        """Few enough pairs at once that most buckets stay below the floor, or else that memory holds."""
        return math.ceil(self._baskets.pairs / max(_PAIRS_AT_ONCE, _MOST_BUCKETS * floor // 2))

    def rare(self, floor: int, ranks: int, share: int, shares: int) -> Step:
        kind = "UINTEGER" if pairs_of(ranks) < 2**32 else "UBIGINT"
        roots = range(self.common_ranks, ranks)
        listed = self._listed(kind, self._baskets.longest, roots, f"root % {shares} = {share}")
        buckets = min(4 * self._baskets.pairs // floor | 1, _MOST_BUCKETS)
        settings = {"listed": listed, "type": kind, "buckets": buckets, "floor": floor}
        self._scratch.keep("busy_buckets", _SQL["busy_buckets"].fill(**settings))
        cells = _SQL["rare_cells"].fill(busy_buckets=lookup("FROM busy_buckets"), **settings)
        return _SQL["pairs"].fill(cells=cells)
