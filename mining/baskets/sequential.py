"""What customers buy after what, across visits (Srikant and Agrawal, 1996, with one item to a step)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

from cubemine.cubes.arguments import Names
from cubemine.mining.baskets.association.tables import SIGNIFICANCE
from cubemine.mining.baskets.frequent.itemsets import DEFAULT_TOP
from cubemine.mining.baskets.frequent.tree import MAX_RESULTS
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.lines.opening import Data, open_lines
from cubemine.mining.baskets.results import Sequences
from cubemine.mining.baskets.scratch import Progress, lookup
from cubemine.mining.baskets.thresholds import Number, Support, check_whole
from cubemine.sql import Step, literal, steps
from cubemine.sql.errors import QueryError

MOST_MEETINGS = 1_000_000_000

_SQL = steps("sequences")
_DAY = 86_400
_FOREVER = 2**62
_SHORT_LIST_COUNT = 5
_SHORT_LIST_MEETINGS = 30_000_000
_MEETINGS_PER_EVENT = 20
_SHORT_LIST_RATIO = 1.5
_PERIODS = 120


def sequences(
    data: Data,
    level: Names | None = None,
    *,
    min_support: Number | None = None,
    min_count: int | None = None,
    within: int | None = None,
    max_length: int = 3,
    top: int | None = None,
    max_results: int = MAX_RESULTS,
    progress: Progress | None = None,
) -> Sequences:
    """Items that customers buy one after another, each on a later visit and `within` so many days.

    `count` and `support` are of customers. With no threshold, the answer is a short list of the orders that
    are far more common than their reverse.
    """
    check_whole(within=within, max_length=max_length, top=top, max_results=max_results)
    if max_length < 2:
        raise QueryError("A sequence has at least two steps, so max_length must be 2 or more.")
    support = Support(min_support, min_count)
    with open_lines(data, progress) as lines:
        lines.scratch.engine.refuse_on_cluster("Sequence mining")
        lines.require_visits()
        items = Items(lines, level)
        items.require_one_level("Sequences")
        known = (
            f"SELECT count(DISTINCT customer) FROM ({items.held(0, 'customer', 'day')}) WHERE day IS NOT NULL"
        )
        customers = items.engine.value(known)
        (floor,) = support.needs(items.levels, customers) if support.given else [_SHORT_LIST_COUNT]
        items.number([floor])
        search = _Search(items, floor, within, max_length, max_results)
        if support.given:
            search.find_all()
        else:
            lines.notes.append(search.find_short_list(customers))
        top = top or (None if support.given else DEFAULT_TOP)
        order = "count" if support.given else "evidence"
        table = items.engine.arrow(_SQL["ordered"].fill(customers=customers, order=order, top=top or "ALL"))
        if support.given and not len(table):
            lines.notes.append(f"No sequence is shared by {floor:,} of the {customers:,} customers.")
        return Sequences(items.named(table, "sequence"), tuple(lines.notes))


@dataclass
class _Search:
    items: Items
    floor: int
    within: int | None
    max_length: int
    max_results: int

    def __post_init__(self) -> None:
        self._scratch = self.items.scratch
        self._engine = self.items.engine
        self._window = self.within * _DAY if self.within else _FOREVER
        self._reach = "in_window" if self.within else "at_all"
        self._bucket = f"moment // {self._window}" if self.within else "0"
        held = self.items.held(0, "customer", "day", "second")
        occurrences = self.items.occurrences("customer", "day")
        self._scratch.keep("events", _SQL["events"].fill(held=held, occurrences=occurrences, day=_DAY))
        self._next_node = self.items.count
        self._common = self._scratch.keep("found", _SQL["first_steps"].fill(floor=self.floor))
        self._events = self._scratch.keep("events", _SQL["useful_events"])
        self._scratch.keep("later", _SQL[f"later_{self._reach}"].fill(window=self._window))
        self._begin()

    def _begin(self) -> None:
        """Start from the items in the table `found`."""
        self._ends = self._scratch.keep("ends", _SQL[f"ends_{self._reach}"])
        self._count_meetings()

    def _count_meetings(self) -> None:
        """How many comparisons of purchases the next step takes."""
        self._meetings = int(self._engine.value(_SQL["meetings"].fill(bucket=self._bucket)))

    def find_all(self) -> None:
        for length in range(2, self.max_length + 1):
            if not self._extend(length):
                return
        self.items.lines.notes.append(
            f"The search stopped at {self.max_length} steps; --max-length sets that."
        )

    def find_short_list(self, customers: int) -> str:
        tested, budget = self._common, max(_SHORT_LIST_MEETINGS, _MEETINGS_PER_EVENT * self._events)
        while self._meetings > budget and tested > 2:
            # The work grows with the square of the items at most, so this takes a few rounds.
            tested = max(int(0.9 * tested * math.sqrt(budget / self._meetings)), 2)
            self._scratch.keep("found", f"FROM found ORDER BY count DESC, node LIMIT {tested}")
            for table in ("events", "later"):
                self._scratch.keep(table, f"FROM {table} WHERE item IN (SELECT node FROM found)")
            self._begin()
        tried = max(math.comb(tested, 2), 1)
        critical = -NormalDist().inv_cdf(SIGNIFICANCE / 2 / tried)
        for length in range(2, self.max_length + 1):
            if not self._extend(length, critical):
                break
        if not self._events:
            return (
                f"No customer came back for any item that {self.floor} of the {customers:,} customers bought."
            )
        searched = f"sequences of at least {self.floor:,} of {customers:,} customers"
        if tested < self._common:
            searched += f", in the {tested:,} most common of {self._common:,} items"
        if not self._engine.value("SELECT count(*) FROM found WHERE len(sequence) > 1"):
            return f"No order stands out from its reverse among {searched}. Give a threshold to see them all."
        return (
            f"These orders stand out most from their reverse among {searched}. Give a threshold to see all."
        )

    def _extend(self, length: int, critical: float | None = None) -> int:
        """Add a step to each of the longest sequences; given `critical`, only a step that stands out."""
        self._scratch.report(f"Counting sequences of {length}")
        _refuse_too_much(self._meetings, length)
        followers = _SQL["followers"].fill(
            ends=self._scratch.spread("ends"), bucket=self._bucket, window=self._window
        )
        counted = _SQL["counted"].fill(followers=followers, distinct="DISTINCT" if self.within else "")
        with self._scratch.grouping_in_arrays():
            self._scratch.keep("counted", counted)
        if length == 2:
            self._scratch.keep("steps", self._steps(critical))
        added = self._scratch.keep("grown", _SQL["grown"].fill(next_node=self._next_node, floor=self.floor))
        self._next_node += added
        if self._next_node - self.items.count > self.max_results:
            raise QueryError(
                f"More than {self.max_results:,} sequences are frequent. "
                "Raise --min-support or --min-count, lower --max-length, or raise --max-results."
            )
        self._scratch.append("found", _SQL["longer"])
        goes_on = added > 0 and length < self.max_length
        if goes_on:
            ends = self._engine.value("SELECT sum(count) FROM grown")
            _refuse_too_much(ends * self._meetings // self._ends, length + 1)
        if goes_on or length == 2:
            grown = lookup("SELECT node, parent, item FROM grown")
            reached = _SQL[f"reached_{self._reach}"].fill(followers=followers, grown=grown)
            self._ends = self._scratch.keep("ends", reached)
        if goes_on:
            self._count_meetings()
        if length == 2:
            self._scratch.keep("gaps", _SQL["gaps"].fill(day=_DAY))
        return added

    def _steps(self, critical: float | None) -> Step:
        """Which item may follow which."""
        if critical is None:
            return _SQL["all_steps"].fill(floor=self.floor)
        return _SQL["steps_standing_out"].fill(
            critical=literal(critical), ratio=_SHORT_LIST_RATIO, periods=_PERIODS, window=self._window
        )


def _refuse_too_much(meetings: int, length: int) -> None:
    if meetings > MOST_MEETINGS:
        raise QueryError(
            f"Sequences of {length} would take over {MOST_MEETINGS:,} comparisons of purchases. "
            "Raise --min-support or --min-count, lower --max-length, or choose a coarser level."
        )
