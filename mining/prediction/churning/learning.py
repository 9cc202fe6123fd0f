"""Learn from past cutoffs. The last one tests a model whose own windows had all closed by then."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cubemine.mining.prediction.churning.customers import CHURNED, Customers
from cubemine.mining.prediction.churning.drift import COVERAGE, Drift, Outlook
from cubemine.mining.prediction.churning.timeline import Timeline
from cubemine.mining.prediction.learning.choosing import Learner
from cubemine.mining.prediction.learning.experiment import Experiment
from cubemine.mining.prediction.learning.methods import METHODS, candidates
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing.examples import Examples, drawn, ranks, sampled
from cubemine.mining.prediction.preparing.folds import Answers, Split
from cubemine.mining.prediction.preparing.screening import screen
from cubemine.mining.prediction.scoring.offers import Offer
from cubemine.mining.words import counted
from cubemine.sql.errors import QueryError

_TARGET = Target(CHURNED, ("no", "yes"), positive=1)
_CALIBRATED = ("logistic", "additive", "boosting")
"""They are fitted by likelihood, which makes their scores probabilities."""
_MOST_CUTOFFS = 12
_FEWEST_OF_EACH = 10
_SPARE = 1.05
"""A draw by chance comes up a little short as often as not."""


def learn_from_cutoffs(
    timeline: Timeline, customers: Customers, method: str, most: int, seed: int, offer: Offer | None
) -> tuple[Predictor, list[str]]:
    """A model of at most so many cases, with notes on how its test turned out."""
    methods = (
        [METHODS[name] for name in _CALIBRATED] if method == "auto" else candidates(method, _TARGET, most)
    )
    tested, cutoffs = timeline.last_whole - timeline.window, _cutoffs(timeline, customers)
    cases = sum(customers.tally(each)[1] for each in cutoffs)
    sample = sampled(customers.drawn_at(cutoffs, _SPARE * most / cases, seed), most, seed)
    churned, cutoff = drawn(sample, sample.carried[CHURNED], "cutoff")
    split = np.flatnonzero(cutoff <= tested - timeline.window), np.flatnonzero(cutoff == tested)
    _check_enough(timeline, churned, split)

    learnt = int(cutoff[split[0]].max())
    then = Outlook.of(timeline, customers, learnt, tested)
    now = Outlook.of(timeline, customers, tested, timeline.last)
    examples = Examples(sample, Answers(churned.astype(int), True, ranks(sample, "customer")))
    experiment = Experiment(
        examples,
        Learner(methods, _TARGET, seed),
        [split],
        f"testing at {timeline.day(tested)} a model that knew nothing later",
        rival="recency",
        odds=Drift(churned, cutoff, {learnt: then, tested: now}).odds,
    )
    # Features end at their cutoff, so none can be a leak.
    screening = screen(examples, _TARGET, cases, wanted=customers.names)
    source = f"{customers.member}s at {len(np.unique(cutoff))} cutoffs"
    model, held_out = experiment.run(source, cases, screening, ())

    chances, left = held_out[:, 1], churned[split[1]]
    expected = expected_share(chances, then.swing)
    notes = [f"At {timeline.day(tested)}, {expected} were expected to churn and {left.mean():.0%} did."]
    if now.season is None:
        notes.append(
            "The slice does not show how churn moved at this time last year. "
            "If sales are strongly seasonal, trust the order of the list more than its level."
        )
    if offer:
        (worths,) = drawn(sample, offer.worth_sql(sample))
        which = f"the {len(left):,} tested at {timeline.day(tested)}"
        notes.append(offer.hindsight(which, chances, left, worths[split[1]]))
    return replace(model, card=replace(model.card, swing=now.swing)), notes


def expected_share(chances: Array, swing: float) -> str:
    low, high = (np.mean(chances * odds / (1 + chances * (odds - 1))) for odds in (1 / swing, swing))
    return f"{chances.mean():.0%} ({COVERAGE:.0%} range {low:.0%} to {high:.0%})"


def _cutoffs(timeline: Timeline, customers: Customers) -> list[int]:
    """Those with a window of data on both sides, a third of a window apart, latest first."""
    window = timeline.window
    ends = range(timeline.last_whole - window, timeline.first + window - 2, -1)
    if len(ends) <= window:
        length = counted(timeline.last_whole - timeline.first + 1, timeline.grain)
        raise QueryError(
            f"Churn over {timeline.window_text} takes three times as much history: to describe customers, to "
            f"learn and to test. This slice has {length}. Shorten the window (--window)."
        )
    step = -(-window // 3)
    chosen = list(filter(customers.shows_churn, [*ends[:window:step], *ends[window::step]][:_MOST_CUTOFFS]))
    if not chosen:
        raise QueryError("This slice has too few purchases to learn from. Widen it.")
    return chosen


def _check_enough(timeline: Timeline, churned: Array, split: Split) -> None:
    for rows, purpose in zip(split, ("learn from", "test on"), strict=True):
        left = int(churned[rows].sum())
        if min(left, len(rows) - left) < _FEWEST_OF_EACH:
            raise QueryError(
                f"Of the {len(rows):,} cases to {purpose}, {left:,} churn in {timeline.window_text}. "
                f"It takes {_FEWEST_OF_EACH} who churn and {_FEWEST_OF_EACH} who stay. "
                "Change the window (--window), widen the slice, or raise any small --sample."
            )
