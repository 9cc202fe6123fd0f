"""One side's facts as SQL: the rows, and what each adds to the measure's parts."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from cubemine.cubes.filters import MemberFilter
from cubemine.cubes.levels import Level
from cubemine.cubes.trees import DIALECT, day
from cubemine.mining.explaining.pairs import UNKNOWN, Segment
from cubemine.mining.explaining.sides import Side
from cubemine.mining.series import facts
from cubemine.mining.series.formula import Formula
from cubemine.sql import quote, steps
from cubemine.warehouse import star

_PREFIX = "fact "
"""Keeps the user's column names apart from ours."""


class SideRows:
    def __init__(self, formula: Formula, side: Side, names: Mapping[Level, str]) -> None:
        """`names` has the column that holds each level's code."""
        self._formula, self._bound, self._names = formula, side.bound, names
        self._parts = [formula.over_rows(part, exp.Placeholder()) for part in formula.parts]
        self._columns: dict[str, Level | str] = {"line": star.LINE}
        for tree in self._parts:
            for column in tree.find_all(exp.Column):
                self._columns[_PREFIX + column.name] = column.name
                column.set("this", exp.to_identifier(_PREFIX + column.name, quoted=True))
            for closing in list(tree.find_all(exp.Placeholder)):
                self._columns["day"] = facts.DAY
                closing.replace(exp.column("day").eq(day(side.closing)))

    @property
    def parts(self) -> str:
        """The measure's parts, as aggregates over `facts`."""
        return ", ".join(tree.sql(DIALECT) for tree in self._parts)

    def facts(
        self, levels: Sequence[Level], segment: Segment = (), more: Mapping[str, Level | str] | None = None
    ) -> str:
        """The rows, with the codes of `levels` and the columns that the parts need."""
        narrowing = [MemberFilter(level, (code,)) for level, code in segment]
        codes = {self._names[level]: level for level in levels}
        bound = self._bound.refiltered([*self._bound.filters, *narrowing])
        return bound.facts({**codes, **self._columns, **(more or {})})

    def row_value(self, part: int) -> str:
        """What one row adds to a part that adds up."""
        return self._parts[part].transform(_of_one_row).sql(DIALECT)

    def cells(self, side: int, finest: Sequence[Level], rows: str, *, by_lot: bool = False) -> str:
        """Group `rows` by `finest`, and if asked by their column `lot` too."""
        codes = dict.fromkeys(self._names, str(UNKNOWN)) | {level: self._names[level] for level in finest}
        joins = []
        for level in (each for each in finest if each.parent):
            table, alias = quote(star.level_table(level.dimension, level.name)), f"above_{self._names[level]}"
            columns = {each: quote(alias, star.code_column(each.name)) for each in level.path}
            joins.append(f"JOIN {table} AS {alias} ON {columns.pop(level)} = {self._names[level]}")
            codes |= columns
        step = steps("why")["side_cells"].fill(
            codes="".join(f"{code}::INT AS {self._names[level]}, " for level, code in codes.items()),
            side=side,
            lot="lot" if by_lot else "0",
            finest="".join(f"{self._names[level]}, " for level in finest) + "lot, " * by_lot,
            aggregates=", ".join(self._aggregates()),
            facts=rows,
            ancestors=" ".join(joins),
        )
        return str(step)

    def _aggregates(self) -> list[str]:
        aggregates = []
        for number, (part, tree) in enumerate(zip(self._formula.parts, self._parts, strict=True)):
            value = squares = tree.sql(DIALECT)
            if part.adds_up:
                row = self.row_value(number)
                value, squares = f"sum({row})", f"sum(({row})::DOUBLE * ({row})::DOUBLE)"
            aggregates += [f"{value} AS value_{number}", f"({squares})::DOUBLE AS squares_{number}"]
        if self._formula.adds_up:
            row = self.row_value(0)
            aggregates += [f"max({row})::DOUBLE AS highest", f"min({row})::DOUBLE AS lowest"]
        return aggregates


def _of_one_row(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Sum):
        return exp.paren(node.this)
    if isinstance(node, exp.Count):
        counted = exp.true() if isinstance(node.this, exp.Star) else node.this.is_(exp.null()).not_()
        return exp.cast(counted, "INT")
    return node
