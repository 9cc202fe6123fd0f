"""Profile a table's sample: each column's kind, empties, distinct values, range and suspicious values."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from cubemine.sql import Engine, Step, listed, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field, Table, means_missing
from cubemine.warehouse.propose.tables.sampling import Piece
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.sources.sifting.layout import is_value
from cubemine.warehouse.spelling import Column, Kind, Spelling, as_id, decide, read_by_file
from cubemine.warehouse.spelling.date_forms import form_of
from cubemine.warehouse.spelling.units import CURRENCY_WORD

SQL = steps("profile")
_CELLS_A_STATEMENT = 1_000_000
_VALUES_LOOKED_AT = 40
_NO_VALUES = (0, None, None, False, None)
_LETTERS_OF_NUMBERS = re.compile(rf"{CURRENCY_WORD}|[A-Z]{{1,2}}\$|(?<=\d)[eE]")


def profiled(
    engine: Engine,
    sample: str,
    pieces: Sequence[Piece],
    source: Source,
    *,
    only: Collection[str] | None = None,
) -> Table:
    """Hold the pieces' rows in the table `sample`. With `only`, other columns get no profile."""
    table = _stored(engine, sample, pieces, source)
    wanted = [each for each in table.fields if only is None or each.name in only]
    _summarise_texts(engine, table, wanted)
    columns = [f"{as_id(each.text)} AS {each.text}" for each in table.fields]
    columns += [f"{_reading(engine, each)} AS {each.value}" for each in wanted]
    engine.keep(sample, f"SELECT file, {', '.join(columns)} FROM {sample}")
    for kind in ("number", "date"):
        _summarise_values(engine, table, [each for each in wanted if each.kind == kind], kind)
    return table


def _stored(engine: Engine, sample: str, pieces: Sequence[Piece], source: Source) -> Table:
    first = pieces[0]
    shown = first.shown if len(pieces) == 1 else ", ".join(source.paths)
    titles = {piece.title for piece in pieces}
    table = Table(first.title if len(titles) == 1 else "", shown, source, pieces, sample)
    shared = frozenset.intersection(*(piece.header for piece in pieces))
    names = [name for name in first.part.columns if folded(name) in shared]
    table.fields = [Field(table, name, f"{sample}_{position}") for position, name in enumerate(names)]
    rows = pa.concat_tables(
        piece.rows.select(["__line", *map(folded, names)])
        .rename_columns(["line", *(each.text for each in table.fields)])
        .append_column("file", pa.repeat(cells.integers([number])[0], len(piece.rows)))
        for number, piece in enumerate(pieces)
    )
    with engine.viewing("pieces", rows):
        table.rows = engine.keep(sample, "FROM pieces")
    return table


def _statements(step: str, table: Table, columns: Iterable[str]) -> Iterator[Step]:
    """A statement takes many columns at once, since starting one costs more than a short column does."""
    columns, count = list(columns), max(1, _CELLS_A_STATEMENT // max(table.rows, 1))
    for start in range(0, len(columns), count):
        yield SQL[step].fill(
            table=table.sample, columns=", ".join(columns[start : start + count]), as_id=as_id("written")
        )


def _summarise_texts(engine: Engine, table: Table, fields: Sequence[Field]) -> None:
    by_column = {each.text: each for each in fields}
    for statement in _statements("text_summaries", table, by_column):
        for column, *summary in engine.rows(statement):
            each = by_column[column]
            each.common, each.filled, each.distinct, each.least, each.most, each.length = summary


def _summarise_values(engine: Engine, table: Table, fields: Sequence[Field], kind: str) -> None:
    statements = _statements(f"{kind}_summaries", table, (each.value for each in fields))
    found = {column: summary for statement in statements for column, *summary in engine.rows(statement)}
    for each in fields:
        values, each.least, each.most, each.is_whole, each.far = found.get(each.value, _NO_VALUES)
        if values < each.filled:
            step = SQL["unread_values"].fill(text=each.text, value=each.value, table=table.sample)
            each.unread = dict(engine.rows(step))


def _reading(engine: Engine, each: Field) -> str:
    """Settle a field's kind, and return SQL for its values."""
    marks = list(filter(means_missing, each.common))
    text = f"CASE WHEN {each.text} NOT IN {listed(marks)} THEN {each.text} END" if marks else each.text
    kinds = _possible_kinds(each)
    spellings = _spellings(engine, each, text, kinds) if kinds else {}
    each.kind = next(iter(spellings)).kind if spellings else "text"
    if each.kind == "text":
        return "CAST(NULL AS DOUBLE)"
    return read_by_file(spellings, text, "file", "DOUBLE" if each.kind == "number" else "TIMESTAMP", None)


def _possible_kinds(each: Field) -> tuple[Kind, ...]:
    """What its name and its commonest values leave open. Nothing, if it is plainly text."""
    values = [text for text in each.common if not means_missing(text)][:_VALUES_LOOKED_AT]

    def mostly(marks: Iterable[object]) -> bool:
        return 2 * sum(map(bool, marks)) > len(values)

    says_date = each.has(*vocabulary.DATES, "day", "month", "period") or each.words[-1:] == ("at",)
    if says_date and mostly(form_of(text, numbers_too=True) for text in values):
        return ("date",)
    if each.is_id:
        return ()
    if mostly(form_of(text, numbers_too=False) for text in values):
        return ("number", "date", "text")
    if each.has(*vocabulary.REVENUES, *vocabulary.QUANTITIES) and mostly(map(is_value, values)):
        return ("number",)
    return (
        ("number", "text") if mostly(is_value(_LETTERS_OF_NUMBERS.sub("", text)) for text in values) else ()
    )


def _spellings(engine: Engine, each: Field, text: str, kinds: tuple[Kind, ...]) -> dict[Spelling, list[int]]:
    table, name = each.table, folded(each.name)
    pieces = dict(enumerate(table.pieces))
    column = Column(
        each.name,
        f"SELECT file, line, {text} AS text FROM {table.sample}",
        {file: piece.shown for file, piece in pieces.items()},
        [file for file, piece in pieces.items() if name in piece.typed],
        table.source,
        {file: piece.part.habits for file, piece in pieces.items()},
    )
    # A column that is in doubt is still profiled, under any one reading.
    any_reading = replace(table.source, date_format="%d/%m/%Y", decimal=".")
    for source in (table.source, any_reading):
        try:
            found = decide(engine, replace(column, source=source), kinds, ())
        except LoadError as error:
            each.doubt = each.doubt or str(error)
        else:
            return {one: [file for file in found if found[file] == one] for one in set(found.values())}
    return {}
