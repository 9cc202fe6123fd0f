"""The table of methods: how each is made from scikit-learn, for classes and for numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cubemine.mining.prediction.learning.estimators import Hinges, RuleList
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.sql.errors import QueryError, suggest

_CALIBRATION_FOLDS = 3
_MOST_BOOSTED = 10
"""Classes. Boosting grows trees for each class, and an SVM is fitted for each pair."""


@dataclass(frozen=True)
class Job:
    """What an estimator's settings depend on."""

    rows: int
    features: int
    classes: int
    seed: int
    max_depth: int | None

    @property
    def leaf_rows(self) -> int:
        return max(2, round(math.sqrt(self.rows) / 5))


Maker = Callable[[Job], Any]


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    for_classes: Maker | None
    for_numbers: Maker | None
    most_rows: int | None = None
    """For a method whose time or size grows faster than its accuracy."""
    auto_rows: float = 0
    """`auto` tries it on up to this many rows."""
    fewest_of_class: int = 1
    """Rows of a rarer class are repeated, for a method that splits each class."""

    def maker(self, target: Target) -> Maker | None:
        return self.for_numbers if target.is_number else self.for_classes

    def fit(self, points: Array, actual: Array, target: Target, seed: int, max_depth: int | None) -> Any:
        """The rows come shuffled, so the first of them are a sample."""
        points, actual = points[: self.most_rows], actual[: self.most_rows]
        classes = 0
        if not target.is_number:
            counts = np.bincount(actual)
            repeats = -(-self.fewest_of_class // counts[actual])
            points, actual = np.repeat(points, repeats, axis=0), np.repeat(actual, repeats)
            classes = int(np.count_nonzero(counts))
        make = self.maker(target)
        assert make
        return make(Job(len(actual), points.shape[1], classes, seed, max_depth)).fit(points, actual)


def outputs_of(estimator: Any, points: Array, target: Target) -> Array:
    """A column for each class, also for one that training never met; or one column of numbers."""
    if target.is_number:
        return np.asarray(estimator.predict(points), dtype=float).reshape(-1, 1)
    probabilities = np.zeros((len(points), target.outputs))
    probabilities[:, estimator.classes_] = estimator.predict_proba(points)
    return probabilities


def _standardised(estimator: Any) -> Any:
    """For a method whose settings assume that the target is about 1 in size."""
    return TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)


def _calibrated(estimator: Any, job: Job) -> Any:
    """For a method whose own scores are no probabilities, or are far too sure."""
    method = "sigmoid" if job.classes == 2 else "temperature"
    return CalibratedClassifierCV(estimator, method=method, cv=_CALIBRATION_FOLDS, ensemble=False)


def _tree(job: Job) -> Any:
    settings = {
        "max_depth": job.max_depth,
        "max_leaf_nodes": min(64, max(4, round(math.sqrt(job.rows) * (0.4 if job.classes == 2 else 1.2)))),
        "min_samples_leaf": job.leaf_rows,
        "random_state": job.seed,
    }
    if job.classes:
        # A split must do more than putting two rows right would.
        return tree.DecisionTreeClassifier(min_impurity_decrease=2 / job.rows, **settings)
    return tree.DecisionTreeRegressor(**settings)


def _one_leaf(job: Job) -> Any:
    """The mean, or each class's share, in a form that prints and scores as any tree does."""
    kind = tree.DecisionTreeClassifier if job.classes else tree.DecisionTreeRegressor
    return kind(min_samples_split=job.rows + 1)


def _rules(job: Job) -> Any:
    return RuleList(bool(job.classes), job.max_depth or 3, 2 * job.leaf_rows, 10 if job.classes == 2 else 5)


def _neighbours(job: Job) -> Any:
    kind = neighbors.KNeighborsClassifier if job.classes else neighbors.KNeighborsRegressor
    count = min(50, round(math.sqrt(job.rows))) if job.classes == 2 else min(job.rows, 5)
    return kind(count, weights="distance", algorithm="brute")


def _logistic(job: Job) -> Any:
    return linear_model.LogisticRegression(max_iter=500)


def _linear(job: Job) -> Any:
    # The slight penalty only settles columns that repeat each other, as a category's 0/1 columns do.
    return linear_model.Ridge(alpha=1e-6)


def _additive(job: Job) -> Any:
    if job.classes:
        return make_pipeline(Hinges(), linear_model.LogisticRegression(C=0.5, max_iter=500))
    if job.features > 100 and job.rows > 2000:
        # Leaving out each row in turn costs as much as twenty fits of so many terms.
        return make_pipeline(Hinges(), linear_model.RidgeCV(alphas=(1, 30, 1000), cv=2))
    return make_pipeline(Hinges(), linear_model.RidgeCV(alphas=np.logspace(-3, 3, 7)))


