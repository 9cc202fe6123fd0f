"""What a search has found so far, and its limits. It knows nothing of how sets are counted."""

import math
from bisect import bisect_right
from dataclasses import dataclass

from cubemine.mining.baskets.items import Items
from cubemine.sql import Step, steps
from cubemine.sql.errors import QueryError

MAX_RESULTS = 5_000_000

_SQL = steps("set_tree")
_SUSPICIOUS_SHARE = 0.06


class TooManyError(QueryError):
    """The search would pass `max_results`."""


def too_many(max_results: int) -> TooManyError:
    return TooManyError(
        f"More than {max_results:,} itemsets are frequent. Raise --min-support or --min-count; "
        "keep fewer with --max-length, or for itemsets --top, --closed or --maximal; or raise --max-results."
    )


def subsets(items: int, longest: float) -> int:
    """How many sets of 1 to `longest` some items make. Those of over 64 are far past any limit anyway."""
    return sum(math.comb(items, length) for length in range(1, int(min(items, longest, 64)) + 1))


@dataclass
class Tree:
    """The table `tree`, which a search fills level by level."""

    items: Items
    floor: int
    """The least count. Each item may have a higher one of its own."""
    max_results: int = MAX_RESULTS
    max_length: float = math.inf
    keep: int | None = None
    """Raise the floor as far as leaves this many itemsets."""
    lists_all: bool = False
    """Whether every subset of a frequent set will be in the answer, up to `max_length`."""

    def __post_init__(self) -> None:
        self.next_node = self.items.count
        self.found = 0
        self._implied = 0

    def plant(self, counts: Step) -> None:
        """Start from each `rank` and its `count`. A root's node is its rank."""
        self._count(self.items.scratch.keep("tree", _SQL["roots"].fill(counts=counts)))

    def grow(self, counts: Step, length: int) -> None:
        """Add those that are frequent, from rows of `parent`, `rank`, `count`, `parent_count` and `need`."""
        children = _SQL["children"].fill(counts=counts, next_node=self.next_node, floor=self.floor)
        self.add(Step(counts.name, children.text), length)

    def add(self, nodes: Step, length: int) -> None:
        """Add whole rows, numbered from `next_node`, for sets of one length."""
        added = self.items.scratch.append("tree", nodes)
        first = self.next_node
        self.next_node += added
        self._count(added)
        if self.may_explode and self._surely_frequent(first, length) > self.max_results:
            raise too_many(self.max_results)

    @property
    def exploding_length(self) -> int:
        """So many items in one frequent set give more subsets than the answer may hold."""
        # Without a longest, a few dozen do; and large binomials are slow.
        lengths = range(self.max_results + 2 if self.max_length < 32 else 64)
        return bisect_right(lengths, self.max_results, key=lambda items: subsets(items, self.max_length))

    @property
    def may_explode(self) -> bool:
        """Whether so much is found that it is worth looking for a reason to refuse early."""
        return self.lists_all and self.found > self.max_results * _SUSPICIOUS_SHARE

    def _surely_frequent(self, first: int, length: int) -> int:
        """A lower bound on the size of the answer, given the new nodes from `first` on."""
        engine = self.items.engine
        room = self.max_length - length
        for perfect, parents, others in engine.rows(_SQL["perfect_extensions"].fill(first_node=first)):
            # A parent, or another of its children, with some perfect extensions will never be a node.
            below_parent = subsets(perfect, room + 1) - perfect
            self._implied += parents * below_parent + others * subsets(perfect, room)
        free = engine.rows(_SQL["free_extensions"].fill(first_node=first, floor=self.floor))
        below_new = sum(parents * subsets(items, room + 1) for items, parents in free)
        return max(self.found + self._implied, int(below_new))

    def siblings(self, first: int, length: int) -> Step | None:
        """The nodes from `first` on that are worth extending, unless plainly none is."""
        if length == self.max_length or self.next_node - first < 2:
            return None
        return _SQL["siblings"].fill(first_node=first, next_node=self.next_node, floor=self.floor)

    def ranks(self) -> int:
        """No item of this rank or above is frequent."""
        return int(self.items.engine.value(_SQL["ranks"].fill(floor=self.floor)))

    def generators(self) -> Step:
        return _SQL["generators"].fill(floor=self.floor)

    def _count(self, nodes: int) -> None:
        engine = self.items.engine
        self.found += nodes
        if self.keep and self.found > self.keep:
            self.floor = max(self.floor, engine.value(_SQL["nth_count"].fill(offset=self.keep - 1)))
            self.found = engine.value(f"SELECT count(*) FROM tree WHERE count >= {self.floor}")
        if self.found > self.max_results:
            raise too_many(self.max_results)
