"""Look over each column before learning: describe it, and catch ids and columns that give the target away."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from cubemine.mining.prediction.model.card import Column
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing.examples import Examples, drawn

_ROWS = 5000
_MOST_LISTED = 100
_ENOUGH_TO_TELL = 30
_LEAK = {"classes": 0.95, "numbers": 0.99}
"""The share of the target's variance that no honest column explains by itself."""
_SUSPECT = {"classes": 0.85, "numbers": 0.95}
_NO_ACCIDENT = 1e-9


@dataclass(frozen=True)
class Screening:
    columns: tuple[Column, ...]
    notes: tuple[str, ...]

    @property
    def kept(self) -> list[str]:
        return [column.name for column in self.columns if not column.left_out]


def screen(
    examples: Examples,
    target: Target,
    rows: int,
    *,
    wanted: Collection[str],
    ignored: Collection[str] = (),
    kin: Collection[str] = (),
) -> Screening:
    """`wanted` columns are kept whatever they look like. `rows` is the size of the whole table.

    `kin` are measures that are known to share a formula with the target.
    """
    sample, kind = examples.sample, "numbers" if target.is_number else "classes"
    columns, doubts, notes = [], {}, []
    for name, values in zip(sample.names, drawn(sample, *sample.values), strict=True):
        column = _described(name, values, _explained(values[:_ROWS], examples.answers.actual[:_ROWS], target))
        alone = f"alone explains {column.explains:.0%} of {target.name}"
        if name in ignored:
            column = replace(column, left_out="ignored")
        elif name in kin:
            doubts[name] = ("leak", f"{name} and {target.name} are tied by a formula")
        elif column.explains >= _LEAK[kind]:
            doubts[name] = ("leak", f"{name} {alone}, so it probably gives the answer away")
        elif (only := _only_class(values, examples.answers.actual, target)) is not None:
            doubts[name] = ("leak", f"{name} is only ever filled in where {target.name} is {only}")
        elif _is_id(values, rows):
            doubts[name] = ("id", f"{name} differs in every row, as an id does")
        elif column.explains >= _SUSPECT[kind]:
            notes.append(f"{name} {alone}. If it is only known afterwards, leave it out (--ignore).")
        columns.append(column)

    has_others = any(each.distinct > 1 and not each.left_out and each.name not in doubts for each in columns)
    for at, column in enumerate(columns):
        if column.name in doubts:
            reason, finding = doubts[column.name]
            is_kept = column.name in wanted or not has_others
            columns[at] = column if is_kept else replace(column, left_out=reason)
            notes.append(
                f"{finding}. " + ("It was used all the same." if is_kept else "Left out; --keep uses it.")
            )
    return Screening(tuple(columns), tuple(notes))


def _known(values: Array) -> Array:
    return np.asarray(values != "" if values.dtype == object else np.isfinite(values))


def _only_class(values: Array, actual: Array, target: Target) -> str | None:
    """A reason for leaving is a leak even if only some of those who left gave one."""
    filled = actual[_known(values)]
    if target.outputs != 2 or not len(filled) or np.ptp(filled):
        return None
    own = actual == filled[0]
    is_telling = len(filled) >= own.sum() / 10 and own.mean() ** len(filled) < _NO_ACCIDENT
    return target.labels[filled[0]] if is_telling else None


def _described(name: str, values: Array, explains: float) -> Column:
    is_text = values.dtype == object
    present = values[_known(values)]
    distinct, counts = np.unique(present, return_counts=True)
    summary = ""
    seen: tuple[Any, ...] = ()
    if len(present) and is_text:
        commonest = np.argsort(-counts, kind="stable")[:3]
        summary = ", ".join(f"{distinct[at]} ({counts[at] / len(values):.0%})" for at in commonest)
        seen = tuple(distinct) if len(distinct) <= _MOST_LISTED else ()
    elif len(present):
        summary = "{:,.6g} to {:,.6g}, median {:,.6g}".format(*np.quantile(present, [0, 1, 0.5]))
        seen = tuple(distinct[[0, -1]].tolist())
    return Column(name, is_text, len(values) - len(present), len(distinct), summary, explains, seen)


def _explained(values: Array, actual: Array, target: Target) -> float:
    """R squared of a tree on this column alone, on rows that it has not seen. A gap is a value too."""
    if len(values) < _ENOUGH_TO_TELL:
        return 0.0
    column = np.where(_known(values), _ranked(values), -1).reshape(-1, 1)
    wanted = _ranked(actual).reshape(-1, 1) if target.is_number else np.eye(target.outputs)[actual]
    spread = np.square(wanted - wanted.mean(axis=0)).sum()
    # A small tree is not misled by noise. Where it finds anything, a large one follows a leak more closely.
    error = _tree_error(column, wanted, 6)
    if error < spread:
        error = min(error, _tree_error(column, wanted, 128))
    return max(0.0, float(1 - error / spread)) if spread else 0.0


def _tree_error(column: Array, wanted: Array, leaves: int) -> float:
    half, error = np.arange(len(column)) % 2 == 0, 0.0
    for train in (half, ~half):
        tree = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(column[train], wanted[train])
        guessed = tree.predict(column[~train])
        error += np.square(guessed.reshape(len(guessed), -1) - wanted[~train]).sum()
    return error


def _ranked(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1].astype(float)


def _is_id(values: Array, rows: int) -> bool:
    """Texts that never recur, or serial numbers in any order."""
    if len(values) < _ENOUGH_TO_TELL or len(np.unique(values)) < len(values):
        return False
    return values.dtype == object or bool((values == np.floor(values)).all() and np.ptp(values) < 1.05 * rows)
