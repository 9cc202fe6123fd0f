"""Tell total and subtotal rows from real ones, such as a sale to a customer called Total Wine.

A label alone is seldom enough. The row must also lack what real rows have, or add up.
"""

import bisect
import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.sifting.layout import Row, is_value

_STEMS = ("tota", "sum", "somm", "gesamt", "ergebnis")
_STEM = re.compile("|".join(_STEMS), re.IGNORECASE)
_TOTAL = r"totals?|totale[ns]?|totaal|totalt|totaux|sum|summe|summa|suma|somme|gesamt|insgesamt|ergebnis"
_SURELY = (
    r"(?:grand|sub|sous|overall|report|page)[- ]?(?:totals?|totale|totaal)|total g[eé]n[eé]ral|total geral"
    r"|(?:gesamt|zwischen|end)(?:summe|ergebnis)|gesamtbetrag|eindtotaal|totale complessivo"
)
_SURE_LABEL = re.compile(rf"\W*(?:{_SURELY})\W*", re.IGNORECASE)
_BARE_LABEL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE)
_LONGER_LABEL = re.compile(
    rf"\W*(?:{_SURELY}|{_TOTAL})\W+(?:for |of )?(?P<after>.+?)\W*"
    rf"|(?P<before>.+?)\W+(?:{_SURELY}|{_TOTAL})\W*",
    re.IGNORECASE,
)
_MAYBE_LABEL = rf"^\W*(?:{_SURELY}|{_TOTAL})(?:\W|$)|\W(?:{_SURELY}|{_TOTAL})\W*$"
_AMOUNT = re.compile(r"(?:[A-Z]{3}|[^\w/:])*+\d(?:[\d.,' \u00a0\u202f]*)(?:[A-Z]{3}|[^\w/:])*")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d+")
_FILLER = re.compile(rf"[-*.\u2013\u2014]+|\(?(?:all|alle|tous|todos|{_TOTAL})\)?", re.IGNORECASE)
_PROFILED_ROWS = 30
_ROUNDING = Decimal("0.01")
"""The share by which a total may differ from the sum of rows that were rounded."""


def _is_amount(cell: str) -> bool:
    return _AMOUNT.fullmatch(cell) is not None and not _DOTTED_DATE.match(cell)


def _amount(cell: str | None, mark: str) -> Decimal:
    """Roughly read, as the column's spelling is not yet known."""
    digits = re.sub(rf"[^0-9{mark}]", "", cell or "").replace(",", ".")
    if not cell or digits.count(".") > 1 or not digits.strip("."):
        return Decimal(0)
    return -Decimal(digits) if "-" in cell or "(" in cell else Decimal(digits)


