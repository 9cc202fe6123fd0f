"""Score held-out predictions, and a baseline's, against what happened."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from cubemine.mining.prediction.model.card import Evaluation, Points
from cubemine.mining.prediction.model.target import Array, Target

_GRID = np.linspace(0, 1, 51)
_PAIRS = 500
_BINS = 10


@dataclass(frozen=True)
class Baseline:
    name: str
    outputs: Array
    ranks: bool = False
    """Whether it tells rows apart. One that only differs from fold to fold does not."""


def naive_outputs(actual: Array, target: Target) -> Array:
    """What is predicted with no column to go by: the mean, or each class's share."""
    if target.is_number:
        return np.array([actual.mean()])
    return np.bincount(actual, minlength=target.outputs) / len(actual)


def naive_name(target: Target) -> str:
    return "the mean" if target.is_number else f"the {'cheapest' if target.costs else 'commonest'} class"


def evaluate(
    scheme: str, target: Target, actual: Array, outputs: Array, baseline: Baseline, choices: tuple[str, ...]
) -> Evaluation:
    score = _number_scores if target.is_number else _class_scores
    ranking = baseline.outputs if baseline.ranks else np.ones_like(outputs)
    ours, theirs = score(target, actual, outputs, outputs), score(target, actual, baseline.outputs, ranking)
    scores = {name: (float(value), float(theirs[name])) for name, value in ours.items()}
    found = scheme, len(actual), baseline.name, scores
    if target.is_number:
        return Evaluation(*found, pairs=_points(actual[:_PAIRS], outputs[:_PAIRS, 0]), choices=choices)
    matrix = metrics.confusion_matrix(actual, target.decided(outputs), labels=range(target.outputs))
    confusion = tuple(map(tuple, matrix.tolist()))
    if target.positive is None or not np.ptp(actual):
        return Evaluation(*found, confusion, choices=choices)
    hits, chances = actual == target.positive, outputs[:, target.positive]
    false, true, _ = metrics.roc_curve(hits, chances)
    return Evaluation(
        *found,
        confusion,
        gains=_points(
            _GRID, _caught(hits, chances, _GRID), _caught(hits, ranking[:, target.positive], _GRID)
        ),
        roc=((0.0, 0.0), *_points(_GRID, np.interp(_GRID, false, true))),
        calibration=_points(*_by_tenth(hits, chances)[:2]),
        choices=choices,
    )


def squared_errors(outputs: Array, actual: Array) -> Array:
    """For classes, halved, which makes that of two classes the usual Brier score."""
    if outputs.shape[1] == 1:
        return np.asarray(np.square(outputs[:, 0] - actual))
    return np.asarray(np.square(outputs - np.eye(outputs.shape[1])[actual]).sum(axis=1) / 2)


def _number_scores(target: Target, actual: Array, outputs: Array, ranking: Array) -> dict[str, float]:
    return {
        "r2": metrics.r2_score(actual, outputs),
        "rmse": metrics.root_mean_squared_error(actual, outputs),
        "mae": metrics.mean_absolute_error(actual, outputs),
    }


def _class_scores(target: Target, actual: Array, outputs: Array, ranking: Array) -> dict[str, float]:
    decided, present = target.decided(outputs), np.unique(actual)
    scores = {"accuracy": np.mean(decided == actual)}
    if len(present) > 1:
        # Of two classes, each has the same curve turned over.
        ranked = present[1:] if target.outputs == 2 else present
        curves = (metrics.roc_curve(actual == each, ranking[:, each])[:2] for each in ranked)
        scores["auc"] = np.mean([metrics.auc(*curve) for curve in curves])
    scores["brier"] = squared_errors(outputs, actual).mean()
    if target.positive is None:
        scores["balanced_accuracy"] = np.mean([np.mean(decided[actual == each] == each) for each in present])
    elif len(present) > 1:
        hits, called = actual == target.positive, decided == target.positive
        said, seen, sizes = _by_tenth(hits, outputs[:, target.positive])
        scores |= {
            "precision": (hits & called).sum() / max(1, called.sum()),
            "recall": (hits & called).sum() / hits.sum(),
            "top_tenth_lift": 10 * _caught(hits, ranking[:, target.positive], np.array([0.1]))[0],
            "calibration_error": np.average(np.abs(said - seen), weights=sizes),
        }
    if target.costs:
        scores["cost_per_row"] = np.array(target.costs)[actual, decided].mean()
    return {name: float(value) for name, value in scores.items()}


def _caught(hits: Array, chances: Array, shares: Array) -> Array:
    """The share of all positives among each share of the rows, likeliest first. Tied rows count evenly."""
    false, true, _ = metrics.roc_curve(hits, chances)
    return np.asarray(np.interp(shares, true * hits.mean() + false * (1 - hits.mean()), true))


def _by_tenth(hits: Array, chances: Array) -> tuple[Array, Array, Array]:
    """The mean probability, the share of positives and the number of rows."""
    edges = np.quantile(chances, np.arange(1, _BINS) / _BINS)
    bins = np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, chances) / sizes, np.bincount(bins, hits) / sizes, sizes


def _points(*columns: Array) -> Points:
    return tuple(map(tuple, np.column_stack(columns).tolist()))
