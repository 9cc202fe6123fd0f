"""What each segment adds to a change. With the remainder, the effects add up to it exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.pairs import Segment
from cubemine.mining.series.formula import Kind
from cubemine.mining.series.names import segment_names
from cubemine.mining.series.ratios import mix_and_rate
from cubemine.sql.errors import QueryError


@dataclass(frozen=True)
class Effect:
    """A fact in two segments counts in the first. The numbers are exact where the measure is."""

    members: dict[str, str]
    effect: Any
    before: Any
    after: Any
    shares_facts: bool = False
    """Whether an earlier segment took some of its facts."""
    mix: float | None = None
    rate: float | None = None
    weights: tuple[float, float] | None = None
    """Its share of a ratio's bottom, on each side."""


class Effects:
    """A sum's effect is the segment's own change, and a ratio's is its mix plus its rate.

    For any other measure it is how much of the change goes when the segment's facts are left out.
    """

    def __init__(self, cells: Cells, segments: Sequence[Segment]) -> None:
        self._formula = formula = cells.formula
        outside = cells.totals(segments, own=False)
        self.before, self.after = map(self._measured, outside[0])
        for side, value in zip(cells.sides, (self.before, self.after), strict=True):
            if math.isnan(value):
                raise QueryError(f"{formula.name} has no value for {side.name}. Choose another side.")
        self.change = self.after - self.before
        own = cells.totals(segments, own=True) if segments else outside
        effects = [
            self._effect(parts, outside[0], *around)
            for parts, around in zip(own, pairwise([*outside, None]), strict=True)
        ]
        effects[-1]["effect"] = self.change - sum(each["effect"] for each in effects[:-1])
        masks = [cells.pairs.within(segment) for segment in segments]
        shared = [
            any((mask & earlier).any() for earlier in masks[:number]) for number, mask in enumerate(masks)
        ]
        names = [segment_names(cells.bound, segment) for segment in segments]
        self.rows = [
            Effect(members, shares_facts=shares, **fields)
            for members, shares, fields in zip([*names, {}], [*shared, False], effects, strict=True)
        ]

    def _measured(self, parts: Sequence[Any]) -> Any:
        kinds = [part.kind for part in self._formula.parts]
        values = [
            (math.nan if kind is Kind.STATISTIC else 0) if value is None else value
            for value, kind in zip(parts, kinds, strict=True)
        ]
        if self._formula.is_plain and kinds[0] is not Kind.STATISTIC:
            return values[0]
        return float(self._formula(np.array(values, float)))

    def _effect(self, own: Any, totals: Any, with_it: Any, without_it: Any) -> dict[str, Any]:
        formula = self._formula
        fields = {"before": self._measured(own[0]), "after": self._measured(own[1])}
        if formula.ratio and formula.parts_add_up:
            whole, part = (
                np.nan_to_num(np.array(each, float))[:, list(formula.ratio)] for each in (totals, own)
            )
            mix, rate = (formula.scale * float(each[0]) for each in mix_and_rate(whole, part[:, :, None]))
            return fields | {
                "effect": mix + rate,
                "mix": mix,
                "rate": rate,
                "weights": tuple(part[:, 1] / whole[:, 1]),
            }
        return fields | {"effect": self._change(with_it) - self._change(without_it)}

    def _change(self, sides: Any) -> Any:
        change = self._measured(sides[1]) - self._measured(sides[0]) if sides else 0
        return 0.0 if math.isnan(change) else change
