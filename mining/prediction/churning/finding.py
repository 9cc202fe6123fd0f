"""`churn`: learn from the facts alone which customers stop buying, and say whom to contact."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.cubes.results import TableResult
from cubemine.mining.features import Population
from cubemine.mining.prediction.churning.cutoffs import ACTIVE_WINDOWS, CHURNED, Cutoffs, Timeline
from cubemine.mining.prediction.churning.drift import Drift, seasonal_move
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing.examples import (
    Examples,
    Names,
    drawn,
    names_in,
    ranks,
    sampled,
    whole,
)
from cubemine.mining.prediction.preparing.folds import Answers, Split
from cubemine.mining.prediction.scoring.offers import Offer
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.prediction.training import SAMPLE_ROWS
from cubemine.sql import quote, steps
from cubemine.sql.errors import QueryError

_TARGET = Target(CHURNED, ("no", "yes"), positive=1)
_CALIBRATED = ("logistic", "additive", "boosting")
"""They are fitted by likelihood, which makes their scores probabilities."""
_MOST_CUTOFFS = 12
_FEWEST_OF_EACH = 10
_DRIFT = 0.05
_SQL = steps("churn")


def churn(
    cube: Cube,
    level: str = "customer",
    *,
    window: int | None = None,
    on: Names = (),
    method: str = "auto",
    offer_cost: float | None = None,
    worth: float | str | None = None,
    success: float | None = None,
    reasons: int | None = None,
    sample: int = SAMPLE_ROWS,
    seed: int = 0,
) -> Predictions:
    """Each active customer's chance of buying nothing in the `window` of days after the slice's end.

    `on` adds to the usual features. With `offer_cost` and `worth`, the rows say whom to contact.
    """
    from cubemine.mining.prediction.scoring.populations import score

    offer = Offer.given(offer_cost, worth, success)
    sample, seed = whole("sample", sample, 100), whole("seed", seed, 0, 2**32 - 1)
    reasons = None if reasons is None else whole("reasons", reasons, 0, 10)
    with _opened(cube, level, window, on, offer.columns if offer else []) as (timeline, cutoffs):
        now = cutoffs.at(timeline.last)
        if not now.size:
            raise QueryError(
                f"No {level} in this slice has bought in the last {ACTIVE_WINDOWS} windows. Widen it."
            )
        model, hindsight = _trained(timeline, cutoffs, method, sample, seed, offer)
        now.notes = []
        listed = score(model, now, offer, reasons, likeliest_first=True)
    meaning = (
        f"To churn is to buy nothing in the {timeline.window_text} after {timeline.day(timeline.last)}. "
        f"Those who have bought nothing for {ACTIVE_WINDOWS} times as long are left out."
    )
    return replace(listed, notes=(meaning, *model.notes, *listed.notes, *hindsight), is_fresh=True)


def churn_table(
    cube: Cube, cutoff: date | str, level: str = "customer", *, window: int = 90, on: Names = ()
) -> TableResult:
    """What `churn` knows of each customer on a day, and `churned`, which is empty for an open window."""
    with _opened(cube, level, window, on, []) as (timeline, cutoffs):
        calendar = timeline.bound.star.calendar
        day = calendar.first_day("day", calendar.parse("day", str(cutoff)))
        customers = cutoffs.at(calendar.number(timeline.grain, day))
        named = zip([*customers.values, "c0"], [*customers.names, CHURNED], strict=True)
        columns = ", ".join(f"{column} AS {quote(name)}" for column, name in named)
        return TableResult(customers.answer(f"SELECT code, {columns} FROM {customers.rows}"))


@contextmanager
def _opened(
    cube: Cube, level: str, window: int | None, on: Names, worth: Sequence[str]
) -> Iterator[tuple[Timeline, Cutoffs]]:
    if not isinstance(cube, Cube):
        raise QueryError(
            "Churn is worked out from a cube's facts. For a table with a churn column, use `train`."
        )
    days = None if window is None else whole("window", window, 1, 3660)
    with cube.open() as bound:
        bound.engine.refuse_on_cluster("Churn")
        timeline = Timeline.of(bound, days)
        yield timeline, Cutoffs(timeline, level, names_in(on), worth)


def _trained(
    timeline: Timeline, cutoffs: Cutoffs, method: str, sample: int, seed: int, offer: Offer | None
) -> tuple[Predictor, list[str]]:
    """The last cutoff whose window has closed tests a model whose own windows had all closed by then."""
    from cubemine.mining.prediction.learning.choosing import Learner
    from cubemine.mining.prediction.learning.experiment import Experiment
    from cubemine.mining.prediction.learning.methods import METHODS, candidates
    from cubemine.mining.prediction.preparing.screening import screen

    methods = (
        [METHODS[name] for name in _CALIBRATED] if method == "auto" else candidates(method, _TARGET, sample)
    )
    tested = timeline.last - timeline.window
    stacked = _stacked(timeline, cutoffs)
    rows = sampled(stacked, sample, seed)
    churned, cutoff = drawn(rows, "c0", "cutoff")
    examples = Examples(rows, Answers(churned.astype(int), True, ranks(rows, "customer")))
    split = np.flatnonzero(cutoff <= tested - timeline.window), np.flatnonzero(cutoff == tested)
    _check_enough(timeline, churned, split)

    screening = screen(examples, _TARGET, stacked.size, wanted=cutoffs.usual_names)
    scheme = f"testing at {timeline.day(tested)} a model that knew nothing later"
    ahead = {int(cutoff[split[0]].max()): tested, tested: timeline.last}
    drift = Drift(churned, cutoff, {at: seasonal_move(timeline, cutoffs, at, ahead[at]) for at in ahead})
    learner = Learner(methods, _TARGET, seed)
    experiment = Experiment(examples.without(screening.left_out), learner, [split], scheme, "recency", drift)
    source = f"{rows.member}s at {len(np.unique(cutoff))} cutoffs"
    model, held_out = experiment.run(source, stacked.size, screening, ())
    expected, seen = held_out[:, 1].mean(), churned[split[1]].mean()
    hindsight = f"At {timeline.day(tested)}, {expected:.0%} were expected to churn and {seen:.0%} did."
    if abs(expected - seen) > _DRIFT:
        hindsight += " The rate moves with time, perhaps by season, so trust the order more than the level."
    if not offer:
        return model, [hindsight]
    (worths,) = drawn(rows, offer.worth_sql(rows))
    which = f"the {len(split[1]):,} tested at {timeline.day(tested)}"
    return model, [hindsight, offer.hindsight(which, held_out[:, 1], churned[split[1]], worths[split[1]])]


def _stacked(timeline: Timeline, cutoffs: Cutoffs) -> Population:
    """The customers of each cutoff that has a window of data on both sides, latest first."""
    window = timeline.window
    ends = range(timeline.last - window, timeline.first + window - 2, -1)
    if len(ends) <= window:
        length = timeline.last - timeline.first + 1
        raise QueryError(
            f"Churn over {timeline.window_text} takes three times as much history: to describe customers, to "
            f"learn and to test. This slice has {length} {timeline.grain}s. Shorten the window (--window)."
        )
    step = -(-window // 3)
    chosen = [*ends[:window:step], *ends[window::step]][:_MOST_CUTOFFS]
    chosen = list(filter(cutoffs.shows_churn, chosen))
    if not chosen:
        raise QueryError("This slice has too few purchases to learn from. Widen it.")
    parts = [cutoffs.at(end) for end in chosen]
    selects = (
        str(_SQL["at_cutoff"].fill(rows=part.rows, count=len(chosen), place=place, cutoff=chosen[place]))
        for place, part in enumerate(parts)
    )
    stacked = copy.copy(parts[0])
    stacked.rows, stacked.size = f"({' UNION ALL '.join(selects)})", sum(part.size for part in parts)
    return stacked


def _check_enough(timeline: Timeline, churned: Array, split: Split) -> None:
    for rows, purpose in zip(split, ("learn from", "test on"), strict=True):
        left = int(churned[rows].sum())
        if min(left, len(rows) - left) < _FEWEST_OF_EACH:
            raise QueryError(
                f"Of the {len(rows):,} cases to {purpose}, {left:,} churn in {timeline.window_text}. "
                f"It takes {_FEWEST_OF_EACH} who churn and {_FEWEST_OF_EACH} who stay. "
                "Change the window (--window), or widen the slice."
            )
