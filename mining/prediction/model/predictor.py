"""A trained model: its scores as data, a summary to read, and the ways to use and keep it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.mining.features.cube.meanings import meanings
from cubemine.mining.features.variables import VISITS, Variable
from cubemine.mining.prediction.model.card import Card, Evaluation
from cubemine.mining.prediction.model.packing import Packed, pack
from cubemine.mining.prediction.preparing import populations
from cubemine.mining.prediction.reporting import charts, summary
from cubemine.mining.prediction.scoring.offers import Offer
from cubemine.mining.prediction.settings import checked_reasons
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.mining.prediction.scoring.predictions import Predictions
    from cubemine.warehouse.access import Warehouse


@dataclass(frozen=True, repr=False, eq=False)
class Predictor(Result):
    card: Card
    fitted: Any
    """The estimator, or a `Packed` model from which it is built on first use."""
    contacts: Predictions | None = None
    """Whom to contact, if it was trained with an offer."""
    is_from_file: bool = False

    @cached_property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator. It takes the card's features, and numbers classes from 0."""
        return self.fitted.estimator(self.card) if isinstance(self.fitted, Packed) else self.fitted

    def packed(self) -> bytes:
        return self.fitted.content if isinstance(self.fitted, Packed) else pack(self.card, self.fitted)

    @property
    def method(self) -> str:
        return self.card.method

    @property
    def evaluation(self) -> Evaluation:
        return self.card.evaluation

    @property
    def scores(self) -> dict[str, float]:
        """Each measure of quality on held-out rows, such as `accuracy`, `auc` or `r2`."""
        return {name: ours for name, (ours, _) in self.evaluation.scores.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        return self.card.notes

    def predict(
        self,
        data: object,
        member: str | None = None,
        *,
        reasons: int | None = None,
        offer_cost: float | None = None,
        worth: float | str | None = None,
        success: float | None = None,
    ) -> Predictions:
        """Score each row of a table, or each member or fact of a cube, with up to `reasons` reasons."""
        from cubemine.mining.prediction.scoring.novelty import novelty_notes
        from cubemine.mining.prediction.scoring.predicting import score

        card, offer = self.card, Offer.given(offer_cost, worth, success)
        reasons = checked_reasons(reasons)
        if offer:
            offer.check(card.target)
        if isinstance(data, Cube):
            self._check_cube(data, member)
        if member is None and isinstance(data, Cube) == card.is_of_cube:
            member = card.member
        with populations.opened(
            data, member, card.features.variables, offer.columns if offer else []
        ) as rows:
            rows.notes += novelty_notes(card, rows)
            return score(self, rows, offer, reasons)

    def _check_cube(self, cube: Cube, member: str | None) -> None:
        variables, learnt = self.card.features.variables, self.card.meanings
        with cube.open() as bound:
            bound.engine.refuse_on_cluster(populations.WORK)
            if self.card.is_of_cube and member is not None:
                _refuse_other_level(bound, self.card.member or "", member)
            if self.is_from_file:
                _refuse_formulas(bound, variables)
            now = meanings(bound, variables) if learnt else {}
        if changed := [name for name in now if now[name] != learnt.get(name)]:
            raise QueryError(
                f"This cube defines {changed[0]} differently from the one that the model learnt from. "
                "Train it again."
            )

    def sql(self, table: str) -> str:
        """A DuckDB query that gives a table's columns with its predictions, and needs no cubemine to run."""
        from cubemine.mining.prediction.scoring.predicting import standalone_sql

        return standalone_sql(self, table)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a .skops file. `cubemine.save` keeps it in a warehouse instead."""
        from cubemine.mining.prediction.model.saving import write_model

        write_model(self, Path(path))

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        from cubemine.mining.prediction.model.saving import store_model

        store_model(self, warehouse, name)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page on the data, its preparation, the model, its evaluation and its use."""
        from cubemine.mining.prediction.reporting.page import write_report

        write_report(self, self.contacts, Path(path))

    def chart(self, kind: str | None = None) -> dict[str, Any]:
        """One of lift, roc, calibration, confusion, fit and importance. The default suits the target."""
        drawn = charts.model_charts(self.card)
        if kind is not None and kind not in drawn:
            raise QueryError(f"This model has no chart {kind!r}. Choose from: {', '.join(drawn)}.")
        return drawn[kind or next(iter(drawn))]

    def fetch(self, limit: int | None = None) -> Rows:
        rows = [(name, *figures) for name, figures in self.evaluation.scores.items()]
        return Rows(("measure", "model", "baseline"), rows[:limit], len(rows), self.notes)

    def to_arrow(self) -> pa.Table:
        return FetchedResult(self.fetch()).to_arrow()

    def to_text(self, limit: int | None = None) -> str:
        return summary.as_text(summary.overview(self.card))

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *self.notes])

    def _repr_html_(self) -> str:
        return summary.as_html([*summary.overview(self.card), *self.notes])


def _refuse_other_level(bound: BoundCube, learnt: str, asked: str) -> None:
    """A city's totals are no customer's, so the scores would mean nothing."""
    if (bound.levels.get(learnt) or learnt) != (bound.levels.get(asked) or asked):
        raise QueryError(f"The model learnt from {learnt}, so it cannot score {asked}. Train one on {asked}.")


def _refuse_formulas(bound: BoundCube, variables: Sequence[Variable]) -> None:
    """A file may come from anywhere, so the names in it may only be names."""
    known = {"", *VISITS, *bound.fact.measures, *bound.fact.columns}
    for source in (each.source for each in variables):
        if not (source in known or bound.levels.get(source)):
            raise QueryError(
                f"The model needs {source!r}, which is no measure or level of cube {bound.fact.name!r}. "
                "A model's file cannot bring formulas: keep such a model in the warehouse."
            )
