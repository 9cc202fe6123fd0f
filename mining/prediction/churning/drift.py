"""The churn rate moves with the season and over time, for all customers at once. No feature shows that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cubemine.mining.prediction.churning.customers import Customers
from cubemine.mining.prediction.churning.timeline import Timeline
from cubemine.mining.prediction.model.target import Array

COVERAGE = 0.8
_PAST_MOVES = 4
_USUAL_MOVE, _USUAL_WEIGHT = 0.4, 2
"""How far log odds move in one window in public sales data. It counts as two moves of the slice's own."""


class LogOdds(NamedTuple):
    value: float
    variance: float

    @classmethod
    def of(cls, churned: float, customers: int) -> LogOdds:
        """Half a customer on each side keeps it finite (Haldane 1956)."""
        left, stayed = churned + 0.5, customers - churned + 0.5
        return cls(np.log(left / stayed), 1 / left + 1 / stayed)


@dataclass(frozen=True)
class Outlook:
    """What the facts up to a cutoff say of the churn rate after it."""

    season: LogOdds | None
    """Its move a year earlier, from the latest cutoff that is learnt from. None if that is not known."""
    swing: float
    """The factor within which the odds stay, either way, with a chance of `COVERAGE`."""

    @classmethod
    def of(cls, timeline: Timeline, customers: Customers, learnt: int, cutoff: int) -> Outlook:
        """`learnt` is the latest cutoff whose window had closed by `cutoff`."""
        window, year = timeline.window, timeline.year

        def move(start: int, end: int) -> LogOdds | None:
            if not (customers.shows_churn(start) and customers.shows_churn(end)):
                return None
            before, after = (LogOdds.of(*customers.tally(each)) for each in (start, end))
            return LogOdds(after.value - before.value, after.variance + before.variance)

        season = move(learnt - year, cutoff - year) if window < year else None
        surprises = []
        for end in range(learnt, learnt - _PAST_MOVES * window, -window):
            seen = move(end - window, end)
            foreseen = move(end - window - year, end - year) if season else LogOdds(0, 0)
            if seen and foreseen:
                surprises.append(seen.value - foreseen.value)
        spread = np.sqrt(np.mean(np.square([*surprises, *[_USUAL_MOVE] * _USUAL_WEIGHT])))
        return cls(season, float(np.exp(NormalDist().inv_cdf(0.5 + COVERAGE / 2) * spread)))


@dataclass(frozen=True)
class Drift:
    churned: Array
    cutoff: Array
    outlooks: dict[int, Outlook]
    """By the latest cutoff that a model learns from."""

    def odds(self, train: Array, outputs: Callable[[Array], Array]) -> float:
        """What to multiply a model's odds by: its miss at its latest cutoff, and the season's move since."""
        latest = self.cutoff[train].max()
        if (move := self.outlooks[latest].season) is None:
            # The miss alone may be a season's, which would not last.
            return 1.0
        rows = train[self.cutoff[train] == latest]
        seen, said = (LogOdds.of(each.sum(), len(rows)) for each in (self.churned[rows], outputs(rows)[:, 1]))
        shift = seen.value - said.value + move.value
        # Among few customers, most of a small shift is luck.
        return float(np.exp(shift * shift**2 / (shift**2 + seen.variance + move.variance)))
