"""Frequent, closed, maximal and top itemsets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from cubemine.cubes.arguments import Names
from cubemine.mining.baskets.frequent.apriori import Search
from cubemine.mining.baskets.frequent.on_spark import search_on_spark
from cubemine.mining.baskets.frequent.tree import MAX_RESULTS, Tree, subsets, too_many
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.lines.opening import Data, open_lines
from cubemine.mining.baskets.results import Itemsets
from cubemine.mining.baskets.scratch import Progress
from cubemine.mining.baskets.thresholds import CountByLevel, Support, SupportByLevel, check_whole
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

Kind = Literal["frequent", "closed", "maximal"]

DEFAULT_TOP = 20
NO_BASKETS = "There are no baskets to mine."

_SQL = steps("itemsets")
_SETS_FOR_ONE_THREAD = 20_000
# Finding this many costs little more than reading the baskets again.
_FEW_SETS = 5000
_MATCHED = {"closed": "signature, count", "maximal": "signature"}


def itemsets(
    data: Data,
    level: Names | None = None,
    *,
    min_support: SupportByLevel = None,
    min_count: CountByLevel = None,
    kind: Kind = "frequent",
    top: int | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    attributes: Names = (),
    max_results: int = MAX_RESULTS,
    progress: Progress | None = None,
) -> Itemsets:
    """The sets of items that share baskets, most common first: `items`, `count` and `support`.

    With several levels, a threshold may be a mapping from level to value. `top` needs no threshold.
    With neither, the answer is the 20 most common sets of two or more items.
    """
    check_whole(top=top, min_length=min_length, max_length=max_length, max_results=max_results)
    support = Support(min_support, min_count)
    if kind not in ("frequent", *_MATCHED):
        raise QueryError(f"kind must be frequent, closed or maximal, not {kind!r}.")
    if kind == "maximal" and not support.given:
        raise QueryError("Which itemsets are maximal depends on the threshold. Give a support or a count.")
    if min_length and max_length and min_length > max_length:
        raise QueryError(f"min_length, {min_length}, is above max_length, {max_length}.")
    with open_lines(data, progress) as lines:
        is_default = not (support.given or top)
        if is_default:
            top, min_length = DEFAULT_TOP, min_length or min(2, max_length or 2)
        lines.require("basket")
        items = Items(lines, level, attributes)
        needs = items.needs(support)
        items.number(needs)
        wanted = Wanted(items, kind, min_length or 1, max_length, top, max_results)
        wanted.find(min(needs))
        lines.scratch.report("Naming itemsets")
        narrow = "UTINYINT" if items.count < 2**8 else "USMALLINT" if items.count < 2**16 else "INTEGER"
        ordered = _SQL["ordered_sets"].fill(
            narrow=narrow, baskets=items.baskets, wanted=wanted.condition, top=top or "ALL"
        )
        table = items.named(items.engine.arrow(ordered), "items")
        if not len(table):
            lines.notes.append(
                f"No itemset qualifies, of {items.baskets:,} baskets." if items.baskets else NO_BASKETS
            )
        elif is_default:
            lines.notes.append(
                "These are the most common; --min-support, --min-count or --top sets how many."
            )
        return Itemsets(table, tuple(lines.notes))


@dataclass
class Wanted:
    """Which itemsets to find. They go to the table `sets`, where `condition` picks them out."""

    items: Items
    kind: Kind = "frequent"
    min_length: int = 1
    max_length: int | None = None
    top: int | None = None
    max_results: int = MAX_RESULTS

    @property
    def condition(self) -> str:
        conditions = [f"len(items) BETWEEN {self.min_length} AND {self.max_length or self.items.count}"]
        if self.items.layers != self.items.levels:
            conditions.append(f"NOT list_has_all({self.items.attribute_items()}, items)")
        return " AND ".join(conditions)

    def find(self, floor: int) -> None:
        # How far down the top sets reach is not known, so the search goes wider until it has enough.
        keep = self.top * 2 ** min(self.min_length, 10) if self.top and self.kind != "maximal" else None
        while self.search(floor, keep) > floor and keep and self.top:
            if self.items.engine.value(f"SELECT count(*) FROM sets WHERE {self.condition}") >= self.top:
                return
            keep = max(4 * keep, _FEW_SETS)

    def search(self, floor: int, keep: int | None) -> int:
        """Find the sets down to `floor`, or about the `keep` most common, and return the floor that held."""
        # Whether a set is closed or maximal depends on longer ones.
        longest = self.max_length if self.kind == "frequent" else None
        lists_all = self.kind == "frequent" and len(self.items.layers) == 1 and not keep
        tree = Tree(self.items, floor, self.max_results, longest or math.inf, keep, lists_all)
        if self.items.engine.on_cluster:
            search_on_spark(tree)
        else:
            Search(tree).run()
        scratch = self.items.scratch
        scratch.report("Listing itemsets")
        scratch.keep("generators", tree.generators())
        if self.items.has_kin:
            scratch.keep("generators", _SQL["unrelated_generators"])
        if self.kind == "frequent" or len(self.items.layers) > 1:
            self._expand(longest or self.items.count)
        else:
            scratch.keep("sets", _SQL["fullest_sets"])
        if self.kind != "frequent":
            scratch.keep("sets", _SQL["unsurpassed_sets"].fill(matched=_MATCHED[self.kind]))
        return tree.floor

    def _expand(self, longest: int) -> None:
        shapes = self.items.engine.rows(_SQL["shapes"])
        floor, cut = 0, longest
        if self.top and self.kind == "frequent" and len(self.items.layers) == 1:
            floor, cut = self._last_place(shapes, self.top, longest)
        total = sum(
            _sets_up_to(cut if count == floor else longest, *shape)
            for count, *shape in shapes
            if count >= floor
        )
        if total > self.max_results:
            raise too_many(self.max_results)
        if floor or any(required + optional > longest for _, required, optional, _ in shapes):
            reach = f"CASE count WHEN {floor} THEN {cut} ELSE {longest} END"
            sets = _SQL["short_sets"].fill(floor=floor, longest=reach)
        else:
            generators = self.items.scratch.spread("generators", heavy=total > _SETS_FOR_ONE_THREAD)
            sets = _SQL["all_sets"].fill(generators=generators)
        self.items.scratch.keep("sets", sets)
        if self.items.has_kin:
            self.items.scratch.keep("sets", _SQL["unrelated_sets"])

    def _last_place(self, shapes: list[tuple[int, ...]], top: int, longest: int) -> tuple[int, int]:
        """The count and length of the last of the top sets. Billions of longer ones may tie with it."""
        for count, group in groupby(shapes, lambda shape: shape[0]):
            tied = [shape[1:] for shape in group]
            for length in range(self.min_length, min(longest, max(a + b for a, b, _ in tied)) + 1):
                top -= sum(_sets_up_to(length, *shape) - _sets_up_to(length - 1, *shape) for shape in tied)
                if top <= 0:
                    return count, length
        return 0, longest


def _sets_up_to(length: int, required: int, optional: int, generators: int) -> int:
    """How many sets of at most this length some generators of one shape stand for."""
    return generators * (1 + subsets(optional, length - required)) if required <= length else 0
