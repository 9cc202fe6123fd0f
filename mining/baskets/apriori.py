"""Apriori (Agrawal and Srikant, 1994), counted on bitmaps as in Eclat (Zaki, 2000).

A bitmap is a row of 128-bit integer columns, because DuckDB intersects and counts those several times
faster than `BIT` strings. A long bitmap takes several rows, or chunks.
"""

import math
from dataclasses import dataclass

from cubemine.mining.baskets.items import Items
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

DEFAULT_LIMIT = 5_000_000

_SQL = steps("apriori")
_WORD_BITS = 127
_WIDTHS = (1, 2, 4, 8, 16)
# What a joined row costs, in words, apart from its words.
_ROW_COST = 5
_WORDS_AT_ONCE = 40_000_000


def too_many(limit: int) -> QueryError:
    return QueryError(
        f"More than {limit:,} itemsets are frequent. Raise --min-support or --min-count; keep fewer with "
        "--top, --max-length, or for itemsets --closed or --maximal; or raise --limit."
    )


@dataclass
class Search:
    """One run, which leaves the table `generators`."""

    items: Items
    floor: int
    """The least count. Each item may have a higher one of its own."""
    limit: int = DEFAULT_LIMIT
    max_length: int | None = None
    keep: int | None = None
    """Raise the floor as far as leaves this many itemsets."""

    def __post_init__(self) -> None:
        self._scratch = self.items.scratch
        self._engine = self.items.engine
        self._next_node = self.items.count
        self._found = 0
        self._width = 1

    def run(self) -> int:
        """Search, and return the floor that held in the end."""
        self._engine.run(_SQL["tree"])
        self._scratch.keep("basket_ranks", _SQL["basket_ranks"].fill(occurrences=self.items.occurrences()))
        self._count(self._engine.value(_SQL["roots"]))
        if self.max_length != 1:
            self._scratch.report("Counting pairs")
            first = self._next_node
            counts = _SQL["pair_counts"].fill(share="true", floor=self.floor)
            self._add(self._engine.value(_SQL["pairs"].fill(next_node=first, pair_counts=counts)))
            if siblings := self._siblings(first, 2):
                self._project(siblings)
        self._scratch.keep("generators", _SQL["generators"].fill(floor=self.floor))
        return self.floor

    def _add(self, nodes: int) -> None:
        self._next_node += nodes
        self._count(nodes)

    def _count(self, nodes: int) -> None:
        self._found += nodes
        if self.keep and self._found > self.keep:
            self.floor = max(self.floor, self._engine.value(_SQL["nth_count"].fill(offset=self.keep - 1)))
            self._found = self._engine.value(f"SELECT count(*) FROM tree WHERE count >= {self.floor}")
        if self._found > self.limit:
            raise too_many(self.limit)

    def _siblings(self, first: int, length: int) -> str | None:
        """The table of the newest nodes that are worth extending, if any are."""
        if length == self.max_length or self._next_node - first < 2:
            return None
        table = f"siblings_{length}"
        step = _SQL["siblings"].fill(first_node=first, next_node=self._next_node, floor=self.floor)
        return table if self._scratch.keep(table, step) else None

    def _project(self, siblings: str) -> None:
        families = self._engine.rows(_SQL["families"].fill(siblings=siblings))

        def cost(width: int) -> int:
            chunk = width * _WORD_BITS
            return sum(n * n * math.ceil(count / chunk) for count, n in families) * (width + _ROW_COST)

        self._width = min(_WIDTHS, key=cost)
        gathered = ", ".join(
            f"CAST(coalesce(bit_or(bits) FILTER (word % {self._width} = {n}), 0) AS HUGEINT) AS w{n}"
            for n in range(self._width)
        )
        step = _SQL["pair_bitmaps"].fill(
            siblings=siblings, share="true", width=self._width, gathered_words=gathered
        )
        self._scratch.keep("bitmaps_2", step)
        self._extend(2)

    def _extend(self, length: int) -> None:
        """Find all that lies below the nodes of one bitmap table, in shares that fit in memory."""
        bitmaps, words = f"bitmaps_{length}", range(self._width)
        rows = self._engine.value(_SQL["candidate_rows"].fill(bitmaps=bitmaps))
        shares = math.ceil(rows * (self._width + _ROW_COST) / _WORDS_AT_ONCE)
        for share in range(shares):
            self._scratch.report(f"Counting sets of {length + 1}; {self._found:,} found")
            first = self._next_node
            counting = _SQL["extensions"].fill(
                bitmaps=bitmaps,
                next_node=first,
                floor=self.floor,
                share=f"a.node % {shares} = {share}",
                shared_bits=" + ".join(f"bit_count(a.w{n} & b.w{n})" for n in words),
            )
            self._add(self._engine.value(counting))
            if siblings := self._siblings(first, length + 1):
                shared = ", ".join(f"a.w{n} & b.w{n} AS w{n}" for n in words)
                step = _SQL["extension_bitmaps"].fill(bitmaps=bitmaps, siblings=siblings, shared_words=shared)
                self._scratch.keep(f"bitmaps_{length + 1}", step)
                self._extend(length + 1)
