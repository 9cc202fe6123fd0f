"""Tell where new rows are unlike those that a model learnt from, as after a change of units or spelling."""

from __future__ import annotations

from cubemine.mining.features import Population
from cubemine.mining.prediction.model.card import Card, Column
from cubemine.mining.prediction.reporting.conditions import number_text
from cubemine.mining.prediction.scoring.expressions import constant
from cubemine.mining.words import percent
from cubemine.sql import listed

_ROWS = 10_000
_NOTABLE = 0.05
"""A share of the rows."""
_MOST_NOTES = 5


def novelty_notes(card: Card, population: Population) -> list[str]:
    """Only the first rows are looked at, so that this costs next to nothing."""
    learnt, size = {each.name: each for each in card.columns if each.seen}, min(population.size, _ROWS)
    values = zip(population.names, population.values, strict=True)
    columns = [(learnt[name], value) for name, value in values if name in learnt]
    if not columns:
        return []
    wanted = ", ".join(_count_and_example(column, value) for column, value in columns)
    found = population.engine.row(f"SELECT {wanted} FROM (SELECT * FROM {population.rows} LIMIT {size})")
    findings = [
        ((count or 0) / size, _words(column, example))
        for (column, _), count, example in zip(columns, found[::2], found[1::2], strict=True)
    ]
    # Of rows like the n that were learnt from, 2 in n lie outside their range.
    least = max(_NOTABLE, 6 / card.features.size)
    notable = sorted((each for each in findings if each[0] >= least), reverse=True)
    rows = "the rows" if size == population.size else f"the first {size:,} rows"
    return [f"In {percent(share)} of {rows}, {words}." for share, words in notable[:_MOST_NOTES]]


def _count_and_example(column: Column, value: str) -> str:
    """SQL about the values that are new to the model."""
    if column.is_text:
        is_new = f"{value} NOT IN {listed(['', *map(str, column.seen)])}"
    else:
        is_new = f"isfinite({value}) AND {value} NOT BETWEEN {' AND '.join(map(constant, column.seen))}"
    return f"count_if({is_new}), min(CASE WHEN {is_new} THEN {value} END)"


def _words(column: Column, example: object) -> str:
    if column.is_text:
        return f"{column.name} has a value that the model never met, such as {example!r}"
    learnt = " to ".join(number_text(float(each)) for each in column.seen)
    return f"{column.name} is outside what the model learnt from ({learnt}), so it can only guess"
