"""Choose aggregates greedily on the cube lattice (Harinarayan, Rajaraman and Ullman, 1996).

A workload of likely queries is drawn from the lattice, coarse ones weighing most. Each round takes the
table that most lowers the workload's geometric mean cost for its share of the space and time allowed.
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cubemine.warehouse.aggregates.ids import Spread
from cubemine.warehouse.aggregates.shape import LARGE_LEVEL, Coded, Shape
from cubemine.warehouse.star import StoredAggregate

MOST_TABLES = 24
_MOST_LEVELS = 60
_MOST_GROUPINGS_OF_A_SIZE = 400
_RANDOM_CANDIDATES = 600
_WEIGHT_OF_GROUPING_SIZE = (0.05, 0.3, 0.3, 0.22, 0.13)
"""How often a query groups or filters by no hierarchy other than time, by one, and so on."""
_WEIGHT_OF_UNIT = {"year": 0.6, "quarter": 0.12, "month": 0.2, "day": 0.08, None: 1.0}
_WEIGHT_OF_DISTINCT_COUNTS = 0.3
_LEAST_GAIN = 0.01

# Costs are in the time it takes to read one row of an aggregate.
_QUERY_COST = 150_000
_JOIN_COST = 1.5
_DISTINCT_COST = 4
_WRITE_COST = 30
_BUILD_COST_PER_FACT = 150
"""What may be spent on aggregates: about a third of what loading a fact costs."""
_SPACE_PER_FACT_COLUMN = 0.6
"""What may be stored, in values. The file holds each source column too, and as text."""


@dataclass(frozen=True)
class _Node:
    """A table or a query: its period, its levels as bits, and the id that it counts (from 1; 0 for none)."""

    period: int
    levels: int
    id: int = 0


class Lattice:
    def __init__(
        self, shape: Shape, periods: Mapping[str | None, int], spreads: Mapping[str, Spread]
    ) -> None:
        """`periods` gives the number of loaded periods at each level that a table may be kept by."""
        self._shape = shape
        self._rows = shape.fact.rows
        self._periods = list(periods)
        self._period_counts = list(periods.values())
        self._ids = ["", *spreads]
        self._spreads = spreads
        self._levels = shape.closure(sorted(shape.paths, key=shape.size)[:_MOST_LEVELS])[:_MOST_LEVELS]
        self._bit = {level: 1 << place for place, level in enumerate(self._levels)}
        self._random = random.Random(0)
        self._groupings = dict(self._likely_groupings())
        self._cells: dict[int, float] = {}
        # The bits of the levels whose member each id settles.
        self._settled = [0, *(self._of_roles(spread.roles) for spread in spreads.values())]
        self._is_counted = [False, *(spread.is_one_day for spread in spreads.values())]

    def _bits(self, levels: Sequence[Coded]) -> int:
        return sum(
            self._bit[each] for each in {each for level in levels for each in self._shape.paths[level]}
        )

    def _of_roles(self, roles: Sequence[str]) -> int:
        return sum(bit for (role, _), bit in self._bit.items() if role in roles)

    def _levels_in(self, bits: int) -> list[Coded]:
        return [level for level, bit in self._bit.items() if bits & bit]

    def _likely_groupings(self) -> Iterator[tuple[int, float]]:
        """Sets of levels from different hierarchies, with their weights."""
        paths = self._shape.paths
        for size, weight in enumerate(_WEIGHT_OF_GROUPING_SIZE):
            groupings = [
                levels
                for levels in self._combinations_of(size)
                if len({paths[level][0] for level in levels}) == size
            ]
            # People ask for few members far more often than for thousands.
            odds = [
                math.prod(1 / math.log2(self._shape.size(level) + 4) for level in each) for each in groupings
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
            for level in self._shape.finest(self._levels_in(bits)):
                by_role[level[0]] = by_role.get(level[0], 1) * max(self._shape.size(level), 1)
            self._cells[bits] = math.prod(min(count, self._most_in(role)) for role, count in by_role.items())
        return self._cells[bits]

    def _most_in(self, role: str) -> float:
        dimension = self._shape.star.dimensions[self._shape.fact.roles[role]]
        return max(dimension.sizes[dimension.levels[-1]], 1) if dimension.keyed_leaf else math.inf

    def _size(self, node: _Node) -> float:
        """The rows of a table, if facts fell evenly. Real ones bunch together, and give fewer."""
        if node.id and not self._is_counted[node.id]:
            cells = self._spreads[self._ids[node.id]].cells[self._periods[node.period]]
            cells *= self._combinations(node.levels & ~self._settled[node.id])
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

    def _candidates(self) -> list[_Node]:
        small = [bits for bits in self._groupings if self._combinations(bits) < self._rows]
        groupings = dict.fromkeys([*map(self._filled, small), *self._wide_groupings()])
        nodes = {
            _Node(period, bits if self._is_counted[id] else bits | self._settled[id], id): None
            for bits in groupings
            for period in range(len(self._periods))
            for id in range(len(self._ids))
        }
        return [node for node in nodes if self._size(node) <= self._rows / 3]

    def _workload(self) -> dict[_Node, float]:
        distinct = _WEIGHT_OF_DISTINCT_COUNTS / max(len(self._spreads), 1)
        return {
            _Node(place, bits, id): weight
            * _WEIGHT_OF_UNIT[period and period.removeprefix("fiscal_")]
            * (distinct if id else 1 - _WEIGHT_OF_DISTINCT_COUNTS)
            for bits, weight in self._groupings.items()
            for place, period in enumerate(self._periods)
            for id in range(len(self._ids))
        }

    def _cost_from_facts(self, node: _Node) -> float:
        joins = len({role for role, _ in self._levels_in(node.levels)})
        return self._rows * (1 + _JOIN_COST * joins + (2 * _DISTINCT_COST if node.id else 0))

    def _share_read(self, query: _Node) -> float:
        """People open a large level under one parent, and a table keeps each parent's rows together."""
        levels = self._levels_in(query.levels)
        return (
            0.1
            if any(self._shape.size(each) > LARGE_LEVEL and self._shape.paths[each][1:] for each in levels)
            else 1
        )

    def _aggregate(self, node: _Node) -> StoredAggregate:
        id, is_counted = self._ids[node.id] or None, self._is_counted[node.id]
        return StoredAggregate(
            "",
            self._periods[node.period],
            tuple(self._levels_in(node.levels)),
            (),
            kept_id=None if is_counted else id,
            counted_id=id if is_counted else None,
            rows=round(self._size(node)),
        )

    def choose(self) -> list[StoredAggregate]:
        """The tables to keep, each with its estimated rows."""
        candidates, workload = self._candidates(), self._workload()
        if not candidates:
            return []
        tables, queries = _Nodes(self, candidates), _Nodes(self, list(workload))
        weights = np.array(list(workload.values()))
        weights /= weights.sum()
        sizes = np.array([self._size(node) for node in candidates])
        widths = np.array([node.levels.bit_count() / 3 + len(self._shape.parts) + 1 for node in candidates])
        space = sizes * widths / (_SPACE_PER_FACT_COLUMN * self._rows * self._fact_width)
        reading = np.array([self._cost_from_facts(node) for node in candidates]) * np.where(
            tables.is_counted, 2, 1
        )
        costs = np.log(np.array([self._cost_from_facts(node) for node in workload]) + _QUERY_COST)
        effort = np.where((queries.ids > 0) & ~queries.is_counted, _DISTINCT_COST, 1.0)
        effort *= [self._share_read(node) for node in workload]

        def costs_with(place: int) -> "np.ndarray":
            own = np.log(sizes[place] * effort + _QUERY_COST)
            lowered: np.ndarray = np.where(
                queries.served_by(candidates[place]), np.minimum(costs, own), costs
            )
            return lowered

        gains = np.full(len(candidates), np.inf)
        chosen: list[int] = []
        while len(chosen) < MOST_TABLES:
            time = (reading + _WRITE_COST * sizes + 20 * _QUERY_COST) / (_BUILD_COST_PER_FACT * self._rows)
            fits = (space + space[chosen].sum() <= 1) & (time + time[chosen].sum() <= 1)
            price = np.where(fits, space + time + 0.5 / MOST_TABLES, np.inf)
            # A gain only ever shrinks, so an old figure is a bound: only the leader is worked out again.
            scores, fresh = (
                np.where(fits & (gains >= _LEAST_GAIN), gains / np.where(fits, price, 1), 0),
                set(),
            )
            while (best := int(scores.argmax())) not in fresh and scores[best]:
                gains[best] = weights @ (costs - costs_with(best))
                scores[best] = gains[best] / price[best] if gains[best] >= _LEAST_GAIN else 0
                fresh.add(best)
            if not scores[best]:
                break
            costs, gains[best] = costs_with(best), 0
            fed = tables.served_by(candidates[best]) & (np.arange(len(candidates)) != best)
            reading = np.where(fed, np.minimum(reading, 3 * sizes[best]), reading)
            chosen.append(best)
        return [self._aggregate(candidates[place]) for place in chosen]

    @property
    def _fact_width(self) -> int:
        return len(self._shape.fact.roles) + len(self._shape.fact.columns)


class _Nodes:
    """Many nodes as arrays."""

    def __init__(self, lattice: Lattice, nodes: Sequence[_Node]) -> None:
        calendar, names = lattice._shape.star.calendar, lattice._periods
        self._settled = lattice._settled
        self._levels = np.array([node.levels for node in nodes], np.int64)
        self.ids = np.array([node.id for node in nodes])
        self.is_counted = np.array(lattice._is_counted)[self.ids]
        periods = np.array([node.period for node in nodes])
        self._within = [
            np.array([not (inner and outer) or calendar.nests(inner, outer) for outer in names])[periods]
            for inner in names
        ]

    def served_by(self, table: _Node) -> "np.ndarray":
        """Which of the nodes a table can answer exactly."""
        covered = self._within[table.period] & (self._levels & ~table.levels == 0)
        summed_over = table.levels & ~self._settled[table.id] & ~self._levels
        counts = (self.ids == table.id) & (~self.is_counted | (summed_over == 0))
        served: np.ndarray = covered & ((self.ids == 0) | counts)
        return served
