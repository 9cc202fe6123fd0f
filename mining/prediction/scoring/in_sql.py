"""A fitted model as SQL. Only numbers, and texts as quoted constants, go from the model into a statement.

Each query here gives its input's columns, the outputs `p0`, `p1`, ... and, if wanted, `reasons`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cubemine.mining.features.variables import value_column
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.leaves import Condition, Leaf, tree_leaves
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing.examples import MOST_COLUMNS
from cubemine.mining.prediction.reporting import conditions
from cubemine.sql import literal

LINEAR = ("logistic", "linear", "discriminant", "additive")
_MOST_TERMS = 3000
"""Beyond this, planning the statement takes longer than scoring in batches."""
_WHOLE = 10**9
_SLIGHT = 0.03
"""A share of all effects on a row. One below it is no reason worth giving."""
_SLOTS = 1 << MOST_COLUMNS.bit_length()


@dataclass(frozen=True)
class Weights:
    """A linear model: its terms' SQL, the variable that each is made from, and a row of weights per score."""

    terms: list[str]
    positions: list[int]
    matrix: Array
    intercepts: Array


def leaves_of(card: Card, estimator: Any) -> list[Leaf] | None:
    if card.method in ("tree", "baseline"):
        return tree_leaves(estimator.tree_)
    return estimator.leaves if card.method == "rules" else None


def weights_of(card: Card, estimator: Any) -> Weights | None:
    if card.method not in LINEAR:
        return None
    positions = [int(each.position) for each in card.features.varying]
    terms = [f"f{at}" for at in range(len(positions))]
    if card.method == "additive":
        hinges, estimator = estimator[0], estimator[-1]
        for at, knot, mean in zip(hinges.features_, hinges.knots_, hinges.means_, strict=True):
            terms.append(f"(greatest(f{int(at)} - {_number(knot)}, 0) - {_number(mean)})")
            positions.append(positions[at])
    matrix, intercepts = np.atleast_2d(estimator.coef_), np.atleast_1d(estimator.intercept_)
    if len(matrix) > 1:
        # Only differences between classes' scores count. Centred, a term's effect on one class has a meaning.
        matrix = matrix - matrix.mean(axis=0)
    elif card.target.positive == 0:
        matrix, intercepts = -matrix, -intercepts
    return Weights(terms, positions, matrix, intercepts)


def scored_in_sql(card: Card, estimator: Any, rows: str, reasons: int) -> str | None:
    """None for a method that has no formula of a size that SQL can take."""
    scaled = f"(SELECT *, {features_sql(card)} FROM {rows})"
    if leaves := leaves_of(card, estimator):
        return _by_leaves(card, leaves, scaled, reasons)
    weights = weights_of(card, estimator)
    return (
        _by_weights(card, weights, scaled, reasons)
        if weights and weights.matrix.size <= _MOST_TERMS
        else None
    )


def features_sql(card: Card) -> str:
    return _named("f", (each.scaled for each in card.features.guarded().varying))


def decision_sql(target: Target) -> str:
    """The place of the predicted class, as `Target.decided` gives it."""
    places = range(target.outputs)
    risks = [f"-p{at}" for at in places]
    if target.costs:
        risks = [_sum([f"p{at} * {_number(target.costs[at][bet])}" for at in places]) for bet in places]
    if len(risks) == 2:
        return f"CAST({risks[1]} < {risks[0]} AS INTEGER)"
    return f"CASE least({', '.join(risks)}) {' '.join(f'WHEN {risks[at]} THEN {at}' for at in places)} END"


def reported(target: Target, outputs: Array) -> Array:
    """For each row, the output that is shown and explained."""
    if target.outputs > 2:
        return target.decided(outputs)
    return np.full(len(outputs), target.positive or 0)


def picked(place: str, choices: Iterable[str]) -> str:
    return f"CASE {place} {' '.join(f'WHEN {at} THEN {sql}' for at, sql in enumerate(choices))} END"


def looked_up(place: str, values: Iterable[str | float | int]) -> str:
    return f"[{', '.join(map(literal, values))}][{place} + 1]"


def _by_leaves(card: Card, leaves: list[Leaf], scaled: str, reasons: int) -> str:
    is_rules = card.method == "rules"
    which = _first_rule(leaves) if is_rules else _descent(list(enumerate(leaves)), 0)
    outputs = np.array([leaf.outputs for leaf in leaves], dtype=float)
    columns = _named("p", (looked_up("leaf", values) for values in outputs.T.tolist()))
    if reasons:
        shown = zip(leaves, reported(card.target, outputs), strict=True)
        texts = [conditions.leaf_reasons(card, leaf, at, reasons, is_rule=is_rules) for leaf, at in shown]
        columns += f", {looked_up('leaf', texts)} AS reasons"
    return f"SELECT *, {columns} FROM (SELECT *, {which} AS leaf FROM {scaled})"


def _test(condition: Condition) -> str:
    return f"f{int(condition.feature)} {'>' if condition.above else '<='} {_number(condition.threshold)}"


