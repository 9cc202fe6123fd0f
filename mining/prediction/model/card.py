"""All that is known of a trained model but its estimator, as plain data that JSON can hold."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

import numpy as np

from cubemine.mining.features import Features
from cubemine.mining.prediction.model.leaves import Leaf
from cubemine.mining.prediction.model.target import Target
from cubemine.mining.prediction.model.weights import Weights

Points = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Column:
    name: str
    is_text: bool
    missing: int
    distinct: int
    summary: str
    explains: float
    """The share of the target's variance that it explains alone."""
    seen: tuple[float, ...] | tuple[str, ...]
    """The least and the greatest number, or every text. Empty if the texts are too many to list."""
    left_out: str = ""
    """Why: it is an id, a leak, or ignored."""


@dataclass(frozen=True)
class Trial:
    """How one method did when `auto` chose."""

    method: str
    loss: float
    """The mean squared error: for classes, the Brier score."""
    folds: int


@dataclass(frozen=True)
class Evaluation:
    """How predictions for held-out rows compare with what happened, beside those of a naive baseline."""

    scheme: str
    rows: int
    baseline: str
    scores: dict[str, tuple[float, float]]
    """For each measure of quality, the model's figure and the baseline's."""
    confusion: tuple[tuple[int, ...], ...] = ()
    """By actual class, then by predicted class."""
    gains: Points = ()
    """A share of the rows, likeliest first; the share of positives in it; the same for the baseline."""
    roc: Points = ()
    calibration: Points = ()
    """For each tenth of the rows, the mean probability and the share that turned out positive."""
    pairs: Points = ()
    """Some actual numbers with their predictions."""
    choices: tuple[str, ...] = ()
    """The method that was used in each fold."""

    @property
    def loss(self) -> str:
        """The score that is a squared error."""
        return "brier" if self.confusion else "rmse"

    @property
    def has_skill(self) -> bool:
        """Whether the model is better than the baseline by more than luck."""
        if "auc" not in self.scores:
            ours, theirs = self.scores[self.loss]
            return ours < 0.99 * theirs
        ours, theirs = self.scores["auc"]
        return ours > theirs and self.beats_chance

    @property
    def beats_chance(self) -> bool:
        """By twice the standard error of the AUC of random guesses (Mann and Whitney 1947)."""
        sizes = np.array([count for count in map(sum, self.confusion) if count])
        luck = np.sqrt((self.rows + 1) / (12 * sizes * (self.rows - sizes))).mean()
        return bool(self.scores["auc"][0] > 0.5 + 2 * luck)

    @property
    def loses_to_baseline(self) -> bool:
        ours, theirs = self.scores[self.loss]
        return ours > theirs and not self.has_skill


@dataclass(frozen=True)
class Card:
    target: Target
    method: str
    title: str
    features: Features
    source: str
    rows: int
    """How many had a known target. `features.size` says how many were sampled."""
    seed: int
    trained: str
    columns: tuple[Column, ...]
    evaluation: Evaluation
    trials: tuple[Trial, ...]
    importances: dict[str, float]
    """How much the squared error on held-out rows grows when a column is shuffled, largest first."""
    stand_ins: Points
    """Rows of low, middling and high features, to ask what a model would say if one column were different."""
    notes: tuple[str, ...]
    leaves: tuple[Leaf, ...]
    weights: Weights | None
    """A model with leaves or weights is scored in SQL, without its estimator."""
    odds: float = 1.0
    """Of two classes, what the estimator's odds of the second are multiplied by, as its rate has moved."""
    swing: float | None = None
    """The factor by which those odds may yet move either way, for a range around each probability."""
    is_baseline: bool = False
    """Whether the baseline took the place of a method that did worse."""
    member: str | None = None
    is_of_cube: bool = False
    meanings: dict[str, str] = field(default_factory=dict)
    """How a cube's model defined each measure and level that it learnt from."""

    @property
    def sources(self) -> list[str]:
        """The column that each feature is made from."""
        return sources_of(self.features)

    @property
    def has_formula(self) -> bool:
        return bool(self.leaves or self.weights)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Card:
        """Each value must be of its field's type, so that nothing else reaches a statement."""
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_json(text)


def sources_of(features: Features) -> list[str]:
    return [features.variables[each.position].name for each in features.varying]
