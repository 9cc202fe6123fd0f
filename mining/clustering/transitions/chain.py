"""A Markov chain over segments, which also predicts spend."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubemine.mining.clustering.points.spaces import Labels
from cubemine.mining.features import Floats

UNKNOWN = -1
"""A member's segment before its first facts. After them, it is 0 in any period without facts."""
_GROWTH = 1.25
"""How much more a period counts than the one before, towards what is usual for a member."""
_PRIOR = 10
"""How many moves of its own it takes for a state to count as much as its whole segment."""


@dataclass(frozen=True)
class Standing:
    """Where the members that are known in a period stand."""

    members: Labels
    segment: Labels
    usual_segment: Labels
    spend: Floats
    usual_spend: Floats


@dataclass(frozen=True)
class Outlook:
    segment: Labels
    probability: Floats
    spend: Floats


class History:
    """`segments` and `spend` have a row for each period, and a column for each member."""

    def __init__(self, segments: Labels, spend: Floats) -> None:
        self.segments, self.spend = segments, spend
        self._weights = _GROWTH ** np.arange(len(segments))
        self._usual = np.full_like(segments, UNKNOWN)
        greatest = np.zeros(segments.shape[1])
        for period, now in enumerate(segments):
            # Only the present segment gains weight, so only it can displace the usual one.
            weight = self._weighed(segments[: period + 1] == now) * (now != UNKNOWN)
            self._usual[period] = np.where(weight > greatest, now, self._usual[period - 1])
            np.maximum(greatest, weight, out=greatest)

    def _weighed(self, rows: np.ndarray) -> Floats:
        return np.asarray(np.einsum("p,pm->m", self._weights[: len(rows)], rows))

    def standing(self, period: int) -> Standing:
        members = np.flatnonzero(self.segments[period] != UNKNOWN)
        total = self._weighed(self.spend[: period + 1])[members]
        weight = self._weighed(self.segments[: period + 1] != UNKNOWN)[members]
        segment, usual = (each[period, members].astype(np.intp) for each in (self.segments, self._usual))
        return Standing(members, segment, usual, self.spend[period, members], total / weight)


class Chain:
    """A state is a member's segment together with its usual one."""

    def __init__(self, history: History, segments: int) -> None:
        self._history = history
        self.moves = np.zeros((segments,) * 3)
        """How many there have been, by segment, usual segment and next segment."""
        self._sums = np.zeros((4, segments, segments))
        """For each state: the next spend, the usual spend, their product, and the square of the usual."""

    def learn(self, period: int) -> None:
        """Count the moves out of a period."""
        now, segments = self._history.standing(period), len(self.moves)
        state = now.segment * segments + now.usual_segment
        arrival = self._history.segments[period + 1, now.members]
        spend = self._history.spend[period + 1, now.members]
        self.moves += np.bincount(state * segments + arrival, minlength=segments**3).reshape(self.moves.shape)
        terms = spend, now.usual_spend, spend * now.usual_spend, now.usual_spend**2
        for sums, term in zip(self._sums, terms, strict=True):
            sums += np.bincount(state, term, segments**2).reshape(sums.shape)

    def predict(self, now: Standing) -> Outlook:
        seen, spend = self.moves.sum(axis=2), self._sums[0]
        # One made-up member stays put, so that a segment that nobody has left yet has an outlook too.
        by_segment = self.moves.sum(axis=1) + np.eye(len(seen))
        by_segment /= by_segment.sum(axis=1, keepdims=True)
        chances = (self.moves + _PRIOR * by_segment[:, None]) / (seen + _PRIOR)[:, :, None]
        segment_spend = spend.sum(axis=1) / seen.sum(axis=1).clip(1)
        state_spend = (spend + _PRIOR * segment_spend[:, None]) / (seen + _PRIOR)
        state = now.segment, now.usual_segment
        # Where nothing is known of a segment, a member's own spend is all there is to go by.
        own = np.where(seen.any(axis=1), self._own_share(state_spend), 1)[now.segment]
        expected = own * now.usual_spend + (1 - own) * state_spend[state]
        return Outlook(chances.argmax(axis=2)[state], chances.max(axis=2)[state], expected)

    def _own_share(self, state_spend: Floats) -> float:
        """By least squares, how far a member's usual spend should pull the spend of members in its state."""
        spend, usual, products, squares = self._sums
        common = self.moves.sum(axis=2) * state_spend**2 - state_spend * usual
        covariance = (products - state_spend * spend + common).sum()
        variance = (squares - state_spend * usual + common).sum()
        return float(np.clip(covariance / variance, 0, 1)) if variance > 1e-9 * squares.sum() else 0.0
