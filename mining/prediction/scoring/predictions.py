"""What a model says of each member or row."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from cubemine.cubes.arguments import whole
from cubemine.cubes.results import Rows, TableResult
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.reporting import charts, summary
from cubemine.mining.prediction.scoring.offers import Offer

ROWS_SHOWN = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Predictions(TableResult):
    model: Predictor
    offer: Offer | None = None
    is_fresh: bool = False
    """Whether the model was trained for this answer, so that a reader has yet to see how good it is."""
    rows_shown: int = ROWS_SHOWN

    def head(self, count: int) -> Self:
        """Only the first rows, all of which are shown. The notes still tell of the whole list."""
        first = replace(self, table=self.table.slice(0, whole("count", count)), rows_shown=count)
        return first.coming_from(self.origin)

    def first_rows(self, limit: int | None = None) -> Rows:
        return replace(self.fetch(limit or self.rows_shown), notes=())

    def _blocks(self, limit: int | None) -> list[summary.Block]:
        overview = summary.overview(self.model.card) if self.is_fresh else []
        return [*overview, self.first_rows(limit)]

    def to_text(self, limit: int | None = None) -> str:
        return summary.as_text(self._blocks(limit))

    def _repr_html_(self) -> str:
        return summary.as_html([*self._blocks(None), *self.notes])

    def chart(self) -> dict[str, Any]:
        """With an offer, the expected gain by how many are contacted. Otherwise, a histogram."""
        target = self.model.card.target
        if self.offer:
            return charts.gain_chart(self.table["gain"].to_numpy())
        column = "prediction" if target.is_number else "probability"
        return charts.histogram(f"Predictions of {target.name}", column, self.table[column].to_numpy())

    def report(self, path: str | os.PathLike[str]) -> None:
        """The model's report, with these predictions as its use."""
        from cubemine.mining.prediction.reporting.page import write_report

        write_report(self.model, self, Path(path))
