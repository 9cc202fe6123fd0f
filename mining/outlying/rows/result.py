"""The members or rows that stand out."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cubemine.cubes.charts.marks import Spec, bars
from cubemine.cubes.results import PREVIEW_ROWS, Rows
from cubemine.mining.answer import Answer

OWN_FIELDS = ("score", "features", "reason")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RowOutliers(Answer):
    """Each member or row with its `score`, the `features` that make it odd, and a `reason` in words."""

    count: int
    """How many stand out, of which the rows may be only the first."""
    limit: float
    """The score from which one stands out."""

    def readable(self, limit: int | None) -> Rows:
        rows = self.fetch(limit)
        names = rows.columns[: -len(OWN_FIELDS)]
        return replace(
            rows,
            columns=(*names, "score", "reason"),
            values=[(*row[:-2], row[-1]) for row in rows.values],
            formats=(*[None] * len(names), "#,##0.0", None),
        )

    def chart(self) -> Spec:
        """The highest scores."""
        table = self.table.sort_by([("score", "descending")])
        rows = replace(self, table=table).fetch(PREVIEW_ROWS).values
        labels = [", ".join(str(each) for each in row[: -len(OWN_FIELDS)][-3:]) for row in rows]
        tips = [f"{label}: {row[-1] or 'ordinary'}" for label, row in zip(labels, rows, strict=True)]
        scores = [row[-len(OWN_FIELDS)] for row in rows]
        subtitle = f"A score from {self.limit:.1f} stands out"
        return bars(
            "Outliers", labels, scores, value_title="score", style="#,##0.0", tips=tips, subtitle=subtitle
        )
