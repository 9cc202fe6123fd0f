"""Choose aggregates greedily on the cube lattice, after Harinarayan, Rajaraman and Ullman (1996).

Each round takes the table that most lowers the geometric mean cost of the likely queries, for its share of
the space and the time that aggregates may use.
"""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from cubemine.warehouse.aggregates.lattice import Lattice, Node
from cubemine.warehouse.star import StoredAggregate

MOST_TABLES = 24
_LEAST_GAIN = 0.01

# Costs are in the time it takes to read one row of an aggregate.
_QUERY_COST = 150_000
_TABLE_COST_IN_QUERIES = 20
_WRITE_COST = 30
_FEED_COST = 3
_BUILD_COST_PER_FACT = 150
"""What may be spent on aggregates: about a third of what loading a fact costs."""
_SPACE_PER_FACT_COLUMN = 0.6
"""What may be stored, in values. The file holds each source column too, and as text."""

_Floats = npt.NDArray[np.float64]


class _Nodes:
    """Many nodes as arrays."""

    def __init__(self, lattice: Lattice, nodes: Sequence[Node]) -> None:
        calendar, names = lattice.shape.star.calendar, lattice.periods
        self._settled = lattice.settled
        self._levels = np.array([node.levels for node in nodes], np.int64)
        self._ids = np.array([node.id for node in nodes])
        self.is_counted = np.array(lattice.is_counted)[self._ids]
        periods = np.array([node.period for node in nodes])
        self._within = [
            np.array([not (inner and outer) or calendar.nests(inner, outer) for outer in names])[periods]
            for inner in names
        ]

    def served_by(self, table: Node) -> npt.NDArray[np.bool_]:
        """Which of the nodes a table can answer exactly."""
        covered = self._within[table.period] & (self._levels & ~table.levels == 0)
        summed_over = table.levels & ~self._settled[table.id] & ~self._levels
        counts = (self._ids == table.id) & (~self.is_counted | (summed_over == 0))
        served: npt.NDArray[np.bool_] = covered & ((self._ids == 0) | counts)
        return served


class _Workload:
    """The likely queries, and the logarithm of what each costs with the tables chosen so far."""

    def __init__(self, lattice: Lattice) -> None:
        weights = lattice.workload()
        self._queries = _Nodes(lattice, list(weights))
        self._weights = np.array(list(weights.values())) / sum(weights.values())
        self._per_row = np.array([lattice.cost_per_row(query) for query in weights])
        self._costs = np.log(np.array([lattice.cost_from_facts(query) for query in weights]) + _QUERY_COST)

    def _savings(self, table: Node, rows: float) -> _Floats:
        saved: _Floats = np.maximum(self._costs - np.log(rows * self._per_row + _QUERY_COST), 0)
        return saved * self._queries.served_by(table)

    def gain(self, table: Node, rows: float) -> float:
        return float(self._weights @ self._savings(table, rows))

    def add(self, table: Node, rows: float) -> None:
        self._costs -= self._savings(table, rows)


class _Budget:
    """Each candidate's shares of the space and of the time."""

    def __init__(self, lattice: Lattice, candidates: Sequence[Node], sizes: _Floats) -> None:
        fact, self._sizes = lattice.shape.fact, sizes
        self._tables = _Nodes(lattice, candidates)
        self._allowed = _BUILD_COST_PER_FACT * fact.rows
        # A sorted code takes about a third of the space of a sum.
        widths = np.array([node.levels.bit_count() / 3 + len(lattice.shape.parts) + 1 for node in candidates])
        values_allowed = _SPACE_PER_FACT_COLUMN * fact.rows * max(len(fact.roles) + len(fact.columns), 1)
        self._space = sizes * widths / values_allowed
        # A distinct count costs more to build than to ask for, since every cell has its own.
        self._reading = np.array([lattice.cost_from_facts(node) for node in candidates]) * (
            1 + self._tables.is_counted
        )

    def prices(self, chosen: list[int]) -> _Floats:
        """Infinite for a table that no longer fits."""
        writing = _WRITE_COST * self._sizes + _TABLE_COST_IN_QUERIES * _QUERY_COST
        time, space = (self._reading + writing) / self._allowed, self._space
        fits = (space + space[chosen].sum() <= 1) & (time + time[chosen].sum() <= 1)
        return np.where(fits, space + time + 0.5 / MOST_TABLES, np.inf)

    def add(self, place: int, table: Node) -> None:
        """Tables that a chosen one can feed need not read the facts."""
        fed = self._tables.served_by(table)
        fed[place] = False
        self._reading[fed] = np.minimum(self._reading[fed], _FEED_COST * self._sizes[place])


def choose(lattice: Lattice) -> list[StoredAggregate]:
    """The tables to keep, largest first, each with its estimated rows."""
    candidates = lattice.candidates()
    if not candidates:
        return []
    sizes = np.array([lattice.size(node) for node in candidates])
    workload, budget = _Workload(lattice), _Budget(lattice, candidates, sizes)
    gains = np.array([workload.gain(node, rows) for node, rows in zip(candidates, sizes, strict=True)])
    chosen: list[int] = []
    while len(chosen) < MOST_TABLES:
        prices = budget.prices(chosen)
        # A gain only ever shrinks, so an old figure is a bound: only the leader is worked out again.
        fresh: set[int] = set()
        while (best := int(np.argmax((gains >= _LEAST_GAIN) * gains / prices))) not in fresh:
            gains[best] = workload.gain(candidates[best], sizes[best])
            fresh.add(best)
        if gains[best] < _LEAST_GAIN or prices[best] == np.inf:
            break
        workload.add(candidates[best], sizes[best])
        budget.add(best, candidates[best])
        chosen.append(best)
    return [lattice.aggregate(candidates[place]) for place in sorted(chosen, key=lambda place: -sizes[place])]
