"""Score a population with a model, and turn the scores into predictions or a list of whom to contact."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cubemine.mining.features import Population
from cubemine.mining.features.population import typed_columns
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing import populations
from cubemine.mining.prediction.preparing.examples import SQL
from cubemine.mining.prediction.scoring import in_sql
from cubemine.mining.prediction.scoring.expressions import picked
from cubemine.mining.prediction.scoring.offers import CONTACT, LEAVE_ALONE, Offer
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.prediction.scoring.reasons import with_reasons
from cubemine.sql import literal, quote
from cubemine.sql.errors import QueryError

REASONS = 3
MOST_EXPLAINED = 20_000
"""Rows that get reasons unasked, where finding them means scoring each row about 25 times."""


def score(
    model: Predictor,
    population: Population,
    offer: Offer | None,
    reasons: int | None,
    *,
    held_out: pa.Table | None = None,
    extra: Sequence[str] = (),
    likeliest_first: bool = False,
) -> Predictions:
    """`held_out` has outputs to use for some rows instead of the model's. `extra` are further columns."""
    card, engine, notes = model.card, population.engine, list(population.notes)
    count = REASONS if reasons is None else reasons
    with ExitStack() as views:
        if card.has_formula:
            scored = in_sql.scored_in_sql(card, population.rows, count)
        else:
            # These bring in scikit-learn, which a formula does not need.
            from cubemine.mining.prediction.scoring.in_batches import scored_in_batches

            if reasons is None and population.size > MOST_EXPLAINED:
                count = 0
                notes.append(
                    f"Reasons are slow for this method on so many rows. --reasons {REASONS} gives them."
                )
            outputs, effects = scored_in_batches(card, model.estimator, population, with_effects=count > 0)
            views.enter_context(engine.viewing("scored", outputs))
            scored = with_reasons(card, "scored", effects, count) if count else "SELECT * FROM scored"
        if held_out is not None:
            views.enter_context(engine.viewing("held_out", held_out))
            scored = str(SQL["fairly_scored"].fill(scored=scored))
        columns = _answers(card, population, offer)
        query = _selected(card, scored, ["code", *columns, *extra], count)
        if offer or likeliest_first:
            by_gain = ["gain DESC NULLS LAST"] if offer else []
            table = population.answer(query, [*by_gain, "probability DESC"])
        else:
            table = population.answer_for_all(query)
    if card.target.positive is not None:
        notes.append(
            f"probability is that of {card.target.name} = {card.target.labels[card.target.positive]}."
        )
    if not (card.evaluation.has_skill or card.is_baseline):
        notes.append(f"On held-out rows the model did no better than {card.evaluation.baseline}.")
    if offer:
        notes.append(offer.expectation(table, has_range=bool(card.swing)))
    return Predictions(table, tuple(notes), model=model, offer=offer)


def _selected(card: Card, scored: str, columns: Sequence[str], reasons: int) -> str:
    if card.odds != 1:
        scored = str(SQL["with_moved_odds"].fill(scored=scored, odds=literal(float(card.odds))))
    if not card.target.is_number:
        scored = f"SELECT *, {in_sql.decision_sql(card.target)} AS decided FROM ({scored})"
    return f"SELECT {', '.join(columns)}{', reasons' if reasons else ''} FROM ({scored})"


def _predictions(target: Target) -> list[str]:
    if target.is_number:
        return ["p0 AS prediction"]
    labels = (literal(each if isinstance(each, int | float) else str(each)) for each in target.classes)
    chances = picked("decided", (f"p{at}" for at in range(target.outputs)))
    return [
        f"{picked('decided', labels)} AS prediction",
        f"{chances if target.positive is None else f'p{int(target.positive)}'} AS probability",
    ]


def _range(card: Card) -> list[str]:
    if not card.swing:
        return []
    ends = {"lower": 1 / card.swing, "upper": card.swing}
    return [f"p1 / (p1 + p0 / {literal(float(odds))}) AS {name}" for name, odds in ends.items()]


def _answers(card: Card, population: Population, offer: Offer | None) -> list[str]:
    target = card.target
    if not offer:
        return [*_predictions(target), *_range(card)]
    worth = offer.worth_sql(population)
    chance = f"p{int(target.positive or 0)}"
    gain = f"{chance} * {literal(offer.success)} * {worth} - {literal(offer.cost)}"
    action = f"if({gain} > 0, {literal(CONTACT)}, {literal(LEAVE_ALONE)})"
    chances = [f"{chance} AS probability", *_range(card)]
    return [f"{action} AS action", *chances, f"{worth} AS worth", f"{gain} AS gain"]


def score_training_rows(
    model: Predictor, data: object, offer: Offer, codes: Array, outputs: Array
) -> Predictions:
    """A model is too sure of the rows that it learnt from, so those get their held-out probabilities."""
    card, target = model.card, model.card.target
    held_out = pa.table({"code": codes, "p0": outputs[:, 0], "p1": outputs[:, 1]})
    with populations.opened(
        data, card.member, card.features.variables, [target.name, *offer.columns]
    ) as rows:
        rows.notes = []
        actual = f"{populations.outcome(rows, target.name)} AS actual"
        listed = score(model, rows, offer, None, held_out=held_out, extra=[actual, "is_held_out"])
    tested = listed.table.filter(listed.table["is_held_out"])
    left = np.asarray(target.coded(tested["actual"].to_pylist()) == target.positive)
    hindsight = offer.hindsight(
        "the held-out rows", tested["probability"].to_numpy(), left, tested["worth"].to_numpy()
    )
    known = (
        "Where `actual` is known, a row only tests the list. Leave the target empty for current customers."
    )
    notes = (*model.notes, *listed.notes, hindsight, known)
    return replace(listed, table=listed.table.drop_columns("is_held_out"), notes=notes, is_fresh=True)


def standalone_sql(model: Predictor, table: str) -> str:
    card, variables = model.card, model.card.features.variables
    values = typed_columns(variables, [f"given.{quote(each.name)}" for each in variables], [])
    rows = f"(SELECT given, {values} FROM {quote(*table.split('.'))} AS given)"
    if not card.has_formula:
        raise QueryError(
            f"This {card.title} has no formula in SQL. Use `predict`, or a tree, rules or a linear method."
        )
    return _selected(card, in_sql.scored_in_sql(card, rows, 0), ["given.*", *_predictions(card.target)], 0)
