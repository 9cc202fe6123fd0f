"""Segment movement: one row per member as data, and the transitions to read."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cubemine.cubes.results import FetchedResult, Result, Rows, TableResult, html_table, shown, text_table
from cubemine.mining.clustering.result import Clustering
from cubemine.mining.features import Floats

if TYPE_CHECKING:
    from cubemine.cubes.charts.marks import Spec


@dataclass(frozen=True)
class Backtest:
    """The last whole period, predicted from those before it, beside "stays the same"."""

    members: int
    accuracy: float
    """The share of members whose segment was the likely one."""
    same_accuracy: float
    commonest_accuracy: float
    """That of guessing, for all, the segment that had been the commonest."""
    error: float
    """The mean absolute error of the spend."""
    same_error: float
    rms_error: float
    same_rms_error: float


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Movement(TableResult):
    segments: Clustering
    """A member counts once for each period in which it has facts, but for the last, which is held out."""
    periods: tuple[str, ...]
    """Those that were read, then the one that is predicted."""
    spend: str
    moves: Floats
    """How often a member went from the row's segment to the column's. Segment 0 is inactive."""
    backtest: Backtest | None

    @property
    def descriptions(self) -> list[str]:
        return ["inactive", *self.segments.descriptions]

    @property
    def _shares(self) -> Floats:
        totals = self.moves.sum(axis=1, keepdims=True)
        return np.asarray(self.moves / np.where(totals > 0, totals, np.nan))

    @property
    def transitions(self) -> Result:
        """A row for each move that was made: how often, and its share of the moves out of that segment."""
        shares = self._shares
        values = [
            (int(start), int(end), int(self.moves[start, end]), float(shares[start, end]))
            for start, end in np.argwhere(self.moves)
        ]
        rows = Rows(("from", "to", "moves", "share"), values, len(values), self.notes)
        return FetchedResult(rows).coming_from(self.origin)

    @property
    def summary(self) -> Result:
        """A row for each segment: its members now, their expected spend, and where its members have gone."""
        now, states = self.table["cluster"].to_numpy(), len(self.moves)
        sizes = np.bincount(now, minlength=states)
        spend = np.bincount(now, self.table["next_spend"].to_numpy(), states)
        values = [
            (at, int(sizes[at]), float(spend[at]), *(None if np.isnan(each) else each for each in row), words)
            for at, (row, words) in enumerate(zip(self._shares.tolist(), self.descriptions, strict=True))
        ]
        columns = ("cluster", "members", f"next {self.spend}", *(f"to {at}" for at in range(states)))
        formats = (None, None, None, *["0%"] * states, None)
        rows = Rows((*columns, "description"), values, states, formats=formats)
        return FetchedResult(rows).coming_from(self.origin)

    def verdict(self) -> list[str]:
        first, *_, last, following = self.periods
        lines = [
            f"Members are those of {last}, and the {self.spend} is their expected total in {following}. "
            f"Shares are of {self.moves.sum():,.0f} moves from {first} to {last}."
        ]
        if not (test := self.backtest):
            return [*lines, "There are too few periods to test the predictions, so take them as rough."]
        return [
            *lines,
            f"Tested on {last}, the likely segment was right for {test.accuracy:.1%} of {test.members:,} "
            f'members, "stays the same" for {test.same_accuracy:.1%}, and "the commonest segment" for '
            f"{test.commonest_accuracy:.1%}. The {self.spend} was off by "
            f'{shown(test.error)} on average, and "stays the same" by {shown(test.same_error)}.',
        ]

    def to_text(self, limit: int | None = None) -> str:
        prose = (textwrap.fill(line, 100) for line in self.verdict())
        return "\n".join([text_table(self.summary.fetch()), "", *prose])

    def _repr_html_(self) -> str:
        return html_table(replace(self.summary.fetch(), notes=(*self.verdict(), *self.notes)))

    def chart(self) -> Spec:
        """Where each segment's members went in the next period."""
        from cubemine.mining.clustering.charts.maps import transition_map

        title = f"Where members go next, {self.periods[0]} to {self.periods[-2]}"
        return transition_map(title, self.descriptions, self._shares, self.moves)
