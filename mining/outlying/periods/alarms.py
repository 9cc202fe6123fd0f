"""Which cells departed further than chance allows among so many, and which of those tell the same story."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level, with_paths
from cubemine.mining.outlying.periods.expectation import departures
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Flags, Floats, median, quotient, zeroed
from cubemine.mining.series.chance import rare_score
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.source import Grouping, Series
from cubemine.mining.series.timeline import Timeline

_MOST_VALUES_OF_LEVEL = 2_000_000
_MOST_VALUES_OF_PAIR = 200_000
_MOST_PAIRS = 12
_MOST_ALARMS = 2000
_CELLS_FOR_TAILS = 1000
_HEAVIEST_TAILS = 4
_MAIN_PART = 0.7
_SIDE_EFFECT = 0.25


@dataclass(frozen=True)
class Alarm:
    grouping: Grouping
    codes: dict[Level, int]
    """The members, ancestors included."""
    row: int
    actual: float
    expected: float
    impact: float
    score: float
    shares: dict[Level | None, float]
    """Its usual share of each of its members, and of the total under None."""

    def holds(self, other: "Alarm") -> bool:
        return self.impact * other.impact > 0 and self.codes.items() < other.codes.items()

    def may_overlap(self, other: "Alarm") -> bool:
        return all(other.codes.get(level, code) == code for level, code in self.codes.items())

    def echoes(self, other: "Alarm") -> bool:
        """Whether both look like one event, seen from different dimensions."""
        return self.may_overlap(other) and abs(self.impact - other.impact) < 0.2 * abs(other.impact)

    def follows_from(self, larger: "Alarm") -> bool:
        """Whether its usual share of a larger event would make a good part of its own departure."""
        share = max(share for level, share in self.shares.items() if level is None or level in larger.codes)
        return self.may_overlap(larger) and share * larger.impact / self.impact > _SIDE_EFFECT

    @property
    def strength(self) -> float:
        return round(abs(self.actual - self.expected) / max(abs(self.expected), 1e-12), 6)


def default_groupings(bound: BoundCube, periods: int) -> tuple[list[Grouping], list[Level]]:
    """The total, each level and the smallest pairs of levels; and the levels that are too large to try."""
    hierarchies = facts.main_hierarchies(bound)
    values = {level: facts.member_count(bound, level) * periods for each in hierarchies for level in each}
    fixed = set(with_paths(facts.fixed_levels(bound)))
    options = [[level for level in each if level not in fixed] for each in hierarchies]
    levels = [level for each in options for level in each]
    pairs = {
        (first, second): values[first] * values[second] / max(periods, 1)
        for both in combinations(options, 2)
        for first, second in product(*both)
    }
    small = sorted((pair for pair in pairs if pairs[pair] <= _MOST_VALUES_OF_PAIR), key=pairs.__getitem__)
    singles = [(level,) for level in levels if values[level] <= _MOST_VALUES_OF_LEVEL]
    return [(), *singles, *small[:_MOST_PAIRS]], [level for level in levels if (level,) not in singles]


class Watch:
    """Tests groupings one after another, the coarsest first. Each gets an equal share of the false alarms."""

    def __init__(self, formula: Formula, timeline: Timeline, watched: Flags, chance: float) -> None:
        self._formula, self._timeline, self._watched, self._chance = formula, timeline, watched, chance
        self._calm = np.ones(timeline.length, bool)
        self._sizes: dict[Grouping, tuple[Series, Floats]] = {}
        self.alarms: list[Alarm] = []
        self.cells = self.series = 0

    @property
    def has_facts(self) -> bool:
        return bool(self._sizes)

    def test(self, grouping: Grouping, series: Series) -> None:
        if not len(series):
            return
        timeline, formula = self._timeline, self._formula
        parts = series.values[:, : timeline.length]
        history = formula(parts)
        exposure = (
            timeline.exposure(timeline.length) if formula.counts_per_period else np.ones(timeline.length)
        )
        found = departures(history, timeline.cycle, exposure[:, None])
        scores, impacts = found.scores, history - found.expected
        self._sizes[grouping] = series, np.abs(parts[formula.ratio[1]] if formula.ratio else found.expected)
        if formula.ratio:
            bottom = np.abs(parts[formula.ratio[1]])
            impacts *= quotient(bottom, zeroed(bottom).sum(axis=1, keepdims=True))
            # A ratio of few facts strays further.
            scores *= np.sqrt(np.minimum(quotient(bottom, median(bottom), 1.0), 1))
        tails = _tail_freedom(scores[self._calm][:, ~found.sparse])
        freedom = np.minimum(found.freedom, np.where(found.sparse, math.inf, tails))
        judged = ~np.isnan(scores) & self._watched[:, None]
        if not judged.any():
            return
        self.cells += int(judged.sum())
        self.series += int(judged.any(axis=0).sum())
        limit = rare_score(self._chance / judged.sum(), freedom)
        rows, columns = np.nonzero(judged & (np.abs(scores) > limit) & (impacts != 0))
        if not grouping:
            self._calm[rows] = False
        largest = np.argsort(-np.abs(impacts[rows, columns]), kind="stable")[:_MOST_ALARMS]
        for cell in zip(rows[largest], columns[largest], strict=True):
            codes = {level: int(column[cell[1]]) for level, column in series.codes.items()}
            actual, expected, impact, score = (
                float(each[cell]) for each in (history, found.expected, impacts, scores)
            )
            shares = self._shares(grouping, codes, cell)
            self.alarms.append(Alarm(grouping, codes, int(cell[0]), actual, expected, impact, score, shares))

    def _shares(
        self, grouping: Grouping, codes: dict[Level, int], cell: tuple[np.intp, np.intp]
    ) -> dict[Level | None, float]:
        shares: dict[Level | None, float] = {None: 0.0}
        for wider, (series, sizes) in self._sizes.items():
            if len(wider) < 2 and all(level in codes for level in wider):
                column = sum(int(np.argmax(series.codes[level] == codes[level])) for level in wider)
                size = self._sizes[grouping][1][cell]
                shares[wider[0] if wider else None] = float(zeroed(quotient(size, sizes[cell[0], column])))
        return shares


def _tail_freedom(scores: Floats) -> float:
    """The degrees of freedom whose tails are as heavy as these. Lumpy sales make wild cells ordinary."""
    sizes = np.abs(scores[~np.isnan(scores)])
    if len(sizes) < _CELLS_FOR_TAILS:
        return math.inf
    body, tail = np.quantile(sizes, [0.8, 0.985])
    options = np.geomspace(_HEAVIEST_TAILS, 1000, 40)
    ratios = rare_score(0.015, options) / rare_score(0.2, options)
    return float(options[np.abs(ratios - tail / body).argmin()]) if body else math.inf


def distinct(alarms: Sequence[Alarm]) -> list[Alarm]:
    """One alarm for each event: the member that makes most of it, or else the parent that it spreads over."""
    by_row: dict[int, list[Alarm]] = {}
    for alarm in sorted(alarms, key=lambda each: -abs(each.impact))[:_MOST_ALARMS]:
        by_row.setdefault(alarm.row, []).append(alarm)
    kept = []
    for group in by_row.values():
        specific = [each for each in group if not any(_pins_down(inner, each) for inner in group)]
        events: list[Alarm] = []
        for each in specific:
            if echo := next(filter(each.echoes, events), None):
                events[events.index(echo)] = max(echo, each, key=lambda one: (one.strength, -len(one.codes)))
            elif not any(map(each.follows_from, events)):
                events.append(each)
        kept += events
    return kept


def _pins_down(inner: Alarm, outer: Alarm) -> bool:
    """Whether `inner` makes most of `outer`'s departure while being clearly less than all of it."""
    return (
        outer.holds(inner)
        and inner.impact / outer.impact >= _MAIN_PART
        and inner.strength > 1.2 * outer.strength
    )
