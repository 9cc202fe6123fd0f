"""Both sides' facts, gathered into cells as fine as a search can afford."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from cubemine.cubes.filters import MemberFilter
from cubemine.cubes.levels import Level
from cubemine.cubes.trees import DIALECT, day
from cubemine.mining.explaining.lattice import Lattice
from cubemine.mining.explaining.sides import Side
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.mining.series.formula import Formula
from cubemine.sql import quote, steps
from cubemine.warehouse import star

Segment = tuple[tuple[Level, int], ...]
"""A member of each of some levels, by code."""
UNKNOWN = -1
"""The code of a level that is finer than its cell."""

_MOST_REFINEMENTS = 3
"""Each takes another pass over the facts."""
_STEPS = steps("why")


@dataclass(frozen=True)
class Pairs:
    """One entry for each cell. The other arrays start with the side, then the part."""

    codes: dict[Level, Ints]
    rows: Floats
    values: Floats
    squares: Floats
    """The sum of the squares of the rows' values, which tells many small sales from one large one."""

    def within(self, segment: Segment) -> Flags:
        inside = np.ones(self.rows.shape[1], bool)
        for level, code in segment:
            inside &= self.codes[level] == code
        return inside


class Cells:
    """Keeps them in the temporary table `why_cells`."""

    def __init__(self, formula: Formula, sides: tuple[Side, Side], lattice: Lattice) -> None:
        self.formula, self.sides, self.lattice = formula, sides, lattice
        self.engine = sides[0].bound.engine
        self.names = {level: f"code_{position}" for position, level in enumerate(lattice.levels)}
        rows = sum(self.engine.value(_STEPS["row_count"].fill(facts=self.facts(side, []))) for side in sides)
        self.finest = lattice.affordable(rows)
        """The finest level that every cell knows, of each hierarchy."""
        self.engine.run(_STEPS["group_by_position"])
        self.engine.gather("why_cells", self._gathered(self.finest, ()))
        self.engine.run(_STEPS["group_by_hash"])
        self.pairs = self._paired()
        self._refined: list[Segment] = []

    def refine(self, segment: Segment) -> Sequence[Level]:
        """Split a segment's cells as finely as can be afforded, and return the levels that they then know."""
        inside = self.pairs.within(segment)
        finer = self.lattice.affordable(self.pairs.rows[:, inside].sum(), segment, self.finest)
        # Cells that are split already may belong to a segment that only their finer levels describe.
        overlaps = any(self.pairs.within(each)[inside].any() for each in self._refined)
        if finer == self.finest or overlaps or len(self._refined) == _MOST_REFINEMENTS:
            return self.finest
        self.engine.run(_STEPS["drop_segment"].fill(segment=self.condition(segment)))
        self.engine.run(_STEPS["add_cells"].fill(cells=self._gathered(finer, segment)))
        self.pairs = self._paired()
        self._refined.append(segment)
        return finer

    def condition(self, segment: Segment) -> str:
        return " AND ".join(f"{self.names[level]} = {code}" for level, code in segment)

    def totals(self, segments: Sequence[Segment], *, own: bool) -> list[list[list[Any]]]:
        """The exact parts, by segment, side and part. The remainder counts as a last segment.

        Without `own`, each segment's facts are taken together with those of all later ones.
        """
        claims = " ".join(
            f"WHEN {self.condition(each)} THEN {number}" for number, each in enumerate(segments)
        )
        slots = {
            "claim": f"CASE WHEN false THEN 0 {claims} ELSE {len(segments)} END",
            "segments": len(segments),
            "compared": "=" if own else ">=",
        }
        if all(part.adds_up for part in self.formula.parts):
            rows = self.engine.rows(_STEPS["totals_of_cells"].fill(**slots))
        else:
            levels, rows = [level for segment in segments for level, _ in segment], []
            for number, side in enumerate(self.sides):
                aggregates = ", ".join(tree.sql(DIALECT) for tree in self._trees(side))
                step = _STEPS["totals_of_facts"]
                rows += self.engine.rows(
                    step.fill(facts=self.facts(side, levels), side=number, aggregates=aggregates, **slots)
                )
        found = {(segment, side): values for segment, side, *values in rows}
        nothing = [None] * len(self.formula.parts)
        return [
            [found.get((segment, side), nothing) for side in (0, 1)] for segment in range(len(segments) + 1)
        ]

    def facts(
        self,
        side: Side,
        levels: Sequence[Level],
        segment: Segment = (),
        more: Mapping[str, Level | str] | None = None,
    ) -> str:
        """A side's rows, with the codes of `levels` and the columns that the parts need."""
        narrowing = [MemberFilter(level, (code,)) for level, code in segment]
        bound = side.bound.refiltered([*side.bound.filters, *narrowing])
        columns: dict[str, Level | str] = {self.names[level]: level for level in levels}
        for tree in self._trees(side):
            columns |= {each.name: each.name.removeprefix("fact ") for each in tree.find_all(exp.Column)}
        if "day" in columns:
            columns["day"] = facts.DAY
        return bound.facts(columns | {"line": star.LINE} | dict(more or {}))

    def _trees(self, side: Side) -> list[exp.Expr]:
        """The parts as aggregates over the columns of `facts`."""
        closing = exp.Placeholder()
        trees = [self.formula.over_rows(part, closing) for part in self.formula.parts]
        for tree in trees:
            for column in tree.find_all(exp.Column):
                column.set("this", exp.to_identifier(f"fact {column.name}", quoted=True))
            for mark in list(tree.find_all(exp.Placeholder)):
                mark.replace(exp.column("day").eq(day(side.closing)))
        return trees

    def row_value(self, side: Side, part: int) -> str:
        """What one row adds to a part that adds up."""

        def of_one_row(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Sum):
                return exp.paren(node.this)
            if isinstance(node, exp.Count):
                counted = exp.true() if isinstance(node.this, exp.Star) else node.this.is_(exp.null()).not_()
                return exp.cast(counted, "INT")
            return node

        return self._trees(side)[part].transform(of_one_row).sql(DIALECT)

    def _gathered(self, finest: Sequence[Level], segment: Segment) -> str:
        codes = dict.fromkeys(self.names, str(UNKNOWN)) | {level: self.names[level] for level in finest}
        joins = []
        for level in finest:
            if level.parent:
                table, alias = (
                    quote(star.level_table(level.dimension, level.name)),
                    f"above_{self.names[level]}",
                )
                columns = {each: quote(alias, star.code_column(each.name)) for each in level.path}
                joins.append(f"JOIN {table} AS {alias} ON {columns.pop(level)} = {self.names[level]}")
                codes |= columns
        return " UNION ALL ".join(
            str(
                _STEPS["side_cells"].fill(
                    side=number,
                    codes=", ".join(
                        [
                            *(f"{code}::INT AS {self.names[level]}" for level, code in codes.items()),
                            "0 AS code_all",
                        ]
                    ),
                    finest="".join(f"{self.names[level]}, " for level in finest),
                    aggregates=", ".join(self._aggregates(side)),
                    facts=self.facts(side, finest, segment),
                    ancestors=" ".join(joins),
                )
            )
            for number, side in enumerate(self.sides)
        )

    def _aggregates(self, side: Side) -> list[str]:
        aggregates = []
        for number, (part, tree) in enumerate(zip(self.formula.parts, self._trees(side), strict=True)):
            value, squares = tree.sql(DIALECT), tree.sql(DIALECT)
            if part.adds_up:
                row = self.row_value(side, number)
                value, squares = f"sum({row})", f"sum(({row})::DOUBLE * ({row})::DOUBLE)"
            aggregates += [f"{value} AS value_{number}", f"({squares})::DOUBLE AS squares_{number}"]
        if self.formula.adds_up:
            row = self.row_value(side, 0)
            aggregates += [f"max({row})::DOUBLE AS highest", f"min({row})::DOUBLE AS lowest"]
        return aggregates

    def _paired(self) -> Pairs:
        columns = self.engine.numpy(_STEPS["paired_cells"])

        def by_side(*names: str) -> Floats:
            return np.array([[columns[f"{side}_{name}"] for name in names] for side in ("before", "after")])

        parts = range(len(self.formula.parts))
        return Pairs(
            {level: columns[name] for level, name in self.names.items()},
            by_side("rows")[:, 0],
            by_side(*(f"value_{part}" for part in parts)),
            by_side(*(f"squares_{part}" for part in parts)),
        )
