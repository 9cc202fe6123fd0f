"""Tell total and subtotal rows from real ones, such as a sale to a customer called Total Wine.

A label alone is never enough. The row must also lack what real rows have, or add up.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, reduce

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.sifting.labels import (
    Label,
    is_filler,
    label_in,
    labelled_positions,
    may_be_labels,
)
from cubemine.warehouse.sources.sifting.layout import Row, is_value
from cubemine.warehouse.sources.sifting.sums import Stated, Sums, are_subtotals, is_amount

_CODE = re.compile(r"\S+|[A-Z]{3} \d+")
_PROFILED_ROWS = 30
_FOOTER_ROWS = 20
_TRIED_SUBTOTALS = 4


class Verdict(Enum):
    ROW = auto()
    SKIP = auto()
    DOUBT = auto()


@dataclass(frozen=True)
class _Labelled:
    """A row whose cell `at` reads like the label of a total."""

    position: int
    row: Row
    at: int
    label: Label
    gaps: list[int]
    """Its empty cells where other rows have dates or names."""
    amounts: Stated
    is_broken: bool

    @property
    def name(self) -> tuple[int, str]:
        return self.at, self.row[self.at]

    @property
    def shape(self) -> tuple[object, ...]:
        return self.at, self.label.kind, *map(bool, self.row)

    @property
    def leads(self) -> bool:
        return not any(self.row[: self.at])

    @cached_property
    def has_words(self) -> bool:
        return any(cell and at != self.at and not is_amount(cell) for at, cell in enumerate(self.row))


class Totals:
    """Judges one table's rows, in order, a batch at a time."""

    def __init__(self) -> None:
        self.sums = Sums()
        self._shapes: set[tuple[object, ...]] = set()
        """Of the labelled totals so far."""
        self._names: set[tuple[int, str]] = set()
        """Labels that real rows have had, by column."""
        self._optional: dict[tuple[int, int], set[int]] = {}

    @property
    def found(self) -> bool:
        return self.sums.last_total is not None

    @property
    def _columns(self) -> Sequence[pa.Array]:
        return self.sums.columns

    @cached_property
    def _kinds(self) -> list[str]:
        """What each column usually holds: amounts, dates, words, or nothing."""
        heads = [column[:_PROFILED_ROWS].to_pylist() for column in self.sums.earlier or self._columns]
        rows = [row for row in zip(*heads, strict=True) if any(row)]
        if len(rows) > 1 and all(map(is_amount, filter(None, rows[-1]))):
            rows.pop()  # It may be a total without a label.
        rows = [row for row in rows if not any(map(label_in, row))] or rows
        return [_usual_kind([row[at] for row in rows]) for at in range(len(heads))]

    def _holding(self, *kinds: str) -> list[int]:
        return [at for at, kind in enumerate(self._kinds) if kind in kinds]

    @cached_property
    def _described(self) -> list[int]:
        """The columns that say what a real row is about."""
        return self._holding("date", "words")

    def begin(self, columns: Sequence[pa.Array], *, is_last: bool) -> None:
        self.sums.begin(columns, is_last=is_last)
        self._optional = {}

    def suspects(self) -> set[int]:
        found = labelled_positions(self._columns)
        # A total without a label has only amounts, so one full column of anything else rules it out.
        full = (column[0].as_py() for column in self._columns if not column.null_count)
        if all(map(is_amount, full)) and self._described:
            found.update(cells.positions(self._rows_with(empty=self._described)))
        if (at := self._subtotal_gap) is not None:
            found.update(cells.positions(self._columns[at].is_null()))
        return found

    @cached_property
    def _subtotal_gap(self) -> int | None:
        """The column whose empty cells mark subtotals without a label, as in `West,,300` or SQL's ROLLUP."""
        if all(column.null_count < 2 for column in self._columns):
            return None
        numbers = self._holding("amount")
        for at in self._described if numbers else ():
            fullest = min(reversed(numbers), key=lambda each: self._columns[each].null_count)
            gaps = pc.indices_nonzero(self._rows_with(empty=[at], filled=[fullest]))
            if are_subtotals(self._columns, gaps[:_TRIED_SUBTOTALS].to_pylist(), numbers):
                return at
        return None

    def _rows_with(self, *, empty: Sequence[int], filled: Sequence[int] = ()) -> pa.Array:
        marks = [self._columns[at].is_null() for at in empty] + [
            self._columns[at].is_valid() for at in filled
        ]
        return reduce(pc.and_, marks)

    def is_units(self, row: Row) -> bool:
        """Whether a row only says what the numbers below it are measured in."""
        kinds = {kind for kind, cell in zip(self._kinds, row, strict=True) if cell}
        is_bare = not any(map(str.isdigit, "".join(row))) and not all(row)
        return is_bare and bool(self._described) and "amount" in kinds and kinds <= {"amount", "date"}

    def judge(self, position: int, row: Row, is_broken: bool) -> Verdict:
        at, label = next(((at, label) for at, cell in enumerate(row) if (label := label_in(cell))), (0, None))
        gaps = [each for each in self._described if not row[each]]
        # A number before the label is an id, which may be the sum of those above by chance.
        amounts = {each: row[each] for each in self._holding("amount") if each >= at and is_amount(row[each])}
        if label:
            labelled = _Labelled(position, row, at, label, gaps, amounts, is_broken)
            verdict = self._judge_labelled(labelled)
            if verdict is Verdict.SKIP:
                self._shapes.add(labelled.shape)
            elif verdict is Verdict.ROW and not self.found:
                self._names.add(labelled.name)
        elif self._subtotal_gap in gaps and amounts and not is_broken:
            adds_up = self.sums.last_total == position - 1 or self.sums.any_adds_up(position, amounts)
            verdict = Verdict.SKIP if adds_up else Verdict.DOUBT
        else:
            is_bare = bool(gaps) and gaps == self._described and not is_broken
            verdict = Verdict.SKIP if is_bare and self._is_bare_total(position, amounts) else Verdict.ROW
        if verdict is Verdict.SKIP:
            self.sums.last_total = position
        return verdict

    def _is_bare_total(self, position: int, amounts: Stated) -> bool:
        """Where real rows too may have every number and nothing else, one sum may be chance."""
        numbers = self._holding("amount")
        has_likes = (
            list(amounts) == numbers
            and not self._holding("date")
            and self._rows_with(empty=self._described, filled=numbers).true_count > 1
        )
        if has_likes:
            return self.sums.surely_add_up(position, amounts)
        return self.sums.any_adds_up(position, amounts, alone=False)

    def _judge_labelled(self, each: _Labelled) -> Verdict:
        if self._is_misplaced(each) and (each.gaps or not each.has_words or each.label.kind == "sure"):
            return Verdict.SKIP
        if each.name in self._names and len(each.gaps) < 2:
            is_closing = each.amounts and not each.has_words and self._is_last(each)
            adds_up = is_closing and self.sums.any_adds_up(each.position, each.amounts, alone=False)
            return Verdict.SKIP if adds_up else Verdict.ROW
        verdict = self._judge_sure(each) if each.label.kind == "sure" else self._judge_unsure(each)
        if verdict is Verdict.ROW and each.shape in self._shapes and self._is_likely(each):
            # Either this total is off, or its like added up by chance.
            return Verdict.SKIP if self._lacks_something(each) else Verdict.DOUBT
        if verdict is Verdict.SKIP and self._is_like_a_sale(each):
            return Verdict.SKIP if self.sums.surely_add_up(each.position, each.amounts) else Verdict.DOUBT
        return verdict

    def _is_like_a_sale(self, each: _Labelled) -> bool:
        """Whether a row is all but full, and has a date or a name that neither neighbour has."""
        if each.leads or each.is_broken or each.row.count("") > 1 or each.shape in self._shapes:
            return False
        around = [at for at in (each.position - 1, each.position + 1) if 0 <= at < len(self._columns[0])]
        return any(
            cell not in [self._columns[at][position].as_py() for position in around]
            for at in self._described
            if at != each.at and (cell := each.row[at]) and not is_filler(cell)
        )

    def _judge_sure(self, each: _Labelled) -> Verdict:
        """A row that lacks nothing may still be the sale of something called Grand Total."""
        if each.is_broken or any(map(is_filler, each.row)) or self._lacks_something(each):
            return Verdict.SKIP
        if self.sums.any_adds_up(each.position, each.amounts, loosely=True):
            return Verdict.SKIP
        is_bare = each.leads and not each.has_words
        return Verdict.DOUBT if is_bare or each.gaps or self.found else Verdict.ROW

    def _judge_unsure(self, each: _Labelled) -> Verdict:
        position, amounts, is_likely = each.position, each.amounts, self._is_likely(each)
        if amounts and not each.has_words and self._is_placed_like_a_total(each):
            if self._lacks_something(each) or self.sums.any_adds_up(position, amounts, loosely=True):
                return Verdict.SKIP
            return Verdict.DOUBT if each.label.kind == "plain" and self._is_last(each) else Verdict.ROW
        if is_likely and each.gaps:
            return Verdict.SKIP if self.sums.any_adds_up(position, amounts) else Verdict.ROW
        if self._echoes_a_lone_row(each) or (
            (is_likely or each.gaps) and self.sums.surely_add_up(position, amounts)
        ):
            return Verdict.SKIP
        return (
            Verdict.DOUBT
            if is_likely and self.sums.any_adds_up(position, amounts, alone=False)
            else Verdict.ROW
        )

    def _is_misplaced(self, each: _Labelled) -> bool:
        """Whether the label stands where a date or a number belongs. Among codes, SUM-002 is one more."""
        cell, kind = each.row[each.at], self._kinds[each.at]
        is_code = each.label.kind == "group" and _CODE.fullmatch(cell) is not None
        return kind == "date" or (kind == "amount" and not is_code)

    def _is_likely(self, each: _Labelled) -> bool:
        """`West Total` is a likely label only below a row of West."""
        columns, above = (self._columns, each.position - 1) if each.position else (self.sums.earlier, -1)
        group = each.label.group.casefold()
        return not group or any(str(column[above].as_py()).casefold().startswith(group) for column in columns)

    def _is_placed_like_a_total(self, each: _Labelled) -> bool:
        gaps = len(each.gaps)
        if each.label.kind == "plain":
            return gaps >= 2 or (each.leads and (gaps > 0 or self._is_last(each)))
        lacks_enough = gaps > 0 if self._is_likely(each) else gaps >= 2 and self._rows_below(each) < 3
        return each.leads and not each.is_broken and lacks_enough

    def _rows_below(self, each: _Labelled) -> int:
        return len(self._columns[0]) - 1 - each.position

    def _is_last(self, each: _Labelled) -> bool:
        """Whether no more than blank lines and notes follow."""
        below = self._columns[max(each.amounts)][each.position + 1 :]
        return len(below) <= _FOOTER_ROWS and below.null_count == len(below)

    def _lacks_something(self, each: _Labelled) -> bool:
        """Whether a cell is empty that every row without a label fills."""
        empty = [at for at in self._holding("date", "words", "amount") if not each.row[at]]
        last = max(at for at, cell in enumerate(each.row) if cell)
        if empty and (each.at, last) not in self._optional:
            real = pc.and_(pc.invert(may_be_labels(self._columns[each.at])), self._columns[last].is_valid())
            self._optional[each.at, last] = {
                at for at, column in enumerate(self._columns) if column.filter(real).null_count
            }
        return any(at not in self._optional[each.at, last] for at in empty)

    def _echoes_a_lone_row(self, each: _Labelled) -> bool:
        """The subtotal of a group of one row repeats that row, but for its label."""
        position = each.position
        follows_one_row = self.sums.last_total == position - 2 or (position == 1 and not self.sums.earlier)
        if each.label.kind != "plain" or position < 1 or not follows_one_row:
            return False
        above = [column[position - 1].as_py() for column in self._columns]
        return [at for at, cell in enumerate(each.row) if cell and cell != above[at]] == [each.at]


def _usual_kind(column: Sequence[str | None]) -> str:
    filled = [cell for cell in column if cell]
    if 2 * len(filled) <= len(column):
        return "empty"
    if 2 * sum(map(is_amount, filled)) > len(filled):
        return "amount"
    return "date" if 2 * sum(map(is_value, filled)) > len(filled) else "words"
