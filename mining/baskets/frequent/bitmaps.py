"""Bitmaps of baskets, held as rows of 128-bit integer columns.

DuckDB intersects and counts those over twice as fast as `BIT` strings. A long bitmap takes several rows,
or chunks. Costs are rough nanoseconds, which only have to rank the ways of doing one job.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.mining.baskets.scratch import Scratch, lookup
from cubemine.sql import Step, steps

_SQL = steps("bitmaps")
_WORD_BITS = 127
_WIDEST = 32
_WORD_COST = 8
_ROW_COST = 40
_PLANNING_COST_PER_COLUMN = 400_000


@dataclass(frozen=True)
class Layout:
    width: int
    """Words in a row."""

    @classmethod
    def best(cls, meetings: Sequence[tuple[int, int]]) -> Layout:
        """The cheapest for these intersections, given as how many there are of each length in bits."""
        longest = max(bits for _, bits in meetings)
        widths = {1, 2, 4, 8, 16, math.ceil(longest / _WORD_BITS / cls(_WIDEST).chunks(longest))}
        return min(map(cls, sorted(widths)), key=lambda layout: layout.cost(meetings))

    @property
    def row_cost(self) -> int:
        return _ROW_COST + _WORD_COST * self.width

    def chunks(self, bits: int) -> int:
        return -(-bits // (_WORD_BITS * self.width))

    def cost(self, meetings: Sequence[tuple[int, int]]) -> int:
        rows = sum(count * self.chunks(bits) for count, bits in meetings)
        return rows * self.row_cost + self.width * _PLANNING_COST_PER_COLUMN

    @property
    def shared_bits(self) -> str:
        return " + ".join(f"bit_count(a.w{n} & b.w{n})" for n in range(self.width))

    @property
    def shared_words(self) -> str:
        return ", ".join(f"a.w{n} & b.w{n} AS w{n}" for n in range(self.width))

    def map_items(self, scratch: Scratch, table: str, ranks: int, shortest: int, baskets: int) -> None:
        """Bitmaps of the items below a rank, over the `baskets` baskets with at least `shortest` items."""
        chunks = self.chunks(baskets)
        bits = _SQL["item_bits"].fill(shortest=shortest, words=chunks * self.width, ranks=ranks)
        with scratch.grouping_in_arrays():
            scratch.keep(
                table, _SQL["item_bitmaps"].fill(chunks=chunks, packed=self._packed(bits, ranks * chunks))
            )

    def map_pairs(
        self, scratch: Scratch, table: str, pairs: Step, first_root: int, last_root: int, rows: int
    ) -> int:
        """Bitmaps of those pairs whose rarer item's rank lies in a range."""
        scratch.keep(
            "pair_rows",
            _SQL["pair_rows"].fill(pairs=pairs, width=self.width, first_root=first_root, last_root=last_root),
        )
        powers = f"list_transform(range({_WORD_BITS}), lambda n: CAST(1 AS HUGEINT) << n)"
        first_slots = lookup(_SQL["first_slots"].fill(ranks=last_root, width=self.width))
        bits = _SQL["pair_bits"].fill(
            baskets=scratch.spread("baskets", "CAST(rowid AS INTEGER) AS basket, ranks"),
            ranks=last_root,
            roots=lookup(_SQL["pair_roots"]),
            first_slots=first_slots,
            powers=powers,
        )
        with scratch.grouping_in_arrays():
            return scratch.keep(table, _SQL["pair_bitmaps"].fill(packed=self._packed(bits, rows)))

    def _packed(self, bits: Step, rows: int) -> Step:
        gathered = ", ".join(
            f"coalesce(words[list_position(places, {n})], 0) AS w{n}" for n in range(self.width)
        )
        return _SQL["packed"].fill(
            bits=bits, slots=rows * self.width, width=self.width, gathered_words=gathered
        )
