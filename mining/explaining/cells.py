"""Both sides' facts, gathered into cells as fine as a search can afford."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.lattice import Lattice
from cubemine.mining.explaining.pairs import Pairs, Segment, levels_of
from cubemine.mining.explaining.side_rows import SideRows
from cubemine.mining.explaining.sides import Side
from cubemine.mining.explaining.suspects import suspicions
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Floats, Ints
from cubemine.mining.series.formula import Formula
from cubemine.sql import steps

_MOST_REFINEMENTS = 3
"""Each takes another pass over the facts."""
_STEPS = steps("why")


class Cells:
    """Keeps them in the temporary table `why_cells`."""

    def __init__(self, formula: Formula, sides: tuple[Side, Side], lattice: Lattice) -> None:
        self.formula, self.sides, self.lattice = formula, sides, lattice
        self.bound = sides[0].bound
        self.engine = self.bound.engine
        self.names = {level: f"code_{position}" for position, level in enumerate(lattice.levels)}
        self.side_rows = [SideRows(formula, side, self.names) for side in sides]
        counts = (_STEPS["row_count"].fill(facts=each.facts([])) for each in self.side_rows)
        self.row_count = sum(map(self.engine.value, counts))
        suspects: dict[Level, float] = {}
        for level in lattice.worth_screening(self.row_count):
            suspects |= suspicions(formula, self._gather("why_cells", self._query([level]))[0], level)
        self.finest = lattice.first_levels(self.row_count, suspects)
        """The finest level that every cell knows, of each hierarchy."""
        self.pairs, _ = self._gather("why_cells", self._query(self.finest))
        self._refined: list[Segment] = []

    def refine(self, segment: Segment) -> list[Level]:
        """Split a segment's cells as finely as can be afforded, and return the levels that they then know."""
        inside = self.pairs.within(segment)
        finer = self.lattice.affordable(self.pairs.rows[:, inside].sum(), segment, self.finest)
        # Cells that are split already may belong to a segment that only their finer levels describe.
        overlaps = any(self.pairs.within(each)[inside].any() for each in self._refined)
        if finer == self.finest or overlaps or len(self._refined) == _MOST_REFINEMENTS:
            return self.finest
        self.engine.run(_STEPS["drop_segment"].fill(segment=self._condition(segment)))
        self.engine.run(_STEPS["add_cells"].fill(cells=self._query(finer, segment)))
        self.pairs, _ = self._paired("why_cells")
        self._refined.append(segment)
        return finer

    def by_day(self) -> tuple[Pairs, Ints]:
        """The cells split by day, and each one's day as an ordinal."""
        rows = (each.facts(self.finest, more={"day": facts.DAY}) for each in self.side_rows)
        return self._by_lot(_STEPS["day_lots"].fill(facts=each) for each in rows)

    def by_basket(self, most_rows: int) -> tuple[Pairs, Ints]:
        """The cells of a sample of baskets split by basket, and a number for each one's basket."""
        columns = {f"basket_{at}": name for at, name in enumerate(self.bound.fact.basket)}
        slots = {
            "basket": ", ".join(columns),
            "known": " AND ".join(f"{name} IS NOT NULL" for name in columns),
            "one_in": self.row_count // most_rows + 1,
        }
        rows = (each.facts(self.finest, more=columns) for each in self.side_rows)
        return self._by_lot(_STEPS["basket_lots"].fill(facts=each, **slots) for each in rows)

    def totals(self, segments: Sequence[Segment], *, own: bool) -> list[list[list[Any]]]:
        """The exact parts, by segment, side and part. The remainder counts as a last segment.

        Without `own`, each segment's facts are taken together with those of all later ones.
        """
        claims = " ".join(f"WHEN {self._condition(each)} THEN {at}" for at, each in enumerate(segments))
        slots = {
            "claim": f"CASE WHEN false THEN 0 {claims} ELSE {len(segments)} END",
            "segments": len(segments),
            "compared": "=" if own else ">=",
        }
        if self.formula.parts_add_up:
            rows = self.engine.rows(_STEPS["totals_of_cells"].fill(**slots))
        else:
            levels, rows = [level for segment in segments for level in levels_of(segment)], []
            for side, each in enumerate(self.side_rows):
                step = _STEPS["totals_of_facts"]
                rows += self.engine.rows(
                    step.fill(facts=each.facts(levels), side=side, parts=each.parts, **slots)
                )
        found = {(segment, side): values for segment, side, *values in rows}
        nothing = [None] * len(self.formula.parts)
        return [[found.get((at, side), nothing) for side in (0, 1)] for at in range(len(segments) + 1)]

    def _condition(self, segment: Segment) -> str:
        return " AND ".join(f"{self.names[level]} = {code}" for level, code in segment)

    def _query(self, finest: Sequence[Level], segment: Segment = ()) -> str:
        return " UNION ALL ".join(
            each.cells(side, finest, each.facts(finest, segment)) for side, each in enumerate(self.side_rows)
        )

    def _by_lot(self, rows: Iterable[object]) -> tuple[Pairs, Ints]:
        query = " UNION ALL ".join(
            self.side_rows[side].cells(side, self.finest, str(each), by_lot=True)
            for side, each in enumerate(rows)
        )
        return self._gather("why_lots", query)

    def _gather(self, table: str, query: str) -> tuple[Pairs, Ints]:
        self.engine.run(_STEPS["group_by_position"])
        self.engine.gather(table, query)
        self.engine.run(_STEPS["group_by_hash"])
        return self._paired(table)

    def _paired(self, table: str) -> tuple[Pairs, Ints]:
        columns = self.engine.numpy(_STEPS["paired_cells"].fill(table=table))

        def by_side(*names: str) -> Floats:
            return np.array([[columns[f"{side}_{name}"] for name in names] for side in ("before", "after")])

        parts = range(len(self.formula.parts))
        pairs = Pairs(
            {level: columns[name] for level, name in self.names.items()},
            by_side("rows")[:, 0],
            by_side(*(f"value_{part}" for part in parts)),
            by_side(*(f"squares_{part}" for part in parts)),
        )
        return pairs, columns["code_lot"]
