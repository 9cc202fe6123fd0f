"""Read a file as a table of typed columns, with the readers and spellings of a load."""

from __future__ import annotations

import itertools
import os
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from cubemine.mining.stored_tables import existing_file
from cubemine.sql import Engine, listed
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose.tables.fields import Field
from cubemine.warehouse.propose.tables.profile import profiled
from cubemine.warehouse.propose.tables.sampling import Piece, piece_of
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.parts import Part, folded
from cubemine.warehouse.sources.readers import read_file
from cubemine.warehouse.sources.sifting.layout import is_data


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
    names = pieces[0].part.columns
    only = names if typed is None else [name for name in names if folded(name) in map(folded, typed)]
    with Engine.in_memory() as engine:
        fields = [
            replace(each, kind="text", unread={}, doubt="") if each.name in texts else each
            for each in profiled(engine, "file_rows", pieces, source, only=only).fields
        ]
        as_spelled = {*texts, *set(names).difference(only)}
        columns = [f"{_typed(each, each.name in as_spelled)} AS {each.text}" for each in fields]
        rows = engine.arrow(f"SELECT {', '.join(columns)} FROM file_rows")
    problems = {each.name: problem for each in fields if (problem := _problem(each, path.name))}
    notes = [] if has_header else [f"{path.name} has no header, so its columns are column1 to {names[-1]}."]
    if skipped:
        notes.append(f"Lines of {path.name} skipped as blanks, titles, notes or totals: {skipped:,}.")
    return TypedFile(rows.rename_columns([each.name for each in fields]), has_header, problems, notes)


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


def _typed(field: Field, is_known_text: bool) -> str:
    if field.is_all_missing and not is_known_text:
        return "CAST(NULL AS DOUBLE)"
    if field.kind == "text":
        marks = field.missing_marks
        return f"CASE WHEN {field.text} NOT IN {listed(marks)} THEN {field.text} END" if marks else field.text
    is_whole = field.is_whole and max(-field.least, field.most) < 2**53
    return f"CAST({field.value} AS BIGINT)" if is_whole else field.value


def _problem(field: Field, file: str) -> str:
    if field.doubt:
        return field.doubt
    if odd := [text for text in field.unread if text not in field.missing_marks]:
        return (
            f"Column {field.name!r} of {file} holds {field.kind}s, but also {', '.join(map(repr, odd[:3]))}. "
            "Correct or empty those cells, or do without the column."
        )
    return ""
