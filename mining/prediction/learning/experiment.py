"""From examples to a model: test the whole procedure on each split, then run it once on all rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from sklearn.preprocessing import normalize

from cubemine.mining.features import Features
from cubemine.mining.prediction.learning.choosing import Fitted, Learner
from cubemine.mining.prediction.learning.evaluation import Baseline, evaluate, naive_name, naive_outputs
from cubemine.mining.prediction.learning.influence import importances, stand_ins
from cubemine.mining.prediction.learning.methods import BASELINE, METHODS, outputs_of
from cubemine.mining.prediction.learning.threads import side_by_side
from cubemine.mining.prediction.model.card import Card, Evaluation, Points, sources_of
from cubemine.mining.prediction.model.leaves import leaves_of
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.model.weights import weights_of
from cubemine.mining.prediction.preparing.examples import Examples
from cubemine.mining.prediction.preparing.folds import Split
from cubemine.mining.prediction.preparing.screening import Screening

_SHUFFLED_ROWS = 2000
_SHUFFLED_CELLS = 60_000


@dataclass(frozen=True)
class _Run:
    features: Features
    fitted: Fitted
    outputs: Array
    """For the test rows."""
    importances: dict[str, float]
    stand_ins: Points
    odds: float


@dataclass(frozen=True)
class Experiment:
    examples: Examples
    learner: Learner
    splits: Sequence[Split]
    scheme: str
    rival: str | None = None
    """A number that the baseline goes by. Without one, it goes by no column at all."""
    odds: Callable[[Array, Callable[[Array], Array]], float] | None = None
    """From the rows that a model learnt from and its outputs for any rows, what to multiply its odds by."""

    @property
    def tested(self) -> Array:
        return np.concatenate([test for _, test in self.splits])

    def run(
        self, source: str, rows: int, screening: Screening, notes: Sequence[str]
    ) -> tuple[Predictor, Array]:
        """The model, and what was predicted for the `tested` rows by models that had not seen them.

        If the choice of method was free and the baseline does better than its outcome, that is the model.
        """
        baseline = self._baseline()
        final, runs = self._final_and_tests()
        evaluation = self._evaluation(runs, baseline)
        notes = [*notes, *screening.notes]
        is_baseline = len(self.learner.methods) > 1 and evaluation.loses_to_baseline
        if is_baseline:
            notes.append(_defeat(evaluation))
            final, runs = self._of_baseline()._final_and_tests()
            evaluation = self._evaluation(runs, baseline)
            if self.rival and not evaluation.beats_chance:
                notes.append(f"Nor did {baseline.name} beat chance, so the order of the list means little.")

        method, estimator = final.fitted.method, final.fitted.estimator
        notes += final.features.notes()
        if method.most_rows and final.features.size > method.most_rows:
            notes.append(f"The {method.title} learns from {method.most_rows:,} of the sampled rows.")
        card = Card(
            target=self.learner.target,
            method=method.name,
            title=baseline.name if is_baseline else method.title,
            features=final.features,
            source=source,
            rows=rows,
            seed=self.learner.seed,
            trained=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            columns=screening.columns,
            evaluation=evaluation,
            trials=final.fitted.trials,
            importances=_mean_importances(runs, sources_of(final.features)),
            stand_ins=final.stand_ins,
            notes=tuple(notes),
            leaves=leaves_of(method.name, estimator),
            weights=weights_of(method.name, estimator, self.learner.target),
            odds=final.odds,
            is_baseline=is_baseline,
        )
        return Predictor(card, estimator), _held_out(runs)

    def _final_and_tests(self) -> tuple[_Run, list[_Run]]:
        everything = np.arange(len(self.examples.answers))
        final, *runs = side_by_side(self._learn, [(everything, everything[:0]), *self.splits])
        return final, runs

    def _evaluation(self, runs: Sequence[_Run], baseline: Baseline) -> Evaluation:
        actual, choices = self.examples.answers.actual, tuple(each.fitted.method.name for each in runs)
        return evaluate(
            self.scheme, self.learner.target, actual[self.tested], _held_out(runs), baseline, choices
        )

    def _learn(self, split: Split) -> _Run:
        """Scaling and the choice of method see the training rows alone, as the fit does."""
        (train, test), answers, target = split, self.examples.answers, self.learner.target
        features, points = self.examples.points(train)
        fitted, sources = self.learner.fit(points[train], answers[train]), sources_of(features)

        def outputs(rows: Array) -> Array:
            return outputs_of(fitted.estimator, points[rows], target)

        odds = self.odds(train, outputs) if self.odds else 1.0
        if not len(test):
            return _Run(features, fitted, np.empty(0), {}, stand_ins(points, sources), odds)
        rows = min(_SHUFFLED_ROWS, _SHUFFLED_CELLS // len(features.variables))
        some = test[: rows // len(self.splits)]
        growth = importances(fitted.estimator, points[some], answers.actual[some], target, sources)
        held_out = normalize(outputs(test) * [1, odds], "l1") if self.odds else outputs(test)
        return _Run(features, fitted, held_out, growth, (), odds)

    def _of_baseline(self) -> Experiment:
        """A logistic curve ranks rows just as the rival does, and gives probabilities to compare with."""
        examples = self.examples.only([self.rival]) if self.rival else self.examples
        method = METHODS["logistic"] if self.rival else BASELINE
        return replace(self, examples=examples, learner=replace(self.learner, methods=[method]))

    def _baseline(self) -> Baseline:
        if self.rival:
            runs = side_by_side(self._of_baseline()._learn, self.splits)
            return Baseline(f"{self.rival} alone", _held_out(runs), ranks=True)
        target, actual = self.learner.target, self.examples.answers.actual
        outputs = [
            np.tile(naive_outputs(actual[train], target), (len(test), 1)) for train, test in self.splits
        ]
        return Baseline(naive_name(target), np.concatenate(outputs))


def _held_out(runs: Sequence[_Run]) -> Array:
    return np.concatenate([each.outputs for each in runs])


def _mean_importances(runs: Sequence[_Run], names: Sequence[str]) -> dict[str, float]:
    growth = {name: float(np.mean([each.importances.get(name, 0.0) for each in runs])) for name in names}
    return dict(sorted(growth.items(), key=lambda item: -item[1]))


def _defeat(evaluation: Evaluation) -> str:
    ours, theirs = evaluation.scores[evaluation.loss]
    return (
        f"On held-out rows the chosen method did worse than {evaluation.baseline} "
        f"({evaluation.loss} {ours:,.4f} against {theirs:,.4f}), "
        "so that is used instead. To use a method all the same, name it (--method)."
    )
