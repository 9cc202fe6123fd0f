"""What `init` found and guessed, for a person to check."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from cubemine.sql import listed
from cubemine.warehouse.propose.drafting import Draft, FactDraft
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.spelling.date_forms import form_of

if TYPE_CHECKING:
    import pandas as pd

_VOID = re.compile("cancel|void|refund|fail|test|storn|annul", re.IGNORECASE)
_LINES_NAMED = 10
_WIDEST_VALUE = 20


@dataclass(frozen=True)
class ColumnProfile:
    """Figures are those of the sample, where a table was too large to read whole."""

    table: str
    column: str
    kind: str
    rows: int
    sampled: bool
    empty: int
    distinct: int
    least: str
    most: str
    suspicious: str


@dataclass(frozen=True, repr=False)
class Proposal:
    """A model that was written. It can be passed to `cubemine.load` as a path."""

    path: Path
    text: str
    columns: Sequence[ColumnProfile]
    guesses: Sequence[str]
    warnings: Sequence[str]
    """What a load is likely to refuse."""

    def __fspath__(self) -> str:
        return str(self.path)

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_pylist([asdict(column) for column in self.columns])

    def to_pandas(self) -> pd.DataFrame:
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    @property
    def summary(self) -> str:
        return "\n".join([*_profile_lines(self.columns), *self.guesses, "", f"Wrote {self.path}."])

    def __repr__(self) -> str:
        return "\n".join([self.summary, *(f"warning: {text}" for text in self.warnings)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _profile_lines(columns: Sequence[ColumnProfile]) -> Iterator[str]:
    for table in dict.fromkeys(column.table for column in columns):
        own = [column for column in columns if column.table == table]
        yield f"{table}: {'a sample of ' * own[0].sampled}{own[0].rows:,} rows"
        rows = [("column", "kind", "empty", "distinct", "range", "")]
        for each in own:
            span = f"{each.least} .. {each.most}" if each.distinct > 1 else each.least
            rows.append(
                (each.column, each.kind, f"{each.empty:,}", f"{each.distinct:,}", span, each.suspicious)
            )
        widths = [max(len(row[at]) for row in rows) for at in range(6)]
        for row in rows:
            cells = [
                f"{cell:{align}{width}}" for cell, align, width in zip(row, "<<>><<", widths, strict=True)
            ]
            yield f"  {'  '.join(cells)}".rstrip()
        yield ""


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat()
    text = f"{value:,.15g}" if isinstance(value, float) else " ".join(str(value or "").split())
    text = "".join(each for each in text if each.isprintable())
    return text if len(text) <= _WIDEST_VALUE else text[: _WIDEST_VALUE - 3] + "..."


def column_profile(each: Field) -> ColumnProfile:
    table = each.table
    suspicious = [f"{_shown(text)!r} x{count:,}" for text, count in list(each.unread.items())[:3]]
    if each.far and not each.is_id:
        suspicious.append(f"{_shown(each.far)} is far from the rest")
    if each.kind == "text" and len({text.casefold() for text in each.common}) < len(each.common):
        suspicious.append("values that differ only in case")
    kind = "empty" if not each.filled else "id" if each.is_id and each.kind == "text" else each.kind
    counts = (table.rows, table.partial, table.rows - each.filled, each.distinct)
    span = (_shown(each.least), _shown(each.most))
    return ColumnProfile(table.shown, each.name, kind, *counts, *span, ", ".join(suspicious))


def used_tables(draft: Draft) -> list[Table]:
    views = [*(fact.view for fact in draft.facts), *(dimension.view for dimension in draft.dimensions)]
    return list(dict.fromkeys(table for view in views for table in view.aliases))


def guesses(draft: Draft, tables: Sequence[Table]) -> Iterator[str]:
    for fact in draft.facts:
        yield f"Fact {fact.view.name}, from {fact.view.table.shown}:"
        yield from (f"  {line}" for line in _fact_guesses(fact))
    if unused := [table.shown for table in tables if table not in used_tables(draft)]:
        yield f"Not used, as they hold no dated amounts and no fact needs them: {', '.join(unused)}."


def _fact_guesses(fact: FactDraft) -> Iterator[str]:
    table = fact.view.table
    if skipped := sum(piece.part.skipped for piece in table.pieces if not table.partial):
        yield f"Lines skipped as blanks, titles, notes or totals: {skipped:,}."
    for link in fact.view.joins:
        yield f"Joins {link.target.shown} on {link.ours.name}."
    if fact.time:
        yield f"Time is {' with '.join(each.name for each in fact.time.fields)}, by {fact.time.grain}."
    else:
        yield "No column of dates was found, so it has no time."
        if sum(form_of(each.name, numbers_too=True) is not None for each in table.fields) > 1:
            yield "Its columns are periods. To get a time, export it with one row for each period."
    for draft, column in fact.roles:
        levels = " > ".join(draft.names[grouping] for grouping in draft.hierarchy.levels)
        origin = f", from {draft.view.table.shown} on {column.name}" if column else ""
        attributes = ", ".join(draft.names[grouping] for grouping in draft.hierarchy.attributes)
        yield f"Dimension {draft.name}: {levels}{f' (also {attributes})' if attributes else ''}{origin}."
    if fact.basket:
        yield f"A basket is one {' and '.join(each.name for each in fact.basket)}."
    yield from (f"Measure {each.name} = {each.sql}" for each in fact.measures.found)
    for each in table.fields:
        if each.has("status") and (void := [text for text in each.common if _VOID.match(text)]):
            condition = f"coalesce({fact.view.sql(each)}, '') NOT IN {listed(void)}"
            yield f"Rows of every {each.name} count. To leave some out, add `filter: {condition}`."
    if unsummed := [
        f"{each.name} ({why})" for each, why in fact.measures.unsummed.items() if each.table is table
    ]:
        yield f"Not summed: {', '.join(unsummed)}."
    if unused := _unused_columns(fact):
        yield f"Not in the model, but stored, so that you can add them later: {', '.join(unused)}."


def _unused_columns(fact: FactDraft) -> list[str]:
    used = [*fact.columns, *fact.measures.unsummed, *(link.ours for link in fact.view.joins)]
    for draft, column in fact.roles:
        used += [column] if column else draft.columns
    # A dimension that two facts share has the columns of the first.
    names = {each.name for each in used}
    return [each.name for each in fact.view.table.fields if each.name not in names]


def warnings(draft: Draft) -> Iterator[str]:
    for piece in (piece for table in used_tables(draft) for piece in table.pieces if piece.broken):
        lines = ", ".join(str(line) for line, _ in piece.broken[:_LINES_NAMED])
        more = f" and {len(piece.broken) - _LINES_NAMED:,} more" if len(piece.broken) > _LINES_NAMED else ""
        yield (
            f"{piece.shown} has broken rows, which a load refuses: line{'s' * (len(piece.broken) > 1)} "
            f"{lines}{more}. On the first, {piece.broken[0][1]}."
        )
    for table in used_tables(draft):
        named = {each.name for each in table.fields} | {""}
        if left := [name for name in dict.fromkeys(table.pieces[0].part.columns) if name not in named]:
            yield f"{table.shown}: left out {', '.join(left)}, which a header repeats or some files lack."
    for fact in draft.facts:
        yield from fact.measures.warnings
        for each in dict.fromkeys([*fact.dates, *fact.measures.used]):
            yield from _column_warnings(each, is_needed=each in fact.dates and each.table is fact.view.table)
        for each in fact.view.table.fields:
            if each.doubt and each.kind == "text":
                yield each.doubt


def _column_warnings(each: Field, *, is_needed: bool) -> Iterator[str]:
    table = each.table
    if each.doubt:
        yield f"In the sample, {each.doubt} The whole file may settle it." if table.partial else each.doubt
    bad = {text: count for text, count in each.unread.items() if is_needed or text not in each.missing_marks}
    if is_needed and each.filled < table.rows:
        bad[""] = table.rows - each.filled
    if bad:
        yield (
            f"{table.shown}: column {each.name!r} has values that are no {each.kind}s, which a load refuses: "
            f"{sum(bad.values()):,}, such as {_shown(next(iter(bad)))!r}. "
            "Correct them, or set `allow_bad_rows`."
        )
