"""Apriori (Agrawal and Srikant, 1994), with sets of three or more counted on bitmaps (Zaki, 2000)."""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from cubemine.mining.baskets.frequent.basket_lists import FEW_COPIES, BasketLists, pairs_of
from cubemine.mining.baskets.frequent.bitmaps import Layout
from cubemine.mining.baskets.frequent.pairs import LISTING_COST, PairCounter
from cubemine.mining.baskets.frequent.tree import MAX_RESULTS, TooManyError, Tree, too_many
from cubemine.mining.baskets.scratch import ARRAY_SLOTS
from cubemine.sql import Step, steps

_SQL = steps("apriori")
# Costs are rough nanoseconds.
_COST_AT_ONCE = 600_000_000
_PLACING_COST = 100
_MARKING_COST = 40
# BIT strings are cheap to make and to plan for, but slow to intersect. A thread holds 2,048 at a time.
_STRING_COST_PER_BIT = 0.1
_STRING_ROW_COST = 100
_STRING_MARKING_COST = 15
_LONGEST_STRING = 2**20
_WORDS_PLANNING_COST = 30_000_000
_WORTH_SPREADING = 2_000_000
# Bitmaps of one row are counted without grouping, which can repay making them apart from the rest.
_MEETINGS_WORTH_A_PASS = 1_000_000
# The longer sets are taken to cost as much again as the triples.
_DEPTH_FACTOR = 2
# A search is refused only where it passes both. That cost proves to be two or three minutes of CPU time.
_MANY_TRIPLES = 500_000_000
_MOST_COST = 360 * 10**9


class Family(NamedTuple):
    """The frequent pairs that have one item as their rarer."""

    root: int
    baskets: int
    children: int
    occurrences: int

    @property
    def meetings(self) -> int:
        return _DEPTH_FACTOR * pairs_of(self.children)

    def rows(self, layout: Layout) -> int:
        return self.children * layout.chunks(self.baskets)


