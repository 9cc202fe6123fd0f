"""Customers as they stood at cutoffs, and whether they bought in the window after each."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Self

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import MemberFilter
from cubemine.mining.features import Variable
from cubemine.mining.features.cube import slices
from cubemine.mining.features.cube.members import Members, OfLevel
from cubemine.mining.features.cube.profiles import Profile
from cubemine.mining.features.population import new_table, typed_columns
from cubemine.mining.features.variables import VISITS, carried_column, value_column
from cubemine.mining.prediction.churning.timeline import Timeline
from cubemine.mining.series.formula import Formula
from cubemine.sql import literal, steps
from cubemine.sql.errors import QueryError

CHURNED = "churned"
ACTIVE_WINDOWS = 4
"""One who has bought nothing for this many windows is long gone, and would only flatter the scores."""
_SQL = steps("churn")


class Customers(OfLevel):
    """Those who are active at one cutoff. They carry `churned`, NULL in an open window, then any worth.

    The usual features of every cutoff come from one pass over the facts.
    """

    def __init__(
        self, timeline: Timeline, level: str, on: Sequence[str], worth: Sequence[str], cutoff: int
    ) -> None:
        bound = timeline.bound
        _check(bound, level, on)
        super().__init__(bound, level)
        self._timeline, self._worth = timeline, tuple(worth)
        spend = _spend_measure(bound)
        self._read_purchases(spend)
        self._usual = _usual_features(spend)
        self._further: list[Variable] = []
        """The features that the user asked for."""
        self._tallies: dict[int, tuple[int, int]] = {}
        self.carried_names = (CHURNED, *worth)
        further = {}
        if (on or worth) and self.tally(cutoff)[1]:
            members = further[cutoff] = self._members(bound, on, cutoff)
            self._further = list(members.variables)
            self.notes = list(dict.fromkeys([*self.notes, *members.notes]))
        self._describe(self._cases([cutoff]), [cutoff], further)

    def tally(self, cutoff: int) -> tuple[int, int]:
        """How many churned after any cutoff, and how many were active at it."""
        if cutoff not in self._tallies:
            counts = f"SELECT count(*) FILTER (churned), count(*) FROM ({self._cases([cutoff])})"
            self._tallies[cutoff] = self.engine.row(counts)
        return self._tallies[cutoff]

    def drawn_at(self, cutoffs: Sequence[int], share: float, seed: int) -> Self:
        """A seeded `share` of the customers of each cutoff. Rows also have their `cutoff` and `customer`."""
        cases = new_table("drawn_cases")
        step = _SQL["drawn_cases"].fill(
            cases=self._cases(cutoffs), seed=literal(str(seed)), share=literal(float(share))
        )
        self.engine.keep(cases, step)
        # A worth is only wanted at the latest cutoff, where the list is tested.
        described = cutoffs if self._further else [max(cutoffs)] if self._worth else []
        further = {
            cutoff: self._members(bound, self._further, cutoff)
            for cutoff in described
            if (bound := self._slice_for(cases, cutoff, is_sample=share < 1))
        }
        drawn = copy.copy(self)
        drawn._describe(f"SELECT * FROM {cases}", cutoffs, further)
        return drawn

    def shows_churn(self, cutoff: int) -> bool:
        """It takes a window of trade on each side. A shop that is shut says nothing of any one customer."""
        window = self._timeline.window
        return cutoff - window + 1 >= self._timeline.first and all(
            not self._busy_periods.isdisjoint(range(start + 1, start + window + 1))
            for start in (cutoff - window, cutoff)
        )

    def _read_purchases(self, spend: str | None) -> None:
        bound, engine = self.bound, self.engine
        levels = {"code": self._by_key, "period": slices.finest_period(bound)}
        cells = bound.cells(levels, {"most": slices.most_bought(bound), "spend": spend or "count(*)"})
        self._purchases, self._spells = new_table("purchases"), new_table("spells")
        engine.keep(self._purchases, _SQL["purchases"].fill(cells=cells))
        tables = {"purchases": self._purchases, "identities": self._identities}
        engine.keep(self._spells, _SQL["spells"].fill(gone=ACTIVE_WINDOWS * self._timeline.window, **tables))
        self._busy_periods = set(engine.column(f"SELECT DISTINCT visit FROM {self._spells}"))
        has_nobody = engine.value(_SQL["has_nobody"].fill(**tables))
        self.notes = [f"Rows without a {self.member} are left out."] if has_nobody else []

    def _cases(self, cutoffs: Sequence[int]) -> str:
        window, last = self._timeline.window, self._timeline.last_whole
        return str(_SQL["cases"].fill(spells=self._spells, cutoffs=list(cutoffs), window=window, last=last))

    def _members(self, bound: BoundCube, on: Sequence[str | Variable], cutoff: int) -> Members:
        day = self._timeline.day(cutoff)
        return Members(slices.up_to(bound, day), self.level.field, on, self._worth, day)

    def _slice_for(self, cases: str, cutoff: int, *, is_sample: bool) -> BoundCube | None:
        """Where it changes no value, only the drawn customers' facts are read. None if none was drawn."""
        bound = self.bound
        codes = self.engine.column(f"SELECT code FROM {cases} WHERE cutoff = {cutoff}")
        if not codes:
            return None
        measures = [each.source for each in self._further if each.kind in ("number", "amount")]
        if not is_sample or any(slices.compares_members(bound, each) for each in [*measures, *self._worth]):
            return bound
        return bound.refiltered([*bound.filters, MemberFilter(self._by_key, tuple(codes))])

    def _describe(self, cases: str, cutoffs: Sequence[int], further: dict[int, Members]) -> None:
        """`further` has, by cutoff, the features that the user asked for and any worth."""
        columns = {Variable(name, "number", name): sql for name, sql in self._usual.items()}
        columns |= {
            each: f"further.{value_column(at)}"
            for at, each in enumerate(self._further)
            if each.name not in self._usual
        }
        self.variables = tuple(columns)
        worths = [f"further.{carried_column(at)}" if further else "NULL" for at in range(len(self._worth))]
        selects = [f"SELECT {cutoff} AS cutoff, * FROM {each.rows}" for cutoff, each in further.items()]
        join = f"LEFT JOIN ({' UNION ALL '.join(selects)}) AS further USING (code, cutoff)"
        described = _SQL["described_cases"].fill(
            cases=cases, purchases=self._purchases, window=self._timeline.window
        )
        step = _SQL["customers"].fill(
            cutoffs=list(cutoffs),
            columns=typed_columns(self.variables, list(columns.values()), [CHURNED, *worths]),
            described=described,
            joins=join if further else "",
        )
        self.rows = new_table("customers")
        self.size = self.engine.keep(self.rows, step)


