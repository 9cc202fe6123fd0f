"""How members move between segments from one period to the next, and where each is likely to go."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.mining.clustering.points.partition import label
from cubemine.mining.clustering.segments import cluster_population
from cubemine.mining.clustering.settings import MOST_CLUSTERS, Settings, checked
from cubemine.mining.clustering.transitions.chain import Chain, History
from cubemine.mining.clustering.transitions.periods import MemberPeriods, Periods, whole_periods
from cubemine.mining.clustering.transitions.result import Backtest, Movement
from cubemine.mining.features import Floats, On, Population, open_population
from cubemine.mining.features.cube import slices
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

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
        on = (cube.measures or None) if on is None else on
        with open_population(periods.between(None, periods.last), member, on) as members:
            return _followed(members, periods, spend, settings)


def _followed(members: Population, periods: Periods, spend: str, settings: Settings) -> Movement:
    active, last = MemberPeriods(periods, members, spend), periods.last
    # The last period is held out, so that the backtest has seen nothing of it.
    earlier = active.where(f"period < {last}")
    if not earlier.size:
        raise QueryError(f"No {members.member} has facts before {periods.label(last)}. Widen the slice.")
    segments = cluster_population(earlier, settings)
    if segments.k > MOST_CLUSTERS:
        raise QueryError(f"{segments.k:,} segments are too many to follow. Loosen the threshold.")
    label(active, segments.partition.labeller)
    outlooks, moves, backtest = _predicted(active, segments.k + 1, last)
    with members.engine.viewing("outlooks", outlooks):
        table = members.answer(str(_SQL["answer"]))
    notes = list(segments.notes)
    if periods.has_unfinished:
        notes.append(f"{periods.label(last + 1)} is unfinished, so its facts are left out.")
    if active.empty:
        notes.append(f"The slice has no facts in {', '.join(active.empty)}, so there all are inactive.")
    return Movement(
        table,
        tuple(notes),
        segments=segments,
        periods=tuple(map(periods.label, range(last + 2))),
        spend=spend,
        moves=moves,
        backtest=backtest,
    )


def _predicted(
    active: MemberPeriods, segments: int, last: int
) -> tuple[dict[str, np.ndarray], Floats, Backtest | None]:
    """Each member's outlook, the moves between segments, and the backtest."""
    codes, history = active.history()
    chain = Chain(history, segments)
    for period in range(last - 1):
        chain.learn(period)
    backtest = _backtest(chain, history, last - 1)
    chain.learn(last - 1)
    now = history.standing(last)
    outlook = chain.predict(now)
    outlooks = {
        "code": codes[now.members],
        "cluster": now.segment,
        "next_cluster": outlook.segment,
        "probability": outlook.probability,
        "spend": now.spend,
        "next_spend": outlook.spend,
    }
    return outlooks, chain.moves.sum(axis=1), backtest


def _backtest(chain: Chain, history: History, period: int) -> Backtest | None:
    """The chain has learnt the moves up to the period, and not those out of it."""
    if not chain.moves.any():
        return None
    before = history.standing(period)
    outlook = chain.predict(before)
    segment, spend = history.segments[period + 1, before.members], history.spend[period + 1, before.members]
    errors, same_errors = outlook.spend - spend, before.spend - spend
    return Backtest(
        members=len(segment),
        accuracy=float(np.mean(outlook.segment == segment)),
        same_accuracy=float(np.mean(before.segment == segment)),
        commonest_accuracy=float(np.mean(chain.moves.sum(axis=(0, 1)).argmax() == segment)),
        error=float(np.abs(errors).mean()),
        same_error=float(np.abs(same_errors).mean()),
        rms_error=math.sqrt(np.square(errors).mean()),
        same_rms_error=math.sqrt(np.square(same_errors).mean()),
    )
