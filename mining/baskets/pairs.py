"""The first two passes of Apriori: each basket as a list of ranks, and the counts of pairs."""

from __future__ import annotations

import math

from cubemine.mining.baskets.bitmaps import Layout
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.scratch import ARRAY_SLOTS, Scratch, lookup
from cubemine.sql import Step, steps

COMMON_RANKS = math.isqrt(2 * ARRAY_SLOTS)
"""Every pair of this many items has a slot in one array."""
LISTING_COST = 22

_SQL = steps("basket_pairs")
# Lists cannot spill to disk while they are being gathered.
_LINES_AT_ONCE = 20_000_000
_PAIRS_AT_ONCE = 20_000_000
# A prime, and within what DuckDB joins by indexing an array.
_MOST_BUCKETS = 999_983


def list_baskets(items: Items) -> None:
    """Make the table `baskets`."""
    lines = items.engine.value("SELECT coalesce(sum(lines), 0) FROM items")
    shares = max(math.ceil(lines / _LINES_AT_ONCE), 1)
    for share in range(shares):
        condition = f"hash(basket) % {shares} = {share}" if shares > 1 else "true"
        step = _SQL["baskets"].fill(occurrences=items.occurrences(), share=condition)
        (items.scratch.append if share else items.scratch.keep)("baskets", step)
        items.scratch.report("Reading baskets", lines // shares)


def _pairs_of(count: int) -> int:
    return count * (count - 1) // 2


class PairCounter:
    """Gives queries for the `cell` and `count` of frequent pairs among the items below a rank."""

    def __init__(self, scratch: Scratch, ranks: int, *, trim: bool) -> None:
        self._scratch = scratch
        self.ranks = ranks
        if trim:
            scratch.keep("baskets", _SQL["trimmed_baskets"].fill(ranks=ranks))
        self.sizes: list[tuple[int, ...]] = scratch.engine.rows(_SQL["sizes"])
        self.pairs = sum(_pairs_of(size) * baskets for size, baskets in self.sizes)

    def common(self, floor: int) -> Step:
        ranks = min(self.ranks, COMMON_RANKS)
        longest, large = self._longest_to_list(ranks)
        mapped = ""
        if large:
            layout = Layout.best([(_pairs_of(ranks), large)])
            layout.map_items(self._scratch, "large_baskets", ranks, longest + 1, large)
            spread = self._scratch.spread("large_baskets")
            mapped = (
                f"UNION ALL {_SQL['mapped_cells'].fill(large_baskets=spread, shared_bits=layout.shared_bits)}"
            )
        listed = _SQL["listed_cells"].fill(
            baskets=self._scratch.spread("baskets"),
            type="UINTEGER",
            longest=longest,
            first_root=0,
            last_root=ranks,
            share="true",
        )
        # A count takes a quarter of the memory of a sum, which tells in so large an array.
        total = "sum(shared)" if large else "count(*)"
        return _SQL["common_cells"].fill(
            total=total, cells=_pairs_of(ranks), listed=listed, mapped=mapped, floor=floor
        )

    def _longest_to_list(self, ranks: int) -> tuple[int, int]:
        """The size above which a basket is cheaper on bitmaps, and how many baskets are larger."""
        best, saving, listing, large = (self.ranks, 0), 0, 0, 0
        for size, baskets in self.sizes:
            large += baskets
            listing += baskets * _pairs_of(size) * LISTING_COST * ranks // self.ranks
            meetings = [(_pairs_of(ranks), large)]
            if (saved := listing - Layout.best(meetings).cost(meetings)) > saving:
                best, saving = (size - 1, large), saved
        return best

    def rare_shares(self, floor: int) -> int:
        """Few enough pairs at once that most buckets stay below the floor, or else that memory holds."""
        return math.ceil(self.pairs / max(_PAIRS_AT_ONCE, _MOST_BUCKETS * floor // 2))

    def rare(self, floor: int, ranks: int, share: int, shares: int) -> Step:
        kind = "UINTEGER" if _pairs_of(ranks) < 2**32 else "UBIGINT"
        listed = _SQL["listed_cells"].fill(
            baskets=self._scratch.spread("baskets"),
            type=kind,
            longest=self.ranks,
            first_root=COMMON_RANKS,
            last_root=ranks,
            share=f"root % {shares} = {share}",
        )
        settings = {"listed": listed, "type": kind, "buckets": _MOST_BUCKETS, "floor": floor}
        self._scratch.keep("busy_buckets", _SQL["busy_buckets"].fill(**settings))
        return _SQL["rare_cells"].fill(busy_buckets=lookup("FROM busy_buckets"), **settings)
