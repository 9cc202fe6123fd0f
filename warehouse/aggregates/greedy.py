"""Choose aggregates greedily on the cube lattice, after Harinarayan, Rajaraman and Ullman (1996).

Each round takes the table that most lowers the geometric mean cost of the likely queries, for its share of
the space and the time that aggregates may use.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt

from cubemine.warehouse.aggregates.lattice import Lattice, Node
from cubemine.warehouse.star import StoredAggregate

MOST_TABLES = 24
_LEAST_GAIN = 0.02

_QUERY_COST = 800_000
"""What any query costs, in rows of an aggregate that could be read meanwhile."""

# What building costs, in nanoseconds of one core. Only the proportions matter.
_TABLE_COST = 30_000_000
_READ_COST, _COUNT_COST, _FEED_COST, _WRITE_COST = 60, 130, 150, 900
_BUILD_COST_PER_FACT_COLUMN = 165
"""What may be spent: about a third of what loading a value costs. Joining the facts comes on top."""
_SPACE_PER_FACT_COLUMN = 0.6
"""What may be stored, in values. The file holds each source column too, and as text."""

_Flags = npt.NDArray[np.bool_]
_Floats = npt.NDArray[np.float64]
_Places = npt.NDArray[np.intp]


class _Nodes:
    """Many nodes as arrays."""

    def __init__(self, lattice: Lattice, nodes: Sequence[Node]) -> None:
        calendar, names = lattice.shape.star.calendar, lattice.periods
        self._settled = lattice.settled
        self._levels = np.array([node.levels for node in nodes], np.int64)
        self._ids = np.array([node.id for node in nodes])
        self.is_counted = np.array(lattice.is_counted)[self._ids]
        self._periods = np.array([node.period for node in nodes])
        self._nests = np.array(
            [[not (inner and outer) or calendar.nests(inner, outer) for outer in names] for inner in names]
        )

    def served_by(self, table: Node) -> _Flags:
        """Which of the nodes a table can answer exactly."""
        covered = self._nests[table.period, self._periods] & (self._levels & ~table.levels == 0)
        summed_over = table.levels & ~self._settled[table.id] & ~self._levels
        counts = (self._ids == table.id) & (~self.is_counted | (summed_over == 0))
        served: _Flags = covered & ((self._ids == 0) | counts)
        return served

    def serving(self, query: Node) -> _Flags:
        """Which of the nodes, as tables, can answer a query exactly."""
        covering = self._nests[self._periods, query.period] & (query.levels & ~self._levels == 0)
        summed_over = self._levels & ~self._settled[query.id] & ~query.levels
        counts = (self._ids == query.id) & (~self.is_counted | (summed_over == 0))
        serving: _Flags = covering & ((query.id == 0) | counts)
        return serving


class _Workload:
    """The likely queries, and the logarithm of what each costs with the tables chosen so far."""

    def __init__(self, lattice: Lattice) -> None:
        weights = lattice.workload()
        self._queries = _Nodes(lattice, list(weights))
        self._weights = np.array(list(weights.values())) / sum(weights.values())
        self._per_row = np.array([lattice.cost_per_row(query) for query in weights])
        self._served: dict[Node, tuple[_Places, _Floats]] = {}
        self._from_facts = self._costs = np.log(
            np.array([lattice.cost_from_facts(query) for query in weights]) + _QUERY_COST
        )

    def _savings(self, table: Node, rows: float) -> tuple[_Places, _Floats]:
        """The few queries that a table can answer, and what it would save each."""
        if table not in self._served:
            places = np.flatnonzero(self._queries.served_by(table))
            self._served[table] = places, np.log(rows * self._per_row[places] + _QUERY_COST)
        places, costs = self._served[table]
        return places, np.maximum(self._costs[places] - costs, 0)

    def gain(self, table: Node, rows: float) -> float:
        places, saved = self._savings(table, rows)
        return float(self._weights[places] @ saved)

    def use(self, tables: Iterable[tuple[Node, float]]) -> None:
        self._costs = self._from_facts.copy()
        for table, rows in tables:
            places, saved = self._savings(table, rows)
            self._costs[places] -= saved


class _Budget:
    """Each candidate's shares of the space and of the time."""

    def __init__(self, lattice: Lattice, candidates: Sequence[Node], sizes: _Floats) -> None:
        fact, self._sizes = lattice.shape.fact, sizes
        self._candidates = candidates
        self._tables = _Nodes(lattice, candidates)
        values = fact.rows * max(len(fact.roles) + len(fact.columns), 1)
        self._allowed = _BUILD_COST_PER_FACT_COLUMN * values
        # A sorted code takes about a third of the space of a sum.
        widths = np.array([node.levels.bit_count() / 3 + len(lattice.shape.parts) + 1 for node in candidates])
        self._space = sizes * widths / (_SPACE_PER_FACT_COLUMN * values)
        self._reading = float(fact.rows) * (_READ_COST + _COUNT_COST * self._tables.is_counted)

    def prices(self, chosen: list[int]) -> _Floats:
        """Infinite for a table that no longer fits."""
        writing = _WRITE_COST * self._sizes + _TABLE_COST
        time, space = (self._reading + writing) / self._allowed, self._space
        time_left = 1 - time[chosen].sum()
        # A table also saves time where those already chosen could be summed from it.
        for place in chosen:
            saved = np.maximum(self._reading[place] - _FEED_COST * self._sizes, 0) / self._allowed
            time = time - saved * self._tables.serving(self._candidates[place])
        fits = (space + space[chosen].sum() <= 1) & (time <= time_left)
        fits[chosen] = False
        return np.where(fits, np.maximum(space + time, 0) + 1 / MOST_TABLES, np.inf)

    def add(self, place: int) -> None:
        """Tables that a chosen one can feed need not read the facts."""
        fed = self._tables.served_by(self._candidates[place])
        fed[place] = False
        self._reading[fed] = np.minimum(self._reading[fed], _FEED_COST * self._sizes[place])


