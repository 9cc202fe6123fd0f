"""Each customer's likely next basket, from their habits, similar customers, sequences and popularity.

SQL counts each of those signals. How to blend them is learnt from the data itself, by a logistic
regression that predicts each customer's latest basket from the ones before. All but a customer's own
habits come from a panel of bounded size, so that one customer's answer does not cost as much as everyone's.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cubemine.mining.baskets.items import Items
from cubemine.sql import Step, literal, steps

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt

_SQL = steps("next_for_customer")
_COUNTED = ("past", "rhythms", "habits", "popularity", "transitions", "tastes", "keenest", "favourites")
_NEIGHBOURS = 15
_KEENEST = 25
_ROWS_AT_ONCE = 2_000_000
_TRANSITIONS = 1_500_000
_PANEL_LINES = 750_000
_PANEL_AT_MOST = 20_000
_PANEL_AT_LEAST = 200
_LEARNT_FROM = 2500
_NEWTON_STEPS = 30
_PULL_TO_USUAL = 2.0

# Each signal, with the weight that it keeps where there is too little data to learn from.
_USUAL_WEIGHTS = {
    "1": -1.0,
    "ln(slow + 0.01)": 0.4,
    "slow": 2.0,
    "sqrt(fast)": 0.5,
    "sqrt(lately)": 0.5,
    "sqrt(portion)": 0.5,
    "ln(1 + times)": 0.1,
    "CAST(times = 0 AS INTEGER)": 0.0,
    "CAST(coalesce(age = 0, false) AS INTEGER)": 0.0,
    "coalesce(ln(1 + days_back), 0)": 0.0,
    # Whether, by the customer's own rhythm for the item, it is too soon to need it again.
    "CASE WHEN times > 2 THEN least((days_back + gap) / own_gap, 1) - 1 END": 0.0,
    "sign(times) * ln(repeat_rate)": 0.2,
    "ln(repeat_rate)": 0.0,
    "sqrt(shared)": 1.0,
    "sqrt(follows)": 2.0,
    "ln(popularity)": 0.1,
    "ln(current_popularity + popularity / 10)": 0.1,
    "ln(usual_portion)": 0.0,
    "ln(visits)": 0.0,
    "ln(size)": 0.0,
}
_SIGNALS = [f"CAST(coalesce({signal}, 0) AS DOUBLE)" for signal in _USUAL_WEIGHTS]


def is_customer(customer: str) -> str:
    return f"CAST(customer AS VARCHAR) = {literal(customer)}"


class NextBaskets:
    def __init__(self, items: Items, customer: str | None = None) -> None:
        """Ready to predict for the customer of that id, or else for any."""
        items.require_one_level("Suggestions for customers")
        self._scratch, self._engine = items.scratch, items.engine
        items.number()
        self._sampled = self._draw_panel(items)
        wanted = "true"
        if customer is not None and self._sampled:
            wanted = f"customer IN (SELECT customer FROM panel WHERE sampled) OR {is_customer(customer)}"
        occurrences = items.occurrences("customer", "day", "second")
        self._scratch.keep("visits", _SQL["visits"].fill(occurrences=occurrences, wanted=wanted))
        self._scratch.keep("buyers", _SQL["buyers"])

    def predict(self, asked: str, top: int, hidden: str = "0") -> Iterator[Step]:
        """For the buyers that meet a condition, in order, a query for each batch. Run it before the next.

        `hidden` is how many of each buyer's last visits go unseen, both in learning and in predicting.
        """
        weights = zip(self._weights(hidden), _SIGNALS, strict=True)
        predictions = _SQL["predictions"].fill(
            log_odds=" + ".join(f"{literal(weight)} * {signal}" for weight, signal in weights),
            top=top,
            neighbours=_NEIGHBOURS,
            population="sampled" if self._sampled else "all",
        )
        count = self._count(asked, hidden)
        tastes = self._engine.value("SELECT count(*) FROM tastes SEMI JOIN asked USING (buyer)")
        batches = (tastes + count) * _KEENEST // _ROWS_AT_ONCE + 1
        for batch in range(batches):
            self._scratch.report("Predicting baskets", count // batches)
            self._offer(f"(place - 1) * {batches} // {max(count, 1)} = {batch}", top)
            yield predictions

    def _weights(self, hidden: str) -> list[float]:
        """The blend that best predicts some customers' latest baskets, of those that are not hidden."""
        from cubemine.mining.features.batches import one_blas_thread

        self._scratch.report("Learning what predicts a basket")
        learners = f"sampled AND visits > {hidden} + 1 AND draw <= {self._last_draw(hidden)}"
        unseen = f"({hidden} + CAST({learners} AS INTEGER))"
        self._count(learners, unseen)
        self._offer("true", top=10)
        signals = ", ".join(f"{signal} AS signal_{n}" for n, signal in enumerate(_SIGNALS))
        examples = self._engine.numpy(_SQL["examples"].fill(features=signals, hidden=unseen))
        with one_blas_thread():
            return _fit(examples)

    def _draw_panel(self, items: Items) -> bool:
        """Make the table `panel`, and say whether it leaves anyone out."""
        limits = {"lines": _PANEL_LINES, "most": _PANEL_AT_MOST, "fewest": _PANEL_AT_LEAST}
        drawn = self._scratch.keep(
            "panel", _SQL["panel"].fill(held=items.held(0, "customer", "day"), **limits)
        )
        sampled: int = self._engine.value("SELECT count(*) FROM panel WHERE sampled")
        if sampled < drawn:
            items.lines.notes.append(
                f"Popularity, sequences and likeness were learnt from a sample of {sampled:,} customers."
            )
        return sampled < drawn

    def _last_draw(self, hidden: str) -> int:
        drawn = f"SELECT draw FROM buyers WHERE visits > {hidden} + 1 ORDER BY draw LIMIT {_LEARNT_FROM}"
        return int(self._engine.value(f"SELECT coalesce(max(draw), 0) FROM ({drawn})"))

    def _count(self, asked: str, hidden: str) -> int:
        """Count what the panel has in common, and the habits of those `asked`. Says how many they are."""
        count = self._scratch.keep("asked", _SQL["asked"].fill(asked=asked))
        for table in _COUNTED:
            self._scratch.keep(table, _SQL[table].fill(hidden=hidden, budget=_TRANSITIONS, keenest=_KEENEST))
        return count

    def _offer(self, batch: str, top: int) -> None:
        """Make the table `candidates`: what a batch of those asked might buy, with each signal for it."""
        self._scratch.keep("batch", f"SELECT buyer FROM asked WHERE {batch}")
        for table in ("neighbours", "candidates"):
            self._scratch.keep(table, _SQL[table].fill(top=top, neighbours=_NEIGHBOURS))


