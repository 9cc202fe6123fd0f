"""What is predicted: a number, or one of some classes, with the cost of each mistake."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from cubemine.mining.prediction.settings import amount
from cubemine.sql.errors import QueryError, suggest

Label = str | int | float | bool
Costs = Mapping[Any, float]
Array = npt.NDArray[Any]

TASKS = ("classes", "numbers")
MOST_CLASSES = 50
_MOST_CODES = 10
"""Whole numbers with no more distinct values than this are taken for the codes of classes."""
_YES = ("yes", "y", "true", "t", "1", "churn", "churned")


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Label, ...] = ()
    """Empty for a number."""
    positive: int | None = None
    """Of two classes, the place of the one whose probability is reported."""
    costs: tuple[tuple[float, ...], ...] = ()
    """By actual class, then by predicted class. Without them, every mistake costs the same."""

    @property
    def is_number(self) -> bool:
        return not self.classes

    @property
    def outputs(self) -> int:
        """A model gives a probability for each class, or one number."""
        return len(self.classes) or 1

    @property
    def labels(self) -> list[str]:
        return [label_text(each) for each in self.classes]

    def coded(self, values: Sequence[Label]) -> Array:
        if self.is_number:
            return np.array(values, dtype=float)
        places = {label: place for place, label in enumerate(self.classes)}
        return np.array([places[value] for value in values])

    def decided(self, probabilities: Array) -> Array:
        """The likeliest class of each row, or with costs the one that is cheapest to bet on."""
        risks = probabilities @ np.array(self.costs) if self.costs else -probabilities
        return np.asarray(risks.argmin(axis=1))


def label_text(label: object) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def find_target(
    name: str, values: Sequence[Label], task: str | None, positive: object, costs: Costs | None
) -> Target:
    if task not in (None, *TASKS):
        raise QueryError(f"There is no task {task!r}. {suggest(str(task), TASKS)}")
    distinct = sorted(set(values))
    if len(distinct) < 2:
        raise QueryError(f"{name} is always {label_text(distinct[0])}, so there is nothing to learn.")
    numbers = [each for each in distinct if not isinstance(each, str)]
    if task == "numbers" and not numbers:
        raise QueryError(
            f"{name} holds text, such as {distinct[0]!r}, so it cannot be predicted as a number."
        )
    are_whole = all(each == int(each) for each in numbers)
    are_codes = len(distinct) == 2 or (are_whole and len(distinct) <= min(_MOST_CODES, len(values) / 3))
    if task == "numbers" or (task is None and numbers and not are_codes):
        if positive is not None or costs:
            raise QueryError(f"{name} is a number, but `positive` and costs apply to classes.")
        _check_scale(name, np.array(values, dtype=float))
        return Target(name)
    if len(distinct) > MOST_CLASSES:
        raise QueryError(
            f"{name} has {len(distinct):,} different values, and the limit is {MOST_CLASSES} classes. "
            "Group them, or name another target (--target)."
        )
    if task is None and (twins := _spelled_twice(distinct)):
        raise QueryError(
            f"{name} has both {twins[0]!r} and {twins[1]!r}. Spell each class in one way; or if they differ, "
            "set the task to classes (--task)."
        )
    if Counter(values).most_common(2)[1][1] < 2:
        raise QueryError(f"At most one class of {name} recurs, so none can be both learnt and tested.")
    classes = tuple(int(each) if isinstance(each, float) and are_whole else each for each in distinct)
    plain = Target(name, classes)
    return Target(name, classes, _positive(plain, values, positive), _cost_matrix(plain, costs))


def _spelled_twice(classes: Sequence[Label]) -> list[Label]:
    spellings = defaultdict(list)
    for each in classes:
        spellings[str(each).strip().casefold()].append(each)
    return next((alike for alike in spellings.values() if len(alike) > 1), [])


def _check_scale(name: str, values: Array) -> None:
    """Trees work with sums of squares, which would overflow or lose the differences."""
    size = np.abs(values).max()
    if size > 1e30 or values.std() < 1e-7 * max(1, size):
        raise QueryError(f"{name} is too large, or varies too little, to be learnt. Shift or rescale it.")


def _place(target: Target, label: object) -> int:
    if label_text(label) not in target.labels:
        raise QueryError(f"{target.name} has no class {label!r}. {suggest(str(label), target.labels)}")
    return target.labels.index(label_text(label))


def _positive(target: Target, values: Sequence[Label], chosen: object) -> int | None:
    if len(target.classes) > 2:
        if chosen is not None:
            raise QueryError(f"`positive` needs two classes, but {target.name} has {len(target.classes)}.")
        return None
    if chosen is not None:
        return _place(target, chosen)
    named = [place for place, label in enumerate(target.labels) if label.lower() in _YES]
    if named and target.classes != (1, 2):
        return named[0]
    return int(2 * target.coded(values).sum() <= len(values))


def _cost_matrix(target: Target, costs: Costs | None) -> tuple[tuple[float, ...], ...]:
    """A key is an actual class, for any mistake on it; or (actual, predicted); or 'actual:predicted'."""
    if not costs:
        return ()
    if not isinstance(costs, Mapping):
        raise QueryError(f"costs gives each class's cost, as in {{{target.classes[0]!r}: 5}}, not {costs!r}.")
    matrix = 1 - np.eye(len(target.classes))
    pairs = []
    for key, given in costs.items():
        cost = amount(f"The cost of {key!r}", given)
        if isinstance(key, str) and key not in target.labels and ":" in key:
            key = tuple(key.split(":", 1))
        if isinstance(key, tuple) and len(key) == 2:
            pairs.append((_place(target, key[0]), _place(target, key[1]), cost))
        else:
            actual = _place(target, key)
            matrix[actual, np.arange(len(matrix)) != actual] = cost
    for actual, predicted, cost in pairs:
        matrix[actual, predicted] = cost
    return tuple(map(tuple, matrix.tolist()))