def _descent(leaves: list[tuple[int, Leaf]], depth: int) -> str:
    place, first = leaves[0]
    if len(leaves) == 1:
        return str(place)
    left, right = (
        [each for each in leaves if each[1].conditions[depth].above == side] for side in (False, True)
    )
    branches = f"THEN {_descent(left, depth + 1)} ELSE {_descent(right, depth + 1)}"
    return f"CASE WHEN {_test(first.conditions[depth])} {branches} END"


def _first_rule(rules: list[Leaf]) -> str:
    tests = [" AND ".join(map(_test, rule.conditions)) or "true" for rule in rules]
    return f"CASE {' '.join(f'WHEN {test} THEN {at}' for at, test in enumerate(tests))} END"


def _by_weights(card: Card, weights: Weights, scaled: str, reasons: int) -> str:
    """A score is the sum of each variable's effect, and the largest effects are the reasons."""
    target, positions, scores = (
        card.target,
        list(dict.fromkeys(weights.positions)),
        range(len(weights.matrix)),
    )
    terms: dict[str, list[str]] = {f"e{position}_{score}": [] for position in positions for score in scores}
    for (score, at), weight in np.ndenumerate(weights.matrix):
        terms[f"e{weights.positions[at]}_{score}"].append(f"{weights.terms[at]} * {_number(weight)}")
    query = f"SELECT *, {', '.join(f'{_sum(each)} AS {name}' for name, each in terms.items())} FROM {scaled}"
    totals = (
        _sum([_number(weights.intercepts[score]), *(f"e{position}_{score}" for position in positions)])
        for score in scores
    )
    query = f"SELECT *, {_named('z', totals)} FROM ({query})"
    if target.outputs > 2:
        top = f"greatest({', '.join(f'z{score}' for score in scores)})"
        query = f"SELECT *, {_named('odds', (f'exp(z{score} - {top})' for score in scores))} FROM ({query})"
        outputs = [f"odds{score} / {_sum([f'odds{each}' for each in scores])}" for score in scores]
    elif target.is_number:
        outputs = ["z0"]
    else:
        outputs = ["1 / (1 + exp(z0))", "1 / (1 + exp(-z0))"][:: 1 if target.positive else -1]
    query = f"SELECT *, {_named('p', outputs)} FROM ({query})"
    if not reasons:
        return query
    effects = {position: f"e{position}_0" for position in positions}
    if target.outputs > 2:
        query = f"SELECT *, {decision_sql(target)} AS explained FROM ({query})"
        effects = {at: picked("explained", (f"e{at}_{score}" for score in scores)) for at in positions}
    return with_reasons(card, f"({query})", effects, reasons)


def with_reasons(card: Card, rows: str, effects: Mapping[int, str], most: int) -> str:
    """Name the variables, given by position, that push hardest in the direction of all effects together.

    An effect's size and its variable are packed into one integer, so that `greatest` can do the sorting.
    """
    named = ", ".join(f"{sql} AS effect{at}" for at, sql in effects.items())
    total, size = _sum([f"effect{at}" for at in effects]), _sum([f"abs(effect{at})" for at in effects])
    scale = f"if({total} < 0, -{_WHOLE}, {_WHOLE}) / nullif({size}, 0)"
    query = f"SELECT *, {scale} AS scale FROM (SELECT *, {named} FROM {rows})"
    keys = ", ".join(f"TRY_CAST(effect{at} * scale AS BIGINT) * {_SLOTS} + {at} AS key{at}" for at in effects)
    query = f"SELECT *, {keys} FROM ({query})"
    texts = []
    for rank in range(min(most, len(effects))):
        lower = (f"if(key{at} < top{rank - 1}, key{at}, 0)" if rank else f"key{at}" for at in effects)
        query = f"SELECT *, greatest({', '.join(lower)}) AS top{rank} FROM ({query})"
        cases = " ".join(f"WHEN {at} THEN {_value_text(card, at)}" for at in effects)
        least = _SLOTS * (round(_WHOLE * _SLIGHT) if rank else 1)
        texts.append(f"CASE WHEN top{rank} >= {least} THEN CASE top{rank} % {_SLOTS} {cases} END END")
    start = f"if(scale > 0, {literal(conditions.RAISED)}, {literal(conditions.LOWERED)})"
    joined = f"concat_ws({literal(conditions.SEPARATOR)}, {', '.join(texts)})"
    return f"SELECT *, if(top0 >= {_SLOTS}, {start} || {joined}, '') AS reasons FROM ({query})"


def _value_text(card: Card, position: int) -> str:
    variable, column = card.features.variables[position], value_column(position)
    if variable.is_category:
        value = f"if({column} = '', '(empty)', {column})"
    else:
        rounded = f"if(abs({column}) < 1, printf('%.3g', {column}), CAST(round({column}, 2) AS VARCHAR))"
        whole = f"CAST(TRY_CAST({column} AS BIGINT) AS VARCHAR)"
        value = f"coalesce(if({column} = round({column}), {whole}, {rounded}), 'missing')"
    return f"{literal(f'{variable.name} = ')} || {value}"


def _number(value: Any) -> str:
    return literal(float(value))


def _named(prefix: str, expressions: Iterable[str]) -> str:
    return ", ".join(f"{sql} AS {prefix}{at}" for at, sql in enumerate(expressions))


def _sum(terms: Sequence[str]) -> str:
    """By halves, since DuckDB limits how deep an expression may be."""
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})" if half else terms[0]
