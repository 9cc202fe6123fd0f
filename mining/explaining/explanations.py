"""Why a measure differs between two periods or two slices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from cubemine.cubes.arguments import whole
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import Rows
from cubemine.mining.answer import Answer, SegmentRows, segment_table
from cubemine.mining.explaining import splits
from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.effects import Effect, Effects
from cubemine.mining.explaining.lattice import Lattice
from cubemine.mining.explaining.segments import find_segments
from cubemine.mining.explaining.sides import Choice, differing_roles, find_sides
from cubemine.mining.explaining.waterfall import Waterfall
from cubemine.mining.explaining.words import Findings, WhyWords
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.names import subject
from cubemine.mining.words import listing
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.cubes.charts import Spec

_DEEPEST = 4
_FIGURES = ("effect", "before", "after", "mix", "rate")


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

    def chart(self) -> Spec:
        return self.waterfall.chart(self.unit)

    def readable(self, limit: int | None) -> Rows:
        rows = self._formatted(self.details.fetch(limit), _FIGURES)
        remainder = "everything else" if rows.count > 1 else "everything"
        return replace(rows, values=[(segment or remainder, *rest) for segment, *rest in rows.values])

    def _svg_chart(self) -> str:
        return self.waterfall.to_svg()


def why(
    cube: Cube,
    measure: str,
    before: Choice | None = None,
    after: Choice | None = None,
    *,
    top: int = 5,
    depth: int = 3,
) -> Explanation:
    """Find up to `top` segments, each of up to `depth` members, that moved unlike the rest of the cube.

    Each side is a period such as "2024-03", a range of them, or a slice such as {"region": "West"}.
    By default they are the slice's last two years, or in a short history its last two months or days.
    """
    top, depth = whole("top", top), whole("depth", depth, most=_DEEPEST)
    with cube.open() as bound:
        formula = Formula(bound, measure)
        first, second, notes = find_sides(cube, bound, formula, before, after)
        cells = Cells(formula, (first, second), Lattice(bound, differing_roles(first, second), depth))
        if unsearched := cells.lattice.unsearched:
            notes.append(f"There are too many levels to search them all. Left out: {listing(unsearched)}.")
        _refuse_empty_side(cells, is_sliced=bool(cube.filters))
        effects = Effects(cells, find_segments(cells, top))
        new, lost = splits.new_and_lost(cells)
        findings = Findings(
            splits.price_volume_mix(cells),
            tuple(splits.ratio_splits(cells)),
            tuple(new),
            tuple(lost),
            tuple(splits.largest_changes(cells)),
            splits.large_row(cells, float(effects.change)),
        )
        title = subject(formula.name, cube.filters, bound)
        details = _table(bound.engine, effects.rows)
        return Explanation(
            details.select(["segment", "effect"]),
            tuple(notes),
            paragraphs=WhyWords(title, cells, effects, findings).paragraphs(),
            details=SegmentRows(details, tuple(notes)),
            unit=formula.unit,
            before=effects.before,
            after=effects.after,
            findings=findings,
            waterfall=Waterfall.of(title, (first.name, second.name), effects, formula.unit),
        )


def _refuse_empty_side(cells: Cells, *, is_sliced: bool) -> None:
    """A slice's sum may be nothing in a period, so long as the cube itself has facts then."""
    for side, rows in zip(cells.sides, cells.pairs.rows.sum(axis=1), strict=True):
        if not rows and not (cells.formula.adds_up and cells.pairs.rows.any() and side.is_loaded):
            fact = side.bound.fact
            loaded = f" The cube runs from {fact.first_day} to {fact.last_day}." if fact.first_day else ""
            within, remedy = (" within the slice", ", or widen the slice") if is_sliced else ("", "")
            raise QueryError(
                f"There are no facts for {side.name}{within}.{loaded} Choose another side{remedy}."
            )


def _table(engine: Engine, effects: Sequence[Effect]) -> pa.Table:
    fields = _FIGURES if effects[0].mix is not None else _FIGURES[:3]
    rows = [
        {"segment": each.members}
        | {field: value for field in fields if not math.isnan(value := getattr(each, field))}
        for each in effects
    ]
    return segment_table(engine, rows, dict.fromkeys(fields, _sql_type(effects)))


def _sql_type(effects: Sequence[Effect]) -> str:
    values = [each.effect for each in effects]
    if any(isinstance(value, float) for value in values):
        return "DOUBLE"
    scales = [-int(value.as_tuple().exponent) for value in values if isinstance(value, Decimal)]
    return f"DECIMAL(38, {max(scales)})" if scales else "BIGINT"
