"""The two estimators that scikit-learn lacks. What they learn is plain data, so they load safely."""

from __future__ import annotations

from dataclasses import astuple
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.tree import DecisionTreeRegressor

from cubemine.mining.prediction.model.leaves import Leaf, tree_leaves
from cubemine.mining.prediction.model.target import Array

_MOST_RULES = 30
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)


class RuleList(BaseEstimator):  # type: ignore[misc]
    """Rule induction by sequential covering, after PART (Frank and Witten 1998).

    Grow a shallow tree, keep the leaf that explains most as a rule, set its rows aside, and repeat.
    A row is predicted by the first rule that it meets.
    """

    def __init__(self, classify: bool, max_depth: int, min_samples_leaf: int, significance: float) -> None:
        self.classify = classify
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.significance = significance

    def fit(self, points: Array, actual: Array) -> Self:
        self.classes_ = np.unique(actual) if self.classify else None
        # Squared error on 0/1 columns is the Gini index, so one tree serves classes and numbers.
        wanted = (actual[:, None] == self.classes_ if self.classify else actual[:, None]).astype(float)
        rules: list[Leaf] = []
        while len(rules) < _MOST_RULES and (rule := self._best_rule(points, wanted)):
            rules.append(rule)
            left = ~rule.holds(points)
            points, wanted = points[left], wanted[left]
        rules.append(Leaf((), tuple(wanted.mean(axis=0).tolist()), len(wanted)))
        self.rules_ = [astuple(rule) for rule in rules]
        return self

    def _best_rule(self, points: Array, wanted: Array) -> Leaf | None:
        tree = DecisionTreeRegressor(
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            min_impurity_decrease=self.significance * wanted.var(axis=0).mean() / len(wanted),
            random_state=0,
        ).fit(points, wanted)
        if tree.tree_.node_count == 1:
            return None
        mean, impurity = wanted.mean(axis=0), tree.tree_.impurity
        spreads = impurity[tree.tree_.children_left < 0] / impurity[0]
        leaves = tree_leaves(tree.tree_)
        # A rule is final for the rows it covers, so it should be pure as well as large and unlike the rest.
        merits = [
            np.sqrt(leaf.rows * np.square(mean - leaf.outputs).sum()) / (0.1 + spread)
            for leaf, spread in zip(leaves, spreads, strict=True)
        ]
        return leaves[int(np.argmax(merits))]

    @property
    def leaves(self) -> list[Leaf]:
        return [Leaf.from_plain(*rule) for rule in self.rules_]

    def predict_proba(self, points: Array) -> Array:
        leaves = self.leaves
        first = np.argmax([leaf.holds(points) for leaf in leaves], axis=0)
        return np.asarray(np.array([leaf.outputs for leaf in leaves])[first])

    def predict(self, points: Array) -> Array:
        outputs = self.predict_proba(points)
        return outputs[:, 0] if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]


class Hinges(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Linear splines: each feature, then max(0, feature - knot) for knots at its quantiles.

    A penalty on the hinges' weights is one on bending, so a curve stays straight unless the data insist.
    """

    def fit(self, points: Array, actual: Any = None) -> Self:
        knots = [
            (feature, knot)
            for feature, values in enumerate(points.T)
            for knot in np.unique(np.quantile(values, _KNOTS, method="lower"))
            if values.min() < knot < values.max()
        ]
        self.features_ = np.array([feature for feature, _ in knots], dtype=int)
        self.knots_ = np.array([knot for _, knot in knots], dtype=float)
        self.means_ = self._hinges(points).mean(axis=0)
        return self

    def transform(self, points: Array) -> Array:
        return np.hstack([points, self._hinges(points) - self.means_])

    def _hinges(self, points: Array) -> Array:
        return np.asarray(np.maximum(points[:, self.features_] - self.knots_, 0))
