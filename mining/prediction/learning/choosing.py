"""Choose among methods by cross-validation, and fit the winner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cubemine.mining.prediction.learning.evaluation import squared_errors
from cubemine.mining.prediction.learning.methods import Method, outputs_of
from cubemine.mining.prediction.model.card import Trial
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing.folds import Answers

_INNER_FOLDS = 5
_ENOUGH_TESTED = 4000
"""Rows. Testing on more seldom changes which method wins."""
_RACED_CELLS, _FEWEST_RACED, _FEWEST_OF_CLASS = 1_000_000, 4000, 500
_CLEARLY_WORSE = 2.5
"""Standard errors behind the leader, at which a method is not tried on further folds."""


@dataclass(frozen=True)
class Fitted:
    method: Method
    estimator: Any
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class Learner:
    methods: Sequence[Method]
    target: Target
    seed: int
    max_depth: int | None = None

    def fit(self, points: Array, answers: Answers) -> Fitted:
        """Choose a method on these rows alone, and fit it to all of them."""
        method, trials = self._race(points, answers) if self.methods[1:] else (self.methods[0], ())
        return Fitted(method, self._fit(method, points, answers.actual), trials)

    def _fit(self, method: Method, points: Array, actual: Array) -> Any:
        return method.fit(points, actual, self.target, self.seed, self.max_depth)

    def _race(self, points: Array, answers: Answers) -> tuple[Method, tuple[Trial, ...]]:
        """Cross-validation that drops the laggards after each fold (Maron and Moore 1997).

        The winner is the simplest method within one standard error of the best (Breiman and others 1984).
        """
        running, winner = list(self.methods), self.methods[0]
        losses: dict[str, list[Array]] = {}
        most = _raced_rows(points.shape[1], answers)
        for others, test in answers.splits(_INNER_FOLDS)[::-1]:
            train = others[:most]
            for method in running:
                estimator = self._fit(method, points[train], answers.actual[train])
                outputs = outputs_of(estimator, points[test], self.target)
                losses.setdefault(method.name, []).append(squared_errors(outputs, answers.actual[test]))
            so_far = {method.name: np.concatenate(losses[method.name]) for method in running}
            best = min(so_far.values(), key=lambda each: each.mean())
            running = [each for each in running if _is_within(_CLEARLY_WORSE, so_far[each.name] - best)]
            winner = next(each for each in running if _is_within(1, so_far[each.name] - best))
            if len(running) == 1 or len(best) >= _ENOUGH_TESTED:
                break
        trials = [Trial(name, float(np.concatenate(each).mean()), len(each)) for name, each in losses.items()]
        return winner, tuple(sorted(trials, key=lambda trial: (-trial.folds, trial.loss)))


def _raced_rows(features: int, answers: Answers) -> int:
    """On a wide table, methods are compared on fewer rows than the winner is then fitted to."""
    most = max(_FEWEST_RACED, _RACED_CELLS // features)
    if answers.stratified:
        second_commonest = np.sort(np.bincount(answers.actual))[-2]
        most = max(most, _FEWEST_OF_CLASS * len(answers) // second_commonest)
    return most


def _is_within(standard_errors: float, gaps: Array) -> bool:
    return not gaps.mean() * np.sqrt(len(gaps)) > standard_errors * gaps.std()
