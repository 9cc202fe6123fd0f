"""Apriori (Agrawal and Srikant, 1994), with sets of three or more counted on bitmaps (Zaki, 2000)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cubemine.mining.baskets.bitmaps import Layout
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.pairs import COMMON_RANKS, LISTING_COST, PairCounter, list_baskets
from cubemine.mining.baskets.scratch import ARRAY_SLOTS
from cubemine.sql import Step, steps
from cubemine.sql.errors import QueryError

MAX_RESULTS = 5_000_000

_SQL = steps("apriori")
_COST_AT_ONCE = 600_000_000
_SUSPICIOUS_SHARE = 0.06
_PLACING_COST = 100
_MARKING_COST = 40
# The longer sets are taken to cost as much again as the triples.
_DEPTH_FACTOR = 2


class Family(NamedTuple):
    """The frequent pairs that have one item as their rarer."""

    root: int
    baskets: int
    children: int
    occurrences: int

    @property
    def meetings(self) -> int:
        return _DEPTH_FACTOR * math.comb(self.children, 2)


class TooManyError(QueryError):
    """The search would pass `max_results`."""


def too_many(max_results: int) -> TooManyError:
    return TooManyError(
        f"More than {max_results:,} itemsets are frequent. Raise --min-support or --min-count; "
        "keep fewer with --max-length, or for itemsets --top, --closed or --maximal; or raise --max-results."
    )


@dataclass
class Search:
    """One run, which leaves the table `generators`."""

    items: Items
    floor: int
    """The least count. Each item may have a higher one of its own."""
    max_results: int = MAX_RESULTS
    max_length: int | None = None
    keep: int | None = None
    """Raise the floor as far as leaves this many itemsets."""
    lists_all: bool = False
    """Whether every subset of a frequent set will be in the answer."""

    def __post_init__(self) -> None:
        self._scratch = self.items.scratch
        self._engine = self.items.engine
        self._next_node = self.items.count
        self._found = 0

    def run(self) -> int:
        """Search, and return the floor that held in the end."""
        list_baskets(self.items)
        if self.lists_all and self.floor == 1:
            self._refuse_a_long_set()
        self._count(self._scratch.keep("tree", _SQL["roots"].fill(baskets=self._scratch.spread("baskets"))))
        if self.max_length != 1 and (ranks := self._ranks()) > 1:
            counter = PairCounter(self._scratch, ranks, trim=ranks < 0.8 * self.items.count)
            self._count_pairs(counter)
            if (pairs := self._siblings(self.items.count, 2)) and self._scratch.keep("pairs", pairs):
                self._extend_pairs(counter)
        self._scratch.keep("generators", _SQL["generators"].fill(floor=self.floor))
        return self.floor

    def _ranks(self) -> int:
        """No item of this rank or above is frequent."""
        last = f"SELECT coalesce(max(rank) + 1, 0) FROM tree WHERE parent < 0 AND count >= {self.floor}"
        return int(self._engine.value(last))

    def _add(self, nodes: Step) -> None:
        added = self._scratch.append("tree", nodes)
        self._next_node += added
        self._count(added)

    def _count(self, nodes: int) -> None:
        self._found += nodes
        if self.keep and self._found > self.keep:
            self.floor = max(self.floor, self._engine.value(_SQL["nth_count"].fill(offset=self.keep - 1)))
            self._found = self._engine.value(f"SELECT count(*) FROM tree WHERE count >= {self.floor}")
        if self._found > self.max_results:
            raise too_many(self.max_results)
        if self.lists_all and self._found - nodes <= self.max_results * _SUSPICIOUS_SHARE < self._found:
            self._refuse_a_long_set()

    def _refuse_a_long_set(self) -> None:
        """One long frequent set has more subsets than the cap allows, and a greedy look often finds one."""
        length = (self.max_results + 1).bit_length()
        baskets = self._scratch.keep("probe", f"FROM baskets WHERE len(ranks) >= {length}")
        while (
            len(counts := self._engine.rows(_SQL["commonest"].fill(floor=self.floor, top=length))) == length
        ):
            missed = [rank for rank, count in counts if count < baskets]
            if not missed:
                raise too_many(self.max_results)
            baskets = self._scratch.keep("probe", f"FROM probe WHERE list_contains(ranks, {missed[0]})")

    def _count_pairs(self, counter: PairCounter) -> None:
        def add(cells: Step) -> None:
            self._add(_SQL["pairs"].fill(next_node=self._next_node, cells=cells))

        self._scratch.report("Counting pairs")
        common = counter.common(self.floor)
        with self._scratch.grouping_in_arrays():
            add(common)
            if counter.ranks > COMMON_RANKS and (ranks := self._ranks()) > COMMON_RANKS:
                shares = counter.rare_shares(self.floor)
                for share in range(shares):
                    self._scratch.report(f"Counting pairs of rare items, part {share + 1} of {shares}")
                    add(counter.rare(self.floor, ranks, share, shares))

    def _siblings(self, first: int, length: int) -> Step | None:
        """The newest nodes that are worth extending, unless plainly none is."""
        if length == self.max_length or self._next_node - first < 2:
            return None
        return _SQL["siblings"].fill(first_node=first, next_node=self._next_node, floor=self.floor)

    def _extend_pairs(self, counter: PairCounter) -> None:
        """Bitmaps over all baskets are quick to make; over the rarer item's baskets, quick to intersect."""
        families = [Family(*row) for row in self._engine.rows(_SQL["families"])]
        baskets = sum(count for size, count in counter.sizes if size > 2)
        if not baskets:
            return
        whole = [(sum(family.meetings + 2 * family.children for family in families), baskets)]
        short = [(family.meetings, family.baskets) for family in families]
        lines = sum(size * count for size, count in counter.sizes)
        placing = _PLACING_COST + LISTING_COST * counter.pairs // lines
        making = sum(family.baskets * placing + family.occurrences * _MARKING_COST for family in families)
        whole_layout, short_layout = Layout.best(whole), Layout.best(short)
        if whole_layout.cost(whole) + lines * _MARKING_COST < short_layout.cost(short) + making:
            whole_layout.map_items(self._scratch, "bitmaps_1", families[-1].root + 1, 3, baskets)
            self._descend(whole_layout, 2, "FROM pairs")
            return
        for first_root, last_root, rows in _batches(families, short_layout):
            self._extend(
                short_layout,
                2,
                short_layout.map_pairs(self._scratch, "bitmaps_2", first_root, last_root, rows),
            )

    def _descend(self, layout: Layout, length: int, siblings: Step | str) -> None:
        step = _SQL["extension_bitmaps"].fill(
            bitmaps=self._scratch.spread(f"bitmaps_{length - 1}"),
            siblings=siblings,
            shared_words=layout.shared_words,
        )
        self._extend(layout, length, self._scratch.keep(f"bitmaps_{length}", step))

    def _extend(self, layout: Layout, length: int, rows: int) -> None:
        """Find all that lies below the nodes of one table of bitmaps, in shares that fit in memory."""
        bitmaps = self._scratch.spread(f"bitmaps_{length}")
        candidates = rows * min(rows, self.items.count) // 2
        if candidates * layout.row_cost > _COST_AT_ONCE:
            candidates = self._engine.value(_SQL["candidate_rows"].fill(bitmaps=bitmaps))
        shares = math.ceil(candidates * layout.row_cost / _COST_AT_ONCE)
        for share in range(shares):
            self._scratch.report(f"Counting sets of {length + 1}, with {self._found:,} found")
            first = self._next_node
            self._add(
                _SQL["extensions"].fill(
                    bitmaps=bitmaps,
                    next_node=first,
                    floor=self.floor,
                    share=f"a.node % {shares} = {share}" if shares > 1 else "true",
                    shared_bits=layout.shared_bits,
                )
            )
            if siblings := self._siblings(first, length + 1):
                self._descend(layout, length + 1, siblings)


def _batches(families: list[Family], layout: Layout) -> Iterator[tuple[int, int, int]]:
    """Ranges of roots whose pairs' bitmaps fit in one array, each with its number of rows."""
    first, rows = families[0].root, 0
    for family in families:
        needed = family.children * layout.chunks(family.baskets)
        if rows and (rows + needed) * layout.width > ARRAY_SLOTS:
            yield first, family.root - 1, rows
            first, rows = family.root, 0
        rows += needed
    yield first, families[-1].root, rows