def _discriminant(job: Job) -> Any:
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)


def _bayes(job: Job) -> Any:
    return _calibrated(GaussianNB(var_smoothing=0.01), job)


def _svm(job: Job) -> Any:
    if job.classes:
        return _calibrated(svm.SVC(C=1 if job.classes == 2 else 10), job)
    return _standardised(svm.SVR(C=10, epsilon=0.03))


def _network(job: Job) -> Any:
    few = job.rows <= 2000
    settings: dict[str, Any] = {"hidden_layer_sizes": (32,), "activation": "tanh", "random_state": job.seed}
    settings |= {"solver": "lbfgs"} if few else {"learning_rate_init": 0.005, "early_stopping": True}
    if job.classes:
        penalty = (5 if job.classes == 2 else 0.5) if few else 0.01
        return neural_network.MLPClassifier(alpha=penalty, **settings)
    return _standardised(neural_network.MLPRegressor(alpha=0.1 if few else 0.001, **settings))


def _boosting(job: Job) -> Any:
    kind = ensemble.HistGradientBoostingClassifier if job.classes else ensemble.HistGradientBoostingRegressor
    many = job.rows > 2000
    return kind(
        max_iter=300 if many else 60,
        max_leaf_nodes=31 if job.rows > 10_000 else 8,
        max_depth=job.max_depth,
        min_samples_leaf=min(20, 2 * job.leaf_rows),
        max_bins=63 if job.features > 100 else 255,
        l2_regularization=1.0,
        early_stopping=many,
        random_state=job.seed,
    )


def _forest(job: Job) -> Any:
    kind = ensemble.ExtraTreesClassifier if job.classes else ensemble.ExtraTreesRegressor
    return kind(
        100,
        max_features="sqrt" if job.classes else min(job.features, 20),
        min_samples_leaf=1 + job.rows // 1000,
        max_depth=job.max_depth,
        random_state=job.seed,
    )


_ANY = math.inf
# Simplest first: of two that do about equally well, `auto` takes the earlier.
METHODS = {
    method.name: method
    for method in (
        Method("logistic", "logistic regression", _logistic, None, auto_rows=_ANY),
        Method("linear", "linear regression", None, _linear, auto_rows=_ANY),
        Method("discriminant", "linear discriminant analysis", _discriminant, None, fewest_of_class=2),
        Method("tree", "decision tree", _tree, _tree, auto_rows=_ANY),
        Method("rules", "rule list", _rules, _rules),
        Method("additive", "additive model of splines", _additive, _additive, auto_rows=_ANY),
        Method("bayes", "naive Bayes", _bayes, None, fewest_of_class=_CALIBRATION_FOLDS),
        Method("neighbours", "nearest neighbours", _neighbours, _neighbours, most_rows=20_000),
        Method("svm", "support vector machine", _svm, _svm, 5000, 2000, _CALIBRATION_FOLDS),
        Method("network", "neural network", _network, _network, fewest_of_class=2),
        Method("boosting", "boosted trees", _boosting, _boosting, auto_rows=_ANY, fewest_of_class=2),
        Method("forest", "forest of randomised trees", _forest, _forest, most_rows=20_000, auto_rows=2000),
    )
}
BASELINE = Method("baseline", "the baseline", _one_leaf, _one_leaf)
_SPELLINGS = {"knn": "neighbours", "neighbors": "neighbours", "lda": "discriminant", "naive_bayes": "bayes"}


def candidates(name: str, target: Target, rows: int) -> list[Method]:
    """The method of that name, or those that `auto` chooses among."""
    fitting = [method for method in METHODS.values() if method.maker(target)]
    if name == "auto":
        tried = [method.name for method in fitting if rows <= method.auto_rows]
        if target.outputs > _MOST_BOOSTED:
            tried = [*(each for each in tried if each not in ("boosting", "svm", "forest")), "forest"]
        return [METHODS[each] for each in tried]
    name = _SPELLINGS.get(name, str(name))
    if name not in METHODS:
        raise QueryError(f"There is no method {name!r}. {suggest(name, ['auto', *METHODS])}")
    if METHODS[name] not in fitting:
        held = "is a number" if target.is_number else "holds classes"
        raise QueryError(
            f"{target.name} {held}, which {name} cannot predict. "
            f"Choose from: {', '.join(method.name for method in fitting)}; or set train's task (--task)."
        )
    return [METHODS[name]]
