"""Tell where new rows are unlike those that a model learnt from, as after a change of units or spelling."""

from __future__ import annotations

from collections import Counter

import numpy as np

from cubemine.mining.features import Population
from cubemine.mining.prediction.model.card import Card, Column
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.reporting.conditions import number_text
from cubemine.mining.words import listing, percent

_ROWS = 10_000
_NOTABLE = 0.05
"""A share of the rows."""
_MOST_NOTES = 5


def novelty_notes(card: Card, population: Population) -> list[str]:
    """Only the first rows are looked at, so that this costs next to nothing."""
    columns = {each.name: each for each in card.columns if each.seen}
    head = population.engine.arrow(
        f"SELECT {', '.join(population.values)} FROM {population.rows} LIMIT {_ROWS}"
    )
    rows = "the rows" if population.size <= _ROWS else f"the first {_ROWS:,} rows"
    findings = [
        (_new_texts if columns[name].is_text else _new_numbers)(columns[name], values.to_numpy())
        for name, values in zip(population.names, head.columns, strict=True)
        if name in columns
    ]
    # Of rows like the n that were learnt from, 2 in n lie outside their range.
    least = max(_NOTABLE, 6 / card.features.size)
    notable = sorted((each for each in findings if each[0] >= least), reverse=True)
    return [f"In {percent(share)} of {rows}, {what}." for share, what in notable[:_MOST_NOTES]]


def _new_numbers(column: Column, values: Array) -> tuple[float, str]:
    least, most = map(float, column.seen)
    learnt = f"{number_text(least)} to {number_text(most)}"
    outside = float(np.mean((values < least) | (values > most)))
    return outside, f"{column.name} is outside what the model learnt from ({learnt}), so it can only guess"


def _new_texts(column: Column, values: Array) -> tuple[float, str]:
    known = {"", *column.seen}
    new = Counter(text for text in values if text not in known)
    examples = listing([repr(text) for text, _ in new.most_common(3)])
    return new.total() / len(
        values
    ), f"{column.name} has a value that the model never met, such as {examples}"
