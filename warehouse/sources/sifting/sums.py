"""Whether a row's amounts are the sums of other rows. They are read roughly, as no spelling is known yet."""

import bisect
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import pyarrow as pa

from cubemine.warehouse.sources.sifting.labels import label_in
from cubemine.warehouse.spelling.units import CURRENCY_WORD

Stated = Mapping[int, str]
"""A row's amounts, by column."""

_AROUND = rf"(?:{CURRENCY_WORD}|[A-Z]{{1,2}}\$|[^\w/:])*+"
_AMOUNT = re.compile(rf"{_AROUND}\d[\d.,' \u00a0\u202f]*+{_AROUND}")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d+")
_MOST_ROUNDING = Decimal("0.01")
"""The share by which a total may differ from the sum of rows that were rounded."""


def is_amount(cell: str) -> bool:
    return _AMOUNT.fullmatch(cell) is not None and not _DOTTED_DATE.match(cell)


def _amount(cell: str | None, mark: str) -> Decimal:
    digits = re.sub(rf"[^0-9{mark}]", "", cell or "").replace(",", ".")
    if not cell or digits.count(".") > 1 or not digits.strip("."):
        return Decimal(0)
    return -Decimal(digits) if "-" in cell or "(" in cell else Decimal(digits)


class Sums:
    """Follows a table a batch at a time. Positions count from the batch's first row, and may be negative."""

    def __init__(self) -> None:
        self.columns: Sequence[pa.Array] = ()
        self.earlier: Sequence[pa.Array] = ()
        """The batch before, where a subtotal's rows may begin."""
        self.last_total: int | None = None
        self._has_top = self._has_end = True
        self._skipped: list[int] = []
        self._running: dict[tuple[int, str], tuple[list[Decimal], list[Decimal]]] = {}
        """By column and decimal mark, the running sums of all rows and of the skipped ones."""

    def begin(self, columns: Sequence[pa.Array], *, is_last: bool) -> None:
        shift = len(self.columns[0]) if self.columns else 0
        self._has_top, self._has_end = not self.earlier, is_last
        self.earlier, self.columns = self.columns, columns
        self.last_total = None if self.last_total is None else self.last_total - shift
        self._skipped = [position - shift for position in self._skipped if position >= 0]
        self._running = {}

    def skip(self, position: int) -> None:
        self._skipped.append(position)

    def surely_add_up(self, position: int, stated: Stated) -> bool:
        """Whether the amounts are the sums of several rows, beyond doubt."""
        return any(
            rows > 1 and self._are_convincing(position, stated, sums)
            for rows, sums in self._matches(position, stated, loosely=False)
        )

    def any_adds_up(
        self, position: int, stated: Stated, *, loosely: bool = False, alone: bool = True
    ) -> bool:
        """Whether one amount is the sum of several rows. With `alone`, a group of one row counts too."""
        return any(
            rows > 1 or (alone and self._are_convincing(position, stated, sums))
            for rows, sums in self._matches(position, stated, loosely=loosely)
        )

    def _are_convincing(self, position: int, stated: Stated, sums: set[int]) -> bool:
        """Two sums are no chance. Beside one, the other amounts must repeat the row above, as a price may."""
        others = stated.keys() - sums if len(sums) == 1 else ()
        return all(position and self.columns[at][position - 1].as_py() == stated[at] for at in others)

    @property
    def _top(self) -> int:
        return -len(self.earlier[0]) if self.earlier else 0

    def _skipped_before(self, position: int) -> int:
        return bisect.bisect_left(self._skipped, position)

    def _spans(self, position: int) -> list[range]:
        """The rows since the last total, and since the top. A table's first row may total those below it."""
        if not self.earlier and position == len(self._skipped):
            below = range(position + 1, len(self.columns[0]))
            return [below] if len(below) > 1 else []
        since = self._top if self.last_total is None else max(self._top, self.last_total + 1)
        return [range(start, position) for start in dict.fromkeys([since, self._top])]

    def _matches(self, position: int, stated: Stated, *, loosely: bool) -> Iterator[tuple[int, set[int]]]:
        """For each span that some amounts are the sums of: its count of rows, and those columns."""
        for span, mark in itertools.product(self._spans(position), ".,"):
            rows = len(span) - (len(self._skipped) - self._skipped_before(span.start))
            is_whole = self._has_end if span.start > position else self._has_top or span.start > self._top
            sums = set()
            for at, cell in stated.items() if rows else ():
                total, amount = self._sum(at, mark, span), _amount(cell, mark)
                # Where the span runs out of reach, no real row exceeds a whole batch of others.
                if _is_near(total, amount, rows, loosely) if is_whole else 0 < total <= amount:
                    sums.add(at)
            if sums:
                yield rows, sums

    def _sum(self, at: int, mark: str, span: range) -> Decimal:
        if (at, mark) not in self._running:
            texts = (
                text for batch in (self.earlier, self.columns) if batch for text in batch[at].to_pylist()
            )
            amounts = (_amount(text, mark) for text in texts)
            self._running[at, mark] = list(itertools.accumulate(amounts, initial=Decimal(0))), [Decimal(0)]
        (of_all, of_skipped), top = self._running[at, mark], self._top
        for each in self._skipped[len(of_skipped) - 1 :]:
            of_skipped.append(of_skipped[-1] + of_all[each - top + 1] - of_all[each - top])
        skipped = of_skipped[-1] - of_skipped[self._skipped_before(span.start)]
        return of_all[span.stop - top] - of_all[span.start - top] - skipped


def are_subtotals(columns: Sequence[pa.Array], positions: Sequence[int], numbers: Sequence[int]) -> bool:
    """Whether each of these rows sums those above it. It takes several, since one may do so by chance."""
    if len(positions) < 2:
        return False
    sums, sure, unlabelled = Sums(), 0, 0
    sums.begin([column[: positions[-1] + 1] for column in columns], is_last=False)
    for position in positions:
        row = [column[position].as_py() or "" for column in columns]
        stated = {at: row[at] for at in numbers if is_amount(row[at])}
        if not any(map(label_in, row)) and sums.last_total != position - 1:
            if not sums.any_adds_up(position, stated):
                return False
            sure, unlabelled = sure + sums.surely_add_up(position, stated), unlabelled + 1
        sums.skip(position)
        sums.last_total = position
    return sure > 0 and unlabelled > 1


def _is_near(total: Decimal, stated: Decimal, rows: int, loosely: bool) -> bool:
    """Each row may have been rounded to the total's last digit."""
    most = _MOST_ROUNDING * abs(stated)
    rounding = rows * Decimal("0.5").scaleb(int(stated.as_tuple().exponent))
    return stated != 0 and abs(total - stated) <= Decimal("0.005") + (
        most if loosely else min(most, rounding)
    )
