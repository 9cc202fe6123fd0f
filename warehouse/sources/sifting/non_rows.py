"""Leave out what a table holds besides rows: blank lines, repeated headers, notes and totals."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.cells import Batch
from cubemine.warehouse.sources.formats.odd_lines import CUT_SHORT
from cubemine.warehouse.sources.parts import Part, folded
from cubemine.warehouse.sources.sifting.layout import Row, is_data, is_rule
from cubemine.warehouse.sources.sifting.totals import Totals, Verdict

_NOTE = re.compile(
    r"[#*©]|\(?\d[\d,.]* (rows?|records?|row\(s\))(?!\w)|(end of|all (amounts|figures|prices|values)) "
    r"|(report )?(generated|exported|printed|created|prepared|downloaded|run)( on| by| at| from|:| \d)"
    r"|page \d|(sources?|notes?|filters?|applied filters|rows|records):|confidential|copyright",
    re.IGNORECASE,
)
_IN_DOUBT = (
    "the row looks like a total, but does not add up as one. Delete or rename it, "
    "or in a model, set the source's `totals` to `skip` or `keep`"
)


def without_non_rows(part: Part, titles: Sequence[Row], source: Source) -> Part:
    part.batches = _Sieve(part, titles, source.totals).sifted(part.batches)
    return part


def _emptied_where_broken(batch: Batch) -> Batch:
    """The cells of a broken row may have shifted, so they must not count as dates, keys or evidence."""
    *columns, lines, problems = batch
    if problems.null_count == len(problems):
        return batch
    sound, empty = problems.is_null(), pa.nulls(len(problems), pa.string())
    return [*(pc.if_else(sound, column, empty) for column in columns), lines, problems]


class _Sieve:
    def __init__(self, part: Part, titles: Sequence[Row], totals_setting: str | None) -> None:
        self._part = part
        self._header = [folded(name) for name in part.columns]
        self._titles = {tuple(filter(None, title)) for title in titles}
        self._totals = Totals()
        self._totals_setting = totals_setting
        self._complete: set[int] = set()
        """Columns that have had no empty cell so far."""
        self._last_skipped = -1

    def sifted(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        batches = (batch for batch in batches if len(batch[-1]))
        batch = next(batches, None)
        is_first = True
        while batch is not None:
            following = next(batches, None)
            if verdicts := self._non_rows(batch, is_first, is_last=following is None):
                batch = self._without(batch, verdicts)
            if len(batch[-1]):
                yield _emptied_where_broken(batch)
            batch, is_first = following, False

    def _without(self, batch: Batch, verdicts: dict[int, Verdict]) -> Batch:
        """A row in doubt stays, as a bad one."""
        *columns, problems = batch
        kept, doubted = bytearray(b"\1" * len(problems)), bytearray(len(problems))
        for position, verdict in verdicts.items():
            kept[position] = doubted[position] = verdict is Verdict.DOUBT and self._totals_setting != "skip"
        self._part.skipped += kept.count(0)
        problems = pc.if_else(cells.flags(doubted), cells.strings([_IN_DOUBT])[0], problems)
        return [column.filter(cells.flags(kept)) for column in (*columns, problems)]

    def _non_rows(self, batch: Batch, is_first: bool, is_last: bool) -> dict[int, Verdict]:
        columns = batch[:-2]
        complete = {position for position, column in enumerate(columns) if not column.null_count}
        # Totals and notes leave cells empty, so the middle of a large, regular file needs no search.
        regular = bool(self._complete) and self._complete <= complete
        self._totals.begin(columns, is_last=is_last)
        suspects = self._header_suspects(columns)
        if is_last or not regular or self._totals.found:
            suspects |= self._sparse(columns) | self._totals.suspects()
        if is_first and not any(map(str.isdigit, "".join(column[0].as_py() or "" for column in columns))):
            # It may be a line of dashes, or of units.
            suspects.add(0)
        dropped = self._judged(batch, sorted(suspects), is_first) if suspects else {}
        if is_first or not (dropped or regular):
            self._complete = complete
        return dropped

    def _header_suspects(self, columns: Sequence[pa.Array]) -> set[int]:
        named = [(name, column) for name, column in zip(self._part.columns, columns, strict=True) if name]
        name, column = min(named, key=lambda pair: pair[1].get_total_buffer_size())
        start = re.split(r"[\s_]", name)[0]
        if start.isascii() and start.lower().encode() not in cells.text_of(column).lower():
            return set()
        return set(cells.positions(pc.starts_with(column, start, ignore_case=True)))

    def _sparse(self, columns: Sequence[pa.Array]) -> set[int]:
        """Rows with at most one cell, or no more than a title has."""
        most = max(map(len, self._titles), default=1) or 1
        if sum(not column.null_count for column in columns) > most:
            return set()
        filled = columns[0].is_valid().cast(pa.int16())
        for column in columns[1:]:
            filled = pc.add(filled, column.is_valid().cast(pa.int16()))
        limit = min(most, len(columns) - 1)
        return set(cells.positions(pc.less_equal(filled, cells.integers([limit])[0])))

    def _judged(self, batch: Batch, suspects: list[int], is_first: bool) -> dict[int, Verdict]:
        taken = cells.integers(suspects)
        rows = zip(*(column.take(taken).to_pylist() for column in batch), strict=True)
        verdicts: dict[int, Verdict] = {}
        for position, (*written, line, problem) in zip(suspects, rows, strict=True):
            row = [cell or "" for cell in written]
            if (
                self._is_filler(row, problem)
                or self._is_note(row, line, problem)
                or (is_first and not position and not problem and self._totals.is_units(row))
            ):
                verdict = Verdict.SKIP
            elif self._totals_setting == "keep":
                verdict = Verdict.ROW
            else:
                verdict = self._totals.judge(position, row, problem is not None)
            if verdict is not Verdict.ROW:
                verdicts[position] = verdict
                self._totals.sums.skip(position)
                self._last_skipped = line
        return verdicts

    def _is_filler(self, row: Row, problem: str | None) -> bool:
        if is_rule(row) or (tuple(filter(None, row)) in self._titles):
            return True
        # Files that were joined end to end keep a byte order mark before each header.
        names = [folded(cell.strip('"')) for cell in row]
        return names == self._header and problem is None and not is_data(self._part.columns)

    def _is_note(self, row: Row, line: int, problem: str | None) -> bool:
        filled = [cell for cell in row if cell]
        if len(filled) > 1 or (len(row) < 3 and problem is None):
            return False
        if _NOTE.match(filled[0]) and " " in filled[0]:
            return True
        is_sentence = re.search(r"[^\W\d]{2}.* |:$", filled[0]) is not None
        return is_sentence and line == self._last_skipped + 1 and CUT_SHORT not in (problem or "")