def _fit(examples: dict[str, npt.NDArray[np.float64]]) -> list[float]:
    """Weighted logistic regression by Newton's method, pulled towards the usual weights."""
    import numpy as np

    usual = np.array(list(_USUAL_WEIGHTS.values()))
    signals = np.array([examples.pop(f"signal_{n}") for n in range(len(usual))])
    bought, importance = examples["bought"].astype(float), examples["weight"]

    def loss(weights: npt.NDArray[np.float64]) -> float:
        log_odds = weights @ signals
        misfit = importance @ (np.logaddexp(0, log_odds) - bought * log_odds)
        return float(misfit + _PULL_TO_USUAL / 2 * np.sum((weights - usual) ** 2))

    weights, lowest = usual, loss(usual)
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(weights @ signals / 2)) / 2
        slope = signals @ (importance * (chance - bought)) + _PULL_TO_USUAL * (weights - usual)
        weighed = signals * np.sqrt(importance * chance * (1 - chance))
        curvature = weighed @ weighed.T
        step = np.linalg.solve(curvature + _PULL_TO_USUAL * np.eye(len(usual)), slope)
        if slope @ step < 1e-4:
            break
        while (tried := loss(weights - step)) > lowest:
            step /= 2
        weights, lowest = weights - step, tried
    return [round(float(weight), 6) for weight in weights]
