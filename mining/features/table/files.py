"""Read a file as a table of typed columns, with the readers and spellings of a load."""

from __future__ import annotations

import itertools
import os
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.stored_tables import existing_file
from cubemine.sql import Engine
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose.tables.fields import MISSING_AMONG_TEXT, Field, Table, means_missing
from cubemine.warehouse.propose.tables.kinds import settle_kind
from cubemine.warehouse.propose.tables.sampling import Piece, piece_of
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.parts import Part, folded
from cubemine.warehouse.sources.readers import read_file
from cubemine.warehouse.sources.sifting.layout import is_data
from cubemine.warehouse.spelling import as_id

_VALUES_LOOKED_AT = 1000


@dataclass(frozen=True)
class TypedFile:
    rows: pa.Table
    has_header: bool
    problems: dict[str, str]
    """Why a column cannot be used. It matters only if the column is wanted."""
    notes: list[str]


def read_typed(
    given: str | os.PathLike[str],
    wanted: Sequence[str],
    texts: Sequence[str] = (),
    *,
    typed: Collection[str] | None = None,
) -> TypedFile:
    """As in a model, case and spacing in a header do not count: columns go by their `wanted` names.

    `texts` stay as they are spelled, even if this file's values all look like numbers or dates.
    With `typed`, so do all other columns, at no cost but that of reading them.
    """
    path = existing_file(given)
    source = Source(paths=(path.name,))
    pieces: list[Piece] = []
    has_header, skipped = True, 0
    for part in read_file(path, path.name, source):
        has_header = not is_data(part.columns)
        pieces.append(_whole(source, _named(part, wanted) if has_header else _with_first_row(part)))
        skipped += part.skipped
    pieces = [piece for piece in pieces if len(piece.rows)]
    if not pieces:
        raise QueryError(f"{path.name} has no rows.")
    table = Table.of("file_rows", pieces, source)
    rows, columns, problems = table.cells(), {}, {}
    with Engine.in_memory() as engine:
        for each in table.fields:
            with engine.viewing(table.sample, rows.select(["file", "line", each.text])):
                if typed is not None and folded(each.name) not in map(folded, typed):
                    columns[each.name] = _as_ids(engine, each, rows[each.text])
                elif each.name in texts:
                    columns[each.name] = _as_text(engine, each, rows[each.text])
                else:
                    columns[each.name], problems[each.name] = _typed(engine, each, rows[each.text])
    last = table.fields[-1].name
    notes = [] if has_header else [f"{path.name} has no header, so its columns are column1 to {last}."]
    if skipped:
        notes.append(f"Lines of {path.name} skipped as blanks, titles, notes or totals: {skipped:,}.")
    problems = {name: problem for name, problem in problems.items() if problem}
    return TypedFile(pa.Table.from_arrays(list(columns.values()), list(columns)), has_header, problems, notes)


def _whole(source: Source, part: Part) -> Piece:
    piece = piece_of(source, part, sys.maxsize)
    if piece.broken:
        line, problem = piece.broken[0]
        more = f" {len(piece.broken) - 1:,} more lines cannot be read." if piece.broken[1:] else ""
        raise QueryError(f"{piece.shown}, line {line}: {problem}.{more} Correct the file.")
    return piece


def _named(part: Part, wanted: Sequence[str]) -> Part:
    uses = Counter(map(folded, part.columns))
    for name in part.columns:
        if name and uses[folded(name)] > 1:
            raise QueryError(f"The header has {name!r} twice. Rename one of them.")
    spelled = {folded(name): name for name in wanted}
    return replace(part, columns=tuple(spelled.get(folded(name), name) for name in part.columns))


def _with_first_row(part: Part) -> Part:
    first = cells.numbered([cells.strings([cell]) for cell in part.columns], cells.integers([1]))
    names = tuple(f"column{number}" for number, _ in enumerate(part.columns, 1))
    typed = tuple(name for name, cell in zip(names, part.columns, strict=True) if cell in part.typed)
    return replace(part, columns=names, typed=typed, batches=itertools.chain([first], part.batches))


def _selected(engine: Engine, each: Field, sql: str) -> pa.ChunkedArray:
    return engine.arrow(f"SELECT {sql} FROM {each.table.sample}")[0]


def _as_ids(engine: Engine, each: Field, texts: pa.ChunkedArray) -> pa.ChunkedArray:
    may_change = any(b".0" in text or b",0" in text for text in map(cells.text_of, texts.chunks))
    return _selected(engine, each, as_id(each.text)) if may_change else texts


def _as_text(engine: Engine, each: Field, texts: pa.ChunkedArray) -> pa.ChunkedArray:
    marked = pc.is_in(texts, cells.strings(MISSING_AMONG_TEXT))
    # Given one null in place of a column of them, Arrow 21 garbles text that is a slice.
    return pc.if_else(marked, pa.nulls(len(texts), pa.string()), _as_ids(engine, each, texts))


def _typed(engine: Engine, each: Field, texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """The column as what it spells, and why it cannot be used, if so."""
    each.common = _common(texts.drop_null())
    if all(map(means_missing, each.common)):
        return pa.chunked_array([pa.nulls(len(texts), pa.float64())]), ""
    reading = settle_kind(engine, each)
    if each.kind == "text":
        return _as_text(engine, each, texts), each.doubt
    values = _selected(engine, each, reading)
    unread = texts.filter(values.is_null()).drop_null().unique().to_pylist() if values.null_count else []
    problem = each.doubt
    if not problem and (odd := [text for text in unread if not means_missing(text)]):
        problem = (
            f"Column {each.name!r} of {each.table.shown} holds {each.kind}s, but also "
            f"{', '.join(map(repr, odd[:3]))}. Correct or empty those cells, or do without the column."
        )
    return values.cast(pa.int64()) if each.kind == "number" and _are_whole(values) else values, problem


def _common(texts: pa.ChunkedArray) -> list[str]:
    """The commonest of values from all over the column."""
    step = max(1, len(texts) // _VALUES_LOOKED_AT)
    found = Counter(text for chunk in texts.chunks for text in chunk[::step].to_pylist())
    if all(map(means_missing, found)):
        return list(texts.unique()[:_VALUES_LOOKED_AT].to_pylist())
    return [text for text, _ in found.most_common()]


def _are_whole(numbers: pa.ChunkedArray) -> bool:
    return (
        bool(pc.all(pc.equal(numbers, pc.round(numbers))).as_py()) and pc.max(pc.abs(numbers)).as_py() < 2**53
    )
