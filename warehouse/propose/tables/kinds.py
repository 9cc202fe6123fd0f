"""Tell whether a column holds numbers, dates or text, from its name and its values."""

import re
from collections.abc import Iterable
from dataclasses import replace

from cubemine.sql import Engine, listed
from cubemine.sql.errors import LoadError
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field, means_missing
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.sources.sifting.layout import is_value
from cubemine.warehouse.spelling import Column, Kind, Spelling, decide, read_by_file
from cubemine.warehouse.spelling.date_forms import form_of
from cubemine.warehouse.spelling.units import CURRENCY_WORD

_VALUES_LOOKED_AT = 40
_LETTERS_OF_NUMBERS = re.compile(rf"{CURRENCY_WORD}|[A-Z]{{1,2}}\$|(?<=\d)[eE]")


def settle_kind(engine: Engine, each: Field) -> str:
    """Set the kind of a field whose common values are known, and return SQL for its values."""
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
