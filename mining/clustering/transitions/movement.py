"""How members move between segments from one period to the next, and where each is likely to go."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.mining.clustering.points.partition import label
from cubemine.mining.clustering.segments import cluster_population
from cubemine.mining.clustering.settings import MOST_CLUSTERS, checked
from cubemine.mining.clustering.transitions.periods import MemberPeriods, Periods, whole_periods
from cubemine.mining.clustering.transitions.result import Backtest, Movement
from cubemine.mining.features import On, Population, open_population
from cubemine.mining.features.cube import slices
from cubemine.sql import Engine, Step, literal, steps
from cubemine.sql.errors import QueryError

_PRIOR = 10
"""How many moves of its own it takes for a kind of member to count as much as its whole segment."""
_SQL = steps("movement")


def movement(
    cube: Cube,
    member: str,
    *,
    on: On = None,
    every: str | None = None,
    spend: str | None = None,
    **clustering: Any,
) -> Movement:
    """Give each member a segment in each period, count the moves, and predict the next segment and spend.

    `every` is the period, by default the quarter. `spend` is the measure to predict, by default the revenue.
    Other keywords, such as `k` and `method`, are those of `cluster`.
    """
    settings = checked(**clustering)
    if not isinstance(cube, Cube):
        raise QueryError(f"Movement needs a cube, for its periods, not a {type(cube).__name__}.")
    with cube.open() as bound:
        bound.engine.refuse_on_cluster("Segment movement")
        if bound.levels.find(member).is_time:
            raise QueryError(
                f"A {member} does not move from period to period. Name a level such as customer."
            )
        spend = spend or slices.money_measure(bound)
        if not slices.is_total(bound, spend):
            raise QueryError(
                f"{spend!r} is not zero in a period without facts. Name a sum or a count (--spend)."
            )
        periods = whole_periods(bound, spend, every)
        last = len(periods.numbers) - 1
        with open_population(
            periods.between(None, last), member, (cube.measures or None) if on is None else on
        ) as members:
            active = MemberPeriods(periods, members, spend)
            # The last period is held out, so that the backtest has seen nothing of it.
            earlier = active.where(f"period < {last}")
            if not earlier.size:
                raise QueryError(f"No {member} has facts before {periods.label(last)}. Widen the slice.")
            segments = cluster_population(earlier, settings)
            if segments.k > MOST_CLUSTERS:
                raise QueryError(f"{segments.k:,} segments are too many to follow. Loosen the threshold.")
            label(active, segments.partition.labeller)
            chain = _Chain(bound.engine, _moves(periods, members, active), segments.k + 1)
            with chain.predicting(last) as predictions:
                table = members.answer(str(_SQL["answer"].fill(predictions=predictions)))
            notes = list(segments.notes)
            if periods.has_unfinished:
                notes.append(f"{periods.label(last + 1)} is unfinished, so its facts are left out.")
            if active.empty:
                notes.append(
                    f"The slice has no facts in {', '.join(active.empty)}, so there all are inactive."
                )
            return Movement(
                table,
                tuple(notes),
                segments=segments,
                periods=tuple(map(periods.label, range(last + 2))),
                spend=spend,
                moves=chain.counts(last).sum(axis=1),
                backtest=chain.backtest(last - 1),
            )


def _moves(periods: Periods, members: Population, active: Population) -> dict[str, np.ndarray]:
    """Keep the table `history`, and count the moves in it."""
    assert members.level
    bound = periods.between(None, len(periods.numbers) - 1)
    cells = bound.cells({"code": bound.levels.by_key(members.level), "period": periods.level}, {})
    known = _SQL["members"].fill(cells=cells, first=periods.numbers.start, known=members.rows)
    history = _SQL["history"].fill(members=known, periods=len(periods.numbers), active=active.rows)
    bound.engine.keep("history", history)
    return bound.engine.numpy(_SQL["moves"])


class _Chain:
    """A Markov chain whose state is a member's segment together with its usual one."""

    def __init__(self, engine: Engine, moves: dict[str, np.ndarray], states: int) -> None:
        self._engine, self._moves, self._states = engine, moves, states

    def counts(self, before: int, of: str = "members") -> np.ndarray:
        """The moves out of earlier periods, by segment, usual segment and next segment."""
        moves, totals = self._moves, np.zeros((self._states,) * 3)
        kept = moves["period"] < before
        places = tuple(moves[name][kept] for name in ("segment", "usual", "next_segment"))
        np.add.at(totals, places, moves[of][kept])
        return totals

    @contextmanager
    def predicting(self, period: int) -> Iterator[Step]:
        """A query for what follows a period, learnt from the moves up to it."""
        import pyarrow as pa

        counts, spend = self.counts(period), self.counts(period, "spend").sum(axis=2)
        seen = counts.sum(axis=2)
        # One made-up member stays put, so that a segment that nobody has left yet has an outlook too.
        by_segment = counts.sum(axis=1) + np.eye(self._states)
        by_segment /= by_segment.sum(axis=1, keepdims=True)
        chances = (counts + _PRIOR * by_segment[:, None]) / (seen + _PRIOR)[:, :, None]
        segment_spend = spend.sum(axis=1) / seen.sum(axis=1).clip(1)
        like_spend = (spend + _PRIOR * segment_spend[:, None]) / (seen + _PRIOR)
        segment, usual = np.indices(seen.shape)
        outlooks = {
            "segment": segment,
            "usual": usual,
            "likely": chances.argmax(axis=2).astype(np.int32),
            "probability": chances.max(axis=2),
            # Where nothing is known of a segment, a member's own spend is all there is to go by.
            "like_spend": np.where(seen.sum(axis=1, keepdims=True) > 0, like_spend, np.nan),
        }
        table = pa.table({name: pa.array(each.ravel(), from_pandas=True) for name, each in outlooks.items()})
        with self._engine.viewing("outlooks", table):
            weight = min(max(self._engine.value(_SQL["own_weight"], before=period) or 0.0, 0.0), 1.0)
            yield _SQL["predictions"].fill(own_weight=literal(weight), period=period)

    def backtest(self, period: int) -> Backtest | None:
        arrivals = self.counts(period).sum(axis=(0, 1))
        if not arrivals.any():
            return None
        with self.predicting(period) as predictions:
            step = _SQL["backtest"].fill(predictions=predictions, commonest=int(arrivals.argmax()))
            return Backtest(*self._engine.row(step))
