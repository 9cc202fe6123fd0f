"""One HTML page on a model, in the order of CRISP-DM's phases. It has no scripts, and fetches nothing."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cubemine.cubes.charts.marks import Spec
from cubemine.cubes.charts.saving import chart_bytes
from cubemine.cubes.results.files import replacing
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import MOST_CLASSES
from cubemine.mining.prediction.reporting import charts, summary
from cubemine.mining.prediction.reporting.summary import Block, Listing, as_html, table
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.prediction.settings import PAGE_ENDINGS
from cubemine.sql.errors import QueryError

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1d2433; max-width: 76rem;
  margin: 2rem auto; padding: 0 1rem }}
p {{ max-width: 50rem }}
h2 {{ border-top: 1px solid #d5d9e0; margin-top: 2.5rem; padding-top: 1rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5rem 0 }}
th, td {{ border-bottom: 1px solid #e4e7ec; padding: .25rem .75rem }}
pre {{ background: #f5f6f8; padding: 1rem }}
pre, .table {{ overflow-x: auto }}
figure {{ display: inline-block; margin: 1rem 1rem 0 0; vertical-align: top; max-width: 100% }}
svg {{ max-width: 100%; height: auto }}
</style>
<h1>{title}</h1>
{body}
</html>
"""
_MEANINGS = {
    "accuracy": "the share of rows predicted right",
    "auc": "the chance that a row of a class is ranked above one of another; 0.5 is a coin toss",
    "brier": "the mean squared error of the probabilities; lower is better",
    "balanced_accuracy": "the mean over classes of the share predicted right",
    "precision": "the share of rows called positive that were",
    "recall": "the share of positive rows that were found",
    "top_tenth_lift": "how many times as common positives are in the likeliest tenth as overall",
    "calibration_error": "the mean gap between the probability given and the share that came true",
    "cost_per_row": "the mean cost of the mistakes",
    "r2": "the share of the variance that is explained",
    "rmse": "the root of the mean squared error",
    "mae": "the mean size of the error",
}


def write_report(model: Predictor, use: Predictions | None, path: Path) -> None:
    if path.suffix.lower() not in PAGE_ENDINGS:
        raise QueryError(f"A report is a web page. End the name {path} in .html.")
    card, drawn = model.card, charts.model_charts(model.card)
    importance = drawn.pop("importance")
    if card.target.positive is not None:
        del drawn["confusion"]
    modelling = [summary.headline(card), *summary.choice(card), *summary.structure(card, 40)]
    sections = {
        "Question": as_html(_question(card)),
        "Data": as_html(_data(card)),
        "Preparation": as_html(_preparation(card)),
        "Model": as_html(modelling) + _figures([importance]),
        "Evaluation": as_html(_evaluation(card)) + _figures(drawn.values()),
        "Use": as_html(_use(model, use)) + _figures([] if use is None else [use.chart()]),
    }
    body = "\n".join(f"<h2>{at}. {name}</h2>\n{text}" for at, (name, text) in enumerate(sections.items(), 1))
    with replacing(path) as file:
        file.write(_PAGE.format(title=html.escape(f"Predicting {card.target.name}"), body=body).encode())


def _figures(specs: Iterable[Spec]) -> str:
    return "".join(f"<figure>{chart_bytes(each, 'svg').decode()}</figure>" for each in specs)


def _question(card: Card) -> list[Block]:
    target, found = card.target, card.evaluation
    asked = (
        f"How much is {target.name}" if target.is_number else f"Is {target.name} {' or '.join(target.labels)}"
    )
    measure = "mae" if target.is_number else "auc" if "auc" in found.scores else "accuracy"
    ours, theirs = found.scores[measure]
    blocks: list[Block] = [
        f"{asked}? On rows that it had not seen, the model's {measure.upper()} is {ours:,.3f}, "
        f"against {theirs:,.3f} for {found.baseline}.{summary.warning(card)}",
        *summary.main_columns(card),
    ]
    if target.costs:
        columns = ("actual", *(f"cost of saying {label}" for label in target.labels))
        blocks += [
            "Mistakes differ in cost, so each row gets the class with the lowest expected cost.",
            table(columns, ((label, *row) for label, row in zip(target.labels, target.costs, strict=True))),
        ]
    return blocks


def _data(card: Card) -> list[Block]:
    sampled = f"a random {card.features.size:,} of them" if card.features.size < card.rows else "all of them"
    rows = (
        (each.name, "text" if each.is_text else "number", each.missing, each.distinct, each.summary or None,
         f"{each.explains:.0%}")
        for each in card.columns
    )  # fmt: skip
    return [
        f"The data are {card.rows:,} rows of {card.source}. This describes {sampled}.",
        table(("column", "kind", "missing", "distinct", "values", "explains alone"), rows),
    ]


def _preparation(card: Card) -> list[Block]:
    left_out = [(each.name, each.left_out) for each in card.columns if each.left_out]
    return [
        f"{len(card.features.variables):,} columns became {len(card.features.varying):,} features. "
        "Numbers were centred and scaled, and each common value of a text became a feature of 0 or 1. "
        "In the evaluation, those steps were learnt from each split's training rows alone.",
        *([table(("left out", "why"), left_out)] if left_out else []),
        *card.notes,
    ]


def _evaluation(card: Card) -> list[Block]:
    rows, verdict = summary.score_rows(card), summary.verdict(card)
    meant = zip(rows.values, card.evaluation.scores, strict=True)
    explained = table((*rows.columns, "meaning"), ((*row, _MEANINGS[name]) for row, name in meant))
    return [
        verdict,
        replace(explained, formats=(*rows.formats, None)),
        *summary.confusion(card, MOST_CLASSES),
    ]


def _use(model: Predictor, use: Predictions | None) -> list[Block]:
    card = model.card
    blocks: list[Block] = [
        f"Trained {card.trained} with seed {card.seed}. It scores rows "
        f"{'in the database, as SQL' if card.has_formula else 'in batches'}. "
        "It holds for rows like those above: train it again when they change."
    ]
    if use is None:
        return [*blocks, Listing(["cubemine train ... --save NAME", "cubemine predict NAME NEW_ROWS"])]
    notes = [note for note in use.notes if note not in card.notes]
    return [*blocks, *notes, use.first_rows()]