class Totals:
    """Judges one table's rows, in order, a batch at a time."""

    def __init__(self) -> None:
        self.found = False
        self._columns: Sequence[pa.Array] = ()
        self._earlier: Sequence[pa.Array] = ()
        """The batch before, where a subtotal's rows may begin."""
        self._is_whole = True
        self._skipped: list[int] = []
        """Positions count from the batch's first row, so those in the batch before are negative."""
        self._last_total: int | None = None
        self._running: dict[tuple[int, str], list[Decimal]] = {}
        self._optional: dict[tuple[int, int], set[int]] = {}
        self._shapes: set[tuple[object, ...]] = set()
        self._kinds: list[str] = []
        self._names: set[tuple[int, str]] = set()
        """Labels that real rows have had, by column."""

    def begin(self, columns: Sequence[pa.Array]) -> None:
        shift = len(self._columns[0]) if self._columns else 0
        self._is_whole = not self._earlier
        self._earlier, self._columns = self._columns, columns
        self._skipped = [position - shift for position in self._skipped if position >= 0]
        self._last_total = None if self._last_total is None else self._last_total - shift
        self._running, self._optional = {}, {}

    def skip(self, position: int) -> None:
        self._skipped.append(position)

    def suspects(self) -> set[int]:
        found: set[int] = set()
        for column in self._columns:
            text = cells.text_of(column).lower()
            if any(stem.encode() in text for stem in _STEMS):
                found.update(
                    cells.positions(pc.match_substring_regex(column, _MAYBE_LABEL, ignore_case=True))
                )
        # A total without a label has only amounts, so one full column of anything else rules it out.
        full = (column[0].as_py() for column in self._columns if not column.null_count)
        if all(map(_is_amount, full)) and (described := self._described()):
            found.update(cells.positions(reduce(pc.and_, [self._columns[at].is_null() for at in described])))
        return found

    def is_units(self, row: Row) -> bool:
        """Whether a row only says what the numbers below it are measured in."""
        kinds = {self._kind(at) for at, cell in enumerate(row) if cell}
        is_bare = not any(map(str.isdigit, "".join(row))) and not all(row)
        return is_bare and bool(self._described()) and "amount" in kinds and kinds <= {"amount", "date"}

    def _kind(self, at: int) -> str:
        """What a column usually holds: amounts, dates, words, or nothing."""
        if not self._kinds:
            heads = [column[:_PROFILED_ROWS].to_pylist() for column in self._earlier or self._columns]
            rows = [row for row in zip(*heads, strict=True) if any(row)]
            rows = [row for row in rows if not any(cell and _label(cell) for cell in row)] or rows
            self._kinds = [_usual_kind([row[each] for row in rows]) for each in range(len(heads))]
        return self._kinds[at]

    def _described(self) -> list[int]:
        """The columns that say what a real row is about."""
        return [at for at in range(len(self._columns)) if self._kind(at) in ("date", "words")]

    def is_total(self, position: int, row: Row, is_broken: bool) -> bool:
        labels = [(at, label) for at, cell in enumerate(row) if cell and (label := _label(cell))]
        gaps = [at for at in self._described() if not row[at]] if labels or not all(row) else []
        if labels:
            verdict = self._is_labelled_total(position, row, *labels[0], gaps, is_broken)
        else:
            bare = bool(gaps) and gaps == self._described() and not is_broken
            verdict = (
                bare
                and self._adds_up(position, row, is_suspect=True, least_rows=2)
                and (not self._has_likes(row, gaps) or self._adds_up(position, row, is_suspect=False))
            )
        if verdict:
            self.found, self._last_total = True, position
        return verdict

    def _is_labelled_total(
        self, position: int, row: Row, at: int, label: re.Match[str], gaps: list[int], is_broken: bool
    ) -> bool:
        has_words = any(cell and each != at and not _is_amount(cell) for each, cell in enumerate(row))
        # Among codes such as 1001 or WIN-001, SUM-002 is one more.
        is_code = label.re is _LONGER_LABEL and (" " not in row[at] or _is_amount(row[at]))
        is_misplaced = self._kind(at) == "date" or (self._kind(at) == "amount" and not is_code)
        if is_misplaced and (gaps or not has_words):
            return True
        if label.re is _SURE_LABEL:
            return (
                is_misplaced or is_broken or bool(gaps) or self._is_full_total(position, row, at, has_words)
            )
        if not gaps and (at, row[at]) in self._names:
            return False
        leads, rows_below = not any(row[:at]), len(self._columns[0]) - 1 - position
        only_amounts = not has_words and any(map(_is_amount, row[at + 1 :]))
        if label.re is _BARE_LABEL:
            is_likely = True
            is_evident = len(gaps) >= (1 if leads else 2) or (leads and not rows_below)
        else:
            is_likely = self._names_a_group(position, label["after"] or label["before"])
            lacks_enough = bool(gaps) if is_likely else len(gaps) >= 2 and rows_below < 3
            is_evident = leads and not is_broken and lacks_enough
        # Once one subtotal has added up, others of its shape need not.
        shape = (at, label.re, tuple(map(bool, row)))
        is_suspect = is_likely and bool(gaps)
        # A number before the label is an id, which may be the sum of those above by chance.
        stated = [""] * at + list(row[at:])
        if only_amounts and is_evident:
            is_last_total = label.re is _BARE_LABEL and leads and not rows_below
            if is_last_total or not self._are_usual(gaps, row, at):
                return True
            return self._adds_up(position, stated, is_suspect=True, slack=_ROUNDING)
        if is_suspect and shape in self._shapes:
            return True
        is_echo = label.re is _BARE_LABEL and self._echoes_a_lone_row(position, row, at)
        if is_echo or ((is_likely or gaps) and self._adds_up(position, stated, is_suspect=is_suspect)):
            self._shapes.add(shape)
            return True
        if not self.found:
            self._names.add((at, row[at]))
        return False

    def _are_usual(self, gaps: list[int], row: Row, at: int) -> bool:
        """Whether rows without a label leave these cells empty too."""
        amount = max(each for each, cell in enumerate(row) if cell)
        if (at, amount) not in self._optional:
            labelled = pc.match_substring_regex(self._columns[at], _MAYBE_LABEL, ignore_case=True)
            real = pc.and_(pc.invert(labelled), self._columns[amount].is_valid())
            self._optional[at, amount] = {
                each for each in self._described() if self._columns[each].filter(real).null_count
            }
        return self._optional[at, amount].issuperset(gaps)

    def _has_likes(self, row: Row, gaps: list[int]) -> bool:
        """Whether a row has every number, and others lack just what it does. One sum may then be chance."""
        numbers = [at for at in range(len(row)) if self._kind(at) == "amount"]
        if not all(row[at] for at in numbers) or any(self._kind(at) == "date" for at in gaps):
            return False
        alike = [self._columns[at].is_null() for at in gaps] + [
            self._columns[at].is_valid() for at in numbers
        ]
        return bool(reduce(pc.and_, alike).true_count > 1)

    def _is_full_total(self, position: int, row: Row, at: int, has_words: bool) -> bool:
        """A row that lacks nothing may be the sale of something called Grand Total."""
        is_bare = not (has_words or any(row[:at]))
        if self.found or is_bare or any(map(_FILLER.fullmatch, row)):
            return True
        return self._adds_up(position, [""] * at + list(row[at:]), is_suspect=True, slack=_ROUNDING)

    def _echoes_a_lone_row(self, position: int, row: Row, at: int) -> bool:
        """The subtotal of a group of one row repeats that row, but for its label."""
        if position < 1 or not (self._last_total == position - 2 or (position == 1 and not self._earlier)):
            return False
        above = [column[position - 1].as_py() for column in self._columns]
        return [each for each, cell in enumerate(row) if cell and cell != above[each]] == [at]

    def _names_a_group(self, position: int, name: str) -> bool:
        """Whether the row above belongs to the group in a label such as `West Total`."""
        columns, above = (self._columns, position - 1) if position else (self._earlier, -1)
        return any(str(column[above].as_py()).casefold().startswith(name.casefold()) for column in columns)

    def _adds_up(
        self, position: int, row: Row, *, is_suspect: bool, least_rows: int = 1, slack: Decimal = Decimal(0)
    ) -> bool:
        """Whether amounts are the sums of those above, since the last total or since the top.

        For a row that is suspect already, one such amount is enough, and so is a group of one row.
        """
        top = -len(self._earlier[0]) if self._earlier else 0
        starts = {top, max(top, top if self._last_total is None else self._last_total + 1)}
        amounts = [at for at, cell in enumerate(row) if _is_amount(cell) and self._kind(at) == "amount"]
        for start, mark in itertools.product(starts, ".,"):
            skipped = len(self._skipped) - bisect.bisect_left(self._skipped, start)
            rows = position - start - skipped
            if rows < (least_rows if is_suspect else 2):
                continue
            sums = {at for at in amounts if self._is_sum(at, mark, start, position, row[at], top, slack)}
            repeats = {
                at for at in amounts if position and self._columns[at][position - 1].as_py() == row[at]
            }
            if sums and ((is_suspect and rows > 1) or sums | repeats == set(amounts)):
                return True
        return False

    def _is_sum(self, at: int, mark: str, start: int, end: int, cell: str, top: int, slack: Decimal) -> bool:
        if (at, mark) not in self._running:
            column = [
                *(self._earlier[at].to_pylist() if self._earlier else ()),
                *self._columns[at].to_pylist(),
            ]
            amounts = (_amount(each, mark) for each in column)
            self._running[at, mark] = list(itertools.accumulate(amounts, initial=Decimal(0)))
        running = self._running[at, mark]
        total = running[end - top] - running[start - top]
        for position in self._skipped[bisect.bisect_left(self._skipped, start) :]:
            total -= running[position - top + 1] - running[position - top]
        stated = _amount(cell, mark)
        if start == top and not self._is_whole:
            # The top of the table is out of reach, but no real row exceeds a whole batch of others.
            return 0 < total <= stated
        return stated != 0 and abs(total - stated) <= Decimal("0.005") + slack * abs(stated)


def _label(cell: str) -> re.Match[str] | None:
    if len(cell) > 100 or not _STEM.search(cell):
        return None
    return _SURE_LABEL.fullmatch(cell) or _BARE_LABEL.fullmatch(cell) or _LONGER_LABEL.fullmatch(cell)


def _usual_kind(column: Sequence[str | None]) -> str:
    filled = [cell for cell in column if cell]
    if 2 * len(filled) <= len(column):
        return "empty"
    if 2 * sum(map(_is_amount, filled)) > len(filled):
        return "amount"
    return "date" if 2 * sum(map(is_value, filled)) > len(filled) else "words"
