"""A fitted model as SQL. Only numbers, and texts as quoted constants, go from the model into a statement.

Each query here gives its input's columns, the outputs `p0`, `p1`, ... and, if wanted, `reasons`.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.leaves import Condition, Leaf
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.model.weights import Weights
from cubemine.mining.prediction.reporting import conditions
from cubemine.mining.prediction.scoring.expressions import constant, looked_up, picked, summed
from cubemine.mining.prediction.scoring.reasons import with_reasons
from cubemine.sql import numbered


def scored_in_sql(card: Card, rows: str, reasons: int) -> str:
    """For a model that has a formula."""
    scaled = f"(SELECT *, {features_sql(card)} FROM {rows})"
    if card.weights:
        return _by_weights(card, card.weights, scaled, reasons)
    return _by_leaves(card, card.leaves, scaled, reasons)


def features_sql(card: Card) -> str:
    return numbered("f", (each.scaled for each in card.features.guarded().varying))


def decision_sql(target: Target) -> str:
    """The place of the predicted class, as `Target.decided` gives it."""
    places = range(target.outputs)
    risks = [f"-p{at}" for at in places]
    if target.costs:
        risks = [summed([f"p{at} * {constant(target.costs[at][bet])}" for at in places]) for bet in places]
    if len(risks) == 2:
        return f"CAST({risks[1]} < {risks[0]} AS INTEGER)"
    return f"CASE least({', '.join(risks)}) {' '.join(f'WHEN {risks[at]} THEN {at}' for at in places)} END"


def reported(target: Target, outputs: Array) -> Array:
    """For each row, the output that is shown and explained."""
    if target.outputs > 2:
        return target.decided(outputs)
    return np.full(len(outputs), target.positive or 0)


def _by_leaves(card: Card, leaves: Sequence[Leaf], scaled: str, reasons: int) -> str:
    is_rules = card.method == "rules"
    which = _first_rule(leaves) if is_rules else _descent(list(enumerate(leaves)), 0)
    outputs = np.array([leaf.outputs for leaf in leaves], dtype=float)
    columns = numbered("p", (looked_up("leaf", values) for values in outputs.T.tolist()))
    if reasons:
        shown = zip(leaves, reported(card.target, outputs), strict=True)
        texts = [conditions.leaf_reasons(card, leaf, at, reasons, is_rule=is_rules) for leaf, at in shown]
        columns += f", {looked_up('leaf', texts)} AS reasons"
    return f"SELECT *, {columns} FROM (SELECT *, {which} AS leaf FROM {scaled})"


def _test(condition: Condition) -> str:
    return f"f{int(condition.feature)} {'>' if condition.above else '<='} {constant(condition.threshold)}"


def _descent(leaves: list[tuple[int, Leaf]], depth: int) -> str:
    place, first = leaves[0]
    if len(leaves) == 1:
        return str(place)
    left, right = (
        [each for each in leaves if each[1].conditions[depth].above == side] for side in (False, True)
    )
    branches = f"THEN {_descent(left, depth + 1)} ELSE {_descent(right, depth + 1)}"
    return f"CASE WHEN {_test(first.conditions[depth])} {branches} END"


def _first_rule(rules: Sequence[Leaf]) -> str:
    tests = [" AND ".join(map(_test, rule.conditions)) or "true" for rule in rules]
    return f"CASE {' '.join(f'WHEN {test} THEN {at}' for at, test in enumerate(tests))} END"


def _effects(card: Card, weights: Weights) -> dict[int, list[str]]:
    """For each variable, by its position, what it adds to each score."""
    terms = [(at, f"f{at}") for at in range(len(card.features.varying))]
    terms += [
        (at, f"(greatest(f{int(at)} - {constant(knot)}, 0) - {constant(mean)})")
        for at, knot, mean in weights.hinges
    ]
    positions = [int(each.position) for each in card.features.varying]
    products: dict[int, list[list[str]]] = {position: [[] for _ in weights.matrix] for position in positions}
    for score, row in enumerate(weights.matrix):
        for (feature, term), weight in zip(terms, row, strict=True):
            products[positions[feature]][score].append(f"{term} * {constant(weight)}")
    return {position: [summed(each) for each in by_score] for position, by_score in products.items()}


def _by_weights(card: Card, weights: Weights, scaled: str, reasons: int) -> str:
    """A score is the sum of each variable's effect, and the largest effects are the reasons."""
    target, scores, by_position = card.target, range(len(weights.matrix)), _effects(card, weights)
    positions = list(by_position)
    query = (
        f"SELECT *, {', '.join(numbered(f'e{at}_', each) for at, each in by_position.items())} FROM {scaled}"
    )
    totals = (
        summed([constant(weights.intercepts[score]), *(f"e{position}_{score}" for position in positions)])
        for score in scores
    )
    query = f"SELECT *, {numbered('z', totals)} FROM ({query})"
    if target.outputs > 2:
        top = f"greatest({', '.join(f'z{score}' for score in scores)})"
        query = f"SELECT *, {numbered('odds', (f'exp(z{score} - {top})' for score in scores))} FROM ({query})"
        outputs = [f"odds{score} / {summed([f'odds{each}' for each in scores])}" for score in scores]
    elif target.is_number:
        outputs = ["z0"]
    else:
        outputs = ["1 / (1 + exp(z0))", "1 / (1 + exp(-z0))"][:: 1 if target.positive else -1]
    query = f"SELECT *, {numbered('p', outputs)} FROM ({query})"
    if not reasons:
        return query
    effects = {position: f"e{position}_0" for position in positions}
    if target.outputs > 2:
        query = f"SELECT *, {decision_sql(target)} AS explained FROM ({query})"
        effects = {at: picked("explained", (f"e{at}_{score}" for score in scores)) for at in positions}
    return with_reasons(card, f"({query})", effects, reasons)