class _Choice:
    def __init__(self, lattice: Lattice, candidates: list[Node]) -> None:
        self.chosen: list[int] = []
        self.sizes = np.array([lattice.size(node) for node in candidates])
        self._lattice = lattice
        self._candidates = candidates
        self._workload = _Workload(lattice)

    def _use(self, places: Iterable[int]) -> None:
        self._workload.use((self._candidates[place], self.sizes[place]) for place in places)

    def _gain(self, place: int) -> float:
        return self._workload.gain(self._candidates[place], self.sizes[place])

    def extend(self) -> None:
        budget = _Budget(self._lattice, self._candidates, self.sizes)
        for place in self.chosen:
            budget.add(place)
        self._use(self.chosen)
        gains = np.array([self._gain(place) for place in range(len(self.sizes))])
        while len(self.chosen) < MOST_TABLES:
            prices = budget.prices(self.chosen)
            # A gain only ever shrinks, so an old figure is a bound: only the leader is worked out again.
            fresh: set[int] = set()
            while (best := int(np.argmax((gains >= _LEAST_GAIN) * gains / prices))) not in fresh:
                gains[best] = self._gain(best)
                fresh.add(best)
            if gains[best] < _LEAST_GAIN or prices[best] == np.inf:
                return
            self.chosen.append(best)
            budget.add(best)
            self._use(self.chosen)

    def prune(self) -> None:
        """Drop the tables that later choices have left with little to do."""
        for place in list(self.chosen):
            self._use(other for other in self.chosen if other != place)
            if self._gain(place) < _LEAST_GAIN:
                self.chosen.remove(place)


def choose(lattice: Lattice) -> list[StoredAggregate]:
    """The tables to keep, largest first, each with its estimated rows."""
    candidates = lattice.candidates()
    if not candidates:
        return []
    choice = _Choice(lattice, candidates)
    for _ in range(2):
        choice.extend()
        choice.prune()
    largest_first = sorted(choice.chosen, key=lambda place: -choice.sizes[place])
    return [lattice.aggregate(candidates[place]) for place in largest_first]
