"""The cube lattice: the tables that could be kept, the queries that are likely, and what each costs."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cubemine.warehouse.aggregates.ids import Spread
from cubemine.warehouse.aggregates.shape import LARGE_LEVEL, Coded, Shape
from cubemine.warehouse.periods import unit_of
from cubemine.warehouse.star import StoredAggregate

_MOST_LEVELS = 60
_MOST_GROUPINGS_OF_A_SIZE = 400
_RANDOM_CANDIDATES = 600
_WEIGHT_OF_GROUPING_SIZE = (0.05, 0.3, 0.3, 0.22, 0.13)
"""How often a query groups or filters by no hierarchy other than time, by one, and so on."""
_WEIGHT_OF_UNIT = {"year": 0.6, "quarter": 0.12, "month": 0.2, "day": 0.08, None: 1.0}
_WEIGHT_OF_DISTINCT_COUNTS = 0.3
_ODDS_OF_OWN_LEVELS = 4

# Costs are in the time it takes to read one row of an aggregate.
_JOIN_COST = 1.5
_HASHED_DISTINCT_COST, _BITMAP_DISTINCT_COST = 8, 3
_SHARE_UNDER_A_PARENT = 0.1


@dataclass(frozen=True)
class Node:
    """A table or a query: its period, its levels as bits, and the id that it counts (from 1; 0 for none)."""

    period: int
    levels: int
    id: int = 0


class Lattice:
    def __init__(
        self, shape: Shape, periods: Mapping[str | None, int], spreads: Mapping[str, Spread]
    ) -> None:
        """`periods` gives the number of loaded periods at each level that a table may be kept by."""
        self.shape = shape
        self._rows = shape.fact.rows
        self.periods = list(periods)
        self._period_counts = list(periods.values())
        self._ids = ["", *spreads]
        self._spreads = spreads
        self._levels = shape.closure(sorted(shape.paths, key=shape.size)[:_MOST_LEVELS])[:_MOST_LEVELS]
        self._bit = {level: 1 << place for place, level in enumerate(self._levels)}
        self._random = random.Random(0)
        self._groupings = dict(self._likely_groupings())
        self._cells: dict[int, float] = {}
        # The bits of the levels whose member each id settles.
        self.settled = [0, *(self._of_roles(spread.roles) for spread in spreads.values())]
        self.is_counted = [False, *(spread.is_one_day for spread in spreads.values())]

    def _bits(self, levels: Sequence[Coded]) -> int:
        return sum(self._bit[each] for each in {each for level in levels for each in self.shape.paths[level]})

    def _of_roles(self, roles: Sequence[str]) -> int:
        return sum(bit for (role, _), bit in self._bit.items() if role in roles)

    def _levels_in(self, bits: int) -> list[Coded]:
        return [level for level, bit in self._bit.items() if bits & bit]

    def _likely_groupings(self) -> Iterator[tuple[int, float]]:
        """Sets of levels from different hierarchies, with their weights."""
        paths = self.shape.paths
        for size, weight in enumerate(_WEIGHT_OF_GROUPING_SIZE):
            groupings = [
                levels
                for levels in self._combinations_of(size)
                if len({paths[level][0] for level in levels}) == size
            ]
            # People ask for few members more often than for thousands.
            odds = [
                math.prod(math.log2(self.shape.size(level) + 4) ** -0.5 for level in each)
                for each in groupings
            ]
            total = sum(odds)
            yield from (
                (self._bits(each), weight * odd / total) for each, odd in zip(groupings, odds, strict=True)
            )

    def _combinations_of(self, size: int) -> Iterable[tuple[Coded, ...]]:
        if math.comb(len(self._levels), size) <= _MOST_GROUPINGS_OF_A_SIZE:
            return itertools.combinations(self._levels, size)
        return (tuple(self._random.sample(self._levels, size)) for _ in range(_MOST_GROUPINGS_OF_A_SIZE))

    def _combinations(self, bits: int) -> float:
        """How many combinations of members there could be. A dimension has no more than its leaf has."""
        if bits not in self._cells:
            by_role: dict[str, float] = {}
            for level in self.shape.finest(self._levels_in(bits)):
                by_role[level[0]] = by_role.get(level[0], 1) * max(self.shape.size(level), 1)
            self._cells[bits] = math.prod(min(count, self._most_in(role)) for role, count in by_role.items())
        return self._cells[bits]

    def _most_in(self, role: str) -> float:
        dimension = self.shape.star.dimensions[self.shape.fact.roles[role]]
        return max(dimension.sizes[dimension.levels[-1]], 1) if dimension.keyed_leaf else math.inf

    def size(self, node: Node) -> float:
        """The rows of a table, if facts fell evenly. Real ones bunch together, and give fewer."""
        if node.id and not self.is_counted[node.id]:
            cells = self._spreads[self._ids[node.id]].cells[self.periods[node.period]]
            cells *= self._combinations(node.levels & ~self.settled[node.id])
            return min(cells, self._rows)
        cells = self._period_counts[node.period] * self._combinations(node.levels)
        return -cells * math.expm1(-self._rows / cells)

    def _filled(self, bits: int) -> int:
        """Add the levels that make no more rows, such as a leaf's attributes."""
        for level in self._levels:
            if self._combinations(wider := bits | self._bits([level])) <= self._combinations(bits):
                bits = wider
        return bits

    def _wide_groupings(self) -> Iterator[int]:
        """Random sets of levels that fill some size, since there are too many to try them all."""
        for _ in range(_RANDOM_CANDIDATES):
            most, bits = max(self._rows / 20, 1) ** self._random.uniform(0.3, 1), 0
            for level in self._random.sample(self._levels, len(self._levels)):
                if self._combinations(wider := bits | self._bits([level])) <= most:
                    bits = wider
            yield bits

    def candidates(self) -> list[Node]:
        """Tables small enough to be worth keeping."""
        small = [bits for bits in self._groupings if self._combinations(bits) < self._rows]
        groupings = dict.fromkeys([*map(self._filled, small), *self._wide_groupings()])
        nodes = {
            Node(period, bits if self.is_counted[id] else bits | self.settled[id], id): None
            for bits in groupings
            for period in range(len(self.periods))
            for id in range(len(self._ids))
        }
        return [node for node in nodes if self.size(node) <= self._rows / 3]

    def workload(self) -> dict[Node, float]:
        """Queries with their weights. Coarse ones weigh most."""
        weights = {}
        for id, settled in enumerate(self.settled):
            # Customers are counted by where they live far more often than by who supplied their goods.
            odds = {
                bits: weight * (1 if bits & ~settled or not id else _ODDS_OF_OWN_LEVELS)
                for bits, weight in self._groupings.items()
            }
            share = _WEIGHT_OF_DISTINCT_COUNTS / len(self._spreads) if id else 1 - _WEIGHT_OF_DISTINCT_COUNTS
            share /= sum(odds.values())
            for (bits, odd), (place, period) in itertools.product(odds.items(), enumerate(self.periods)):
                weights[Node(place, bits, id)] = share * odd * _WEIGHT_OF_UNIT[period and unit_of(period)]
        return weights

    def cost_from_facts(self, node: Node) -> float:
        joins = len({role for role, _ in self._levels_in(node.levels)})
        return self._rows * (1 + _JOIN_COST * joins + (_HASHED_DISTINCT_COST if node.id else 0))

    def cost_per_row(self, query: Node) -> float:
        """What a query pays for each row of a table that serves it."""
        cost = _BITMAP_DISTINCT_COST if query.id and not self.is_counted[query.id] else 1
        # People open a large level under one parent, and a table keeps each parent's rows together.
        large = [each for each in self._levels_in(query.levels) if self.shape.size(each) > LARGE_LEVEL]
        return cost * (_SHARE_UNDER_A_PARENT if any(self.shape.paths[each][1:] for each in large) else 1)

    def aggregate(self, node: Node) -> StoredAggregate:
        id, is_counted = self._ids[node.id] or None, self.is_counted[node.id]
        return StoredAggregate(
            "",
            self.periods[node.period],
            tuple(self._levels_in(node.levels)),
            (),
            kept_id=None if is_counted else id,
            counted_id=id if is_counted else None,
            rows=round(self.size(node)),
        )
