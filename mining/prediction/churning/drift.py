"""The churn rate moves with the season and over time, for all customers at once. No feature shows that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cubemine.mining.prediction.churning.cutoffs import Cutoffs, Timeline
from cubemine.mining.prediction.model.target import Array


class LogOdds(NamedTuple):
    value: float
    variance: float

    @classmethod
    def of(cls, churned: float, customers: int) -> LogOdds:
        """Half a customer on each side keeps it finite (Haldane 1956)."""
        left, stayed = churned + 0.5, customers - churned + 0.5
        return cls(np.log(left / stayed), 1 / left + 1 / stayed)


def seasonal_move(timeline: Timeline, cutoffs: Cutoffs, start: int, end: int) -> LogOdds | None:
    """How churn moved between two cutoffs a year earlier. None where the facts do not show that."""
    window, earlier = timeline.window, (start - timeline.year, end - timeline.year)
    is_covered = window < timeline.year and earlier[0] - window + 1 >= timeline.first
    if not (is_covered and all(map(cutoffs.shows_churn, earlier))):
        return None
    before, after = (LogOdds.of(*cutoffs.churn_count(each)) for each in earlier)
    return LogOdds(after.value - before.value, after.variance + before.variance)


@dataclass(frozen=True)
class Drift:
    churned: Array
    cutoff: Array
    moves: dict[int, LogOdds | None]
    """From the latest cutoff that a model learns from, the season's move to the one that it predicts at."""

    def odds(self, train: Array, outputs: Callable[[Array], Array]) -> float:
        """What to multiply a model's odds by: its miss at its latest cutoff, and the season's move since."""
        latest = self.cutoff[train].max()
        if (move := self.moves[latest]) is None:
            # The miss alone may be a season's, which would not last.
            return 1.0
        rows = train[self.cutoff[train] == latest]
        seen, said = (LogOdds.of(each.sum(), len(rows)) for each in (self.churned[rows], outputs(rows)[:, 1]))
        shift = seen.value - said.value + move.value
        # Among few customers, most of a small shift is luck.
        return float(np.exp(shift * shift**2 / (shift**2 + seen.variance + move.variance)))
