"""What a search has found so far, and its limits. It knows nothing of how sets are counted."""

from dataclasses import dataclass

from cubemine.mining.baskets.items import Items
from cubemine.sql import Step, steps
from cubemine.sql.errors import QueryError

MAX_RESULTS = 5_000_000

_SQL = steps("set_tree")
_SUSPICIOUS_SHARE = 0.06
_TRIPLES_PER_RESULT = 100


class TooManyError(QueryError):
    """The search would pass `max_results`."""


def too_many(max_results: int) -> TooManyError:
    return TooManyError(
        f"More than {max_results:,} itemsets are frequent. Raise --min-support or --min-count; "
        "keep fewer with --max-length, or for itemsets --top, --closed or --maximal; or raise --max-results."
    )


@dataclass
class Tree:
    """The table `tree`, which a search fills level by level."""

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
        self.next_node = self.items.count
        self.found = 0
        self._implied = 0.0

    def plant(self, counts: Step) -> None:
        """Start from each `rank` and its `count`. A root's node is its rank."""
        self._count(self.items.scratch.keep("tree", _SQL["roots"].fill(counts=counts)))

    def grow(self, counts: Step) -> None:
        """Add those that are frequent, from rows of `parent`, `rank`, `count`, `parent_count` and `need`."""
        children = _SQL["children"].fill(counts=counts, next_node=self.next_node, floor=self.floor)
        self.add(Step(counts.name, children.text))

    def add(self, nodes: Step) -> None:
        """Add whole rows, numbered from `next_node`."""
        added = self.items.scratch.append("tree", nodes)
        first = self.next_node
        self.next_node += added
        self._count(added)
        if self.may_explode and self._surely_frequent(first) > self.max_results:
            raise too_many(self.max_results)

    def allow(self, triples: int) -> None:
        """Refuse to try so many sets of three, as very long baskets give even where few prove frequent."""
        most = _TRIPLES_PER_RESULT * max(self.max_results, MAX_RESULTS)
        if triples > most:
            raise TooManyError(
                f"So many pairs are frequent that {triples:,} sets of three would have to be counted; "
                f"the limit is {most:,}. Raise --min-support or --min-count, choose a coarser level, "
                "keep to pairs with --max-length 2, or raise --max-results, which raises this limit too."
            )

    @property
    def may_explode(self) -> bool:
        """Whether so much is found that it is worth looking for a reason to refuse early."""
        return self.lists_all and self.found > self.max_results * _SUSPICIOUS_SHARE

    def _surely_frequent(self, first: int) -> float:
        """A lower bound on the size of the answer, given the new nodes from `first` on."""
        engine = self.items.engine
        self._implied += engine.value(_SQL["implied"].fill(first_node=first))
        below_new = float(engine.value(_SQL["surely_frequent"].fill(first_node=first, floor=self.floor)))
        return max(self.found + self._implied, below_new)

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
