"""Why a measure differs between two periods or two slices."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from cubemine.cubes.cube import Cube
from cubemine.cubes.output import Rows
from cubemine.cubes.result import TableResult
from cubemine.mining.forecasting import splits
from cubemine.mining.forecasting.answer import Answer
from cubemine.mining.forecasting.cells import Cells
from cubemine.mining.forecasting.effects import Effect, Effects
from cubemine.mining.forecasting.formula import Formula
from cubemine.mining.forecasting.lattice import Lattice
from cubemine.mining.forecasting.names import subject
from cubemine.mining.forecasting.segments import Search
from cubemine.mining.forecasting.sides import Choice, differing_roles, find_sides
from cubemine.mining.forecasting.waterfall import Waterfall
from cubemine.mining.forecasting.why_words import Findings, WhyWords
from cubemine.sql import Engine, literal, steps
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_DEEPEST = 4


@dataclass(frozen=True, repr=False, eq=False)
class SegmentRows(TableResult):
    """Arrow's maps come out as lists of pairs; a segment is easier to use as a dict."""

    def fetch(self, limit: int | None = None) -> Rows:
        rows = super().fetch(limit)
        return Rows(
            rows.columns, [(dict(first), *rest) for first, *rest in rows.values], rows.count, rows.notes
        )

    def to_pandas(self) -> pd.DataFrame:
        frame = super().to_pandas()
        return frame.assign(segment=frame["segment"].map(dict))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation(Answer, SegmentRows):
    """Rows of `segment` and `effect`, which add up to `change`. The last, with no members, is the remainder.

    `details` adds each row's `before` and `after`, and for a ratio its `mix` and `rate`.
    """

    before: Decimal | int | float
    after: Decimal | int | float
    findings: Findings
    waterfall: Waterfall

    @property
    def change(self) -> Decimal | int | float:
        return self.after - self.before  # type: ignore[operator]

    def plot(self) -> alt.LayerChart:
        return self.waterfall.plot()

    def _readable(self, limit: int | None) -> Rows:
        rows = self.details.fetch(limit)
        named = [(segment or "everything else", *rest) for segment, *rest in rows.values]
        return Rows(
            rows.columns, named if rows.count > 1 else [("everything", *named[0][1:])], rows.count, rows.notes
        )

    def _svg_chart(self) -> str:
        return self.waterfall.to_svg()


def why(
    cube: Cube, measure: str, before: Choice, after: Choice, *, top: int = 5, depth: int = 3
) -> Explanation:
    """Find up to `top` segments, each of up to `depth` members, that moved unlike the rest of the cube.

    Each side is a period such as "2024-03", a range of them, or a slice such as {"region": "West"}.
    """
    if not (isinstance(top, int) and top >= 1 and isinstance(depth, int) and 1 <= depth <= _DEEPEST):
        raise QueryError(
            f"`top` is a whole number from 1, and `depth` from 1 to {_DEEPEST}; not {top!r} and {depth!r}."
        )
    with cube.open() as bound:
        formula = Formula(bound.fact, measure)
        first, second, notes = find_sides(cube, bound, before, after)
        cells = Cells(formula, (first, second), Lattice(bound, differing_roles(first, second), depth))
        for side, rows in zip(cells.sides, cells.pairs.rows.sum(axis=1), strict=True):
            if not rows and not (
                formula.adds_up and cube.filters and cells.pairs.rows.any() and side.closing
            ):
                raise QueryError(
                    f"There are no facts for {side.name}.{_loaded(bound.fact)} Choose another side."
                )
        effects = Effects(cells, Search(cells).run(top))
        new, lost = splits.new_and_lost(cells)
        findings = Findings(
            splits.price_volume_mix(cells),
            tuple(splits.ratio_splits(cells)),
            tuple(new),
            tuple(lost),
            tuple(splits.largest_changes(cells)),
            splits.large_row(cells, float(effects.change)),
        )
        title = subject(measure, cube.filters, bound)
        details = _table(bound.engine, effects.rows)
        return Explanation(
            details.select(["segment", "effect"]),
            tuple(notes),
            paragraphs=WhyWords(title, cells, effects, findings).paragraphs(),
            details=SegmentRows(details, tuple(notes)),
            before=effects.before,
            after=effects.after,
            findings=findings,
            waterfall=Waterfall.of(title, (first.name, second.name), effects),
        )


def _loaded(fact: Any) -> str:
    return f" The facts run from {fact.first_day} to {fact.last_day}." if fact.first_day else ""


def _table(engine: Engine, effects: Sequence[Effect]) -> Any:
    fields = ["effect", "before", "after", *(["mix", "rate"] if effects[0].mix is not None else [])]
    structure = {"segment": "MAP(VARCHAR, VARCHAR)"} | dict.fromkeys(fields, _sql_type(effects))
    rows = [
        {"segment": each.members} | {field: _exact(getattr(each, field)) for field in fields}
        for each in effects
    ]
    step = steps("why")["explanation"].fill(structure=literal(json.dumps([structure])))
    return engine.arrow(step, rows=json.dumps(rows))


def _sql_type(effects: Sequence[Effect]) -> str:
    values = [each.effect for each in effects]
    if any(isinstance(value, float) for value in values):
        return "DOUBLE"
    scales = [-int(value.as_tuple().exponent) for value in values if isinstance(value, Decimal)]
    return f"DECIMAL(38, {max(scales)})" if scales else "BIGINT"


def _exact(value: Decimal | int | float) -> str | None:
    return None if np.isnan(float(value)) else f"{value:f}" if isinstance(value, Decimal) else repr(value)