def _usual_features(spend: str | None) -> dict[str, str]:
    """Each one's name, with its column in the step `described_cases`."""
    features = {name: name for name in VISITS} | ({spend: "spend"} if spend else {})
    features |= {"pace": "pace", "overdue": "overdue", "recent frequency": "recent_frequency"}
    return features | ({f"recent {spend}": "recent_spend"} if spend else {})


def _spend_measure(bound: BoundCube) -> str | None:
    """It must add up over days, as a count of distinct products would not."""
    try:
        name = slices.money_measure(bound)
        return name if Formula(bound, name).adds_up else None
    except QueryError:
        return None


def _check(bound: BoundCube, level: str, on: Sequence[str]) -> None:
    if not bound.levels.get(level) and level == "customer":
        raise QueryError(
            f"Cube {bound.fact.name!r} has no customers. Name their column with `customer:` in the model."
        )
    if bound.levels.find(level).is_time:
        raise QueryError(f"A {level} cannot stop buying. Name a level such as customer.")
    if clash := [name for name in VISITS if name in bound.fact.measures]:
        raise QueryError(f"Churn works out {clash[0]} itself. Give the model's measure of that name another.")
    read = [profile.level if (profile := Profile.written(bound, name)) else name for name in on]
    for other in [*map(bound.levels.get, read), *(each.level for each in bound.filters)]:
        if other and bound.levels.grouped_by(other) == bound.levels.find(level):
            raise QueryError(
                f"The segments of {other.field} were found with all the facts, so at an earlier cutoff they "
                "would give the future away. Neither slice by them nor learn from them: use the features "
                "that they were made from (--on)."
            )
