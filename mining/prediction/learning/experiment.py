"""From examples to a model: test the whole procedure on each split, then run it once on all rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from sklearn.preprocessing import normalize

from cubemine.mining.features import Features
from cubemine.mining.prediction.churning.drift import Drift
from cubemine.mining.prediction.learning.choosing import Fitted, Learner, importances, in_parallel
from cubemine.mining.prediction.learning.evaluation import Baseline, evaluate, naive_name, naive_outputs
from cubemine.mining.prediction.learning.methods import METHODS, outputs_of
from cubemine.mining.prediction.model.card import Card, Points, sources_of
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Array
from cubemine.mining.prediction.preparing.examples import Examples
from cubemine.mining.prediction.preparing.folds import Split
from cubemine.mining.prediction.preparing.screening import Screening

_SHUFFLED_ROWS = 2000
_SHUFFLED_CELLS = 60_000
_STAND_INS = np.array([1, 3, 5]) / 6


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
    drift: Drift | None = None

    @property
    def tested(self) -> Array:
        return np.concatenate([test for _, test in self.splits])

    def run(
        self, source: str, rows: int, screening: Screening, notes: Sequence[str]
    ) -> tuple[Predictor, Array]:
        """The model, and what was predicted for the `tested` rows by models that had not seen them."""
        target, actual = self.learner.target, self.examples.answers.actual
        everything = np.arange(len(actual))
        final, *runs = in_parallel(self._learn, [(everything, everything[:0]), *self.splits])
        held_out = np.concatenate([each.outputs for each in runs])
        choices = tuple(each.fitted.method.name for each in runs)
        baseline = self._by_one_column(self.rival) if self.rival else self._naive()
        growth = {
            name: np.mean([each.importances.get(name, 0.0) for each in runs])
            for name in sources_of(final.features)
        }
        method = final.fitted.method
        notes = [*notes, *screening.notes, *final.features.notes()]
        if method.most_rows and len(actual) > method.most_rows:
            notes.append(f"The {method.title} learns from {method.most_rows:,} of the sampled rows.")
        card = Card(
            target=target,
            method=method.name,
            title=method.title,
            features=final.features,
            source=source,
            rows=rows,
            seed=self.learner.seed,
            trained=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            columns=screening.columns,
            evaluation=evaluate(self.scheme, target, actual[self.tested], held_out, baseline, choices),
            trials=final.fitted.trials,
            importances={
                name: float(growth[name]) for name in sorted(growth, key=lambda name: -growth[name])
            },
            stand_ins=final.stand_ins,
            notes=tuple(notes),
            odds=final.odds,
        )
        return Predictor(card, final.fitted.estimator), held_out

    def _learn(self, split: Split) -> _Run:
        """Scaling and the choice of method see the training rows alone, as the fit does."""
        (train, test), answers, target = split, self.examples.answers, self.learner.target
        features, points = self.examples.points(train)
        fitted = self.learner.fit(points[train], answers[train])

        def outputs(rows: Array) -> Array:
            return outputs_of(fitted.estimator, points[rows], target)

        odds = self.drift.odds(train, outputs) if self.drift else 1.0
        if not len(test):
            return _Run(features, fitted, np.empty(0), {}, _stand_ins(points, sources_of(features)), odds)
        rows = min(_SHUFFLED_ROWS, _SHUFFLED_CELLS // len(features.variables))
        some = test[: rows // len(self.splits)]
        growth = importances(
            fitted.estimator, points[some], answers.actual[some], target, sources_of(features)
        )
        held_out = outputs(test)
        if self.drift:
            held_out = normalize(held_out * [1, odds], "l1")
        return _Run(features, fitted, held_out, growth, (), odds)

    def _by_one_column(self, name: str) -> Baseline:
        """A logistic curve ranks rows just as the column does, and gives probabilities to compare with."""
        alone = self.examples.without([each for each in self.examples.sample.names if each != name])
        experiment = replace(
            self, examples=alone, learner=replace(self.learner, methods=[METHODS["logistic"]])
        )
        outputs = [run.outputs for run in in_parallel(experiment._learn, self.splits)]
        return Baseline(f"{name} alone", np.concatenate(outputs), ranks=True)

    def _naive(self) -> Baseline:
        target, actual = self.learner.target, self.examples.answers.actual
        outputs = [
            np.tile(naive_outputs(actual[train], target), (len(test), 1)) for train, test in self.splits
        ]
        return Baseline(naive_name(target), np.concatenate(outputs))


def _stand_ins(points: Array, sources: list[str]) -> Points:
    rows = np.empty((len(_STAND_INS), points.shape[1]))
    for source in set(sources):
        own = np.array(sources) == source
        ordered = np.lexsort(points[:, own].T)
        rows[:, own] = points[ordered[(_STAND_INS * len(points)).astype(int)]][:, own]
    return tuple(map(tuple, rows.tolist()))
