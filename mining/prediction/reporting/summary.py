"""What a person reads about a model, as blocks that the terminal, a notebook and the report all show."""

from __future__ import annotations

import html
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubemine.cubes.results import Rows, html_table, shown, text_table
from cubemine.mining.features import Feature
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.reporting import conditions

_MOST_WEIGHTS = 12
_MOST_CLASSES_SHOWN = 12
_NEARLY_PERFECT = 0.999
_FIGURE = "#,##0.000"


@dataclass(frozen=True)
class Listing:
    """Lines whose layout matters, such as a tree's."""

    lines: Sequence[str]


Block = str | Rows | Listing


def table(columns: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> Rows:
    values = list(rows)
    return Rows(tuple(columns), values, len(values))


def as_text(blocks: Iterable[Block]) -> str:
    def text(block: Block) -> str:
        if isinstance(block, str):
            return textwrap.fill(shown(block), 100, break_on_hyphens=False)
        return text_table(block) if isinstance(block, Rows) else "\n".join(map(shown, block.lines))

    return "\n\n".join(map(text, blocks))


def as_html(blocks: Iterable[Block]) -> str:
    def markup(block: Block) -> str:
        if isinstance(block, str):
            return f"<p>{html.escape(block)}</p>"
        if isinstance(block, Rows):
            return f"<div class='table'>{html_table(block)}</div>"
        return "<pre>" + html.escape("\n".join(block.lines)) + "</pre>"

    return "\n".join(map(markup, blocks))


def overview(card: Card) -> list[Block]:
    return [
        headline(card),
        score_rows(card),
        verdict(card),
        *confusion(card),
        *(structure(card) or main_columns(card)),
    ]


def headline(card: Card) -> str:
    sampled = f"{card.features.size:,} of " if card.features.size < card.rows else ""
    chosen = f", chosen from {len(card.trials)} methods" if card.trials else ""
    return (
        f"Predicts {card.target.name} by {card.title}{chosen}. "
        f"It learnt from {sampled}{card.rows:,} rows of {card.source}."
    )


def score_rows(card: Card) -> Rows:
    rows = [(name.replace("_", " "), *figures) for name, figures in card.evaluation.scores.items()]
    return replace(table(("measure", "model", "baseline"), rows), formats=(None, _FIGURE, _FIGURE))


def verdict(card: Card) -> str:
    found, positive = card.evaluation, card.target.positive
    about = "" if positive is None else f" The positive class is {card.target.labels[positive]}."
    return (
        f"Measured on {found.rows:,} held-out rows, by {found.scheme}. "
        f"The baseline is {found.baseline}.{about}{warning(card)}"
    )


def warning(card: Card) -> str:
    figures = card.evaluation.scores
    if card.is_baseline:
        return " No method did better, so the baseline is the model."
    if not card.evaluation.has_skill:
        return " The model does no better than the baseline, so do not rely on it."
    if figures["r2" if card.target.is_number else "accuracy"][0] >= _NEARLY_PERFECT:
        return f" That is nearly perfect: check that {card.target.name} is not worked out from the rest."
    return ""


def confusion(card: Card, most: int = _MOST_CLASSES_SHOWN) -> list[Block]:
    labels, matrix = card.target.labels, card.evaluation.confusion
    if not 0 < len(matrix) <= most:
        return []
    columns = ("actual", *(f"said {label}" for label in labels))
    return [table(columns, ((label, *counts) for label, counts in zip(labels, matrix, strict=True)))]


def main_columns(card: Card) -> list[Block]:
    names = [name for name, growth in card.importances.items() if growth > 0][:5]
    return [f"It leans most on {', '.join(names)}."] if names else []


def structure(card: Card, most: int = _MOST_WEIGHTS) -> list[Block]:
    """The model itself, where a person can read it."""
    if leaves := card.leaves:
        lines = conditions.rule_lines if card.method == "rules" else conditions.tree_lines
        return [Listing(list(lines(card, leaves)))]
    weights = card.weights
    if not weights or card.method == "additive" or len(weights.matrix) > 1:
        return []
    features, scaled = card.features.varying, weights.matrix[0]
    order = np.argsort([-abs(scaled[at]) * each.spread / each.unit for at, each in enumerate(features)])
    rows = [_weight_row(features[at], scaled[at] / features[at].unit) for at in order]
    of = card.target.name if card.target.is_number else "the log odds"
    return [
        replace(table(("feature", "weight"), rows[:most]), count=len(rows)),
        f"A weight is the change in {of} for each unit of a feature. The most telling come first.",
    ]


def _weight_row(feature: Feature, weight: float) -> tuple[str, float]:
    """The weight of one dollar of income would print as zero."""
    if feature.knee:
        return f"log {feature.name}", weight
    step = 10 ** int(np.log10(feature.spread)) if abs(weight) < 0.01 and feature.spread >= 10 else 1
    return feature.name + (f", per {step:,}" if step > 1 else ""), weight * step


def choice(card: Card) -> list[Block]:
    if not card.trials:
        return []
    chosen = ", ".join(f"{name} in {count}" for name, count in Counter(card.evaluation.choices).most_common())
    return [
        "Methods were compared by cross-validation. One that fell clearly behind was tried no further. "
        "Of those within a standard error of the best, the simplest was taken.",
        table(
            ("method", "squared error", "folds"),
            ((each.method, each.loss, each.folds) for each in card.trials),
        ),
        f"In the evaluation, each split made this choice again from its own training rows: {chosen}.",
    ]