class Search:
    """One run, which fills a tree."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._scratch = tree.items.scratch
        self._engine = tree.items.engine
        self._baskets = BasketLists(tree.items)
        self._may_hold_a_long_set = tree.lists_all

    def run(self) -> None:
        self._refuse_a_long_set()
        tree, baskets = self._tree, self._baskets
        tree.plant(_SQL["item_counts"].fill(baskets=self._scratch.spread("baskets")))
        if tree.max_length == 1 or (ranks := tree.ranks()) < 2:
            return
        if ranks < 0.8 * tree.items.count:
            baskets.trim(ranks)
        self._count_pairs(PairCounter(baskets, ranks))
        self._refuse_a_long_set()
        if (pairs := tree.siblings(tree.items.count, 2)) and baskets.at_least(3):
            self._extend_pairs(pairs)

    def _refuse_a_long_set(self) -> None:
        """One long frequent set has more subsets than the cap allows. Look once, when that seems likely."""
        tree = self._tree
        if self._may_hold_a_long_set and (tree.floor <= FEW_COPIES or tree.may_explode):
            self._may_hold_a_long_set = False
            if self._baskets.share_a_set(tree.exploding_length, tree.floor):
                raise too_many(tree.max_results)

    def _count_pairs(self, counter: PairCounter) -> None:
        tree = self._tree
        self._scratch.report("Counting pairs")
        common = counter.common(tree.floor)
        with self._scratch.grouping_in_arrays():
            tree.grow(common, 2)
            if counter.ranks > counter.common_ranks and (ranks := tree.ranks()) > counter.common_ranks:
                shares = counter.rare_shares(tree.floor)
                for share in range(shares):
                    self._refuse_a_long_set()
                    self._scratch.report(f"Counting pairs of rare items, part {share + 1} of {shares}")
                    tree.grow(counter.rare(tree.floor, ranks, share, shares), 2)

    def _extend_pairs(self, pairs: Step) -> None:
        """Bitmaps over all baskets are quick to make; over the rarer item's baskets, quick to intersect."""
        families = [Family(*row) for row in self._engine.rows(_SQL["families"].fill(pairs=pairs))]
        if not families:
            return
        baskets, length = self._baskets, self._baskets.at_least(3)
        string_cost = round(_STRING_ROW_COST + length * _STRING_COST_PER_BIT)
        meetings = sum(family.meetings + family.children for family in families)
        on_strings = meetings * string_cost + baskets.lines * _STRING_MARKING_COST
        by_root = [(family.meetings, family.baskets) for family in families]
        layout = Layout.best(by_root)
        placing = _PLACING_COST + LISTING_COST * baskets.pairs // baskets.lines
        making = sum(family.baskets * placing + family.occurrences * _MARKING_COST for family in families)
        on_words = _WORDS_PLANNING_COST + making + layout.cost(by_root)
        self._refuse_too_long_a_count(sum(pairs_of(family.children) for family in families), on_words)
        if length <= _LONGEST_STRING and on_strings < on_words:
            step = _SQL["pair_strings"].fill(pairs=pairs, baskets=length, last_root=families[-1].root)
            self._extend_strings(string_cost, 2, self._scratch.keep("strings_2", step))
            return
        rare = list(takewhile(lambda family: layout.chunks(family.baskets) == 1, reversed(families)))
        if sum(family.meetings for family in rare) < _MEETINGS_WORTH_A_PASS + baskets.lines:
            rare = []
        self._map_families(pairs, rare, layout)
        self._map_families(pairs, families[::-1][len(rare) :], layout)

    def _refuse_too_long_a_count(self, triples: int, cost: int) -> None:
        """Very long baskets can give candidates for hours, even where few of them prove frequent."""
        allowed = max(self._tree.max_results / MAX_RESULTS, 1)
        if triples > _MANY_TRIPLES * allowed and cost > _MOST_COST * allowed:
            raise TooManyError(
                f"So many pairs are frequent that {triples:,} sets of three would have to be counted, "
                "which would take very long. Raise --min-support or --min-count, choose a coarser level, "
                "keep to pairs with --max-length 2, or raise --max-results, which raises this limit too."
            )

    def _map_families(self, pairs: Step, families: list[Family], layout: Layout) -> None:
        """They come rarest first, which is where an explosion shows soonest."""
        for batch in _batches(families, layout):
            rows = sum(family.rows(layout) for family in batch)
            layout.map_pairs(self._scratch, "words_2", pairs, batch[-1].root, batch[0].root, rows)
            short = rows == sum(family.children for family in batch)
            self._extend_words(layout, _SQL["short_extensions" if short else "extensions"], 2, rows)

    def _extend_strings(self, row_cost: int, length: int, rows: int, first_node: int | None = None) -> None:
        """Find all that lies below the nodes of one table of BIT strings. A level takes one join."""
        tree, table, longer = self._tree, f"strings_{length}", f"strings_{length + 1}"
        columns = "*" if first_node is None else f"{first_node} + rowid AS node, *"
        for share in self._shares(table, "parent", length, rows, row_cost):
            wanted = f"count >= {tree.floor}" + ("" if first_node is None else " AND NOT perfect")
            strings = self._scratch.spread(table, columns, wanted, heavy=rows * row_cost > _WORTH_SPREADING)
            step = _SQL["extension_strings"].fill(strings=strings, share=share, floor=tree.floor)
            if found := self._scratch.keep(longer, step):
                first = tree.next_node
                tree.add(_SQL["string_nodes"].fill(strings=longer, first_node=first), length + 1)
                if tree.siblings(first, length + 1):
                    self._extend_strings(row_cost, length + 1, found, first)

    def _extend_words(self, layout: Layout, counts: Step, length: int, rows: int) -> None:
        """Likewise for bitmaps of several rows: one join counts, and another intersects those worth it."""
        tree, table = self._tree, f"words_{length}"
        bitmaps = self._scratch.spread(table)
        for share in self._shares(table, "parent, chunk", length, rows, layout.row_cost):
            first = tree.next_node
            tree.grow(counts.fill(bitmaps=bitmaps, share=share, shared_bits=layout.shared_bits), length + 1)
            if siblings := tree.siblings(first, length + 1):
                step = _SQL["extension_bitmaps"].fill(
                    bitmaps=bitmaps, siblings=siblings, shared_words=layout.shared_words
                )
                longer = self._scratch.keep(f"words_{length + 1}", step)
                self._extend_words(layout, counts, length + 1, longer)

    def _shares(self, table: str, family: str, length: int, rows: int, row_cost: int) -> Iterator[str]:
        """Conditions that part a level's work into shares that fit in memory."""
        candidates = rows * min(rows, self._tree.items.count) // 2
        if candidates * row_cost > _COST_AT_ONCE:
            candidates = self._engine.value(_SQL["candidate_rows"].fill(bitmaps=table, family=family))
        shares = math.ceil(candidates * row_cost / _COST_AT_ONCE)
        for share in range(shares):
            self._refuse_a_long_set()
            self._scratch.report(f"Counting sets of {length + 1}, with {self._tree.found:,} found")
            yield f"a.node % {shares} = {share}" if shares > 1 else "true"


def _batches(families: list[Family], layout: Layout) -> Iterator[list[Family]]:
    """Runs of roots whose pairs' bitmaps fit in one array."""
    batch: list[Family] = []
    rows = 0
    for family in families:
        if batch and (rows + family.rows(layout)) * layout.width > ARRAY_SLOTS:
            yield batch
            batch, rows = [], 0
        batch.append(family)
        rows += family.rows(layout)
    if batch:
        yield batch
